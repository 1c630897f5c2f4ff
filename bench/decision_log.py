"""What the decision log adds to an answer, when it is as large as Control Tower lets it
grow.
"""

import json
from contextlib import ExitStack

from bench.common import TICKETD, report, repository, run, side_by_side

RUNS = 11
_ENTRY = (
    "### D{0:03} 2026-01-01 — Choice {0}\n\n"
    + "- **Context**: the ledger and the invoice export disagree\n" * 12
)


def log(entries):
    numbers = range(entries, 0, -1)
    rows = "".join(f"| D{n:03} | 2026-01-01 | Choice {n} | T0001 |\n" for n in numbers)
    index = (
        "# Decision Log\n\n## Index\n\n| ID | Date | Decision | Order |\n"
        f"|--|--|--|--|\n{rows}"
    )
    return f"{index}\n## Entries\n\n" + "\n".join(map(_ENTRY.format, numbers))


def answering(root, text):
    (root / "workorders" / "_decision-log.md").write_text(text, "utf-8")
    run(root, "git", "add", "-A")
    run(root, "git", "commit", "-qm", "Decisions")
    run(
        root,
        TICKETD,
        "ask",
        "T0001",
        stdin=json.dumps([{"question": f"Number {n}?"} for n in range(RUNS + 1)]),
    )
    return lambda turn: run(
        root, TICKETD, "answer", "T0001", f"Q-{turn + 1}", "--by", "user", stdin="Yes"
    )


def main():
    with ExitStack() as stack:
        actions = {}
        for text in (log(1), log(520)):
            label = f"answer, with a decision log of {len(text.encode()) / 1000:.0f} KB"
            actions[label] = answering(stack.enter_context(repository(1)), text)
        for name, milliseconds in side_by_side(actions, RUNS).items():
            report(name, milliseconds)
