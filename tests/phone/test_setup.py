"""`phone setup`, `phone test` and `phone off`."""

import os
import shlex
import subprocess

import pytest

from tests.ntfy import App, Ntfy
from tests.spec.pages import valid
from tests.support import posix_only, program, until
from ticketd.errors import BadInput, Refused, TicketdError
from ticketd.phone import setup
from ticketd.store import phone_account


def test_from_setup_to_off(repo, server):
    assert repo.run("phone test --json", code=3).error == "no-phone"
    repo.ask(repo.new())
    config = (repo.root / ".git/config").read_text()
    printed = repo.run(f"phone setup {server.url}/").out
    assert "█" in printed and "will leave the machine" in printed
    again = repo.json(f"phone setup {server.url}")
    valid("phone", again)
    assert again["url"] in printed
    app = App(server, again["topic"])
    until(lambda: app.find("T0001 Q-1"))  # It was asked before there was a phone.

    testing = repo.spawn("phone test --for 60 --json")
    app.tap(until(lambda: app.find("test")), "It arrived")
    assert testing.result().json["tapped"] is True
    assert repo.json("phone test --for 0.1", code=4)["tapped"] is False

    old = app.find("T0001 Q-1")
    assert repo.json("phone off") == {"enabled": False}
    left = (repo.root / ".git/config").read_text()
    assert left.replace("[ticketd]\n", "") == config
    assert repo.json(f"phone setup {server.url}")["topic"] != again["topic"]
    app.tap(old, "A")
    repo.run("phone test")
    assert repo.order().question(1).answer is None


@pytest.mark.parametrize(
    "url",
    ["", "127.0.0.1", "file:///tmp", "http://a:b@127.0.0.1", "http://127.0.0.1:99999"],
)
def test_a_bad_address_is_refused_unasked(repo, url):
    with pytest.raises(BadInput, match="http or https"):
        setup.server_address(repo.home(), url)


def test_a_server_that_fails_saves_nothing(repo, server):
    with pytest.raises(TicketdError, match="without a topic"):
        setup.set_up(repo.home(), f"{server.url}/my-topic", "")
    server.stop()
    with pytest.raises(TicketdError, match="cannot be reached"):
        setup.set_up(repo.home(), server.url, "")
    assert phone_account.read(repo.home()) is None


def test_a_worker_may_not_set_it_up(repo, server):
    with pytest.raises(Refused, match="worker"):
        setup.set_up(repo.home(TICKETD_ROLE="worker"), server.url, "")


@posix_only("ntfy's server does not run on Windows.")
@pytest.mark.slow
def test_a_private_server_and_its_secrets(repo, tmp_path, request):
    users = str(tmp_path / "users.db")
    options = "--auth-file", users, "--auth-default-access", "deny-all"
    server = Ntfy(program("ntfy"), tmp_path / "ntfy", *options)
    request.addfinalizer(server.stop)

    def administer(command):
        environ = os.environ | {"NTFY_AUTH_FILE": users, "NTFY_PASSWORD": "test"}
        done = subprocess.run(
            shlex.split(command), env=environ, check=True, capture_output=True
        )
        return (done.stdout + done.stderr).decode()

    def hint(token):
        error = repo.json(f"phone setup {server.url}", token, code=6)["error"]
        return error["hint"].rpartition(": ")[2]

    administer("ntfy user add tester")
    token = administer("ntfy token add tester").split()[1]
    assert "valid access token" in hint("tk_" + "0" * 29)
    administer(hint("").replace("USER", "tester"))
    administer(hint(token))

    trace = tmp_path / "trace"  # Git logs the arguments of every git that runs.
    traced = {"GIT_TRACE": str(trace)}
    done = repo.run(f"phone setup {server.url}", f"{token}\r\n", env=traced)
    repo.ask(repo.new())
    repo.run("phone test", env=traced)
    account = phone_account.read(repo.home())
    assert account.token == token
    assert token not in done.out + done.err
    assert token.encode() not in (tmp_path / "ntfy/cache.db").read_bytes()
    others = [trace, *(repo.root / ".git/ticketd").rglob("*")]
    written = b"".join(path.read_bytes() for path in others if path.is_file())
    written += repo.git("log", "-p", "--all").encode()
    for secret in (token, account.topic, account.reply_topic, account.key):
        assert secret.encode() not in written
