"""What each event does, once `entry` has found that there is something to do."""

from contextlib import suppress
from pathlib import Path

from ticketd.agents.hooks import entry, question, replies, stamp, wording
from ticketd.channel import sent_log, stall_flags
from ticketd.channel.stall_flags import Need
from ticketd.errors import TicketdError
from ticketd.ops import remote
from ticketd.ops.home import Home, open_home
from ticketd.ops.reading.inbox import inbox
from ticketd.ops.running import workers
from ticketd.ops.worker import wait
from ticketd.protocol.model import Order, Status
from ticketd.protocol.views import Json
from ticketd.store import files
from ticketd.store.checkout import OrderFile


def respond(
    name: str, event: Json, directory: str, seconds: float | None
) -> Json | None:
    order_id = entry.variable("TICKETD_ORDER")
    if name in entry.BEFORE_TOOL and event["tool_name"].endswith("grill_user"):
        return replies.deny(name, wording.SUBAGENT)
    home = open_home(Path(directory), door="hook")
    if name in entry.BEFORE_TOOL:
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
        name == entry.SESSION_START
    ):  # From then on, the daemon keeps the file up to date.
        remote.refresh(home, now=True)
    file = home.locate(order_id)
    if name in entry.DIALOG:
        workers.at_dialog(home, file.read())
        return None
    order = _look(home, order_id, file, remember=not event.get("agent_id"))
    # A subagent would take an answer's receipt, and the worker would never see the answer.
    if event.get("agent_id"):
        return None
    if name == entry.SESSION_START:
        return replies.context(name, _restore(home, file, order))
    session = str(event.get("session_id"))
    if name in entry.STOP:
        objection = _objection(
            home, order, session, bool(event.get("stop_hook_active"))
        )
        return replies.deny(name, objection) if objection else None
    if order.status == Status.BLOCKED:
        fresh = sent_log.claim(
            home, f"blocked {session} {order.id} {order.renew_count}"
        )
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
    signature, order = stamp.signature_of(str(file.path)), file.read()
    stall_flags.clear(home, order.id)
    if remember:
        waiting = not order.finished and any(
            not each.settled or each.undelivered for each in order.questions
        )
        mark = stall_flags.path(home, order.id, Need.PERMISSION)
        seen = stamp.encode(str(file.path), signature, waiting, str(mark))
        files.save_state(Path(stamp.path(str(home.common_dir), order_id)), seen)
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


def _objection(home: Home, order: Order, session: str, objected: bool) -> str:
    """Each thing is said once, so that a worker which means to stop can."""
    if order.finished or order.status == Status.BLOCKED:
        return ""
    unseen = [
        each
        for each in order.questions
        if each.undelivered
        and sent_log.claim(
            home, sent_log.key(f"stop {session} {each.answer}", order, each)
        )
    ]
    unheeded = [
        each
        for each in order.unsettled
        if not objected
        and sent_log.claim(home, sent_log.key(f"stop {session}", order, each))
    ]
    parts = [_news(home, order) if unseen else ""]
    if unheeded:
        parts.append(wording.pending(order, order.unsettled))
        parts.append(
            "A question that is no longer needed is taken back with: ticketd withdraw"
            f" {order.id} Q-n"
        )
    return "\n".join(filter(None, parts))
