"""The real daemon and the real ntfy server, each stopped and started in between."""

import shutil
import sys

import pytest

from tests.night import Agent
from tests.ntfy import App
from tests.support import PROJECT, QUESTION, posix_only, until
from ticketd.channel import notices
from ticketd.ops import daemon
from ticketd.phone import ledger


@pytest.fixture
def app(repo, server):
    return App(server, repo.json(f"phone setup {server.url}")["topic"])


@pytest.mark.slow
@posix_only("the worker is a shell script")
def test_no_daemon_is_missed_while_no_question_is_open(app, repo):
    daemon.stop(repo.home())
    repo.new()
    assert "no daemon" not in Agent(repo).work().err
    assert "no daemon" not in repo.run("status").err
    repo.ask(repo.new())
    assert "no daemon is running" in repo.run("digest").err


@pytest.mark.slow
def test_replies_survive_restarts_and_count_once(app, repo, server):
    def trouble():
        return " ".join(notices.trouble(repo.home()))

    repo.ask(repo.new())
    first = until(lambda: app.find("Q-1"))
    until(lambda: not trouble())

    server.stop()
    repo.ask(questions=QUESTION | {"question": "And tax?"})
    until(lambda: "not being received" in trouble() and "not reaching" in trouble())
    assert "cannot be reached" in repo.run("status").err
    server.start()
    app.tap(first, "B")
    until(lambda: app.find("Q-1 answered"))
    assert "phone" in repo.git("log", "-1", "--format=%B")
    second = until(lambda: app.find("Q-2"))
    until(lambda: not trouble())

    daemon.stop(repo.home())
    assert "no daemon is running" in repo.run("status").err
    app.tap(second, "A")
    app.tap(second, "A")
    server.stop()
    server.start()
    repo.ask(questions={"question": "Name?"})
    until(lambda: app.find("Q-3"))  # Sending needs no daemon.
    repo.start_daemon()
    until(lambda: app.find("Q-2 answered"))
    repo.run("phone test")
    given = [each.answer for each in repo.order().questions]
    assert [(each.choices, each.by) for each in given[:2]] == [
        (("B",), "user"),
        (("A",), "user"),
    ]
    titles = [each["title"] for each in app.messages() if "T0001" in each["title"]]
    assert len(titles) == len(set(titles)) == 5


@pytest.mark.slow
def test_the_channel_outlives_its_deleted_state(app, repo):
    repo.ask(repo.new())
    old = until(lambda: app.find("Q-1"))
    until(lambda: ledger.load(repo.home()).buzzed_at)
    daemon.stop(repo.home())
    shutil.rmtree(repo.root / ".git/ticketd")
    repo.start_daemon()
    app.tap(old, "B")
    until(lambda: app.find("not recorded"))
    until(lambda: app.find("Q-1")["id"] != old["id"])
    app.tap(app.find("Q-1"), "A")
    assert until(lambda: repo.order().question(1).answer).choices == ("A",)


def test_a_tap_starts_the_parked_worker(app, repo, tmp_path):
    repo.new()
    starts = tmp_path / "starts"
    worker = [sys.executable, str(PROJECT / "tests/phone/worker.py"), str(starts)]
    night = repo.spawn(["work", "--", *worker])
    notice = until(lambda: app.find("T0001 Q-1"))
    until(lambda: "parked" in night.printed(1) + night.printed(2))
    app.tap(notice, "B")
    night.result()
    assert len(starts.read_text().split()) == 2
    assert repo.order().status == "DONE"
    assert repo.order().question(1).delivered
