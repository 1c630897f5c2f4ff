"""The page's writes. Each takes a decoded request, calls one operation, and replies.

`order` is an order's path or its ID.
"""

from collections.abc import Callable

from ticketd.ops import orders
from ticketd.ops.answering import chains, forms, messages
from ticketd.ops.home import Home
from ticketd.protocol.model import By
from ticketd.protocol.views import Json
from ticketd.web import decode
from ticketd.web.decode import field, texts

Write = Callable[[Home, str, object], Json]


def _answer(home: Home, order: str, form: object) -> Json:
    entries = dict(map(decode.entry, field(form, "answers", list)))
    note = None
    if given := field(form, "note", dict, {}):
        note = field(given, "number", int), field(given, "text", str)
    return _reply(forms.answer(home, order, entries, note))


def _revise(home: Home, order: str, form: object) -> Json:
    number, entry = decode.entry(form)
    seen, reopen = field(form, "seen", int), field(form, "reopen", bool, False)
    return _reply(forms.revise(home, order, number, entry, seen, reopen))


def _reply(sent: forms.Sent) -> Json:
    return {
        "answered": sent.answered,
        "refused": {number: error.to_json() for number, error in sent.refused.items()},
        "noted": sent.noted,
        "warnings": sent.warnings,
    }


def _renew(home: Home, order: str, form: object) -> Json:
    done = orders.renew(home, order, By.USER, field(form, "text", str, ""))
    return {"warnings": done.warnings}


def _tell(home: Home, order: str, form: object) -> Json:
    told = messages.tell(home, order, field(form, "text", str), By.USER)
    return {"warnings": told.warnings}


def _reopen(home: Home, order: str, form: object) -> Json:
    done = messages.reopen(home, order, field(form, "text", str), By.USER)
    return {"warnings": done.warnings}


def _hold(home: Home, order: str, form: object) -> Json:
    return {"warnings": chains.hold(home, order, field(form, "chain", int))}


def _resume(home: Home, order: str, form: object) -> Json:
    chain, items = field(form, "chain", int), texts(form, "items")
    return {"warnings": chains.resume(home, order, chain, items)}


# Each is served at /api/NAME.
WRITES: dict[str, Write] = {
    "answer": _answer,
    "revise": _revise,
    "renew": _renew,
    "tell": _tell,
    "reopen": _reopen,
    "hold": _hold,
    "resume": _resume,
}
