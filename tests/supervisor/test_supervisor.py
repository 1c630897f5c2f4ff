"""Nights with scripted workers, through the command."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from tests.night import Agent, endings, retries, until_parked
from tests.support import until
from ticketd.protocol.runs import supervision
from ticketd.store import nights


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_question_parks_its_worker_and_frees_the_slot(repo):
    repo.record_wakes()
    repo.new(timeout=0)
    repo.new("Another")
    agent = Agent(
        repo, 'if [ $id$try = T00011 ]; then ask > "$notes/said"; else save; finish; fi'
    )
    night = agent.spawn("--jobs 1")
    until(lambda: "T0002 done" in repo.wakes, 60)
    assert "end your turn" in (agent.notes / "said").read_text()
    question = repo.json("wait T0001 --for 0", code=4)["questions"][0]
    assert question["deadline"] is None
    repo.answer(letters="B", text="@/etc/hosts is only text")
    night.result()
    assert agent.starts == ["T0001", "T0002", "T0001"]
    assert "[B] That — @/etc/hosts is only text" in agent.brief(attempt=2)
    assert endings(repo) == ["parked", "finished"]
    assert repo.order().question(1).delivered
    assert repo.git("show", "work/T0001:T0001.txt") == "T0001"
    assert repo.git("status", "--porcelain") == ""
    assert not repo.json("daemon status", code=None)["running"]
    repo.run("audit")


@pytest.mark.slow
def test_done_stands_only_with_a_report_a_clean_tree_and_a_passing_check(repo):
    repo.record_wakes()
    repo.new()
    script = """case $try in
      1) ticketd finish $id;;
      2) echo draft > left.txt; finish;;
      3) save; finish;;
      4) save good; finish;;
    esac"""
    agent = Agent(repo, script)
    check = "sh -c 'echo junk > check.log; echo missing good; test -f good'"
    ran = agent.work(f'--check "{check}"')
    assert "already" in ran.err
    assert "the report is empty" in agent.brief(attempt=2)
    assert "left.txt" in agent.brief(attempt=3)
    assert "missing good" in agent.brief(attempt=4)
    passed = supervision.latest(repo.order(), "check")
    assert (passed.value, passed.fact("commit")) == (
        "passed",
        repo.git("rev-parse", "work/T0001"),
    )
    assert repo.wakes == ["T0001 done"]


@pytest.mark.slow
def test_three_orders_that_fail_alike_pause_the_queue(repo, service):
    retries(repo, 1)
    for number in range(4):
        repo.new(f"Order {number}")
    agent = Agent(repo, 'echo "no model for $id"')
    ran = agent.work("--jobs 1", code=5)
    assert sorted(agent.starts) == sorted(["T0001", "T0002", "T0003"] * 2)
    assert "exited without finishing" in supervision.why_blocked(repo.order())
    assert repo.order("T0004").status == "PENDING"
    assert "the queue is paused" in ran.out
    assert "starts no more orders" in str(service.heard(repo, 4))


def test_a_new_supervisor_adopts_the_worker_of_a_killed_one(repo):
    repo.new()
    script = (
        'echo $$ > "$notes/$id.pid"; until [ -f "$notes/go" ]; do sleep 0.1; done;'
        " save; finish"
    )
    agent = Agent(repo, script)
    first = agent.spawn()
    agent.hanging()
    assert "another `ticketd work`" in agent.work().out
    assert repo.run("run T0001 -- true", code=3)
    first.process.kill()
    first.process.wait()
    began = nights.latest(repo.home()).started.isoformat()
    second = agent.spawn("--json")
    (agent.notes / "go").touch()
    assert second.result().json["since"] == began
    assert nights.latest(repo.home()).ended
    assert agent.starts == ["T0001"]
    assert not supervision.awaits_check(repo.order())


@pytest.mark.slow
def test_an_interrupt_stops_the_workers_and_the_same_command_goes_on(repo):
    repo.new()
    agent = Agent(repo, "[ $try = 1 ] && hang; save; finish")
    night = agent.spawn()
    worker = agent.hanging()
    night.process.send_signal(signal.SIGHUP)
    night.process.send_signal(signal.SIGINT)
    night.result(4)
    assert gone(worker)
    agent.work()
    assert endings(repo) == ["stopped", "finished"]


@pytest.mark.slow
def test_after_a_reboot_the_order_goes_on_and_loses_no_try(repo):
    repo.new()
    agent = Agent(repo, "[ $try = 1 ] && hang; save; finish")
    night = agent.spawn()
    worker = psutil.Process(agent.hanging())
    guardians = [
        each
        for each in worker.parents()
        if "ticketd.guardian.process" in each.cmdline()
    ]
    night.process.kill()
    for process in (*guardians, worker):
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
    agent.work()
    assert endings(repo) == ["lost", "finished"]


@pytest.mark.slow
def test_stop_pauses_one_order_until_it_is_named(repo):
    repo.new()
    agent = Agent(repo, "[ $try = 1 ] && hang; save; finish")
    night = agent.spawn("T0001")
    worker = agent.hanging()
    assert "ticketd work T0001\n" in repo.run("stop T0001").out
    assert gone(worker)
    night.result(5)
    agent.work()
    assert (repo.order().status, agent.starts) == ("PAUSED", ["T0001"])
    agent.work("T0001")


@pytest.mark.slow
def test_an_answer_with_no_supervisor_names_the_command_that_goes_on(repo):
    repo.new()
    agent = Agent(repo, "if [ $try = 1 ]; then ask; else save; finish; fi")
    night = agent.spawn("--jobs 3 --for 600")
    until_parked(repo)
    night.process.terminate()
    night.result(4)
    warning = repo.json("answer T0001 Q-1 A --by user")["warnings"][0]
    command = warning.partition("run: ticketd ")[2]
    assert command == "work"
    repo.run(command)
    assert repo.order().status == "DONE"


@pytest.mark.slow
def test_a_silent_worker_is_ended_and_a_damaged_draft_is_set_aside(repo):
    retries(repo, 1)
    repo.config(quietMinutes=0.05)
    repo.new()
    script = f"""[ $try = 1 ] &&
        {{ perl -pi -e 's/^## ticketd log/```/' {repo.path()}; hang; }}
    echo working; git commit -q --allow-empty -m Work; finish"""
    Agent(repo, script).work()
    assert endings(repo)[0] == "silent"
    assert list((repo.root / "workorders/_kept").glob("*T0001*"))


@pytest.mark.slow
def test_two_machines_never_take_one_order(pair):
    for number in range(2):
        pair[0].new(f"Order {number}")
    agents = [Agent(each) for each in pair]
    for night in [each.spawn("--jobs 1") for each in agents]:
        night.result()
    assert sorted(agents[0].starts + agents[1].starts) == ["T0001", "T0002", "T0003"]


@pytest.mark.slow
def test_its_daemon_is_stopped_though_the_state_was_deleted(repo):
    repo.new()
    Agent(repo, f"rm -rf '{repo.root}/.git/ticketd'; save; finish").work()
    assert not repo.json("daemon status", code=None)["running"]
