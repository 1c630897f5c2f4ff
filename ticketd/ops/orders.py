"""The life of an order: new, start, report, finish and renew."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ticketd.channel import stall_flags
from ticketd.errors import TicketdError, bad_input
from ticketd.ops import notify, roles, writes
from ticketd.protocol import inputs, limits, names, views
from ticketd.protocol.model import By, Edit, Order, Status
from ticketd.protocol.moves import cancelling, reports, transitions
from ticketd.protocol.reading import prerequisites
from ticketd.protocol.runs import fit_moves, supervision_moves
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import first_few
from ticketd.protocol.writing.new_order import Draft, split
from ticketd.store import orders, run_locks
from ticketd.store.git import work_branches, worktrees
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile, locate
from ticketd.store.writing import new_order

_PATHS_NAMED = 5
FINISH_STATUSES = (
    Status.DONE,
    Status.FIXED,
    Status.PARTIAL,
    Status.FAILED,
    Status.BLOCKED,
)

_STARTING = cancelling.refuse_if_cancelled, transitions.start


class Done(Struct, frozen=True):
    file: OrderFile
    order: Order
    warnings: list[str]

    @classmethod
    def of(cls, change: orders.Change, *more: str) -> "Done":
        return cls(change.file, change.order, [*change.warnings, *more])

    def to_json(self) -> views.Json:
        return self.file.view(self.order) | {"warnings": self.warnings}


def new(
    home: Home,
    title: str,
    body: str = "",
    timeout: int | None = None,
    after: Sequence[str] = (),
) -> Done:
    title = inputs.required(title, "The title", limits.TITLE_CHARS)
    body = inputs.valid_unicode(body, "The text")
    if timeout is not None and not 0 <= timeout <= limits.TIMEOUT_MINUTES:
        raise bad_input(
            f"The timeout must be from 0 to {limits.TIMEOUT_MINUTES} minutes."
        )
    needs = tuple(map(names.parse_id, after))
    if home.role == "worker":
        return _propose(home, title, body, timeout, needs)
    warnings = [*home.main.config.warnings, *_unknown_dependencies(home, needs)]
    file = new_order.create(home, Draft(title, body.strip("\n"), timeout, needs))
    # No more git: if this were killed now, a retry would make a second order.
    order = file.parse(file.data())
    return Done(file, order, warnings)


def _propose(
    home: Home, title: str, body: str, timeout: int | None, needs: tuple[str, ...]
) -> Done:
    from ticketd.ops import backlog  # Slow to load, and seldom called.

    given, text = split(body)
    if given:
        needs += prerequisites.read(given, "")
    part = backlog.proposal(title, text, needs, timeout)
    found = backlog.propose(home, home.environ.get("TICKETD_ORDER", "").strip(), [part])
    if given:
        found.warnings.append("Of a proposal's frontmatter, only depends_on is taken.")
    file = locate(home, found.orders[0].id)
    return Done(file, file.read(), found.warnings)


def _unknown_dependencies(home: Home, order_ids: Sequence[str]) -> Iterator[str]:
    for order_id in order_ids:
        archived = names.without_suffix(order_id) in home.main.archived_ids()
        try:
            locate(home, order_id)
        except TicketdError:
            if not archived:
                yield f"{order_id} is no order, and holds this one back until it is."


def require_startable(home: Home, file: OrderFile) -> None:
    """Makes the refusals of `start`, and changes nothing."""
    orders.rehearse(home, file, *_STARTING)


def start(home: Home, order_id: str) -> Done:
    """Unless its worker is one that `work` has started, `work` lets the order go."""
    file = locate(home, order_id)

    def release(order: Order, at: Situation) -> list[Edit]:
        run = run_locks.of_order(home, file, order.id).look()
        if run and run.alive and run.note.event is not None:
            return []
        return supervision_moves.release(order, at)

    change = orders.write(home, file, "start", "worker", *_STARTING, release)
    # Whoever starts the order is its worker now, so the last one is not missed.
    run_locks.of_order(home, file, change.order.id).supersede()
    stall_flags.clear(home, change.order.id, stall_flags.Need.EXITED)
    return Done(change.file, change.order, notify.changed(home, change))


def finish(
    home: Home, order_id: str, status: Status = Status.DONE, report: str | None = None
) -> Done:
    """A repeat changes nothing, but sends the wake-up if that is still due."""
    file = locate(home, order_id)

    def set_report(order: Order, at: Situation) -> list[Edit]:
        return [] if report is None else reports.set_report(order, report, at)

    def set_status(order: Order, at: Situation) -> list[Edit]:
        return fit_moves.finish(order, status, at)

    moves = cancelling.refuse_if_cancelled, set_report, set_status
    change = writes.write(home, file, "finish", "worker", *moves)
    order, warnings = change.order, list(change.warnings)
    unread = [question.number for question in order.questions if question.undelivered]
    if unread and status != Status.BLOCKED:
        warnings.append(
            f"The answer to {names.refs(unread)} has no receipt. To read it, run:"
            f" ticketd show {order.id}"
        )
    if status != Status.BLOCKED:
        warnings += _loose_ends(home, change.file, order)
    return Done(change.file, order, warnings)


def _loose_ends(home: Home, file: OrderFile, order: Order) -> Iterator[str]:
    if not reports.text_of(order, file.data()):
        yield f"The report is empty. Send one on stdin to: ticketd report {order.id}"
    worktree = worktrees.find(home, order.id)
    if worktree and (paths := work_branches.uncommitted(worktree)):
        listed = first_few(paths, _PATHS_NAMED)
        yield f"{worktree} has uncommitted work: {listed}."


def renew(home: Home, order_id: str, by: By, instruction: str = "") -> Done:
    roles.refuse_worker(home, "renew an order")
    change = orders.write(
        home,
        locate(home, order_id),
        "renew",
        by,
        lambda order, at: transitions.renew(order, by, instruction, at),
    )
    notify.spare_the_tower(home, change.order)
    return Done(change.file, change.order, notify.changed(home, change))


def report(home: Home, order_id: str, text: str) -> Done:
    def move(order: Order, at: Situation) -> list[Edit]:
        return reports.set_report(order, text, at)

    return Done.of(writes.write(home, locate(home, order_id), "report", "worker", move))
