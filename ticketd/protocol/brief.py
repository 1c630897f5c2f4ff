"""The brief: all that an agent needs in order to start an order, or to go on."""

from ticketd.protocol import messages, views
from ticketd.protocol.model import Order, Question, State, Status
from ticketd.protocol.runs import supervision

_HOW = """\
# How to work

Use ticketd's tools, or the commands below. Do not edit the order's file.

- For a choice that is not yours to make, ask. Do not guess, and do not ask in prose:
  nobody reads your terminal.

      ticketd ask {id} <<'JSON'
      {{"question": "…", "options": ["…", "…"], "recommended": "A", "why": "…"}}
      JSON

- {after_asking}
- When the work is done, commit it, send your report and finish:

      ticketd report {id} <<'TEXT'
      What you did, how you checked it, and what is left.
      TEXT
      ticketd finish {id}

  If you cannot do it all, finish with --status PARTIAL or FAILED, and say why.
"""
_PARKED = "Then commit what you have and end your turn. You go on when it is answered."
_WAITING = "Then get the answer with: ticketd wait {id}"


def text(order: Order, markdown: str, is_woken: bool = False) -> str:
    """The order comes last, so that nothing in it can pass for what ticketd says."""
    title = " ".join((order.title or "").split())
    parts = [f"You are the worker of {order.id}: {title}".removesuffix(": ")]
    if order.stopped or order.status == Status.PAUSED:
        parts.append(f"It is {order.status}, so do not work on it.")
    elif fault := _last_fault(order):
        parts.append(f"The last try failed: {fault}. Go on from what it left.")
    if said := [_message(each) for each in messages.for_worker(order)]:
        parts += ["# Instructions and messages", *said]
    if order.questions:
        parts += ["# Questions and answers", *map(_question, order.questions)]
    after_asking = _WAITING.format(id=order.id)
    if order.supervised or is_woken:
        after_asking = _PARKED
    parts.append(_HOW.format(id=order.id, after_asking=after_asking).rstrip())
    parts += ["# The order", markdown.rstrip()]
    return "\n\n".join(parts) + "\n"


def _last_fault(order: Order) -> str | None:
    """In ticketd's own words only. A failed check has its message already."""
    ended = supervision.latest(order, "ended")
    if ended is None or ended not in supervision.faults(order):
        return None
    if ended.value == supervision.Ending.NOT_SET_UP:
        return None
    return supervision.FAULTS[supervision.Ending(ended.value)]


def _indented(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.split("\n"))


def _message(each: messages.Incoming) -> str:
    heading = f"{each.ref}, {each.kind} from {sender(each)}"
    if not each.delivered:
        heading += " (NEW)"
    return f"{heading}:\n{_indented(each.text)}"


def sender(each: messages.Incoming) -> str:
    names: dict[str | None, str] = {"tower": "the Tower", "auto": "ticketd"}
    return names.get(each.by, "the user")


def _question(question: Question) -> str:
    heading = f"{question.ref}: {' '.join(question.asked.text.split())}"
    if question.state == State.WITHDRAWN:
        return f"{heading}\n  Withdrawn."
    if question.answer is None:
        return f"{heading}\n  Not answered yet. Do not assume an answer."
    label = "Answer"
    if question.revised:
        label = "Answer (REVISED: this replaces what you were told)"
    elif not question.delivered:
        label = "Answer (NEW)"
    return f"{heading}\n  {label}:\n{_indented(views.sentence(question.answer))}"
