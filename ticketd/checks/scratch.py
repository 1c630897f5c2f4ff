"""A temporary repository in which `demo` and `doctor` run real commands."""

import json
import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ticketd.system import address, processes

Child = subprocess.Popen[str]

# None of the user's settings may reach it: they would wake the real Tower.
_PRIVATE = ("GIT_", "CT_", "TICKETD_", "BAT_", "TMUX")


class StepFailed(Exception):
    def __init__(self, cause: str, printed: str = "") -> None:
        super().__init__(cause)
        self.printed = printed


class Scratch:
    def __init__(
        self, stack: ExitStack, environ: Mapping[str, str], seconds: float
    ) -> None:
        """It lasts as long as the `stack`. Each step may take so many `seconds`."""
        folder = tempfile.TemporaryDirectory(prefix="ticketd-scratch-")
        self.root = Path(stack.enter_context(folder)) / "scratch"
        self.root.mkdir()
        self._stack = stack
        self._seconds = seconds
        self._environ = {
            **{key: environ[key] for key in environ if not key.startswith(_PRIVATE)},
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "TICKETD_STATE_DIR": str(self.root.with_name("state")),
        }
        self.git("init", "--quiet", "--initial-branch=main")
        stack.callback(self._stop_daemon)
        self.git("config", "user.name", "ticketd demo")
        self.git("config", "user.email", "demo@example.invalid")
        self.git("config", "ticketd.web", "false")
        self.git("config", "ticketd.workspaces", str(self.root.with_name("workspaces")))

    def _stop_daemon(self) -> None:
        if (self.root / ".git" / "ticketd").exists():
            with suppress(StepFailed):
                self.output(self.spawn("daemon stop"))
        address.remove_all(self.root / ".git")

    def start(self, words: Sequence[str], stdin: int, **environ: str) -> Child:
        child = subprocess.Popen(
            words,
            cwd=self.root,
            env=self._environ | environ,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            **processes.no_window(),
        )
        self._stack.enter_context(child)
        self._stack.callback(child.terminate)
        return child

    def spawn(self, command: str, text: str = "", **environ: str) -> Child:
        """One of ticketd's, with the text on its stdin."""
        with tempfile.TemporaryFile() as stdin:
            stdin.write(text.encode())
            stdin.seek(0)
            words = [*processes.TICKETD, *shlex.split(command)]
            return self.start(words, stdin.fileno(), **environ)

    def output(self, child: Child, expect: int = 0) -> str:
        try:
            printed = child.communicate(timeout=self._seconds)[0]
        except subprocess.TimeoutExpired:
            raise StepFailed(
                f"a command did not end within {self._seconds} s"
            ) from None
        if child.returncode != expect:
            last_words = " ".join(printed.splitlines()[-2:])
            cause = last_words or f"a command exited with {child.returncode}"
            raise StepFailed(cause, printed)
        return printed

    def lines(self, child: Child) -> Iterator[str]:
        """As it prints them. It is killed if the caller has to wait too long."""
        impatience = threading.Timer(self._seconds, child.kill)
        impatience.start()
        self._stack.callback(impatience.cancel)
        try:
            while child.stdout and (line := child.stdout.readline()):
                yield line
        finally:
            impatience.cancel()

    def git(self, *args: str) -> str:
        return self.output(self.start(["git", *args], subprocess.DEVNULL))

    def json_of(self, command: str) -> Any:
        return json.loads(self.output(self.spawn(f"{command} --json")))

    def until(self, condition: Callable[[], object], child: Child, fault: str) -> None:
        """For what `child` is about to do."""
        give_up = time.monotonic() + self._seconds
        while not condition():
            if child.poll() is not None or time.monotonic() > give_up:
                child.terminate()
                raise StepFailed(f"{fault}. {child.communicate()[0].strip()}")
            time.sleep(0.02)

    def await_daemon(self, daemon: Child) -> None:
        def is_running() -> object:
            return self.json_of("daemon status")["running"]

        self.until(is_running, daemon, "the daemon did not start")
