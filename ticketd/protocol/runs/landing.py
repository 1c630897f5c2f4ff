"""Which results `land` takes, and what its commits say.

`spec/results.md` prints the table.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from ticketd.protocol import names, views
from ticketd.protocol.model import Order, Question, Status
from ticketd.protocol.runs import reviews
from ticketd.protocol.runs.results import NO_CHANGE, Result, ResultState
from ticketd.protocol.text import printable

_WIDTH = 72
_CHECKED = (ResultState.READY, ResultState.PROVISIONAL)
_DECIDERS = {"user": "the user", "tower": "the Tower", "auto": "a preference"}


class Candidate(Struct, frozen=True):
    """A result that has not landed."""

    order: Order
    result: Result
    excepted: bool = False
    named: bool = False
    unwanted: bool = False  # Others are named, and none of them depends on it.
    other_base: str = ""
    without: Sequence[str] = ()  # The orders whose work it holds, and that stay.
    assumes: str = ""  # What it rests on, unless the user confirms that.


class LandingRule(Struct, frozen=True):
    when: str
    why: Callable[[Candidate], str]


def _not_ready(each: Candidate) -> str:
    state = each.result.state
    # Whether it clashes with what is landed now shows when that is built.
    if state in _CHECKED or (state == ResultState.CLASHING and each.named):
        return ""
    return f"{state}: {each.result.why}"


def _unconfirmed(each: Candidate) -> str:
    """Not by its state, which would be `clashing` if it also clashed."""
    return each.assumes and f"{ResultState.PROVISIONAL}: {each.assumes}"


def _partial(each: Candidate) -> str:
    if each.order.status != Status.PARTIAL or each.named:
        return ""
    return "it is PARTIAL, and lands only when it is named"


def _unreviewed(each: Candidate) -> str:
    if each.named or not reviews.unreviewed(each.order):
        return ""
    return "it is unreviewed, and lands only when it is named"


LEFT = (
    LandingRule(
        "The user leaves it out", lambda each: "you left it out" * each.excepted
    ),
    LandingRule(
        "Others are named, and none depends on it",
        lambda each: "it was not named" * each.unwanted,
    ),
    LandingRule("It is PARTIAL, and is not named", _partial),
    LandingRule("Its review has failed, and it is not named", _unreviewed),
    LandingRule(
        "It is `stale` or `unchecked`, or is `clashing` and not named", _not_ready
    ),
    LandingRule(
        "It rests on an assumption that the user does not confirm", _unconfirmed
    ),
    LandingRule(
        "It changes nothing", lambda each: NO_CHANGE * each.result.changes_nothing
    ),
    LandingRule(
        "It was built on another base",
        lambda each: each.other_base and f"it is for {each.other_base}",
    ),
    LandingRule(
        "It holds the work of an order that is left",
        lambda each: f"it needs {', '.join(each.without)}" * bool(each.without),
    ),
)


def why_left(candidate: Candidate) -> str:
    """The first row that fits decides. Empty if none does, and it can land."""
    return next(filter(None, (row.why(candidate) for row in LEFT)), "")


# The landing commit


def message(order: Order, report: str, trailer: tuple[str, str], squash: bool) -> str:
    """The order's title, report and decisions. Only `trailer` has that key."""
    title = " ".join((order.title or "Work").split())
    subject = f"{title} ({order.id})" if squash else f"Merge {order.id}: {title}"
    paragraphs = [subject, "\n".join(map(_wrapped, report.split("\n"))).strip()]
    decisions = [line for each in order.questions for line in _decision(each)]
    if decisions:
        paragraphs.append("\n".join(["Decisions:", *decisions]))
    if order.status != Status.PARTIAL and names.ISSUE_LINK.fullmatch(
        order.closes or ""
    ):
        paragraphs.append(f"Closes {order.closes}")
    key, value = trailer
    text = printable("\n\n".join(filter(None, paragraphs)))
    text = re.sub(f"{key}:", key.replace("-", " ") + ":", text, flags=re.IGNORECASE)
    return f"{text}\n\n{key}: {value}\n"


def _wrapped(line: str) -> str:
    """Code and tables stay as they are."""
    if len(line) <= _WIDTH or line.startswith((" ", "\t", "|")):
        return line
    return _filled(line, "", "  " if line.startswith(("- ", "* ")) else "")


def _decision(question: Question) -> Iterator[str]:
    answer, asked = question.answer, question.asked
    if answer is None:
        return
    chosen = views.labels(filter(None, map(asked.option, answer.choices)))
    said = ": ".join(filter(None, [chosen, views.reason(answer, asked)]))
    if answer.by:
        said += f" (by {_DECIDERS[answer.by]})"
    yield _filled(asked.text, "- ", "  ")
    if not chosen:  # Own words often refer to these, as in "a, but keep the flag".
        for option in asked.options:
            yield _filled(f"[{option.letter}] {option.label}", "    ", "    ")
    yield _filled(said, "  ", "  ")


def _filled(text: str, first: str, rest: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
