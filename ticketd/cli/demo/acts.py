"""The demo's acts: three ways in which a question gets its answer, and then a night."""

import json
import shlex
import sys
from importlib import resources

from ticketd.cli import output
from ticketd.cli.demo import stage as stages
from ticketd.cli.demo.stage import Child, DemoRepository, act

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


def play_day(stage: DemoRepository) -> None:
    _prepare(stage)
    act("1. A worker asks two questions, and the Tower answers over the socket")
    daemon = stage.spawn("tower", "serve")
    watch = stage.spawn("tower", "watch")
    _over_the_socket(stage, watch)
    act("2. The daemon is killed in mid-wait, and the answer arrives through the file")
    _through_the_file(stage, watch, daemon)
    act("3. Nobody answers in time: BLOCKED, a late answer, and Renew")
    _after_a_timeout(stage, watch)
    _show_the_record(stage)


def _prepare(stage: DemoRepository) -> None:
    (stage.root / "workorders").mkdir()
    (stage.root / "workorders" / "_tower-config.yaml").write_text(
        "worker_question_timeout: 30\n"
    )


def _over_the_socket(stage: DemoRepository, watch: Child) -> None:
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


def _through_the_file(stage: DemoRepository, watch: Child, daemon: Child) -> None:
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


def _after_a_timeout(stage: DemoRepository, watch: Child) -> None:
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


def _show_the_record(stage: DemoRepository) -> None:
    path = stage.ask_json("show T0001")["path"]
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


def play_night(stage: DemoRepository) -> None:
    stages.act("4. A night of four orders, with a question, a crash and a failed check")
    worker = resources.files("ticketd.cli.demo") / "worker.py"
    (stage.root / "worker.py").write_bytes(worker.read_bytes())
    (stage.root / ".gitignore").write_text("__pycache__/\n")
    stage.git("add", "--all")
    stage.git("commit", "--quiet", "--message", "Add a scripted worker")
    for words in _ORDERS:
        stage.run("user", f"new {words}", show=False)
    stages.echo_command("user", _work("python"))
    limit = f"--for {stages.PATIENCE_SECONDS * 2}"
    work = stage.spawn(None, _work(shlex.quote(sys.executable), limit))
    assert work.stdout
    for line in work.stdout:
        if not line.strip():  # The digest follows.
            break
        stages.echo_output(line)
        if "is parked on" in line:
            _answer(stage)
    digest = work.stdout.read()
    stage.finish(work)
    stages.act("In the morning: the digest")
    output.say(digest.rstrip())
    stages.act("And the night lands")
    stage.run("user", "diff T0004 --stat")
    stage.run("user", "land")
    stages.act("The code's log says why")
    shown = ("--first-parent", "--max-count=1", "--format=%B", "--", "export.py")
    output.say(stage.git("log", *shown).rstrip())


def _work(python: str, limit: str = "") -> str:
    check = shlex.quote(f"{python} -m compileall -q .")
    words = ["work --jobs 2 --check", check, limit, "--", python, "worker.py"]
    return " ".join(filter(None, words))


def _answer(stage: DemoRepository) -> None:
    reason = "Accounting closes monthly"
    stage.run("user", "answer T0001 Q-1 B --by user", reason, show=False)
