"""The demo's acts: three ways in which a question gets its answer, and then a night."""

import json
import shlex
import sys
from importlib import resources

import click

from ticketd.checks.scratch import Child, Scratch, StepFailed
from ticketd.cli import output

PATIENCE_SECONDS = 120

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


class Stage(Scratch):
    """It shows the commands that it runs."""

    def begin(self, who: str, command: str, text: str = "") -> Child:
        echo_command(who, command)
        return self.spawn(command, text)

    def finish(self, child: Child, expect: int = 0) -> None:
        for line in self.output(child, expect).splitlines():
            echo_output(line)

    def run(self, who: str, command: str, text: str = "", expect: int = 0) -> None:
        self.finish(self.begin(who, command, text), expect)

    def run_quietly(self, who: str, command: str, text: str = "") -> None:
        self.output(self.begin(who, command, text))

    def hear(self, watch: Child, awaited: str = "T0001 question") -> None:
        """Shows what the Tower hears, up to the awaited line."""
        for line in self.lines(watch):
            output.say(f"{'tower':>7} ← {line.strip()}", fg="magenta")
            if line.strip() == awaited:
                return
        raise StepFailed(f"the Tower did not hear: {awaited}")


def act(title: str) -> None:
    output.say(f"\n{title}", bold=True, underline=True)


def echo_command(who: str, command: str) -> None:
    prompt = output.styled(f"{who:>7} $ ", fg="cyan")
    click.echo(prompt + output.styled(f"ticketd {command}", bold=True))


def echo_output(line: str) -> None:
    output.say(f"{'':10}{line}".rstrip())


def play_day(stage: Stage) -> None:
    _prepare(stage)
    act("1. A worker asks two questions, and the Tower answers over the socket")
    daemon = stage.begin("tower", "serve")
    watch = stage.begin("tower", "watch")
    _over_the_socket(stage, watch, daemon)
    act("2. The daemon is killed in mid-wait, and the answer arrives through the file")
    _through_the_file(stage, watch, daemon)
    act("3. Nobody answers in time: BLOCKED, a late answer, and Renew")
    _after_a_timeout(stage, watch)
    _show_the_record(stage)


def _prepare(stage: Stage) -> None:
    (stage.root / "workorders").mkdir()
    (stage.root / "workorders" / "_tower-config.yaml").write_text(
        "worker_question_timeout: 30\n"
    )


def _over_the_socket(stage: Stage, watch: Child, daemon: Child) -> None:
    stage.run("tower", "new 'Export invoices'")
    stage.await_daemon(daemon)
    worker = stage.begin("worker", "ask T0001 --wait", json.dumps(_BATCH))
    stage.hear(watch)
    stage.run("tower", "inbox")
    stage.run_quietly("tower", "answer T0001 Q-1 A --by tower", "Matches the ledger")
    stage.run_quietly("tower", "answer T0001 Q-2 A --by tower", "The importer needs it")
    output.say(" worker ← its wait ends:", fg="magenta")
    stage.finish(worker)


def _through_the_file(stage: Stage, watch: Child, daemon: Child) -> None:
    worker = stage.begin("worker", "ask T0001 --wait", json.dumps(_FILES))
    stage.hear(watch)
    stage.until(
        lambda: stage.json_of("daemon status")["waiters"], worker, "nobody waits"
    )
    output.say(f"{'':7} $ kill -9 {daemon.pid}", fg="red")
    daemon.kill()
    stage.hear(watch)
    stage.run_quietly(
        "user", "answer T0001 Q-3 B --by user", "Accounting closes monthly"
    )
    output.say(" worker ← its wait ends:", fg="magenta")
    stage.finish(worker)


def _after_a_timeout(stage: Stage, watch: Child) -> None:
    stage.run(
        "worker", "ask T0001 --wait --timeout 0.03", json.dumps(_DRAFTS), expect=5
    )
    # On a slow machine, the time is up before the question is announced.
    stage.hear(watch, "T0001 needs help")
    stage.run("user", "answer T0001 Q-4 B --by user", "Drafts are not booked")
    stage.run("tower", "renew T0001 --by tower")
    stage.run("worker", "start T0001")
    stage.run("worker", "wait T0001 Q-4")
    stage.run("worker", "finish T0001")


def _show_the_record(stage: Stage) -> None:
    path = stage.json_of("show T0001")["path"]
    act(f"All of it is in the order, {path}")
    output.say((stage.root / path).read_text("utf-8"))
    act("And in git log")
    output.say(stage.git("log", "--reverse", "--oneline", "--no-decorate").rstrip())


_ORDERS = [
    "'Export invoices'",
    "'Import the ledger'",
    "'Round the totals'",
    "'Monthly report' --after T0001",
]


def play_night(stage: Stage) -> None:
    act("4. A night of four orders, with a question, a crash and a failed check")
    worker = resources.files("ticketd.cli.demo") / "worker.py"
    (stage.root / "worker.py").write_bytes(worker.read_bytes())
    (stage.root / ".gitignore").write_text("__pycache__/\n")
    stage.git("add", "--all")
    stage.git("commit", "--quiet", "--message", "Add a scripted worker")
    for words in _ORDERS:
        stage.run_quietly("user", f"new {words}")
    echo_command("user", _work("python"))
    limit = f"--for {PATIENCE_SECONDS * 2}"
    work = stage.spawn(_work(shlex.quote(sys.executable), limit))
    assert work.stdout
    for line in work.stdout:
        if not line.strip():  # The digest follows.
            break
        echo_output(line)
        if "is parked on" in line:
            _answer(stage)
    digest = work.stdout.read()
    stage.finish(work)
    act("In the morning: the digest")
    output.say(digest.rstrip())
    act("And the night lands")
    stage.run("user", "diff T0004 --stat")
    stage.run("user", "land")
    act("The code's log says why")
    shown = ("--first-parent", "--max-count=1", "--format=%B", "--", "export.py")
    output.say(stage.git("log", *shown).rstrip())


def _work(python: str, limit: str = "") -> str:
    check = shlex.quote(f"{python} -m compileall -q .")
    words = ["work --jobs 2 --check", check, limit, "--", python, "worker.py"]
    return " ".join(filter(None, words))


def _answer(stage: Stage) -> None:
    reason = "Accounting closes monthly"
    stage.run_quietly("user", "answer T0001 Q-1 B --by user", reason)
