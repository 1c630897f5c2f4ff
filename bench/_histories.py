"""Long histories, generated once with `git fast-import` and kept in a cache folder."""

import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import platformdirs

from bench.common import ENV, body, run

END = datetime(2026, 1, 1, tzinfo=UTC)
UNFINISHED = 4  # The last orders of a year still wait for their answers.
_SHAPE = 1  # Raise it when the generated text changes.
_BETWEEN_ORDERS = timedelta(days=365) / 10_000
_STEP = timedelta(minutes=1)
_DEFAULT_CACHE = platformdirs.user_cache_path("ticketd-bench")
CACHE = Path(os.environ.get("BENCH_CACHE", _DEFAULT_CACHE))

QUESTION = """
#### Q-{number}: Round column {number} half up, or truncate it?
- Asked: {at}
- Options:
  - [A] Half up
  - [B] Truncate
  - [C] Other: ________
- Recommended: [A], because the ledger does
- Impact: invoice.py
- Blocking: yes
- Kind: technical
"""
_ANSWER = "- **Answer Q-{number}**: [A] Half up — as the ledger does ({at}; tower)\n"
_RECEIPT = (
    "- [{at:%H:%M}] Q-{number}: Round column {number} half up, or truncate it?"
    " → A (tower): [A] Half up — as the ledger does\n"
)


class _Order:
    """An order that grows as it does under `ticketd work`. Each step is a commit."""

    def __init__(self, number, start):
        self.id = f"T{number:04}"
        self.path = f"workorders/{self.id}-order.md"
        self.task = body(number)
        self.now = start.replace(microsecond=0)
        self.status = "PENDING"
        self.events, self.questions, self.receipts = [], [], []
        self.report = ""
        self.flagged = False

    def text(self):
        text = f'---\nid: {self.id}\ntitle: "Order {self.id}"\nstatus: {self.status}\n'
        if self.flagged:
            text += "tower_question: open\n"
        text += f"---\n\n# {self.id} — Order\n\n{self.task}"
        if self.events:
            text += f"## ticketd log\n\n{''.join(self.events)}\n"
        text += f"## Report\n{self.report}"
        if self.questions:
            text += f"\n### Questions for the Tower\n{''.join(self.questions)}"
        if self.receipts:
            text += f"\n### Interaction log\n\n{''.join(self.receipts)}"
        return text

    def commit(self, event, trailer=""):
        message = f"ticketd: {self.id} {event}\n\nTicketd-Event: {event.split()[0]}\n"
        made = _commit(self.now, message + trailer, self.path, self.text())
        self.now += _STEP
        return made

    def note(self, event):
        label = f"**Event #{len(self.events) + 1}**"
        self.events.append(f"- {label}: {event} ({self.now.isoformat()})\n")

    def set_status(self, status):
        self.status = status
        self.note(f"status {status}")

    def start(self):
        yield self.commit("new")
        self.note(f"taken bench, base={'0' * 40}")
        self.set_status("IN_PROGRESS")
        yield self.commit("take")
        self.note("run other")
        yield self.commit("run")

    def ask(self, number):
        self.flagged = True
        self.questions.append(QUESTION.format(number=number, at=self.now.isoformat()))
        yield self.commit(f"ask Q-{number}")

    def answer(self, number, decision):
        self.questions.append(_ANSWER.format(number=number, at=self.now.isoformat()))
        yield self.commit(f"answer Q-{number}", f"Ticketd-Decision: D{decision:03}\n")
        self.flagged = False
        self.receipts.append(_RECEIPT.format(number=number, at=self.now))
        yield self.commit(f"receipt Q-{number}")

    def finish(self):
        yield _commit(self.now, f"Do {self.id}\n", "src/invoice.py", f"# {self.id}\n")
        self.set_status("DONE")
        self.report = f"\n- **Report #1** ({self.now.isoformat()})\n  > It is done.\n"
        yield self.commit("finish")
        self.note("ended finished")
        yield self.commit("ended")
        self.note(f"check passed, commit={'0' * 40}, command=yes")
        self.note("released")
        yield self.commit("check")


def _commit(time, message, path, text):
    data = text.encode()
    head = (
        "commit refs/heads/main\n"
        f"committer bench <bench@example.invalid> {int(time.timestamp())} +0000\n"
        f"data {len(message)}\n{message}M 100644 inline {path}\ndata {len(data)}\n"
    )
    return head.encode() + data + b"\n"


def _year(orders):
    for number in range(1, orders + 1):
        order = _Order(number, END - (orders + 1 - number) * _BETWEEN_ORDERS)
        yield from order.start()
        yield from order.ask(1)
        if number <= orders - UNFINISHED:
            yield from order.answer(1, decision=number)
            yield from order.finish()


def _long_order(questions):
    order = _Order(1, END - timedelta(days=7))
    order.status = "IN_PROGRESS"
    yield order.commit("new")
    for number in range(1, questions + 1):
        yield from order.ask(number)
        yield from order.answer(number, decision=number)


def year(orders):
    """A bare repository with ten commits for each order."""
    return _cached(f"year-{orders}", _year(orders))


def long_order(questions):
    """A bare repository with T0001, and three commits for each of its questions."""
    return _cached(f"order-{questions}", _long_order(questions))


def _cached(name, commits):
    path = CACHE / f"{name}-v{_SHAPE}.git"
    if path.exists():
        return path
    print(f"Generating {path}", flush=True)
    unfinished = path.with_suffix(".part")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    run(unfinished, "git", "init", "-q", "--bare", "-b", "main")
    command = ["git", "-c", "pack.compression=1", "fast-import", "--quiet"]
    with subprocess.Popen(
        command, cwd=unfinished, env=ENV, stdin=subprocess.PIPE
    ) as importer:
        importer.stdin.writelines(commits)
    assert importer.returncode == 0
    return unfinished.rename(path)
