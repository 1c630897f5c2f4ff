import json
import shutil
import signal
import stat
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support import QUESTION, posix_only, until
from ticketd.channel import client, wire
from ticketd.store import lock
from ticketd.system import address


def status(repo):
    return client.request(repo.home(), "status")


def exchange(repo, request):
    """Sends a message with the token that it needs, or bytes as they are."""
    found = address.candidates(repo.root / ".git")
    [listening] = [each for each in found if each.path.exists()]
    connection, token = listening.connect(30)
    with connection:
        if not isinstance(request, bytes):
            request = json.dumps({"token": token, **request}).encode() + b"\n"
        connection.sendall(request)
        return json.loads(connection.makefile().readline())


@posix_only("needs a Unix socket")
def test_one_daemon_serves_all_worktrees_on_a_short_private_socket(make_repo, tmp_path):
    repo = make_repo("deep/" * 30 + "專案 one").init()
    repo.config(tcp="false")
    repo.git("worktree", "add", "-q", str(tmp_path / "tree"))
    assert repo.json("daemon status")["running"] is False
    first = repo.json("daemon start", cwd=tmp_path / "tree")
    second = repo.json("daemon start")
    assert (first["started"], second["started"], second["pid"]) == (
        True,
        False,
        first["pid"],
    )
    assert "already running" in repo.run("serve", code=3).err
    path = Path(first["socket"])
    assert len(bytes(path)) < 104
    assert (
        stat.S_IMODE(path.stat().st_mode),
        stat.S_IMODE(path.parent.stat().st_mode),
    ) == (0o600, 0o700)
    assert repo.json("daemon stop")["stopped"]
    assert not path.exists()
    assert repo.git("status", "--porcelain") == ""


def test_a_daemon_killed_in_mid_wait_leaves_the_file_and_a_socket_that_is_cleared(repo):
    repo.record_wakes()
    daemon = repo.start_daemon()
    repo.new()
    waiter = repo.spawn(
        "ask T0001 --wait --json", [QUESTION, {"question": "And then?"}]
    )
    until(lambda: status(repo)["waiters"] and repo.wakes)
    daemon.process.kill()
    until(lambda: len(repo.wakes) == 2)
    assert (
        repo.git("show", "HEAD:workorders/T0001-export-invoices.md").count(
            "- **Channel**: file"
        )
        == 2
    )
    repo.answer(number=1)
    repo.answer(number=2, letters="")
    result = waiter.result().json
    assert (result["status"], result["channel"]) == ("answered", "file")
    assert repo.wakes == ["T0001 question"] * 2
    repo.start_daemon()
    log = (repo.root / ".git/ticketd/daemon.log").read_text()
    assert "leftover socket" in log
    assert "register T0001 Q-1, Q-2" in log
    assert "Round half" not in log


@posix_only("needs SIGSTOP")
def test_a_frozen_daemon_is_left_for_the_file_and_can_be_stopped(repo):
    # Detached, since the kernel may hang up a whole group that has a stopped member.
    daemon = psutil.Process(repo.json("daemon start")["pid"])
    repo.new()
    waiter = repo.spawn("ask T0001 --wait --json", QUESTION)
    until(lambda: status(repo)["waiters"])
    daemon.send_signal(signal.SIGSTOP)
    until(lambda: repo.order().questions[0].file_channel)
    repo.answer()
    assert "frozen" in " ".join(waiter.result().json["warnings"])
    assert repo.ask(questions={"question": "Next?"}).channel == "file"
    assert repo.json("daemon status")["stuck"]
    assert repo.json("daemon stop")["stopped"]
    assert not lock.is_held(repo.home().daemon_lock)
    # Only SIGKILL ends a stopped process. Nobody may have collected it yet.
    with suppress(psutil.NoSuchProcess):
        until(lambda: daemon.status() == psutil.STATUS_ZOMBIE, 10)


def test_the_daemon_checks_head_itself_and_explains_bad_requests(repo):
    repo.record_wakes()
    repo.new()
    repo.start_daemon()
    repo.path().write_text(
        repo.text() + "\n### Questions for the Tower\n\n#### Q-1: Uncommitted?\n"
    )
    register = {
        "v": 1,
        "method": "register",
        "params": {"order": "T0001", "questions": [1]},
    }
    for request, code in [
        (register, "not-committed"),
        (register | {"v": 2}, "version-mismatch"),
        (register | {"params": {"order": "../x"}}, "bad-input"),
        (register | {"params": {"order": "T0001", "questions": ["1"]}}, "bad-input"),
        ({"v": 1, "method": ["x"]}, "bad-input"),
        (b"\xff not json\n", "bad-input"),
        (b"x" * (2**20 + 1), "too-large"),
    ]:
        assert exchange(repo, request)["error"]["code"] == code
    assert exchange(repo, {"v": 2, "method": "status"})["result"]["protocol"] == 1
    assert repo.wakes == []


def test_a_client_of_another_version_says_so_and_uses_the_file(repo, monkeypatch):
    repo.start_daemon()
    repo.new()
    monkeypatch.setattr(wire, "VERSION", 2)
    result = repo.ask()
    assert (result.channel, result.questions[0].file_channel) == ("file", True)
    assert "ticketd daemon stop" in result.warnings[0]


@posix_only("Windows does not let open files be deleted")
@pytest.mark.parametrize("tcp", [False, True])
@pytest.mark.slow
def test_the_daemon_survives_its_state_being_deleted_and_ends_with_its_repository(
    repo, tcp
):
    repo.config(tcp=tcp)
    daemon = repo.start_daemon()
    repo.new()
    # In one step, as the daemon may be writing there.
    (repo.root / ".git/ticketd").rename(repo.root.with_name("deleted"))
    shutil.rmtree(repo.root.with_name("deleted"))
    address.remove_all(repo.root / ".git")
    assert lock.is_held(repo.home().daemon_lock)
    until(lambda: status(repo))
    assert repo.ask().channel == "socket"
    repo.root.rename(repo.root.with_name("gone"))
    assert "deleted" in daemon.result().err


def test_a_lease_lapses_without_a_waiter_and_blocks_only_if_told_to(repo):
    repo.config(leaseSeconds=0.2)
    repo.start_daemon()
    repo.new()
    repo.ask(questions=[QUESTION, {"question": "By the way?", "blocking": False}])
    until(lambda: status(repo)["leases"][0]["lapsed"])
    assert [each["lapsed"] for each in repo.json("inbox")] == [True, False]
    waiter = repo.spawn("wait T0001")
    until(lambda: status(repo)["waiters"])
    assert status(repo)["leases"] == [
        {"order": "T0001", "question": 1, "waiters": 1, "lapsed": False}
    ]
    assert repo.order().status == "IN_PROGRESS"
    repo.config(blockOnLapse="true")
    waiter.process.kill()
    until(lambda: repo.order().status == "BLOCKED")


@pytest.mark.slow
def test_a_wait_ends_when_its_question_leaves_head(either):
    either.new()
    either.ask()
    waiter = either.spawn("wait T0001 --json")
    if either.daemon:
        until(lambda: status(either)["waiters"])
    else:
        either.run("wait T0001 --for 1", code=4)
    either.git("reset", "--hard", "HEAD~")
    assert "Q-1 has left" in waiter.result(3).json["error"]["message"]


def test_watch_prints_what_waits_already_and_then_each_notification(either):
    either.config(wake="")
    either.new()
    assert "ticketd answer T0001 Q-1" in either.ask().warnings[-1]
    watch = either.spawn("watch")
    until(watch.printed)
    either.new()
    assert not any("No Tower" in each for each in either.ask("T0002").warnings)
    until(lambda: "T0002" in watch.printed())
    either.run("finish T0002 --status PARTIAL")
    until(lambda: "partly" in watch.printed())
    assert watch.printed().splitlines() == [
        "T0001 question",
        "T0002 question",
        "T0002 partly done",
    ]


def test_inbox_waits_for_a_question(either):
    either.new()
    assert either.json("inbox --wait --for 0", code=4) == []
    tower = either.spawn("inbox --wait --to tower --json")
    either.ask()
    assert tower.result().json[0]["ref"] == "Q-1"


@pytest.mark.slow
def test_the_demo_tells_the_story_and_leaves_nothing(repo, tmp_path):
    import psutil

    scratch = tmp_path / "scratch"
    scratch.mkdir()
    places = {"TMPDIR": str(scratch), "XDG_DATA_HOME": str(scratch / "data")}
    printed = repo.run("demo", env=places).out
    for expected in (
        "- **Channel**: file",
        "BLOCKED: no answer to Q-4",
        "## Tower addendum (Renew #1)",
        "finish (DONE)",
        "T0001 is parked on Q-1",
        "T0002 failed: the worker crashed",
        "T0003 is reopened",
        "The report follows the export.",
    ):
        assert expected in printed
    assert list(scratch.iterdir()) == []
    assert not [
        each
        for each in psutil.process_iter(["cwd"])
        if str(scratch) in (each.info["cwd"] or "")
    ]
