"""Reading takes linear time: hostile orders of size n and 4n.

A ratio near 4 is linear, and near 16 quadratic.
"""

import gc
import time

from bench.common import order, report
from ticketd.protocol import names, views
from ticketd.protocol.reading import read

HEAD = "---\nid: T0001\n---\n### Questions for the Tower\n"
ASKED = f"{HEAD}#### Q-1: Which?\n- Options: [A] Keep / [B] Drop\n"
ANSWER = "- **Answer Q-1**: "
LOG = f"{ASKED}### Interaction log\n- [09:00] Q-1: "

# The larger order of each pair has 4 times this many units.
LINES = {
    "10,000 questions": (
        2_500,
        lambda n: (
            HEAD
            + "".join(
                (
                    f"#### Q-{k}: Which?\n- Options: [A] a / [B] b\n"
                    f"- **Answer Q-{k}**: [A] a\n"
                )
                for k in range(n)
            )
        ),
    ),
    "questions with one number": (
        2_500,
        lambda n: HEAD + f"#### Q-1: Which?\n{ANSWER}yes\n" * n,
    ),
    "many options and answers": (
        2_500,
        lambda n: (
            f"{HEAD}#### Q-1: Which?\n- Options:\n"
            + "  - [B] b\n" * n
            + f"{ANSWER}A a\n" * n
        ),
    ),
    "copies of a long answer": (
        2_500,
        lambda n: f"{ASKED}{ANSWER}{'a' * 100 * n}\n" + f"{ANSWER}aa\n" * n,
    ),
    "receipts": (
        2_500,
        lambda n: f"{ASKED}### Interaction log\n" + "- Q-1: x → A (tower): [A] a\n" * n,
    ),
    "Renew sections": (
        2_500,
        lambda n: (
            ASKED
            + "".join(
                f"## Tower addendum (Renew #{k})\n{ANSWER}[A] a\n" for k in range(n)
            )
        ),
    ),
    "chains": (
        500,
        lambda n: (
            HEAD
            + "".join(
                (
                    f"#### Chain D{k}: Which?\n- **Item E1**: a\n#### Q-{k}: a?\n"
                    f"- Step: D{k}.1\n"
                )
                for k in range(n)
            )
        ),
    ),
    "options, a line each": (
        2_500,
        lambda n: f"{HEAD}#### Q-1: Which?\n- Options:\n" + "  [A] a / [B] b\n" * n,
    ),
    "status lines that do not count": (
        2_500,
        lambda n: ASKED + "### Interaction log\n- Status: DONE\n" * n,
    ),
    "frontmatter keys": (
        2_500,
        lambda n: "---\n" + "".join(f"k{k}: [a, b]\n" for k in range(n)) + "---\n",
    ),
    "quotes between lines of text": (2_500, lambda n: ASKED + "> # a\nb\n" * n),
    "quoted fences between lines of text": (2_500, lambda n: ASKED + "> ```\nb\n" * n),
    "the same, two deep": (2_500, lambda n: ASKED + "> > # a\n> b\n" * n),
    "quotes in list items": (2_500, lambda n: ASKED + "- > a\n" * n),
    "lazy lines in a deep quote": (
        500,
        lambda n: ASKED + ">" * 40 + " a\n" + "b\n" * n,
    ),
    "lists 40 deep": (
        12,
        lambda n: ASKED + "".join(f"{'  ' * depth}- a\n" for depth in range(40)) * n,
    ),
    "blank lines in a deep list": (
        2_500,
        lambda n: ASKED + "- " * 40 + "a\n" + "\n" * n,
    ),
}
PLACES = {
    "a heading": f"{ASKED}## Tower addendum (Renew",
    "a title": "# T0001",
    "a question": f"{HEAD}#### Q-1",
    "options": f"{HEAD}#### Q-1: Which?\n- Options: [A] ",
    "bare options": f"{HEAD}#### Q-1: Which?\n- Options: A. ",
    "an option": f"{HEAD}#### Q-1: Which?\n- Options:\n  - [A] Other",
    "a recommendation": f"{ASKED}- Recommended: A",
    "a time": f"{ASKED}- Asked: 2026",
    "an answer": f"{ASKED}{ANSWER}",
    "a receipt": f"{LOG}→ A",
    "a status": f"{ASKED}## Steps\nStatus",
    "HTML": f"{ASKED}\n<a",
    "frontmatter": '---\ntitle: "',
}
RUNS = [
    *(
        " ",
        "\t",
        "[",
        "[A]",
        "(",
        "（）",
        ")",
        "`",
        "` ",
        "*",
        "#",
        "# ",
        "<",
        "<a>",
        "{{",
        "&#1",
        "_",
        "-",
        "— ",
        "|",
        "1",
        "x",
    ),
    *(
        " a=b",
        " / [B] ",
        "; Other",
        "→ A",
        "| Status",
        "Renew ",
        "2026-01-02 ",
        "".join(f" / [{names.letter(k)}] a" for k in range(702)),
    ),
]
LINE_CHARS = 25_000


def seconds(text):
    """The least of three runs, in processor time, so that other work on the machine
    counts for little.
    """
    data, samples = text.encode(), []
    for _ in range(3):
        gc.collect()
        started = time.process_time()
        views.order(read.read(data, "T0001.md"), "T0001.md", 30)
        samples.append(time.process_time() - started)
    return min(samples)


def long_line(place, run, chars):
    return (
        place
        + run * max(1, chars // len(run))
        + ('!"\n---\n' if place.endswith('"') else "!\n")
    )


def main():
    report("an 8 KB order without questions", seconds(order(1)) * 1e6, "µs")
    report("an 8 KB order with a question", seconds(order(10)) * 1e6, "µs")
    for name, (units, make) in LINES.items():
        small, large = seconds(make(units)), seconds(make(4 * units))
        report(name, large / small, "×", f"{large * 1000:.0f} ms at 4n")
    for name, place in PLACES.items():
        large, run = max(
            (seconds(long_line(place, run, 4 * LINE_CHARS)), run) for run in RUNS
        )
        ratio = large / seconds(long_line(place, run, LINE_CHARS))
        report(
            f"a long line in {name}, the slowest of {len(RUNS)}",
            ratio,
            "×",
            f"{large * 1000:.0f} ms at 4n: {run[:9]!r}",
        )
