"""A temporary repository in which the demo runs real commands, and shows them."""

import json
import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ticketd.cli import output
from ticketd.errors import GitFailure
from ticketd.ops import process
from ticketd.ops.daemon import remove_address

Child = subprocess.Popen[str]

PATIENCE_SECONDS = 120
_TOO_SLOW = "The demo went wrong: a step took too long."


class DemoRepository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.children: list[Child] = []
        # The user's own settings must not reach the demo: they could wake a real Tower.
        private = ("GIT_", "CT_", "TICKETD_", "BAT_", "TMUX")
        self.environ = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(private)
        }
        self.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self.environ["TICKETD_STATE_DIR"] = str(root.parent / "state")

    def open(self) -> None:
        self.root.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        settings = {
            "user.name": "ticketd demo",
            "user.email": "demo@example.invalid",
            "ticketd.web": "false",
            "ticketd.workspaces": str(self.root.parent / "workspaces"),
        }
        for key, value in settings.items():
            self.git("config", key, value)

    def git(self, *args: str) -> str:
        done = subprocess.run(
            ["git", *args],
            cwd=self.root,
            env=self.environ,
            capture_output=True,
            encoding="utf-8",
            **process.no_window(),
        )
        if done.returncode:
            raise GitFailure("git-failed", f"git failed: {done.stderr.strip()}")
        return str(done.stdout)

    def spawn(self, who: str | None, command: str, text: str = "") -> Child:
        """The command line is shown, unless `who` is None."""
        if who:
            echo_command(who, command)
        with tempfile.TemporaryFile() as stdin:
            stdin.write(text.encode())
            stdin.seek(0)
            child = subprocess.Popen(
                [*process.TICKETD, *shlex.split(command)],
                cwd=self.root,
                env=self.environ,
                encoding="utf-8",
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                **process.no_window(),
            )
        self.children.append(child)
        return child

    def finish(self, child: Child, show: bool = True, expect: int = 0) -> str:
        try:
            printed, _ = child.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise GitFailure("demo-failed", _TOO_SLOW) from None
        if child.returncode != expect:
            raise GitFailure(
                "demo-failed",
                f"The demo went wrong (exit code {child.returncode}):"
                f" {printed.strip()}",
            )
        if show:
            for line in printed.splitlines():
                echo_output(line)
        return printed

    def run(
        self, who: str, command: str, text: str = "", show: bool = True, expect: int = 0
    ) -> str:
        return self.finish(self.spawn(who, command, text), show, expect)

    def ask_json(self, command: str) -> Any:
        child = self.spawn(None, f"{command} --json")
        return json.loads(self.finish(child, show=False))

    def until(self, condition: Callable[[], object]) -> None:
        give_up = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > give_up:
                raise GitFailure("demo-failed", _TOO_SLOW)
            time.sleep(0.05)

    def hear(self, watch: Child, awaited: str = "T0001 question") -> None:
        """Shows what the Tower hears, up to the awaited line."""
        assert watch.stdout
        impatience = threading.Timer(PATIENCE_SECONDS, watch.kill)
        impatience.start()
        try:
            for line in watch.stdout:
                output.say(f"{'tower':>7} ← {line.strip()}", fg="magenta")
                if line.strip() == awaited:
                    return
        finally:
            impatience.cancel()
        raise GitFailure("demo-failed", _TOO_SLOW)

    def clear(self) -> None:
        for child in self.children:
            child.terminate()
            child.communicate()
        if (self.root / ".git" / "ticketd").exists():
            self.spawn(None, "daemon stop").communicate()
        remove_address(self.root / ".git")


def act(title: str) -> None:
    output.say(f"\n{title}", bold=True, underline=True)


def echo_command(who: str, command: str) -> None:
    prompt = output.styled(f"{who:>7} $ ", fg="cyan")
    click.echo(prompt + output.styled(f"ticketd {command}", bold=True))


def echo_output(line: str) -> None:
    output.say(f"{'':10}{line}".rstrip())
