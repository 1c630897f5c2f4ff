import json
import shutil
import sys

import psutil
import pytest

from tests.support import TICKETD, until
from ticketd.channel import stall_flags
from ticketd.guardian import guardian
from ticketd.install import install
from ticketd.ops import daemon, orders
from ticketd.protocol.model import Status
from ticketd.store.orders import locate

TELL = (
    "import json, os, sys; print(json.dumps(dict(os.environ, cwd=os.getcwd(),"
    " argv=sys.argv[1:])))"
)
STAY = "import os, time; print(os.getpid(), flush=True); time.sleep(120)"


@pytest.fixture(autouse=True)
def quiet(repo):
    repo.config(web="false")
    repo.record_wakes()


def run(repo, *words, **options):
    return repo.run(
        ["run", *words, "--", sys.executable, "-c", TELL, "--json", "--", "a b"],
        **options,
    )


@pytest.mark.slow
def test_with_no_id_it_makes_an_order_and_reports_the_early_exit(repo):
    ran = run(repo)
    seen = ran.json
    assert [seen[name] for name in ("TICKETD_ROLE", "TICKETD_ORDER", "CT_MODE")] == [
        "worker",
        "T0001",
        "yolo",
    ]
    assert (seen["CT_HOME"], seen["argv"]) == (str(repo.root), ["--json", "--", "a b"])
    assert daemon.status(repo.home())["running"]
    assert repo.order().status == "IN_PROGRESS"
    assert "T0001 unfinished" in ran.err
    assert "exited" in stall_flags.current(repo.home())["T0001"]
    assert until(lambda: repo.wakes) == ["T0001 needs help"]

    ran = repo.run(
        [
            "run",
            "t0001",
            "--",
            "sh",
            "-c",
            f'"{TICKETD}" finish $TICKETD_ORDER; exit 7',
        ],
        code=7,
    )
    assert "unfinished" not in ran.err
    assert not stall_flags.current(repo.home())

    seen = run(repo, "--tower", env={"TICKETD_ORDER": "T0001"}).json
    assert (seen["TICKETD_ROLE"], "TICKETD_ORDER" in seen) == ("tower", False)


def test_a_signal_reaches_the_agent_and_its_end_is_reported(repo):
    running = repo.spawn(["run", "--", "sh", "-c", "echo up; exec sleep 60"])
    until(running.printed)
    running.process.terminate()
    assert "unfinished" in running.result(128 + 15).err


def test_an_order_has_one_worker_and_a_killed_run_frees_it(repo):
    repo.new()
    lock = guardian.of_order(repo.home(), locate(repo.home(), "T0001"))
    first = repo.spawn(["run", "T0001", "--", sys.executable, "-c", STAY])
    agent = int(until(first.printed))
    refused = repo.run(["run", "T0001", "--", sys.executable], code=3)
    assert "T0001 is already being run" in refused.err
    first.process.kill()
    until(lambda: not lock.look().alive)
    assert not psutil.pid_exists(agent)


def test_a_tower_holds_its_lock_and_a_second_one_still_runs(repo):
    lock = guardian.of_tower(repo.home())
    first = repo.spawn(["run", "--tower", "--", sys.executable, "-c", STAY])
    until(first.printed)
    assert "already being run" in run(repo, "--tower").err
    assert lock.look().alive
    guardian.stop(lock)
    first.result(None)
    assert not lock.look().alive


@pytest.mark.slow
def test_a_worktree_is_made_once_and_gets_uncommitted_settings(repo):
    repo.new()
    install.init(repo.home(), ["claude"], None, dry_run=False)
    status, tree = repo.git("status", "--porcelain"), repo.root / ".worktrees" / "T0001"
    seen = run(repo, "T0001", "--worktree").json
    assert (seen["cwd"], seen["CT_HOME"]) == (str(tree), str(repo.root))
    assert seen["PWD"] == str(tree)
    assert "ticketd" in json.loads((tree / ".mcp.json").read_text())["mcpServers"]
    assert repo.git("status", "--porcelain") == status
    (tree / "draft").touch()
    run(repo, "T0001", "--worktree")
    assert (tree / "draft").exists()
    shutil.rmtree(tree)
    assert run(repo, "T0001", "--worktree").json["cwd"] == str(tree)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("run", 2),
        ("run -- no-such-agent", 2),
        ("run --tower T0001 -- true", 2),
        ("run T0009 -- true", 2),
        ("run T0001 -- true", 3),
    ],
)
@pytest.mark.slow
def test_a_refusal_starts_nothing(repo, command, code):
    repo.new()
    repo.ask()
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    head = repo.head()
    repo.run(command, code=code)
    assert repo.head() == head
    home = repo.home()
    assert guardian.of_order(home, locate(home, "T0001")).look() is None
    assert not daemon.status(repo.home())["running"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("doc", "doctor"), ("run t", "T0001"), ("run --w", "--worktree")],
)
def test_the_shell_completes(repo, typed, offered):
    repo.new()
    env = {
        "_TICKETD_COMPLETE": "bash_complete",
        "COMP_WORDS": f"ticketd {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert repo.run([], env=env).out == f"plain,{offered}\n"
