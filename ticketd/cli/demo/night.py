"""The demo's last act: `work` runs a queue with a scripted worker."""

import shlex
import sys
from importlib import resources

from ticketd.cli import output
from ticketd.cli.demo import stage as stages
from ticketd.cli.demo.stage import Stage

_ORDERS = [
    "'Export invoices'",
    "'Import the ledger'",
    "'Round the totals'",
    "'Monthly report' --after T0001",
]


def play(stage: Stage) -> None:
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


def _work(python: str, limit: str = "") -> str:
    check = shlex.quote(f"{python} -m compileall -q .")
    words = ["work --jobs 2 --check", check, limit, "--", python, "worker.py"]
    return " ".join(filter(None, words))


def _answer(stage: Stage) -> None:
    reason = "Accounting closes monthly"
    stage.run("user", "answer T0001 Q-1 B --by user", reason, show=False)
