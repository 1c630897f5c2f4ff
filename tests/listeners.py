import json
import os
import shlex
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.support import program, until


class Service(ThreadingHTTPServer):
    """A loopback target for Apprise's json:// URLs."""

    def __init__(self):
        self.notices, self.statuses, self.open = [], [], threading.Event()
        self.open.set()
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/s3cret"

    def senders(self, repo):
        """The processes that still carry a notice from this repository."""
        found = psutil.process_iter(["cmdline", "cwd"])
        carrying = (
            each
            for each in found
            if "ticketd.channel.apprise_sender" in (each.info["cmdline"] or ())
        )
        return [each for each in carrying if each.info["cwd"] == str(repo.root)]

    def heard(self, repo, count):
        """Every notice, once `count` have come and no more is on its way."""
        until(lambda: len(self.notices) >= count)
        until(lambda: not self.senders(repo))
        return [each["message"] for each in self.notices]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == 200:
            self.server.notices.append(notice)
        self.server.open.wait(60)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def service(repo, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        repo.config(notifyUrl=server.url)
        yield server
        server.open.set()
        until(lambda: not server.senders(repo), 60)
        server.shutdown()


class Tmux:
    """A private tmux server."""

    def __init__(self, socket, cwd):
        self.socket, self.cwd = socket, cwd

    def __call__(self, *args):
        command = [program("tmux"), "-u", "-f", os.devnull, "-S", self.socket, *args]
        environ = {**os.environ, "SHELL": "/bin/sh", "LC_ALL": "C.UTF-8"}
        return (
            subprocess.run(command, env=environ, capture_output=True, check=True)
            .stdout.decode()
            .rstrip("\n")
        )

    def start(self, *command, height=150):
        size = ("-x", "140", "-y", str(height))
        self.pane = self(
            "new-session",
            "-dP",
            "-F",
            "#{pane_id}",
            "-c",
            str(self.cwd),
            *size,
            "--",
            *command,
        )
        return self.pane

    def run(self, line):
        """Runs a command, and keeps its screen."""
        return self.start(
            "sh",
            "-c",
            f'{line}; echo "exit $?"; exec {shlex.quote(program("sleep"))} 600',
        )

    @property
    def screen(self):
        return self("capture-pane", "-p", "-J", "-t", self.pane).rstrip()

    def shows(self, text):
        try:
            until(lambda: text in self.screen)
        except AssertionError:
            pytest.fail(f"{text!r} is not on the screen:\n{self.screen}")

    def press(self, prompt, *keys):
        """Waits until the last line holds the prompt, and the program behind it reads
        single keys.
        """
        until(lambda: prompt in self.screen.rpartition("\n")[2] and self._raw())
        before = self.screen
        self("send-keys", "-t", self.pane, *keys)
        until(lambda: self.screen != before)

    def _raw(self):
        import termios  # Windows has none, and loads this file too.

        tty = os.open(
            self("display-message", "-p", "-t", self.pane, "#{pane_tty}"),
            os.O_RDONLY | os.O_NOCTTY,
        )
        try:
            return not termios.tcgetattr(tty)[3] & termios.ICANON
        finally:
            os.close(tty)


@pytest.fixture
def tmux(repo):
    program("tmux")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="ticketd-tmux-") as directory:
        server = Tmux(f"{directory}/socket", repo.root)
        repo.config(tmuxSocket=server.socket)
        yield server
        subprocess.run(
            ["tmux", "-S", server.socket, "kill-server"], capture_output=True
        )
