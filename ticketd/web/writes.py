"""The page's writes. Each takes a form, calls one operation, and replies."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ticketd.morning import background
from ticketd.ops import orders
from ticketd.ops.answering import decide, forms, messages, rulings
from ticketd.ops.home import Home, written_parts
from ticketd.ops.sessions import going_on
from ticketd.protocol.model import By
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.views import Json
from ticketd.web import reviewing


class _Choice(Struct, kw_only=True):
    number: int
    stamp: str
    letters: tuple[str, ...] = ()
    text: str = ""
    always: bool = False

    @property
    def entry(self) -> forms.FormAnswer:
        decision = Decision(self.letters, self.text, By.USER, always=self.always)
        return forms.FormAnswer(decision, self.stamp)


class _Note(Struct):
    number: int
    text: str


class _Answers(Struct):
    order: str  # A path or an ID, in every form.
    answers: list[_Choice]
    note: _Note | None = None
    hold: int | None = None  # A chain to stop, if every answer stands.


class _Revision(_Choice):
    order: str
    seen: int
    reopen: bool = False


class _Text(Struct):
    order: str
    text: str = ""


class _Chain(Struct):
    order: str
    chain: int
    items: list[str] = []


class _NewRuling(Struct):
    text: str


class _OldRuling(Struct):
    number: int


def _answer(home: Home, form: _Answers) -> Json:
    entries = {each.number: each.entry for each in form.answers}
    note = (form.note.number, form.note.text) if form.note else None
    sent = forms.answer(home, form.order, entries, note)
    if form.hold is not None and not sent.refused:
        sent.warnings.extend(decide.hold_chain(home, form.order, form.hold))
    return _reply(sent)


def _revise(home: Home, form: _Revision) -> Json:
    sent = forms.revise(
        home, form.order, form.number, form.entry, form.seen, form.reopen
    )
    return _reply(sent)


def _reply(sent: forms.FormSent) -> Json:
    return {
        "answered": sent.answered,
        "refused": {number: error.to_json() for number, error in sent.refused.items()},
        "noted": sent.noted,
        "warnings": sent.warnings,
    }


def _renew(home: Home, form: _Text) -> Json:
    return _handed_out(home, orders.renew(home, form.order, By.USER, form.text))


def _tell(home: Home, form: _Text) -> Json:
    return {"warnings": messages.tell(home, form.order, form.text, By.USER).warnings}


def _reopen(home: Home, form: _Text) -> Json:
    return _handed_out(home, messages.reopen(home, form.order, form.text, By.USER))


def _handed_out(home: Home, done: orders.Done) -> Json:
    advice = going_on.advice(home, done.file, done.order)
    return {"warnings": [*done.warnings, *forms.if_unstarted(home, done.order, advice)]}


def _hold(home: Home, form: _Chain) -> Json:
    return {"warnings": decide.hold_chain(home, form.order, form.chain)}


def _resume(home: Home, form: _Chain) -> Json:
    return {"warnings": decide.resume_chain(home, form.order, form.chain, form.items)}


def _rule(home: Home, form: _NewRuling) -> Json:
    return {"warnings": rulings.add(home, form.text).warnings}


def _unrule(home: Home, form: _OldRuling) -> Json:
    return {"warnings": rulings.remove(home, form.number).warnings}


def has_arrived(home: Home, form: Struct) -> bool:
    """Whether an earlier try of this write has been carried out, or any part of it."""
    if isinstance(form, reviewing.ToLand):
        return background.has_taken(home, form.results)
    return bool(written_parts(home))


Write = tuple[type[Struct], Callable[[Home, Any], Json]]

# Each is served at /api/NAME.
WRITES: dict[str, Write] = {
    "answer": (_Answers, _answer),
    "revise": (_Revision, _revise),
    "renew": (_Text, _renew),
    "tell": (_Text, _tell),
    "reopen": (_Text, _reopen),
    "rule": (_NewRuling, _rule),
    "unrule": (_OldRuling, _unrule),
    "land": (reviewing.ToLand, reviewing.land),
    "stop-landing": (reviewing.Nothing, reviewing.stop_landing),
    "confirm": (reviewing.ToConfirm, reviewing.confirm),
    "approve": (reviewing.ToApprove, reviewing.approve),
    "hold": (_Chain, _hold),
    "resume": (_Chain, _resume),
}
