import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import until
from ticketd.errors import GitFailure
from ticketd.install import placing
from ticketd.ops import remote
from ticketd.store.remote import network
from ticketd.store.settings import Remote


@pytest.fixture
def pair(forge):
    second = forge.clone("second", join=False)
    for each in (forge.first, second):
        placing.share(each.home(), "origin", None)
    return forge.first, second


def counted(forge, script):
    """Runs `script` on each push, with $n its number. Returns a way to count them."""
    log = forge.bare.root / "pushes"
    forge.hook("pre-receive", f"echo >> {log}; n=$(wc -l < {log}); {script}")
    return lambda: len(log.read_text())


def test_a_refusal_for_rate_is_waited_out(forge, pair):
    pushes = counted(
        forge, "[ $n -gt 1 ] || { echo 'Rate limit exceeded' >&2; exit 1; }"
    )
    pair[0].ask()
    assert (pushes(), forge.text().count("#### Q-")) == (2, 1)


@pytest.mark.parametrize(("status", "is_rate"), [(429, True), (403, False)])
def test_only_http_429_is_taken_for_rate(repo, monkeypatch, status, is_rate):
    class Refuser(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/rate-limit.git"
        repo.git("remote", "add", "origin", url)
        with pytest.raises(GitFailure, match=f"error: {status}") as raised:
            network.Link(repo.home(), Remote("origin", "orders")).tip()
    assert isinstance(raised.value, network.RateLimited) == is_rate


@pytest.mark.slow
def test_a_refusal_that_sounds_like_a_race_is_not_retried(forge, pair):
    pushes = counted(forge, "true")
    (forge.bare.root / "refs/heads/ticketd/orders.lock").touch()
    with pytest.raises(GitFailure, match=r"orders\.lock") as raised:
        pair[0].ask()
    assert (raised.value.code, pushes()) == ("remote-refused", 1)


@pytest.mark.slow
def test_a_fetch_that_hangs_holds_a_read_no_longer_than_a_look(
    forge, pair, monkeypatch
):
    pair[1].new("News")
    hang = forge.bare.root / "hooks" / "hang"
    forge.hook("hang", "sleep 50")
    forge.bare.git("config", "--global", "uploadpack.packObjectsHook", hang)
    monkeypatch.setattr(network, "LOOK_SECONDS", 2)
    started = time.monotonic()
    [warning] = remote.refresh(pair[0].home(), now=True)
    assert "no reply within" in warning
    assert time.monotonic() - started < 45  # Before the hook has ended.


def test_a_moved_clone_goes_on(forge, pair, make_repo):
    there = make_repo("there")
    shutil.move(pair[0].root, there.root)
    there.ask()
    assert "Q-1" in forge.text()


@pytest.mark.slow
def test_watch_announces_a_revision_from_another_clone_without_a_daemon(pair):
    worker, tower = pair
    worker.ask()
    tower.answer()
    worker.run("wait T0001")
    watch = worker.spawn("watch T0001")
    worker.run("show T0001")
    tower.run("revise T0001 Q-1 B --by user", "On second thoughts")
    until(lambda: "Q-1" in watch.printed())


@pytest.mark.slow
def test_a_lost_reply_does_not_swallow_a_revision(forge, pair):
    worker, tower = pair
    worker.ask()
    tower.answer()
    worker.run("wait T0001")
    worker.ask(questions={"question": "And?", "options": ["Yes", "No"]})
    tower.run("revise T0001 Q-1 B --by user", "On second thoughts")
    reached = forge.bare.root / "reached"
    script = f'[ "$1" = prepared ] || {{ touch {reached}; sleep 60; }}'
    forge.hook("reference-transaction", script)
    cut = worker.spawn("wait T0001 Q-2 --for 3")
    until(reached.exists)
    forge.stop()
    shown = cut.result(None).out
    forge.hook("reference-transaction", "true")
    forge.start()
    shown += worker.run("wait T0001 Q-2 --for 0", code=None).out
    assert "On second thoughts" in shown
