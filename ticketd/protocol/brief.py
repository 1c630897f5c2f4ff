"""The brief: all that an agent needs in order to start an order, or to go on."""

import textwrap
from collections.abc import Iterable

from ticketd.protocol import fit_brief, messages, views
from ticketd.protocol.model import Adviser, Order, Question, State, Status
from ticketd.protocol.moves import assumptions
from ticketd.protocol.reading import order_records
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.endings import FAULTS, Ending

_HOW = """\
# How to work

Follow the project's written conventions, as in a CONTRIBUTING or AGENTS file. Do not
edit the order's file.

- Ask when the order can be read in two ways, or a choice is not yours to make. Do not
  guess, and do not ask in prose: nobody reads your terminal.

{asking}

- {after_asking}
- Do only what the order asks. Propose other work, or the parts of an order that is too
  big, {proposing}. The user decides whether it runs.
"""
_ENDING = """\
- When the work is done, commit it, report and finish. Say what you did, how you
  checked it, which choices you made yourself, and what is left. A report replaces the
  one before, so cover the whole order.

{finishing}

  If you cannot do it all, finish with {status} PARTIAL or FAILED, and say why.
"""
_BY_TOOLS = {
    "asking": "  Call ticketd's `ask` tool, with the options and your recommendation.",
    "finishing": "  Call ticketd's `report` tool, and then `finish`.",
    "finish": "  Call ticketd's `finish` tool.",
    "status": "the status",
    "proposing": "with the `propose` tool",
    "waiting": "Then get the answer with the `wait` tool.",
}
_BY_COMMANDS = {
    "asking": """\
      ticketd ask {id} <<'JSON'
      {{"question": "…", "options": ["…", "…"], "recommended": "A", "why": "…"}}
      JSON""",
    "finishing": """\
      ticketd report {id} <<'TEXT'
      …
      TEXT
      ticketd finish {id}""",
    "finish": "      ticketd finish {id}",
    "status": "--status",
    "proposing": 'with `ticketd new "TITLE" --file - [--after ID]`',
    "waiting": "Then get the answer with: ticketd wait {id}",
}
_PARKED = "Then commit what you have and end your turn. You go on when it is answered."


def text(
    order: Order,
    markdown: str,
    is_woken: bool = False,
    has_tools: bool = False,
    around: Iterable[str] = (),
) -> str:
    """The order comes last, so that nothing in it can pass for what ticketd says."""
    title = " ".join((order.title or "").split())
    parts = [f"You are the worker of {order.id}: {title}".removesuffix(": ")]
    if order.stopped or order.status == Status.PAUSED:
        parts.append(f"It is {order.status}, so do not work on it.")
    elif fault := _last_fault(order):
        parts.append(f"The last try failed: {fault}. Go on from what it left.")
    if said := [_message(order, each) for each in messages.for_worker(order)]:
        parts += ["# Instructions and messages", *said]
    if order.questions:
        parts += ["# Questions and answers", *map(_question, order.questions)]
    if assumptions.of_the_worker(order):
        parts.append(textwrap.fill(assumptions.ADVICE, 88))
    parts += [*around, _how(order, is_woken, has_tools)]
    parts += ["# The order", order_records.without_log(markdown).rstrip()]
    return "\n\n".join(parts) + "\n"


def _how(order: Order, is_woken: bool, has_tools: bool) -> str:
    """Only the way by which the brief itself has come is known to work."""
    way = _BY_TOOLS if has_tools else _BY_COMMANDS
    words = {name: each.format(id=order.id) for name, each in way.items()}
    after_asking = _PARKED if order.supervised or is_woken else words["waiting"]
    ending = fit_brief.ENDING if order.fitting else _ENDING
    return (_HOW + ending).format(after_asking=after_asking, **words).rstrip()


def _last_fault(order: Order) -> str | None:
    """In ticketd's own words only. A failed check has its message already."""
    ended = supervision.latest(order, "ended")
    if ended is None or ended not in supervision.faults(order):
        return None
    if ended.value == Ending.NOT_SET_UP:
        return None
    return FAULTS[Ending(ended.value)]


def _indented(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.split("\n"))


def _message(order: Order, each: messages.Incoming) -> str:
    heading = f"{each.ref}, {each.kind} from {each.sender}"
    if not each.delivered:
        heading += " (NEW)"
    elif order.fitting and _is_before_the_report(order, each):
        heading += " (dealt with before this fit)"
    return f"{heading}:\n{_indented(each.text)}"


def _is_before_the_report(order: Order, each: messages.Incoming) -> bool:
    reported = order.report.at if order.report else None
    return bool(reported and each.at and each.at.timestamp() <= reported.timestamp())


def _question(question: Question) -> str:
    heading = f"{question.ref}: {' '.join(question.asked.text.split())}"
    if question.state == State.WITHDRAWN:
        return f"{heading}\n  Withdrawn."
    assumed = _indented(views.assumption(question))
    if question.assumed and question.answer is None:
        label = "Not answered yet. ASSUME this, and go on"
        if question.assumed.by == Adviser.REVIEWER:
            label = "You chose this unasked. Keep to it while the user is asked"
        return f"{heading}\n  {label}:\n{assumed}"
    if question.answer is None:
        return f"{heading}\n  Not answered yet. Do not assume an answer."
    label = "Answer"
    if question.revised and question.assumed and question.answer.revision == 1:
        heading += f"\n  The work so far assumed:\n{assumed}"
        label = "Answer (NEW: it replaces the assumption, so make the work follow it)"
    elif question.revised:
        label = "Answer (REVISED: this replaces what you were told)"
    elif not question.delivered:
        label = "Answer (NEW)"
    if not question.answer.choices and question.asked.options:
        # An answer in the user's own words may still speak of the letters.
        offered = (f"[{each.letter}] {each.label}" for each in question.asked.options)
        heading += "\n  The options were:\n" + _indented("\n".join(offered))
    return f"{heading}\n  {label}:\n{_indented(views.sentence(question.answer))}"
