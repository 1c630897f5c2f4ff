"""A write with the orders on their own branch, beside one in the default home."""

import json
from functools import partial

from bench.common import TICKETD, report, repository, run, side_by_side

_TARGET = 1.3


def _ask(root, turn):
    question = json.dumps({"question": f"Turn {turn}?"})
    run(root, TICKETD, "ask", f"T{turn * 10 + 1:04}", stdin=question)


def _answer(root, turn):
    order = f"T{turn * 10 + 1:04}"
    run(root, TICKETD, "answer", order, "Q-1", "--by", "user", stdin="Yes")


def main():
    with repository(1000) as default, repository(1000) as own:
        run(own, TICKETD, "init", "--branch", "--hosts", "none")
        run(default, TICKETD, "init", "--hosts", "none")
        for name, write in (("ask", _ask), ("answer", _answer)):
            times = side_by_side(
                {root: partial(write, root) for root in (default, own)}
            )
            report(f"{name}, 1,000 orders on the code's branch", times[default])
            report(f"{name}, 1,000 orders on their own branch", times[own])
            percent = 100 * times[own] / times[default]
            report("the second of the first", percent, "%", f"target {_TARGET:.0%}")
