"""The limits belong to the night, and not to one `work`."""

import shlex
from datetime import timedelta

import pytest

from tests.night import Agent, InProcess
from tests.support import Clock, until
from ticketd.protocol.model import Event
from ticketd.protocol.runs import spending
from ticketd.protocol.runs.spending import PricedRun
from ticketd.store import nights, state
from ticketd.supervisor import options as work_options

NOTE_THE_CAP = """
while [ $# -gt 0 ]; do [ "$1" = --max-budget-usd ] && echo $2 >> "$notes/caps"; shift
done
"""


def caps(agent):
    return [float(each) for each in (agent.notes / "caps").read_text().split()]


def read(repo, clock, command=("sh",), order_ids=(), **flags):
    options = work_options.read(repo.home(clock), order_ids, command, flags)
    nights.save(repo.home(), options.record)
    return options


@pytest.mark.slow
@pytest.mark.parametrize("in_full", [False, True])
def test_a_restart_does_not_renew_the_budget(repo, in_full):
    for number in range(5):
        repo.new(f"Part {number}")
    script = "[ $id = T0003 -a $try = 1 ] && hang; save; finish; cost 2"
    agent = Agent(repo, NOTE_THE_CAP + script, name="claude")
    command = agent.command("--jobs 1 --budget 5")
    first = repo.spawn(command)
    agent.hanging("T0003")
    first.process.terminate()
    assert first.result(4).out.endswith("To go on: ticketd work\n")
    state.path(repo.home().common_dir).unlink()

    printed = repo.run(command if in_full else "work", code=4).out
    assert agent.starts == ["T0001", "T0002", "T0003", "T0003"]
    assert caps(agent) == [5, 3, 1, 1]
    assert "$6.00+?" in printed
    again = repo.run("work", code=4).out
    assert len(agent.starts) == 4
    hint = again.partition("is spent. For a new night, run: ticketd ")[2].split("\n")[0]
    assert sorted(shlex.split(hint)) == sorted(command)
    repo.run(hint)
    assert agent.starts[4:] == ["T0004", "T0005"]


def test_runs_side_by_side_share_what_is_left(repo):
    for number in range(3):
        repo.new(f"Part {number}")
    agent = Agent(repo, NOTE_THE_CAP + "hang", name="claude")
    night = InProcess(agent, jobs=3, budget=6)
    night.run_until("T0003", "running")
    for order_id in ("T0001", "T0002", "T0003"):
        agent.hanging(order_id)
    night.supervisor.stop("the test is over")
    night.run()
    assert caps(agent) == [2, 2, 2]


def test_the_time_to_stop_is_the_nights(repo):
    clock = Clock()
    evening = read(repo, clock, **{"for": 3600}, jobs=3, orderMinutes=5)
    clock.advance(minutes=30)
    assert read(repo, clock, **{"for": 3600}, jobs=3).stop_at == evening.stop_at
    clock.advance(hours=1)
    late = read(repo, clock, ())
    assert (late.stop_at, late.jobs) == (evening.stop_at, 3)
    assert late.record.hint(clock()) == "ticketd work --for 3600 --jobs 3 -- sh"
    longer = read(repo, clock, (), **{"for": 60})
    assert longer.stop_at == clock() + timedelta(seconds=60)
    assert longer.record.hint(clock()) == "ticketd work"


def test_going_on_keeps_the_base_and_the_check_and_resumes_no_paused_order(repo):
    clock, order_id = Clock(), repo.new()
    agent = Agent(repo, "hang")
    night = InProcess(agent)
    night.run_until(order_id, "running")
    repo.run(f"stop {order_id}")
    night.run()
    read(repo, clock, order_ids=[order_id], check="test -f 'a b'")
    repo.git("switch", "-qc", "other")
    going_on = read(repo, clock, ())
    assert (going_on.base, going_on.check) == ("main", ("test", "-f", "a b"))
    assert (going_on.orders, going_on.handed_over) == ((order_id,), ())
    assert read(repo, clock, (), [order_id]).handed_over == (order_id,)


def test_with_no_night_to_go_on_with_it_asks_for_the_command(repo):
    assert "Give the agent's command" in repo.run("work", code=2).err
    repo.config(night='{"started": 7}')
    assert "Give the agent's command" in repo.run("work", code=2).err


def test_an_order_has_two_hours_by_default(repo):
    assert "order minutes 120\n" in repo.run("work --dry-run -- sh").out
    assert nights.latest(repo.home()) is None


@pytest.mark.slow
def test_the_digest_gives_tokens_and_no_unknown_cost_as_nothing(repo):
    repo.new()
    usage = '{"input_tokens": 47000, "cached_input_tokens": 0, "output_tokens": 1000}'
    script = f"""unset GIT_DIR; save; finish
    echo '{{"type": "turn.completed", "usage": {usage}}}'"""
    printed = Agent(repo, script, name="codex").work().out
    assert "1 finished, 48k tokens, cost unknown" in printed
    assert "48k tok\n" in printed and "$" not in printed
    found = repo.json("digest")
    for each in (found, *found["orders"]):
        assert each["tokens"] == {"input": 47000, "output": 1000}
        assert (each["cost_usd"], each["unpriced_runs"]) == (None, 1)


@pytest.mark.slow
def test_the_tower_and_the_reviewer_get_shares_of_what_is_left(repo):
    repo.new()
    repo.run("new Second --after T0001")
    script = "if [ $id = T0001 ]; then save; finish; else ask; fi; cost 1"
    agent = Agent(repo, script, name="claude")
    reader = agent.notes / "reader" / "claude"
    reader.parent.mkdir()
    reader.write_text(f"#!/bin/sh\nnotes={shlex.quote(str(agent.notes))}{NOTE_THE_CAP}")
    reader.chmod(0o755)
    command = shlex.quote(str(reader))
    night = InProcess(agent, jobs=1, budget=5, review=command, tower=command)
    night.run_until("T0002", "parked")
    until(lambda: len(caps(agent)) == 2)
    night.supervisor.stop("the test is over")
    night.run()
    review, tower = caps(agent)
    assert review == 2  # Half of $4, as a share is kept for the Tower.
    assert tower in (1.5, 2)  # The worker may still hold its share.


def test_the_caps_of_a_worker_and_the_tower_add_up_to_no_more_than_the_budget(repo):
    repo.new()
    agent = Agent(repo, NOTE_THE_CAP + "ask; hang", name="claude")
    reader = agent.notes / "reader" / "claude"
    reader.parent.mkdir()
    reader.write_text(f"#!/bin/sh\nnotes={shlex.quote(str(agent.notes))}{NOTE_THE_CAP}")
    reader.chmod(0o755)
    night = InProcess(agent, jobs=1, budget=6, tower=shlex.quote(str(reader)))
    night.run_until("T0001", "running")
    agent.hanging()
    night.run_until("T0001", "running")
    until(lambda: len(caps(agent)) == 2)
    night.supervisor.stop("the test is over")
    night.run()
    assert caps(agent) == [3, 3]


@pytest.mark.slow
def test_the_limits_of_a_second_work_outlast_it(repo):
    repo.new()
    repo.new("Another")
    agent = Agent(repo, "[ $id = T0001 ] && hang; save; finish; cost 1", name="claude")
    first = agent.spawn("T0001 --budget 2")
    agent.hanging()
    agent.work("T0002 --budget 5 --for 3600 --jobs 7")
    first.process.terminate()
    first.result(4)
    plan = repo.json("work --dry-run")
    assert (plan["budget_usd"], plan["jobs"]) == (5, 2)
    assert plan["until"]


def test_tokens_that_a_stopped_run_has_not_reported_are_marked_as_missing():
    begun = Event(1, "run", "gemini")
    counted = Event(2, "ended", "parked", (("tokens_in", "48000"),))
    runs = [
        PricedRun("a", begun, end) for end in (counted, Event(4, "ended", "stopped"))
    ]
    assert (spending.of(runs[:1]).tokens, spending.of(runs).tokens) == ("48k", "48k+?")
