"""Answers from a form. While it was shown, others may have answered or edited."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import BadInput, Refused, TicketdError
from ticketd.ops.answering import decide
from ticketd.ops.sessions import going_on
from ticketd.protocol import identity
from ticketd.protocol.model import Asked, Order, Status
from ticketd.protocol.moves import answer_moves
from ticketd.protocol.moves.decisions import Decision
from ticketd.store import orders, supervisors
from ticketd.store.home.home import Home
from ticketd.store.orders import locate


class FormAnswer(Struct, frozen=True):
    decision: Decision
    stamp: str  # Of the question as it was shown.

    @property
    def checked(self) -> Decision:
        """The decision, to be refused under the write lock if the question changed."""
        return replace(self.decision, shown=self.stamp)


class FormSent(Struct, frozen=True):
    answered: list[int]
    refused: dict[int, TicketdError]
    warnings: list[str]
    noted: bool = False


def stamp(asked: Asked) -> str:
    return identity.stamp(asked)


def answer(
    home: Home,
    order_id: str,
    entries: Mapping[int, FormAnswer],
    note: tuple[int, str] | None = None,
) -> FormSent:
    """One commit for the answers that still stand.

    An answer that has lost a race costs no other answer. Bad input writes nothing.
    """
    refused = _refusals(home, order_id, entries)
    # What an earlier try has committed was sent, though it may be revised by now.
    parts = orders.written_parts(home) if refused else ()
    earlier = [n for n in refused if any(str(n) in each.split(",") for each in parts)]
    entries = {n: entry for n, entry in entries.items() if n not in earlier}
    refused = {n: error for n, error in refused.items() if n not in earlier}
    while True:
        standing = {
            number: entry.checked
            for number, entry in entries.items()
            if number not in refused
        }
        bad_input = any(isinstance(error, BadInput) for error in refused.values())
        if bad_input or not (standing or note):
            return FormSent(earlier, refused, [])
        part = home.part(",".join(map(str, standing)))
        try:
            done = decide.answer(part, order_id, standing, note)
        except Refused:
            latest = _refusals(home, order_id, entries)
            if not latest.keys() - refused.keys():
                raise  # It was about none of the questions.
            refused |= latest
        else:
            answered = [*earlier, *standing]
            return FormSent(answered, refused, list(done.warnings), note is not None)


def _refusals(
    home: Home, order_id: str, entries: Mapping[int, FormAnswer]
) -> dict[int, TicketdError]:
    """Tries each answer by itself, and writes nothing."""
    file = locate(home, order_id)
    order = file.read()
    at = orders.situation(home, file)
    refused: dict[int, TicketdError] = {}
    for number, entry in entries.items():
        try:
            answer_moves.answer(order, number, entry.checked, at)
        except (Refused, BadInput) as error:
            refused[number] = error
    return refused


def revise(
    home: Home,
    order_id: str,
    number: int,
    entry: FormAnswer,
    seen: int,
    reopen: bool = False,
) -> FormSent:
    try:
        done = decide.revise(home, order_id, number, entry.checked, seen, reopen)
    except (Refused, BadInput) as error:
        return FormSent([], {number: error}, [])
    unstarted = if_unstarted(home, done.order, done.reopened)
    return FormSent([number], {}, [*done.warnings, *unstarted])


def if_no_work(home: Home, names: list[str]) -> list[str]:
    """How to start these orders, if they are queued and no `work` is running."""
    if supervisors.any_running(home):
        return []
    warnings = []
    for name in names:
        file = locate(home, name)
        order = file.read()
        if order.status == Status.PENDING:
            warnings += if_unstarted(home, order, going_on.advice(home, file, order))
    return list(dict.fromkeys(warnings))


def if_unstarted(home: Home, order: Order, advice: str) -> list[str]:
    """The advice as a warning, if nothing happens until the user runs its command."""
    if advice and going_on.command(home, order) in advice:
        return [advice]
    return []
