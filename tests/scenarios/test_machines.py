"""Nights that several clones share, through the installed command."""

import os
import shutil
import signal
import socket
from datetime import UTC, datetime, timedelta

import pytest

from tests.night import Agent, InProcess, until_parked
from tests.support import posix_only, program, until
from ticketd.errors import Refused
from ticketd.ops import liveness, orders
from ticketd.protocol.runs import fits, results, supervision, supervision_moves
from ticketd.store import lock, supervisors
from ticketd.store import orders as store
from ticketd.store.remote.network import Link
from ticketd.supervisor.night import warning
from ticketd.supervisor.queue import Entry

pytestmark = [pytest.mark.slow, posix_only("the workers are shell scripts")]

# Its supervisor may be killed, while it lives on until the file `go` is there.
LINGERS = """save half.txt; echo $$ > "$notes/$id.pid"
until [ -e "$notes/go" ]; do sleep 0.1; done
echo Mine | ticketd report $id 2> "$notes/said"; echo $? > "$notes/codes"
finish; echo $? >> "$notes/codes"; mv "$notes/codes" "$notes/done"
"""


def sharing(forge, flag="--code"):
    forge.first.run(f"remote setup {flag}")
    second = forge.clone("second", join=False)
    second.run(f"remote setup {flag}")
    return forge.first, second


def name(repo):
    return supervisors.machine(repo.home())


def files(repo, branch):
    return set(repo.git("ls-tree", "--name-only", branch).split())


def left_running(repo):
    """Its worker of T0001 lingers, and its supervisor is killed."""
    agent = Agent(repo, LINGERS)
    work = agent.spawn()
    agent.hanging()
    work.process.kill()
    work.process.wait()
    return agent


def kill(agent):
    os.kill(agent.hanging(), signal.SIGKILL)


@pytest.mark.parametrize("flag", ["", "--code"])
def test_a_run_that_has_lost_its_order_can_write_nothing_to_it(forge, flag):
    first, second = sharing(forge, flag)
    lost = left_running(first)
    taker = Agent(second, "save; hang")
    work = taker.spawn("T0001")
    taker.hanging()
    (lost.notes / "go").touch()
    until((lost.notes / "done").exists)
    work.process.terminate()
    work.result(4)
    assert (lost.notes / "done").read_text().split() == ["3", "3"]
    assert f"taken over by {name(second)}" in (lost.notes / "said").read_text()
    assert (second.order().status, second.order().report) == ("IN_PROGRESS", None)


def test_a_supervisor_that_has_lost_an_order_records_no_late_verdict(forge):
    first, _ = sharing(forge)
    night = InProcess(Agent(first)).supervisor.night
    file = store.locate(night.home, "T0001")

    def taken_by(machine):
        return lambda order, at: supervision_moves.take(order, machine, at)

    entry = night.write(Entry(file, file.read(), True), "take", taken_by(night.machine))
    store.write(night.home, file, "take", "supervisor", taken_by("other"))
    with pytest.raises(Refused, match="taken over"):
        night.write(entry, "warning", warning(["Too late"]))
    assert "Too late" not in forge.text()


@pytest.mark.parametrize("flag", ["", "--code"])
def test_only_the_checked_commit_is_built_on(forge, flag):
    first, second = sharing(forge, flag)
    agent = Agent(first, "save half.txt; hang")
    work = agent.spawn()
    agent.hanging()
    forge.stop()
    work.process.terminate()
    until(lambda: "half.txt" in first.git("ls-tree", "work/T0001", check=False))
    work.process.kill()
    forge.start()
    half = first.git("rev-parse", "work/T0001")
    Agent(second).work("T0001")
    orders.new(first.home(), "Next", after=["T0001"])
    agent.does("save; finish")
    if flag:
        agent.work()
        assert files(first, "work/T0002") & {"half.txt", "T0001.txt"} == {"T0001.txt"}
        assert first.git("for-each-ref", "--contains", half, "refs/ticketd")
    else:
        assert f"work/T0001, which is on {name(second)}" in agent.work(code=5).out
        assert agent.starts == ["T0001"]


def test_work_reads_the_remote_first(forge):
    first, second = sharing(forge, "")
    first.new("Only on the remote")
    with lock.acquire(second.home().lock_path("poll")):  # As the daemon's poll does.
        agent = Agent(second)
        agent.work()
    assert sorted(agent.starts) == ["T0001", "T0002"]


def test_a_copy_of_a_clone_is_another_machine(forge, make_repo):
    first, _ = sharing(forge, "")
    Agent(first).work()
    copy = make_repo("copy")
    shutil.copytree(
        first.root, copy.root, symlinks=True, ignore=lambda *_: ["daemon.sock"]
    )
    first.new("Second")
    agent = Agent(first, "hang")
    work = agent.spawn()
    agent.hanging("T0002")
    twin = Agent(copy)
    twin.work()
    work.process.terminate()
    work.result(4)
    assert twin.starts == []
    assert name(copy) not in (None, name(first))


def test_an_image_is_another_machine_on_each_host(forge, monkeypatch):
    forge.first.run("remote setup")
    monkeypatch.setattr("sys.platform", "linux")
    built = supervisors.name_machine(forge.first.home())
    assert supervisors.name_machine(forge.first.home()) == built
    monkeypatch.setattr(socket, "gethostname", lambda: "pod-1")
    assert name(forge.first) is None
    assert supervisors.name_machine(forge.first.home()).startswith("pod-1-")
    forge.first.config(machine="chosen")
    assert supervisors.name_machine(forge.first.home()) == "chosen"


@pytest.mark.parametrize("flag", ["", "--code"])
def test_a_dead_machine_is_a_stall_with_the_command_that_takes_over(forge, flag):
    first, second = sharing(forge, flag)
    first.config(aliveSeconds=3)
    agent = Agent(first, "hang")
    work = agent.spawn("--order-minutes 0.1" if not flag else "")
    agent.hanging()
    work.process.kill()
    kill(agent)
    [stall] = until(lambda: second.json("digest")["stalled"])
    assert stall["why"] == f"its machine, {name(first)}, has not been heard from"
    assert stall["command"] == "ticketd work T0001 -- AGENT"
    assert liveness.unnoticed_exit(second.home(), second.order())
    taker = Agent(second)
    said = taker.work("" if flag else "T0001").out
    assert f"taken over from {name(first)}, which has been silent since" in said
    assert name(first) in taker.brief()
    assert results.checked_commit(second.order())


def test_signs_of_life_come_three_in_a_silence_and_make_no_commit(forge):
    first, _ = sharing(forge)
    first.config(aliveSeconds=3)
    forge.hook("post-receive", "grep alive/ > /dev/null && date +%s >> signs")
    agent = Agent(first, "hang")
    work = agent.spawn()
    agent.hanging()
    tip, signs = (
        forge.bare.git("rev-parse", "ticketd/orders"),
        forge.bare.root / "signs",
    )
    until(lambda: len(signs.read_text().split()) >= 6)
    assert forge.bare.git("rev-parse", "ticketd/orders") == tip
    times = [int(each) for each in signs.read_text().split()]
    assert times[-1] - times[0] >= len(times) - 2
    work.process.terminate()
    work.result(4)


def test_a_claim_whose_commits_never_arrived_is_not_checked(forge):
    first, second = sharing(forge)
    agent = Agent(first, "save; finish; hang")
    work = agent.spawn()
    agent.hanging()
    work.process.kill()
    kill(agent)
    night = InProcess(Agent(second))
    night.skip(minutes=16)
    night.run()
    assert "T0001.txt" in files(second, "work/T0001")


def test_a_work_that_ends_releases_its_orders_with_their_commits(forge):
    first, second = sharing(forge)
    work = Agent(first, "save half.txt; ask").spawn()
    until_parked(first)
    assert second.json("status")[0]["worker"]["state"] == "elsewhere"
    work.process.terminate()
    work.result(4)
    assert not forge.bare.git("for-each-ref", "refs/ticketd/alive")
    second.answer()
    assert second.json("status")[0]["worker"]["state"] == "queued"
    assert f"from {name(first)}, which has released it" in Agent(second).work().out
    assert {"half.txt", "T0001.txt"} <= files(forge.bare, "work/T0001")


def test_a_record_is_not_pushed_without_its_branch(forge):
    first, _ = sharing(forge)
    forge.hook(
        "update", "case $1 in refs/heads/work/*) ! git cat-file -e $3:T0001.txt;; esac"
    )
    work = Agent(first).spawn()
    until(lambda: "refused the push" in work.printed() + work.printed(2))
    assert "ended" not in forge.text()
    forge.hook("update", "true")
    work.result()
    assert "T0001.txt" in files(forge.bare, "work/T0001")


def test_results_of_two_machines_are_fitted_and_land_from_a_third(forge):
    first, second = sharing(forge)
    forge.hook("post-receive", "cut -d' ' -f3 | xargs >> pushes")
    Agent(first, "save same.txt; finish").work("--check true")
    pushes = (forge.bare.root / "pushes").read_text().splitlines()
    assert sum("ticketd/orders" in each for each in pushes) == 5
    assert sum(each.startswith("refs/ticketd/alive/") for each in pushes) == 2
    second.new("Clashes")
    script = 'save same.txt "$id$TICKETD_FIT"; finish'
    Agent(second, script).work("--check true --no-next")
    Agent(first, script).work("--check true")
    assert supervision.machine(first.order("T0002")) == name(first)
    assert fits.of(first.order("T0002"))[-1].state == "passed"
    third = forge.clone("third", join=False)
    assert third.json("remote setup --code")["code"]
    advice = "To land them: ticketd land --setup COMMAND --check COMMAND"
    assert advice in third.run("digest").out
    assert "--setup COMMAND" in third.run("land", code=3).err
    assert "--setup COMMAND" in third.run("land --check false", code=3).err
    assert third.json("land --check true")["landed"] == ["T0001", "T0002"]
    assert (third.root / "same.txt").read_text() == "T00021\n"
    third.run("list")
    assert not third.git("branch", "--list", "work/*")
    heads = forge.bare.git("branch", "--format=%(refname:short)").split()
    assert heads == [
        "main",
        "ticketd/orders",
        "work/T0001",
        "work/T0002",
        "work/T0002.fit",
    ]
    third.git("push", "-q", "origin", "main")
    assert "Removed 3 branches in work/ on the remote origin." in third.run("land").out
    assert not forge.bare.git("for-each-ref", "refs/heads/work", "refs/ticketd")


@pytest.mark.parametrize("landing", ["", "--squash"])
def test_a_machine_that_has_not_pulled_leaves_alone_what_has_landed(forge, landing):
    first, second = sharing(forge)
    first.new("Clashes")
    script = 'save same.txt "$id$TICKETD_FIT"; finish'
    Agent(first, script).work("--check true")
    second.run("list")
    before = second.git("rev-parse", "main", "origin/main")
    first.run(f"land {landing}")
    first.git("push", "-q", "origin", "main")
    first.run("land")
    agent = Agent(second, script)
    said = agent.work("--check true")
    assert "behind origin/main" in said.err
    assert "git pull origin main" in said.err
    assert agent.starts == []
    assert supervision.machine(second.order("T0002")) == name(first)
    assert second.json("land")["landed"] == []
    assert "ticketd land" not in second.run("status").out
    assert second.git("rev-parse", "main", "origin/main") == before


def test_an_order_that_lands_during_its_fit_is_no_stall_and_gets_no_worker(forge):
    first, second = sharing(forge)
    first.new("Clashes")
    owner = Agent(first, '[ -n "$TICKETD_FIT" ] && hang; save same.txt "$id"; finish')
    work = owner.spawn("--jobs 1 --check true")
    owner.hanging("T0002")
    work.process.terminate()
    work.result(4)
    second.run("list")
    second.git("merge", "-q", "work/T0001")
    second.git("merge", "-q", "--no-edit", "-Xtheirs", "work/T0002")
    second.git("push", "-q", "origin", "main")
    for repo in (second, first):
        assert repo.json("digest")["stalled"] == []
    other = Agent(second)
    other.work("--check true")
    assert supervision.machine(second.order("T0002")) == name(first)
    before = owner.starts
    owner.work("--check true")
    assert (other.starts, owner.starts) == ([], before)


def test_a_squashed_result_leaves_the_remote_and_a_new_clone_builds_on_it(forge):
    first, _ = sharing(forge)
    Agent(first).work()
    first.run("land --squash")
    first.git("push", "-q", "origin", "main")
    assert first.json("land")["removed"] == ["origin/work/T0001"]
    orders.new(first.home(), "Next", after=["T0001"])
    third = forge.clone("third", join=False)
    third.run("remote setup --code")
    Agent(third).work()
    assert {"T0001.txt", "T0002.txt"} <= files(forge.bare, "work/T0002")


def test_only_dropping_takes_a_cancelled_branch_off_the_remote(forge):
    first, second = sharing(forge)
    Agent(first).work()
    tip = first.git("rev-parse", "work/T0001")
    second.run("cancel T0001 --by user")
    second.run("land", code=None)
    forge.hook("update", "case $1 in refs/heads/work/*) false;; esac")
    assert "left on origin" in second.run("cancel T0001 --by user --drop").err
    assert forge.bare.git("rev-parse", "work/T0001") == tip
    forge.hook("update", "true")
    dropped = second.json("cancel T0001 --by user --drop")["dropped"]
    assert dropped == [{"branch": "origin/work/T0001", "commit": tip}]
    assert not forge.bare.git("branch", "--list", "work/*")


def test_the_sign_of_a_machine_that_is_long_dead_is_removed(forge):
    first, _ = sharing(forge)
    for machine, hours in (("dead", 49), ("silent", 25)):
        then = datetime.now(UTC) - timedelta(hours=hours)
        home = first.home(lambda then=then: then)
        Link(home, home.settings.remote).give_sign(machine)
    Agent(first).work()
    left = forge.bare.git("for-each-ref", "--format=%(refname)", "refs/ticketd")
    assert left == "refs/ticketd/alive/silent"


def test_large_files_travel_with_their_branch(forge):
    program("git-lfs")
    first, second = sharing(forge)
    third = forge.clone("third", join=False)
    for repo in (first, second, third):
        repo.git("lfs", "install", "--local")
        repo.git("config", "lfs.url", forge.bare.root.as_uri())
    script = """git lfs track '*.bin'; save a.bin Draft; save a.bin Large; finish"""
    Agent(first, script).work()
    orders.new(first.home(), "Next", after=["T0001"])
    Agent(second, 'save b.bin "$(cat a.bin)r"; finish').work()
    assert "oid sha256" in forge.bare.git("show", "work/T0002:b.bin")

    large, away = forge.bare.root / "lfs", forge.bare.root / "away"
    large.rename(away)
    third.run("remote setup --code")
    assert "Git LFS has failed" in third.run("list").err
    assert not third.git("branch", "--list", "work/*")
    shutil.copytree(away, large, dirs_exist_ok=True)
    assert third.json("land --check 'grep Larger b.bin'")["landed"] == [
        "T0001",
        "T0002",
    ]
    assert (third.root / "b.bin").read_text() == "Larger\n"
    third.git("push", "-q", "origin", "main")


def test_a_result_on_a_base_that_is_not_here_is_not_redone(forge):
    first, second = sharing(forge)
    first.write("new.txt", "Not pushed\n")
    first.commit()
    Agent(first).work()
    behind = Agent(second)
    behind.work()
    assert behind.starts == []
    assert "so pull it" in second.json("show T0001")["result"]["why"]


def test_what_a_confined_worker_wrote_elsewhere_is_checked_confined(forge):
    first, second = sharing(forge)
    night = InProcess(Agent(second), follow=True)
    assert not night.supervisor.night.recipe(None).confined
    home = first.home()
    file = store.locate(home, "T0001")
    store.write(
        home,
        file,
        "run",
        "supervisor",
        lambda order, at: supervision_moves.take(order, "other", at),
        lambda order, at: supervision_moves.begin_run(order, "claude", at, True),
    )
    second.run("list")
    night.run_until("T0001", None)
    assert night.supervisor.night.recipe(None).confined


def test_a_colleagues_commit_on_a_branch_is_not_overwritten(forge):
    first, second = sharing(forge)
    home = first.home()
    file = store.locate(home, "T0001")
    machine = supervisors.name_machine(home)

    def record(move):
        store.write(first.home(), file, "run", "supervisor", move)

    record(lambda order, at: supervision_moves.take(order, machine, at))
    for repo in (first, second):
        repo.git("switch", "-qc", "work/T0001")
        repo.write(f"{repo.root.name}.txt", "Mine\n")
        repo.commit()
        repo.git("switch", "-q", "main")
    second.git("push", "-q", "origin", "work/T0001")
    with pytest.raises(Refused, match="has commits on the remote"):
        record(lambda order, at: supervision_moves.begin_run(order, "claude", at))
    first.git("switch", "-q", "work/T0001")
    first.git("merge", "-q", "--no-edit", "refs/ticketd/remote/work/T0001")
    record(lambda order, at: supervision_moves.begin_run(order, "claude", at))
    assert {"first.txt", "second.txt"} <= files(forge.bare, "work/T0001")


def test_two_machines_at_once_make_one_fit_and_wait_for_each_other(forge):
    first, second = sharing(forge)
    first.new("Clashes")
    orders.new(first.home(), "Needs the first", after=["T0001"])
    script = """touch "$notes/../$id.begun"
    until [ -e "$notes/../T0002.begun" ]; do sleep 0.1; done
    if [ $id = T0003 ]; then save; else save same.txt "$id$TICKETD_FIT"; fi; finish"""
    agents = [Agent(each, script) for each in (first, second)]
    for work in [each.spawn("--jobs 1") for each in agents]:
        work.result()
    assert all(each.starts for each in agents)
    assert sum(len(each.starts) for each in agents) == 4
    assert len(second.json("land")["landed"]) == 3
