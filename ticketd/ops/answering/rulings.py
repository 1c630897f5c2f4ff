"""Making and removing rulings, which only the user may do."""

from collections.abc import Iterable

from msgspec import Struct

from ticketd.errors import Refused, TicketdError
from ticketd.ops import remote, roles, writes
from ticketd.protocol import messages, rulings
from ticketd.protocol.model import By, Order, Question, Status
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.rulings import Ruling
from ticketd.protocol.runs import supervision
from ticketd.protocol.text import summary
from ticketd.store import orders
from ticketd.store import rulings as stored
from ticketd.store.git import config
from ticketd.store.home.home import Home

_QUESTION_CHARS = 500


class Ruled(Struct, frozen=True):
    ruling: Ruling
    warnings: list[str]


def standing(home: Home) -> list[Ruling]:
    return stored.read(home)


def listed(home: Home) -> tuple[list[Ruling], list[str]]:
    """With those that other machines have made, and any warnings."""
    warnings = remote.refresh(home, now=True)
    return stored.read(home), warnings


def add(home: Home, text: str, by: By = By.USER) -> Ruled:
    _require_user(home, by, "make a ruling")
    draft = Ruling(0, text, config.user_name(home.root), home.now())
    return _amend(home, lambda ever: rulings.add(ever, draft))


def remove(home: Home, number: int, by: By = By.USER) -> Ruled:
    _require_user(home, by, "remove a ruling")
    return _amend(home, lambda ever: rulings.remove(ever, number, home.now()))


def _require_user(home: Home, by: By, action: str) -> None:
    roles.require_user(home, action)
    if by != By.USER:
        raise Refused("user-only", f"Only the user can {action}.", "Leave it to them.")


def require_possible(home: Home, decisions: Iterable[Decision]) -> None:
    """Call it before answering, so that a ruling that is refused leaves no answer."""
    for decision in decisions:
        if decision.always:
            _require_user(home, decision.by, "make a ruling")
            draft = Ruling(0, decision.text.strip() or "An option")
            rulings.add(stored.to_amend(home.main)[1], draft)


def add_answer(home: Home, order: Order, question: Question) -> Ruled:
    assert question.answer
    draft = Ruling(
        0,
        question.answer.text,
        config.user_name(home.root),
        home.now(),
        order.id,
        question.ref,
        summary(question.asked.text, _QUESTION_CHARS),
    )
    return _amend(home.part(question.ref), lambda ever: rulings.add(ever, draft))


def outdated_by(home: Home, order: Order, question: Question) -> list[str]:
    """A warning for a ruling that still says what a revised answer no longer does."""
    try:
        found = stored.read(home)
    except TicketdError as error:
        return [f"The rulings cannot be read: {error}"]
    return [
        f"Ruling {each.number} still has the earlier answer. Revise with --always to"
        f" replace it, or run: ticketd rule remove {each.number}"
        for each in found
        if each.origin == f"{order.id} {question.ref}"
        and question.answer
        and each.text.split() != question.answer.text.split()
    ]


def _amend(home: Home, amend: stored.Amend) -> Ruled:
    ruling, has_changed = stored.write(home, amend)
    warnings = []
    for row in orders.Listing(home).rows() if has_changed else ():
        if row.heading.get("status") != Status.IN_PROGRESS:
            continue
        try:
            warnings += _tell(home, row, ruling)
        except TicketdError as error:
            warnings.append(f"The worker of {row.id} has not been told: {error}")
    return Ruled(ruling, warnings)


def _tell(home: Home, row: orders.Row, ruling: Ruling) -> list[str]:
    """A worker that starts later has it in its brief, so a parked one is not woken."""
    order = row.order()
    is_at_work = supervision.open_run(order) if order.supervised else order.events
    has_the_answer = ruling.order == order.id and not ruling.removed
    if has_the_answer or not is_at_work:
        return []
    text = rulings.news(ruling)
    change = writes.write(
        home,
        row.file,
        "tell",
        By.USER,
        lambda order, at: messages.tell(order, text, By.USER, at),
    )
    return list(change.warnings)
