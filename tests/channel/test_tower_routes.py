"""The routes to the Tower: BAT, and a real tmux."""

import json
import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import QUESTION, Clock, program, until
from ticketd.channel import sent_log, tower_routes
from ticketd.channel.retry_queue import RetryQueue
from ticketd.channel.tower_routes import Notification
from ticketd.ops import notify
from ticketd.protocol.notices import notifications


def wake(repo, order_id="T0001"):
    return tower_routes.wake(repo.home(), Notification(order_id, "question", "en"))


@pytest.fixture
def agent(tmux, tmp_path):
    """A wrapper script around a program that notes each line that it is sent."""
    typed = tmp_path / "typed"
    script = tmp_path / "agent"
    script.write_text(
        f'#!/bin/sh\nprintf "${{1:-ready\\\\n}}"\n'
        f"cat >> {shlex.quote(str(typed))}\necho gone\n"
    )
    script.chmod(0o755)
    tmux.agent = str(script)
    tmux.listening = lambda: until(typed.exists)
    tmux.typed = lambda: typed.read_text().splitlines()
    return tmux


def test_an_agent_behind_a_wrapper_gets_only_the_fixed_line(agent, either):
    either.git("config", "--unset", "ticketd.wake")
    either.config(tmuxPane=agent.start(agent.agent))
    agent.listening()
    (either.root / "_ct-workorders").mkdir()
    either.new()
    result = either.json(
        "ask T0001", QUESTION | {"question": "$(touch x); kill-server"}
    )
    assert (result["channel"], result["warnings"]) == (either.channel, [])
    assert until(agent.typed) == ["T0001 提問"]


def test_lines_sent_at_once_do_not_run_together(agent, repo):
    repo.config(tmuxPane=agent.start(agent.agent))
    agent.listening()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda each: wake(repo, each), ["T1", "T2"])) == [
            None,
            None,
        ]
    until(lambda: len(agent.typed()) == 2)
    assert sorted(agent.typed()) == ["T1 question", "T2 question"]


def test_a_shell_is_refused_until_the_agent_is_in_its_foreground(agent, repo):
    repo.config(tmuxPane=agent.start("env", "PS1=prompt: ", program("bash"), "--norc"))
    agent.press("prompt:", "sh -c 'sleep 600; true' &", "Enter")
    agent.shows("[1]")
    assert wake(repo) == f"tmux pane {agent.pane} is a shell"
    agent.press("prompt:", f"kill %1; {agent.agent}", "Enter")
    agent.listening()
    assert wake(repo, "T0002") is None
    assert until(agent.typed) == ["T0002 question"]
    assert "T0001" not in agent.screen


@pytest.mark.parametrize(
    ("screen", "why"),
    [
        ("Proceed?\\n❯ 1. Yes\\n  2. No\\n", "shows a menu"),
        ("> half a thought", "unsent"),
        ("Go? [y/N] ", "question"),
    ],
)
def test_a_menu_or_a_draft_is_left_alone(agent, repo, screen, why):
    repo.config(tmuxPane=agent.start(agent.agent, screen))
    agent.listening()
    until(lambda: agent.screen)
    assert why in wake(repo)
    assert "T0001" not in agent.screen


def test_a_list_in_the_conversation_is_no_menu(agent, repo):
    repo.config(
        tmuxPane=agent.start(agent.agent, "> 1. Do this\\n  2. Then that\\n\\n> ")
    )
    agent.listening()
    agent.shows("Then that")
    assert wake(repo) is None
    assert until(agent.typed) == ["T0001 question"]


def test_a_pane_that_is_not_there_is_not_replaced_by_another(agent, repo):
    agent.start(agent.agent)
    agent.listening()
    repo.config(tmuxPane="%99")
    assert "cannot be reached" in wake(repo)
    assert "T0001" not in agent.screen


def test_tmux_is_the_last_resort(agent, repo):
    repo.config(tmuxPane=agent.start(agent.agent), wake="true")
    agent.listening()
    assert wake(repo) is None
    repo.config(wake="false")
    assert wake(repo, "T0002") is None
    assert until(agent.typed) == ["T0002 question"]


def test_copy_mode_is_waited_out_by_the_daemon_and_blocks_without_one(agent, either):
    either.git("config", "--unset", "ticketd.wake")
    either.config(tmuxPane=agent.start(agent.agent))
    agent.listening()
    agent("copy-mode", "-t", agent.pane)
    result = either.ask(either.new())
    if either.daemon:
        until(lambda: "is in copy mode" in either.daemon.printed(2))
        assert agent.typed() == []
        agent("send-keys", "-t", agent.pane, "-X", "cancel")
        assert until(agent.typed) == ["T0001 question"]
    else:
        assert (result.status, agent.typed()) == ("blocked", [])
        assert "is in copy mode" in result.warnings[0]


def test_retries_back_off_and_then_the_user_is_told(service, repo):
    repo.record_wakes()
    order = repo.ask(repo.new()).order
    repo.config(wake="false")
    clock, queue, pauses = Clock(), RetryQueue(spawn=lambda work: work()), []
    home = repo.home(clock)
    notify.enqueue(home, queue, [notifications.passed_on(order, "question", ["key"])])
    for _ in range(8):
        [due] = queue.retry(home, {"key"})
        pauses.append(due - clock().timestamp())
        clock.advance(seconds=pauses[-1])
    assert pauses == [1, 2, 4, 8, 16, 32, 60, 60]
    assert sent_log.when(home, "key") is None
    assert [each.partition("\n")[0] for each in service.heard(repo, 1)] == [
        "The Tower cannot be woken for T0001."
    ]


@pytest.fixture
def bat(tmp_path):
    """The environment of a worker's tab, with a helper that notes its arguments."""
    (tmp_path / "bat-notify.mjs").write_text(
        'import { appendFileSync } from "node:fs";\n'
        'appendFileSync(process.env.BAT_HELPER_DIR + "/calls",'
        ' JSON.stringify(process.argv.slice(2)) + "\\n");\n'
    )
    program("node")
    return {
        "BAT_HELPER_DIR": str(tmp_path),
        "BAT_REMOTE_PORT": "0",
        "BAT_REMOTE_TOKEN": "s3cret",
        "BAT_TOWER_TERMINAL_ID": "tower-1",
    }


def calls(bat):
    with open(os.path.join(bat["BAT_HELPER_DIR"], "calls"), encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def test_under_bat_questions_get_the_marker_and_a_plain_notification(bat, either):
    (either.root / "_ct-workorders").mkdir()
    either.new()
    result = either.json("ask T0001", QUESTION, env=bat | {"CT_MODE": "yolo"})
    assert (result["channel"], result["warnings"]) == ("file", [])
    assert "- **通道**：工單" in either.git("show", "HEAD")
    either.answer()
    either.run("finish T0001", env=bat | {"CT_MODE": "on"})
    assert calls(bat) == [["--submit", "T0001 提問"], ["T0001 完成"]]
    assert either.wakes == []


def test_ticketds_own_helper_and_a_towers_tab_are_no_route(bat, repo):
    assert tower_routes.needs_file_channel(repo.home(**bat))
    for changed in (
        {"TICKETD_BAT": "1"},
        {"BAT_REMOTE_TOKEN": ""},
        {"BAT_TOWER_TERMINAL_ID": ""},
    ):
        home = repo.home(**bat | changed)
        assert not tower_routes.needs_file_channel(home) and not tower_routes.has_route(
            home
        )
