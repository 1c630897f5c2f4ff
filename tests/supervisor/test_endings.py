"""Each row of the endings in a night, with the events that the real hosts printed."""

import json
import time

import pytest

from tests.night import Agent, InProcess, endings, retries
from tests.support import PROJECT
from ticketd.protocol.runs import pauses, supervision
from ticketd.supervisor import run

pytestmark = pytest.mark.slow

RECORDED = PROJECT / "tests" / "drivers" / "recorded"
_REPLAY = f"""echo "$*" > "$notes/$id.$try.words"
replay() {{ file="{RECORDED}/$(basename "$0")-$1.txt"; sed '$d' "$file"
  ${{2:-exit}} $(tail -n 1 "$file" | cut -d' ' -f2); }}
"""


def host(repo, script, name="claude"):
    return Agent(repo, f"{_REPLAY}{script}\n", name)


def night_of(agent, **flags):
    return InProcess(agent, unconfined=True, **flags)


def end(night):
    night.supervisor.stop("the test is over")
    return night.run()


def resumes(agent, attempt):
    return "--resume" in (agent.notes / f"T0001.{attempt}.words").read_text()


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_an_outage_pauses_the_host_and_one_run_tests_it(repo, name):
    repo.new()
    repo.new("Another")
    agent = host(repo, '[ -f "$notes/up" ] || replay outage; save; finish', name)
    night = night_of(agent)
    night.run_until("T0001", "paused")
    night.run_until("T0002", "paused")
    assert (endings(repo), len(agent.starts)) == (["outage"], 2)
    assert repo.json("status")[0]["worker"]["state"] == "paused"

    (agent.notes / "up").touch()
    night.skip(seconds=16)
    night.run_until("T0001", "starting")
    assert night.states["T0002"] == "paused"
    assert run.exit_code(night.run()) == 0
    assert endings(repo, "T0002") == ["outage", "finished"]


def test_a_full_context_gets_a_new_session_and_an_outage_does_not(repo):
    repo.new()
    script = "case $try in 1) replay outage;; 2) replay overflow;; esac; save; finish"
    agent = host(repo, script)
    night = night_of(agent)
    night.run_until("T0001", "paused")
    night.skip(seconds=16)
    assert run.exit_code(night.run()) == 0
    assert endings(repo) == ["outage", "overflow", "finished"]
    assert (resumes(agent, 2), resumes(agent, 3)) == (True, False)


def test_the_fallback_takes_over_from_the_brief_during_a_limit(repo):
    repo.new()
    agent = host(
        repo, f"[ $1 = --model ] || limit {int(time.time()) + 3600}; save; finish"
    )
    night = night_of(agent, fallback=f"{agent.path} --model small")
    assert run.exit_code(night.run()) == 0
    assert endings(repo) == ["limit", "finished"]
    assert supervision.latest(repo.order(), "run").fact("agent") == "--fallback"


def test_an_order_names_its_agent_and_never_its_command(repo):
    for order_id, name in [("T0001", "Big"), ("T0002", "touch /tmp/x")]:
        repo.new(order_id)
        repo.edit("status:", f"agent: {name}\nstatus:", order_id)
    repo.commit()
    agent = host(repo, "save; finish", "agent")
    repo.git("config", "ticketd.agent.big", f"{agent.path} --model big")
    plan = agent.work("--dry-run").out
    assert "--model big" in plan
    assert "needs the setting ticketd.agent.touch" in plan
    assert run.exit_code(night_of(agent).run()) == 5
    assert agent.starts == ["T0001"]
    assert (agent.notes / "T0001.1.words").read_text() == "--model big\n"


def test_a_sign_in_is_tried_twice_while_a_healthy_worker_goes_on(repo):
    repo.new()
    repo.new("Healthy")
    script = """[ $id = T0001 ] && replay sign-in
    until [ -f "$notes/go" ]; do sleep 0.1; done; save; finish"""
    agent = host(repo, script)
    night = night_of(agent)
    night.run_until("T0001", "paused")
    night.run_until("T0002", "running")
    night.skip(seconds=16)
    night.run_until("T0001", "starting")
    night.run_until("T0001", "paused")
    assert night.states["T0002"] == "running"
    (agent.notes / "go").touch()
    assert "claude cannot sign in: Not logged in" in night.run().stopped
    assert (endings(repo), endings(repo, "T0002")) == (["sign-in"] * 2, ["finished"])
    assert not supervision.faults(repo.order())


def test_a_refused_flag_stops_the_night_with_a_line_that_is_not_committed(repo):
    repo.new()
    repo.new("Another")
    agent = host(repo, "replay bad-flag", "codex")
    said = agent.work("--jobs 1 --unconfined", code=4)
    assert "unexpected argument '--no-such-flag'" in said.out + said.err
    assert (endings(repo), supervision.faults(repo.order())) == (["rejected"], [])
    assert "no-such-flag" not in repo.git("log", "--all", "-p")
    assert repo.order("T0002").status == "PENDING"


def test_a_host_that_lingers_is_ended_and_its_usage_counts(repo):
    repo.new()
    night = night_of(host(repo, "save; finish; replay finished true; hang"))
    assert run.exit_code(night.run()) == 0
    ended = supervision.latest(repo.order(), "ended")
    assert (ended.value, ended.fact("tokens_out")) == ("finished", "5")


def test_the_next_result_corrects_the_estimate_of_a_killed_run(repo):
    repo.new()
    usage = {"input_tokens": 400_000, "output_tokens": 0}
    message = {"type": "assistant", "message": {"content": [], "usage": usage}}
    script = f"""if [ $try = 2 ]; then save; finish; cost 3; exit; fi
    cost 0 | head -n 1; echo '{json.dumps(message)}'; kill -9 $$"""
    night_of(host(repo, script)).run()
    ends = [each for each in repo.order().events if each.kind == "ended"]
    costs = [(each.fact("usd"), each.fact("estimated")) for each in ends]
    assert costs == [("2.0000", "yes"), ("1.0000", None)]


def test_a_worker_that_prints_no_newline_is_not_silent(repo):
    repo.new()
    script = "for _ in $(seq 20); do printf .; sleep 0.2; done; finish"
    night_of(host(repo, f"save; {script}", "agent"), quietMinutes=0.04).run()
    assert endings(repo) == ["finished"]


def test_a_write_that_is_refused_during_a_rebase_costs_no_try(repo):
    repo.new()
    marker = repo.home().main.git_dir / "rebase-merge"
    script = f"""save; [ $try = 1 ] && mkdir {marker}
    finish || {{ rmdir {marker}; exit 1; }}"""
    assert run.exit_code(night_of(host(repo, script, "agent")).run()) == 0
    assert endings(repo) == ["held-up", "finished"]


def test_orders_that_crash_alike_get_their_tries_back(repo):
    retries(repo, 1)
    for number in range(3):
        repo.new(f"Order {number}")
    script = '[ -f "$notes/up" ] || { echo "Proxy fault 1234$try"; exit 9; }'
    agent = host(repo, f"{script}; save; finish", "agent")
    repo.run("stop T0003")
    night = night_of(agent)
    night.skip(minutes=1)  # A run's end has the real time, so nobody backs off.
    night.run()
    assert repo.order().status == "BLOCKED"

    repo.edit("status: PAUSED", "status: PENDING", "T0003")
    repo.commit()
    night.run_until("T0003", "paused")
    night.run_until("T0001", "paused")
    (agent.notes / "up").touch()
    night.skip(seconds=17)
    assert run.exit_code(night.run()) == 0
    assert not any(supervision.faults(repo.order(each)) for each in set(agent.starts))


def test_the_towers_call_is_put_off_by_an_outage(repo):
    repo.new()
    agent = host(repo, "ask", "agent")
    reply = {"decisions": [{"ref": "Q-1", "escalate": "scope", "reason": "Yours"}]}
    result = {"type": "result", "is_error": False, "result": json.dumps(reply)}
    script = f"""[ -f "$notes/up" ] || replay outage
    printf '%s\\n' '{json.dumps(result)}'"""
    night = night_of(agent, tower=str(host(repo, script).path))
    while not any("--tower is paused" in each for each in night.said):
        night.run_until("T0001", "parked")
    assert not repo.order().question(1).escalation
    (agent.notes / "up").touch()
    night.skip(seconds=16)
    while not repo.order().question(1).escalation:
        night.run_until("T0001", "parked")
    assert repo.order().question(1).escalation.text == "Yours"
    end(night)


def test_the_user_is_told_once_when_an_outage_lasts(repo, service, monkeypatch):
    monkeypatch.setattr(pauses, "LASTING", pauses.FIRST)
    repo.new()
    agent = host(repo, "replay outage")
    for _ in range(2):
        night = night_of(agent)
        night.run_until("T0001", "paused")
        end(night)
    [notice] = service.heard(repo, 1)
    assert "the model's API fails for T0001" in notice
    assert agent.starts == ["T0001"]


def test_the_user_hears_of_a_limit_that_only_the_tower_has_met(repo, service):
    repo.new()
    tower = host(repo, f"limit {int(time.time()) + 3600}")
    night = night_of(host(repo, "ask", "agent"), tower=str(tower.path))
    while not any("--tower is paused" in each for each in night.said):
        night.run_until("T0001", "parked")
    end(night)
    assert any("usage limit" in each for each in service.heard(repo, 2))


@pytest.mark.parametrize("program", ["/nowhere/claude", "/nowhere/other"])
def test_a_named_agent_with_no_program_holds_back_only_its_orders(repo, program):
    repo.new()
    repo.new("Another")
    repo.edit("status:", "agent: big\nstatus:")
    repo.commit()
    repo.git("config", "ticketd.agent.big", program)
    agent = Agent(repo)
    assert f"{program} cannot be found" in agent.work("--dry-run").out
    agent.work(code=5)
    assert agent.starts == ["T0002"]
