"""A worker puts questions: ask, split and resume, and notify for questions that it wrote by hand."""

import fnmatch
import shlex
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import timedelta

from ticketd.errors import Refused, Unreadable
from ticketd.ops import notify, remote, roles
from ticketd.ops.watcher import Followed
from ticketd.ops.worker.result import (
    Outcome,
    Result,
    covered,
    outcome,
    received_revisions,
)
from ticketd.protocol import chain_moves, config, limits, names, policy, transitions
from ticketd.protocol.model import Asked, Chain, Edit, Order, Status
from ticketd.protocol.plan import Move
from ticketd.protocol.situation import Situation
from ticketd.store import git, history, orders, preferences
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home


def ask(
    home: Home,
    order_id: str,
    drafts: Sequence[Asked],
    timeout: timedelta | None = None,
    reuse_answered: bool = False,
) -> Result:
    """Writes the questions, commits, then notifies. `timeout` replaces the order's own for this batch."""
    roles.require_yolo(home)
    limits.check(
        "The batch",
        len(drafts),
        home.settings.max_questions,
        "questions (ticketd.maxQuestions)",
    )
    file = home.locate(order_id)
    notes: list[str] = []
    standing: dict[str, str] = {}
    try:
        standing = (
            preferences.read(home.main) if any(draft.key for draft in drafts) else {}
        )
    except Unreadable as error:
        notes.append(f"No preference was applied: {error}")
    notes += filter(
        None, (policy.rule(draft.key, standing, draft).note for draft in drafts)
    )

    def numbers(order: Order) -> list[int]:
        latest_first = order.questions[::-1]
        return [
            next(
                each.number
                for each in latest_first
                if transitions.same_question(draft, each.asked)
            )
            for draft in drafts
        ]

    def move(order: Order, at: Situation) -> list[Edit]:
        # A push may arrive without its reply, and be answered before the command is repeated.
        return transitions.ask(
            order,
            drafts,
            at,
            standing,
            timeout,
            reuse_answered or bool(home.settings.remote),
        )

    return _put(home, file, "ask", move, numbers, timeout, notes)


def split(home: Home, order_id: str, draft: Chain) -> Result:
    roles.require_yolo(home)
    return _put(
        home,
        home.locate(order_id),
        "split",
        lambda order, at: chain_moves.split(order, draft, at),
        _open_steps,
    )


def resume(home: Home, order_id: str, chain: int, items: Sequence[str] = ()) -> Result:
    return _put(
        home,
        home.locate(order_id),
        "resume",
        lambda order, at: chain_moves.resume(order, chain, items, at),
        _open_steps,
    )


def _open_steps(order: Order) -> list[int]:
    return [question.number for question in order.unsettled if question.asked.step]


def _put(
    home: Home,
    file: OrderFile,
    event: str,
    move: Move,
    numbers_in: Callable[[Order], list[int]],
    timeout: timedelta | None = None,
    notes: Sequence[str] = (),
) -> Result:
    _ = (
        home.settings.poll_seconds
    )  # A bad setting is refused now, and not by the wait after the commit.
    link = notify.open_link(home)

    def route(order: Order, at: Situation) -> list[Edit]:
        numbers = numbers_in(order)
        edits = transitions.receive(order, numbers)
        if not (at.timeout(order) if timeout is None else timeout):
            return edits + transitions.fall_back(order, numbers, "no-wait", at)
        waiting = any(question.number in numbers for question in order.unsettled)
        return edits + (transitions.mark(order) if waiting and link is None else [])

    with link or nullcontext():
        change = orders.write(home, file, event, "worker", move, route)
        order, numbers = change.order, numbers_in(change.order)
        if outcome(order, numbers) == Outcome.PENDING:
            delivery = notify.questions(home, file, order, link)
            delivery.warnings[:0] = [*change.warnings, *remote.warnings(home)]
        else:
            delivery = notify.Delivery(
                order,
                "socket" if link else "file",
                warnings=notify.changed(home, change),
            )
    order = delivery.order
    asked = covered(order, numbers)
    revisions = received_revisions(change.before, change.order)
    warnings = [
        *delivery.warnings,
        *notes,
        *config.warnings_for(order, file.checkout.config),
        *_unsaved_work(home, file, order),
    ]
    channel = "file" if any(each.file_channel for each in asked) else delivery.channel
    return Result(
        order,
        outcome(order, numbers),
        channel,
        asked,
        revisions,
        warnings,
        delivery.url,
    )


def _unsaved_work(home: Home, file: OrderFile, order: Order) -> list[str]:
    """The Tower reads commits, but the product's changes are not ticketd's to commit."""
    patterns = [
        each.replace("（", " ").split()[0].rstrip("/")
        for each in order.affects_files
        if each.strip(" （")
    ]
    if not patterns:
        return []
    status = git.attempt(
        home.workdir,
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
    )
    paths = (entry[3:] for entry in git.fields(status.stdout))
    globs = [
        form
        for each in patterns
        for form in (each, f"{each}/*", each.replace("**/", ""))
    ]
    dirty = [
        path
        for path in paths
        if path != file.relative
        and any(path == each or fnmatch.fnmatchcase(path, each) for each in globs)
    ]
    more = f" and {len(dirty) - 5} more" * (len(dirty) > 5)
    return (
        [f"The Tower will not see uncommitted changes to {', '.join(dirty[:5])}{more}."]
        if dirty
        else []
    )


def hand_written(home: Home, order_id: str) -> Result:
    file = home.locate(order_id)
    written = Followed(home, file, [])
    remote.synchronise(home)
    order = file.read()
    try:
        written.require_same(order, "the file")
    except Refused:
        what = (
            f"Another machine has changed {order.id}, and the questions written here no"
            " longer fit in."
        )
        raise Refused("not-committed", what, " ".join(remote.warnings(home))) from None
    numbers = [question.number for question in order.unsettled]
    if not numbers:
        raise Refused(
            "no-open-question",
            f"{order.id} has no open question.",
            f"If you wrote one, run: ticketd lint {shlex.quote(file.relative)}",
        )
    require_committed(file, order, history.committed(file), numbers)
    transitions.require_running(order)
    at = orders.situation(home, file)
    if (
        not at.timeout(order)
        and order.status == Status.IN_PROGRESS
        and not all(each.deadline for each in order.unsettled)
    ):
        change = notify.fall_back(home, file, numbers, "no-wait")
        delivery = notify.Delivery(change.order, warnings=list(change.warnings))
    else:
        with notify.open_link(home) or nullcontext() as link:
            delivery = notify.questions(home, file, order, link)
    order = delivery.order
    delivery.warnings += remote.warnings(home)
    return Result(
        order,
        outcome(order, numbers),
        delivery.channel,
        covered(order, numbers),
        (),
        delivery.warnings,
        delivery.url,
    )


def require_committed(
    file: OrderFile, order: Order, in_head: Order | None, numbers: Sequence[int]
) -> Order:
    """Commit before notify: the questions, as they stand in the file, and the flag must be in HEAD."""
    path = shlex.quote(file.relative)
    hint = (
        f"Run: git commit --only {path}"
        if in_head
        else f"Run: git add {path} && git commit --only {path}"
    )
    committed = {question.asked for question in in_head.questions} if in_head else set()
    missing = [
        number for number in numbers if order.question(number).asked not in committed
    ]
    if missing or in_head is None:
        raise Refused(
            "not-committed", f"{order.id} {names.refs(missing)} is not committed.", hint
        )
    if not in_head.flagged and in_head.unsettled:
        message = (
            f"{order.id} has no `{transitions.FLAG}: open` in its committed"
            " frontmatter."
        )
        raise Refused(
            "not-committed",
            message,
            hint if order.flagged else f"Add it. Then {hint[0].lower()}{hint[1:]}",
        )
    return in_head
