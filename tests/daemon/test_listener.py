import asyncio
import json
import socket

import pytest

from tests.support import QUESTION, posix_only, until
from ticketd.channel import client
from ticketd.daemon import server
from ticketd.daemon.listener import Listener
from ticketd.system import address, disk


def test_over_tcp_every_request_needs_the_token(repo):
    repo.config(tcp="true")
    repo.start_daemon()
    path = address.tcp_port(repo.root / ".git").path
    assert disk.is_private(path.stat())
    facts = json.loads(path.read_bytes())
    where = (address.LOOPBACK, facts["port"])
    with socket.create_connection(where, 30) as link, link.makefile("rwb") as lines:

        def call(method, **more):
            lines.write(json.dumps({"v": 1, "method": method, **more}).encode() + b"\n")
            lines.flush()
            return json.loads(lines.readline())

        assert call("stop")["error"]["code"] == "bad-token"
        status = call("status", token=facts["token"])["result"]
        assert status["socket"] == f"127.0.0.1:{facts['port']}"
        for wrong in (None, "", facts["token"][:-1], "口令", "\ud800", [1]):
            assert call("status", token=wrong)["error"]["code"] == "bad-token"
    assert facts["token"] not in (repo.root / ".git/ticketd/daemon.log").read_text()


def test_a_killed_daemons_port_is_not_tried_again(repo):
    repo.config(tcp="true")
    daemon = repo.start_daemon()
    repo.new()
    waiter = repo.spawn("ask T0001 --wait --json", QUESTION)
    until(lambda: client.request(repo.home(), "status")["waiters"])
    daemon.process.kill()
    until(lambda: repo.order().questions[0].file_channel)
    repo.answer()
    assert waiter.result().json["status"] == "answered"
    tcp = address.tcp_port(repo.root / ".git")
    with socket.create_server((address.LOOPBACK, 0)) as another_program:
        tcp.publish(another_program.getsockname()[1], "stale")
        tcp.heartbeat.touch()
        assert client.connect(repo.home()) is None
        # The next daemon has its lock well before it listens.
        with server._take_lock(repo.home()):
            assert client.connect(repo.home()) is None


@posix_only("needs a Unix socket")
@pytest.mark.parametrize("trouble", ["open to all", "missing", "too long"])
def test_tcp_is_used_when_the_folder_cannot_hold_a_socket(
    repo, tmp_path, monkeypatch, trouble
):
    repo.config(tcp="false")
    folder = tmp_path / "open"
    folder.mkdir()
    folder.chmod(0o777)
    if trouble == "missing":
        folder = tmp_path / "absent" / "below"
    if trouble == "too long":
        folder = tmp_path / ("x" * 120)
    unix = address.UnixSocket(folder / "d.sock", folder / "d.beat")
    monkeypatch.setattr(address, "unix_socket", lambda _: unix)

    async def listen():
        listener = Listener(repo.home(), accept=lambda *_: None)
        await listener.open()
        listener.close()
        return listener.name

    assert asyncio.run(listen()).startswith("127.0.0.1:")
