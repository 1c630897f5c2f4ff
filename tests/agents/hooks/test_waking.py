"""Idle sessions. This process stands in for an interactive Claude Code.

tests/real_hosts wakes the real hosts, each by its own route.
"""

import pytest

from tests.agents.hooks.test_events import WORKER, denial, event, respond
from tests.support import until
from ticketd.channel import stall_flags
from ticketd.ops import orders
from ticketd.ops.answering import messages
from ticketd.ops.sessions import idle
from ticketd.ops.sessions.hook_agent import HookAgent
from ticketd.protocol.model import By

TOWER = {"TICKETD_ROLE": "tower", "TICKETD_ORDER": ""}


@pytest.fixture(autouse=True)
def session(repo, monkeypatch):
    orders.start(repo.home(), repo.new())
    for name, value in (WORKER | {"CLAUDE_CODE_ENTRYPOINT": "cli"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(HookAgent, "command", ["claude"])


def stop(repo, **changes):
    return respond(repo, event(repo, "claude", "stop", **changes))


def wake_process(repo, who="T0001", **env):
    running = repo.spawn("hook Wake", event(repo, "claude", "stop"), env=env)
    until(lambda: idle.has_wake_process(repo.home(), who))
    return running


def test_an_idle_worker_is_woken_for_an_answer_a_message_and_a_reopening(repo):
    repo.ask()
    assert stop(repo) is None
    waiting = wake_process(repo)
    repo.answer()
    assert "ticketd wait T0001 --for 0" in waiting.result(code=2).err
    assert not repo.order().question(1).delivered
    respond(repo, event(repo, "claude", "tool"))

    repo.ask(questions={"question": "And the currency?"})
    assert stop(repo) is None
    messages.tell(repo.home(), "T0001", "Drop that question", By.USER)
    assert "has news" in repo.run("hook Wake", event(repo, "claude", "stop"), 2).err
    respond(repo, event(repo, "claude", "tool"))

    orders.finish(repo.home(), "T0001", orders.Status.PARTIAL)
    assert stop(repo) is None
    messages.reopen(repo.home(), "T0001", "The header is missing", By.USER)
    assert "yours again" in repo.run("hook Wake", event(repo, "claude", "stop"), 2).err


def test_a_headless_claude_is_not_kept_alive(repo):
    repo.ask()
    headless = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}
    assert repo.run("hook Wake", event(repo, "claude", "stop"), env=headless).err == ""


def look_once(repo, route):
    looks = iter([False])
    idle.wake_worker(repo.home(), "T0001", route, lambda: next(looks, True))


def test_only_an_idle_worker_is_woken_and_only_once(repo):
    lines = []
    route = idle.WakeRoute(
        lambda session_id, line: lines.append((session_id, line[:15]))
    )
    repo.ask()
    repo.answer()
    look_once(repo, route)
    assert not lines
    idle.mark(repo.home(), "T0001", "session-1")
    look_once(repo, route)
    look_once(repo, route)
    assert lines == [("session-1", "T0001 has news.")]


def test_with_no_route_the_user_is_asked_for_a_nudge(repo):
    repo.ask()
    idle.mark(repo.home(), "T0001", "session-1")
    look_once(repo, idle.WakeRoute(None))
    assert not stall_flags.current(repo.home())
    repo.answer()
    look_once(repo, idle.WakeRoute(None))
    assert "needs a nudge" in repo.run("status").out
    respond(repo, event(repo, "claude", "tool"))
    assert not stall_flags.current(repo.home())


def test_a_turn_that_ends_in_prose_is_objected_to_once_and_then_reported(repo):
    repo.record_wakes()
    assert stop(repo, background_tasks=[{"id": "a1"}]) is None
    assert "`ask` tool" in denial(stop(repo))
    assert (repo.wakes, stall_flags.current(repo.home())) == ([], {})
    for _ in range(2):
        assert stop(repo, stop_hook_active=True) is None
    assert repo.wakes == ["T0001 needs help"]
    assert "stopped without asking" in repo.run("status").out
    respond(repo, event(repo, "claude", "tool"))
    assert not stall_flags.current(repo.home())


def test_an_idle_tower_is_woken_for_what_still_holds(repo, monkeypatch):
    repo.ask()
    repo.answer()
    for name, value in TOWER.items():
        monkeypatch.setenv(name, value)
    assert stop(repo) is None
    waiting = wake_process(repo, idle.TOWER)
    orders.finish(repo.home(), "T0001")
    assert waiting.result(code=2).err == "T0001 done\n"


def test_inbox_gives_each_event_once(repo):
    repo.ask(repo.new())
    orders.finish(repo.home(), "T0001")
    found = repo.json("inbox --wait --events", env=TOWER)
    assert found["events"] == [{"order": "T0001", "event": "done"}]
    assert [each["order"] for each in found["questions"]] == ["T0002"]
    repo.answer("T0002")
    waiting = repo.spawn("inbox --wait --events", env=TOWER)
    orders.finish(repo.home(), "T0002", orders.Status.FAILED)
    assert waiting.result().out.startswith("T0002 needs help\n")
    nothing = repo.json("inbox --events --for 0", code=4, env=TOWER)
    assert nothing == {"questions": [], "events": []}
