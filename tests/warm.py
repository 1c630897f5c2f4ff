"""Runs `ticketd` in a fork of a process that has its libraries loaded already.

The command is a real process that starts at the real entry point, and costs half as
much. Tests marked `installed`, and commands that start agents, use the installed
program. So do all tests with TICKETD_TEST_INSTALLED=1, and where there is no fork.
"""

import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache

AVAILABLE = hasattr(os, "fork") and not os.environ.get("TICKETD_TEST_INSTALLED")
_LIBRARIES = ("markdown_it", "frontmatter", "pygit2", "psutil", "rich.table")
# These would make every fork heavier, for the few commands that need them.
_LEFT_OUT = (
    "ticketd.agents",
    "ticketd.channel.apprise_sender",
    "ticketd.cli.setup.hosts",
)


@cache
def _server():
    ours, theirs = socket.socketpair()
    child = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs)
    theirs.close()
    return ours, child


class Process:
    """The part of `Popen` that the tests use."""

    def __init__(self, arguments, cwd, env, stdin, stdout, stderr):
        self.returncode = None
        self._link, theirs = socket.socketpair()
        with theirs:
            files = [each.fileno() for each in (theirs, stdin, stdout, stderr)]
            socket.send_fds(_server()[0], [b"!"], files)
        request = json.dumps([arguments, os.fspath(cwd), env], default=os.fspath)
        self._link.sendall(request.encode() + b"\n")
        self.pid = int(self._link.recv(16, socket.MSG_WAITALL))

    def _collect(self, seconds):
        if self.returncode is None and select.select([self._link], [], [], seconds)[0]:
            self.returncode = int(self._link.recv(16))
            self._link.close()
        return self.returncode

    def poll(self):
        return self._collect(0)

    def wait(self, timeout=None):
        if self._collect(timeout) is None:
            raise subprocess.TimeoutExpired("ticketd", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _preload():
    package = importlib.import_module("ticketd")
    for module in pkgutil.walk_packages(package.__path__, "ticketd."):
        if not module.name.startswith(_LEFT_OUT):
            importlib.import_module(module.name)
    for name in _LIBRARIES:
        importlib.import_module(name)
    gc.freeze()


def _serve():
    _preload()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=os.dup(0))
    while files := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            _run_and_report(*files)
        for each in files:
            os.close(each)


def _run_and_report(link_fd, *streams):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    link = socket.socket(fileno=link_fd)
    with link.makefile() as lines:
        request = json.loads(lines.readline())
    pid = os.fork()
    if pid == 0:
        link.close()
        _become_command(streams, *request)
    link.sendall(b"%16d" % pid)
    link.sendall(b"%16d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def _become_command(streams, arguments, cwd, env):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = arguments
    sys.modules["ticketd.__main__"].main()


if __name__ == "__main__":
    _serve()
