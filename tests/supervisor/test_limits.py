"""What ends or pauses a night: time, money and the host's own refusals."""

import time
from datetime import timedelta

import pytest

from tests.night import Agent, InProcess, endings, retries
from ticketd.protocol.runs import supervision
from ticketd.supervisor import rest, run


def test_an_order_that_overruns_is_ended_and_blocked(repo):
    repo.new()
    agent = Agent(repo, "hang")
    night = InProcess(agent, orderMinutes=5)
    night.skip(minutes=-5)  # The guardian notes the run's end by the real clock.
    night.run_until("T0001", "running")
    for _ in range(4):  # One long leap would be the machine's sleep.
        night.skip(minutes=1)
        night.run_until("T0001", "running")
    night.skip(minutes=1)
    assert run.exit_code(night.run()) == 5
    assert agent.starts == ["T0001"]
    assert "run for 5 minutes" in supervision.why_blocked(repo.order())


def test_a_machines_sleep_does_not_count_after_a_restart(repo):
    repo.new()
    night = InProcess(Agent(repo, "hang"))
    night.run_until("T0001", "running")
    night.skip(hours=3)
    night.run_until("T0001", "running")
    later = rest.SleepWatch(repo.home(), repo.home().now())
    assert later.slept(repo.order()) >= timedelta(hours=3)
    night.supervisor.stop("the test is over")
    night.run()


def test_a_spent_budget_starts_nothing_more_but_checks_what_is_done(repo):
    repo.new()
    repo.new("Another")
    agent = Agent(repo, "save; finish; cost 1.25", name="claude")
    outcome = InProcess(agent, jobs=1, budget=1).run()
    assert (run.exit_code(outcome), outcome.stopped) == (4, "the budget of $1 is spent")
    assert agent.starts == ["T0001"]
    assert repo.order().status == "DONE"
    assert not supervision.awaits_check(repo.order())


@pytest.mark.slow
def test_a_usage_limit_holds_all_orders_until_its_reset_and_costs_no_try(repo, service):
    repo.new()
    repo.new("Another")
    script = f"[ $id$try = T00011 ] && limit {int(time.time()) + 3600}; hang"
    agent = Agent(repo, script, name="claude")
    night = InProcess(agent, jobs=1)
    night.run_until("T0002", "paused")
    night.skip(minutes=50)
    night.run_until("T0001", "paused")
    assert agent.starts == ["T0001"]
    night.skip(minutes=11)
    night.run_until("T0001", "starting")
    night.supervisor.stop("the test is over")
    night.run()
    assert endings(repo)[0] == "limit"
    assert not supervision.faults(repo.order())
    [notice] = service.heard(repo, 1)
    assert "T0001 has met a usage limit" in notice


def test_a_new_order_is_left_out_until_it_is_committed_and_follow_takes_it(repo):
    repo.write("workorders/T0001-draft.md", "---\nid: T0001\nstatus: PENDING\n---\n")
    agent = Agent(repo, "hang")
    night = InProcess(agent)
    assert run.exit_code(night.run()) == 0
    assert night.said == ["T0001 is left out: its file is not committed"]

    night = InProcess(agent, follow=True)
    night.after_first_round = repo.commit
    night.run_until("T0001", "running")
    night.supervisor.stop("the test is over")
    night.run()
    assert endings(repo) == ["stopped"]


@pytest.mark.slow
def test_done_does_not_stand_while_an_answer_is_unread(repo):
    repo.new()
    script = """if [ $try = 1 ]; then
      ask; TICKETD_ROLE= ticketd answer $id Q-1 B --by user </dev/null
    fi; save; finish"""
    agent = Agent(repo, script)
    InProcess(agent).run()
    [fault] = supervision.faults(repo.order())
    assert fault.text == "the worker has not read the answer to Q-1"
    assert "[B] That" in agent.brief(attempt=2)
    assert not supervision.awaits_check(repo.order())


def test_a_question_in_prose_reaches_the_user_as_the_cause(repo):
    retries(repo, 1)
    repo.new()
    agent = Agent(repo, 'echo "SQLite or Postgres, on try $try?"')
    night = InProcess(agent)
    night.run_until("T0001", "backing off")
    night.skip(minutes=1)
    night.run()
    told = "The last try failed: the worker exited without finishing."
    assert told not in agent.brief()
    assert told in agent.brief(attempt=2)
    assert "SQLite or Postgres, on try 2?" in repo.run("digest").out
    assert "SQLite" not in repo.text()
    faults = filter(supervision.is_fault, repo.order().events)
    assert len(set(map(supervision.kind_of_fault, faults))) == 1
