"""`demo`: the whole story, told by real processes in a temporary repository."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ticketd.cli import output
from ticketd.errors import GitFailure
from ticketd.ops import process
from ticketd.ops.background.daemon import remove_address

_Child = subprocess.Popen[str]

_PATIENCE_SECONDS = 120
_TOO_SLOW = "The demo went wrong: a step took too long."
_BATCH = [
    {
        "question": "Round half up, or truncate?",
        "options": ["Half up", "Truncate"],
        "recommended": "A",
        "why": "the ledger rounds half up",
    },
    {
        "question": "Which date format?",
        "options": ["ISO 8601", "The customer's locale"],
        "recommended": "A",
    },
]
_FILES = {
    "question": "One file, or one a month?",
    "options": ["One file", "One a month"],
}
_DRAFTS = {"question": "Include draft invoices?", "options": ["Yes", "No"]}


class _Stage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.children: list[_Child] = []
        # The user's own settings must not reach the demo: they could wake a real Tower.
        private = ("GIT_", "CT_", "TICKETD_", "BAT_")
        self.environ = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(private)
        }
        self.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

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

    def spawn(self, who: str | None, command: str, text: str = "") -> _Child:
        """The command line is shown, unless `who` is None."""
        if who:
            prompt = output.styled(f"{who:>7} $ ", fg="cyan")
            click.echo(prompt + output.styled(f"ticketd {command}", bold=True))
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

    def finish(self, child: _Child, show: bool = True, expect: int = 0) -> str:
        try:
            printed, _ = child.communicate(timeout=_PATIENCE_SECONDS)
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
                output.say(f"{'':10}{line}")
        return printed

    def run(
        self, who: str, command: str, text: str = "", show: bool = True, expect: int = 0
    ) -> str:
        return self.finish(self.spawn(who, command, text), show, expect)

    def ask_json(self, command: str) -> Any:
        child = self.spawn(None, f"{command} --json")
        return json.loads(self.finish(child, show=False))

    def until(self, condition: Callable[[], object]) -> None:
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > give_up:
                raise GitFailure("demo-failed", _TOO_SLOW)
            time.sleep(0.05)

    def hear(self, watch: _Child) -> None:
        assert watch.stdout
        output.say(f"{'tower':>7} ← {watch.stdout.readline().strip()}", fg="magenta")

    def clear(self) -> None:
        for child in self.children:
            child.terminate()
            child.communicate()


def _act(title: str) -> None:
    output.say(f"\n{title}", bold=True, underline=True)


def _play(stage: _Stage) -> None:
    _prepare(stage)
    _act("1. A worker asks two questions, and the Tower answers over the socket")
    daemon = stage.spawn("tower", "serve")
    watch = stage.spawn("tower", "watch")
    _over_the_socket(stage, watch)
    _act("2. The daemon is killed in mid-wait, and the answer arrives through the file")
    _through_the_file(stage, watch, daemon)
    _act("3. Nobody answers in time: BLOCKED, a late answer, and Renew")
    _after_a_timeout(stage, watch)
    _show_the_record(stage)


def _prepare(stage: _Stage) -> None:
    stage.git("init", "--quiet")
    settings = {
        "user.name": "ticketd demo",
        "user.email": "demo@example.invalid",
        "ticketd.web": "false",
    }
    for key, value in settings.items():
        stage.git("config", key, value)
    (stage.root / "workorders").mkdir()
    (stage.root / "workorders" / "_tower-config.yaml").write_text(
        "worker_question_timeout: 30\n"
    )


def _over_the_socket(stage: _Stage, watch: _Child) -> None:
    stage.run("tower", "new 'Export invoices'")
    stage.until(lambda: stage.ask_json("daemon status")["running"])
    worker = stage.spawn("worker", "ask T0001 --wait", json.dumps(_BATCH))
    stage.hear(watch)
    stage.run("tower", "inbox")
    stage.run(
        "tower", "answer T0001 Q-1 A --by tower", "Matches the ledger", show=False
    )
    stage.run(
        "tower", "answer T0001 Q-2 A --by tower", "The importer needs it", show=False
    )
    output.say(" worker ← its wait ends:", fg="magenta")
    stage.finish(worker)


def _through_the_file(stage: _Stage, watch: _Child, daemon: _Child) -> None:
    worker = stage.spawn("worker", "ask T0001 --wait", json.dumps(_FILES))
    stage.hear(watch)
    stage.until(lambda: stage.ask_json("daemon status")["waiters"])
    output.say(f"{'':7} $ kill -9 {daemon.pid}", fg="red")
    daemon.kill()
    stage.hear(watch)
    stage.run(
        "user", "answer T0001 Q-3 B --by user", "Accounting closes monthly", show=False
    )
    output.say(" worker ← its wait ends:", fg="magenta")
    stage.finish(worker)


def _after_a_timeout(stage: _Stage, watch: _Child) -> None:
    stage.run(
        "worker", "ask T0001 --wait --timeout 0.03", json.dumps(_DRAFTS), expect=5
    )
    stage.hear(watch)
    stage.hear(watch)
    stage.run("user", "answer T0001 Q-4 B --by user", "Drafts are not booked")
    stage.run("tower", "renew T0001 --by tower")
    stage.run("worker", "start T0001")
    stage.run("worker", "wait T0001 Q-4")
    stage.run("worker", "finish T0001")


def _show_the_record(stage: _Stage) -> None:
    path = stage.ask_json("show T0001")["path"]
    _act(f"All of it is in the order, {path}")
    output.say((stage.root / path).read_text("utf-8"))
    _act("And in git log")
    output.say(stage.git("log", "--reverse", "--oneline", "--no-decorate").rstrip())


@click.command()
def demo() -> None:
    """See the whole story, in a temporary repository.

    \b
    Example:
      ticketd demo
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="ticketd-demo-") as directory:
        stage = _Stage(Path(directory))
        try:
            _play(stage)
        finally:
            stage.clear()
            remove_address(stage.root / ".git")
