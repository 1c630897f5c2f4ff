"""What each event does, once `entry` has found that there is something to do."""

import os
from contextlib import suppress
from pathlib import Path

from ticketd.agents.hooks import kinds, question, replies, stamp, wording
from ticketd.errors import TicketdError
from ticketd.ops import remote
from ticketd.ops.home import Home, OrderFile, open_home
from ticketd.ops.reading.inbox import inbox
from ticketd.ops.running import workers
from ticketd.ops.worker import session, wait
from ticketd.protocol.model import Order, Status
from ticketd.protocol.views import Json


def respond(
    name: str, event: Json, directory: str, seconds: float | None
) -> Json | None:
    order_id = os.environ.get("TICKETD_ORDER", "").strip()
    if name in kinds.BEFORE_TOOL and event["tool_name"].endswith("grill_user"):
        return replies.deny(name, wording.SUBAGENT)
    home = open_home(Path(directory), door="hook")
    if name in kinds.BEFORE_TOOL:
        return (
            _question(home, order_id, name, event, seconds)
            if order_id
            else replies.deny(name, wording.NO_ORDER)
        )
    if home.role == "tower":
        waiting = [
            f"{each.order.id} {each.question.ref}" for each in inbox(home).pending
        ]
        return replies.context(name, wording.tower(waiting))
    if (
        name == kinds.SESSION_START
    ):  # From then on, the daemon keeps the file up to date.
        remote.refresh(home, now=True)
    file = home.locate(order_id)
    if name in kinds.DIALOG:
        workers.at_dialog(home, file.read())
        return None
    order = _look(home, order_id, file, remember=not event.get("agent_id"))
    # A subagent would take an answer's receipt, and the worker would never see the answer.
    if event.get("agent_id"):
        return None
    if name == kinds.SESSION_START:
        return replies.context(name, _restore(home, file, order))
    session_id = str(event.get("session_id"))
    if name in kinds.STOP:
        objection = _objection(
            home, order, session_id, bool(event.get("stop_hook_active"))
        )
        return replies.deny(name, objection) if objection else None
    if order.status == Status.BLOCKED:
        fresh = session.first_told_blocked(home, session_id, order)
        return replies.context(name, wording.blocked(order)) if fresh else None
    news = _news(home, order)
    return replies.context(name, news) if news else None


def _question(
    home: Home, order_id: str, name: str, event: Json, seconds: float | None
) -> Json:
    try:
        return question.intercept(home, order_id, name, event, seconds)
    except Exception:
        with suppress(TicketdError):  # The host's own dialog is about to open.
            workers.at_dialog(home, home.locate(order_id).read())
        raise


def _look(home: Home, order_id: str, file: OrderFile, remember: bool) -> Order:
    """Any event but a dialog shows that the worker is moving again."""
    signature = stamp.signature_of(str(file.path))
    standing = file.standing()
    order = standing.order
    session.is_moving(home, order.id)
    # The end of a commit changes what counts, but not the file's signature.
    if remember and not standing.in_flight:
        waiting = not order.finished and any(
            not each.settled or each.undelivered for each in order.questions
        )
        mark = session.dialog_mark(home, order.id)
        seen = stamp.encode(str(file.path), signature, waiting, str(mark))
        session.save_stamp(Path(stamp.path(str(home.common_dir), order_id)), seen)
    return order


def _news(home: Home, order: Order) -> str:
    """The answers and revisions that have no receipt. They get one, unless they are too long to be shown."""
    fresh = [each for each in order.questions if each.undelivered]
    if not fresh or order.status == Status.BLOCKED:
        return ""
    if not wording.fits(wording.questions(order, fresh)):
        return wording.too_long(order)
    result = wait.wait(home, order.id, [each.number for each in fresh], seconds=0)
    handed = {each.number: each for each in (*result.questions, *result.revisions)}
    return (
        f"New in ticketd order {order.id}:\n{wording.questions(order, handed.values())}"
    )


def _restore(home: Home, file: OrderFile, order: Order) -> str:
    """After a restart or a compaction, the agent may have lost its questions and their answers."""
    parts = [wording.worker(order, str(file.path))]
    if order.status == Status.BLOCKED:
        parts.append(wording.blocked(order))
    elif order.unsettled and not order.finished:
        parts.append(wording.pending(order, order.unsettled))
    parts.append(_news(home, order))
    earlier = wording.questions(
        order, [each for each in order.questions if not each.undelivered]
    )
    fits = wording.fits("\n".join([*parts, earlier]))
    parts.append(
        earlier
        if fits
        else f"This prints its questions and answers: ticketd show {order.id}"
    )
    return "\n".join(filter(None, parts))


def _objection(home: Home, order: Order, session_id: str, objected: bool) -> str:
    """Each thing is said once, so that a worker which means to stop can."""
    if order.finished or order.status == Status.BLOCKED:
        return ""
    parts = []
    undelivered = [each for each in order.questions if each.undelivered]
    unseen = session.first_objection(home, session_id, order, undelivered)
    if unseen:
        parts.append(_news(home, order))
    unheeded = False
    if not objected:
        unheeded = session.first_objection(home, session_id, order, order.unsettled)
    if unheeded:
        parts.append(wording.pending(order, order.unsettled))
        parts.append(
            "A question that is no longer needed is taken back with: ticketd withdraw"
            f" {order.id} Q-n"
        )
    return "\n".join(filter(None, parts))
