"""A receipt is logged only once its news has gone out, through every door."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.support import QUESTION, TICKETD, posix_only, received, until
from ticketd.store import lock

WORKER = {"TICKETD_ORDER": "T0001", "TICKETD_ROLE": "worker"}
NEWS = ("Finance prefers it", "Keep the old table")


@pytest.fixture
def repo(repo):
    repo.new()
    repo.ask()
    repo.answer()
    received(repo.home(), "T0001")
    repo.run("revise T0001 Q-1 B --by user", NEWS[0])
    repo.run("tell T0001 --by user", NEWS[1])
    return repo


@contextmanager
def no_commit_lands(repo):
    with lock.acquire(repo.home().lock_path("write"), 5):
        yield


def news_of_next_wait(repo):
    found = repo.json("wait T0001 Q-1 --for 0")
    revisions = [each["answer"]["reason"] for each in found["revisions"]]
    return (*revisions, *(each["text"] for each in found["messages"]))


@pytest.mark.parametrize("command", ["wait T0001", "hook"])
def test_a_kill_before_the_receipt_repeats_the_news(repo, command):
    event = {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(repo.root)}
    with no_commit_lands(repo):
        door = repo.spawn(command, event, env=WORKER)
        until(lambda: all(each in door.printed() for each in NEWS))
        door.close()
    assert news_of_next_wait(repo) == NEWS
    assert news_of_next_wait(repo) == ()


@posix_only("a closed pipe is not noticed at once on Windows")
@pytest.mark.parametrize("command", ["wait", "ask", "brief"])
def test_news_that_cannot_be_printed_gets_no_receipt(repo, command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([TICKETD, command, "T0001"], cwd=repo.root, **pipes) as door:
        door.stdout.close()
        door.stdin.write(json.dumps(QUESTION | {"question": "More?"}).encode())
    assert news_of_next_wait(repo) == NEWS


@pytest.mark.slow
@pytest.mark.parametrize("killed", [True, False])
def test_the_mcp_server_replies_before_it_logs_the_receipts(repo, killed):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call = {"name": "wait", "arguments": {"order": "T0001"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}

    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    with subprocess.Popen([TICKETD, "mcp"], cwd=repo.root, **pipes) as server:
        send(id=1, method="initialize", params=hello)
        server.stdout.readline()
        send(method="notifications/initialized")
        with no_commit_lands(repo):
            send(id=2, method="tools/call", params=call)
            reply = server.stdout.readline().decode()
            if killed:
                server.kill()
                server.wait()
    assert all(each in reply for each in NEWS)
    assert news_of_next_wait(repo) == (NEWS if killed else ())


def test_what_the_tower_reads_has_not_reached_the_worker(repo):
    repo.run("wait T0001 --for 0", env={"TICKETD_ROLE": "tower"}, code=None)
    assert news_of_next_wait(repo) == NEWS
