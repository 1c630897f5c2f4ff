"""The only sender. It asks the table what is due, sends that, and then logs it.

It never writes an order. Call it after the commit, with the order as it is now.
"""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.channel import client, notices, sent_log, tower_routes
from ticketd.channel.client import DaemonLink, Lost
from ticketd.channel.retry_queue import RetryQueue
from ticketd.channel.tower_routes import Notification
from ticketd.errors import Refused
from ticketd.ops import liveness, remote
from ticketd.protocol.model import Order, Question
from ticketd.protocol.notices import notifications
from ticketd.protocol.notices.notifications import Notice
from ticketd.protocol.notices.subjects import Audience, Facts
from ticketd.store import supervisors
from ticketd.store.home.home import Home
from ticketd.store.orders import Change, OrderFile

_FAILURES_BEFORE_NOTICE = 3
# A process in a BAT tab reaches a Tower that no other can, so it keeps keys of its own.
_OWN_ROUTE = "own-route "

log = logging.getLogger("ticketd")

Route = Callable[[Notice], str | None]  # Gives the cause of a failure, else None.


class Sent(Struct):
    wake_failure: str | None = None
    notes: list[str] = field(default_factory=list)  # What the daemon had to say.

    @property
    def warnings(self) -> list[str]:
        if self.wake_failure is None:
            return list(self.notes)
        return [*self.notes, f"The Tower could not be woken: {self.wake_failure}."]


# What the table is given


def no_tower(home: Home, in_background: bool = False) -> bool:
    """With a remote, a command cannot know: the Tower may be on another machine.

    The daemon and `watch` announce other machines' questions, so they speak for it.
    """
    if home.settings.remote and not in_background:
        return False
    return not tower_routes.has_tower(home) or liveness.tower_is_gone(home)


def facts(home: Home, in_background: bool = False) -> Facts:
    return Facts(
        now=home.clock().timestamp(),
        sent_at=partial(sent_log.when, home),
        patience=home.settings.silent_seconds,
        no_tower=no_tower(home, in_background),
        unattended_tower=partial(supervisors.has_tower, home),
        tower_gone=liveness.tower_is_gone(home),
        unnoticed_exit=partial(liveness.unnoticed_exit, home),
    )


def due(home: Home, order: Order, again: bool = False) -> list[Notice]:
    """For the Tower and the user. With `again`, as if the Tower had heard nothing."""
    known = facts(home)
    for_the_tower = known
    if again:
        for_the_tower = replace(known, sent_at=lambda _: None, patience=0)
    elif tower_routes.needs_file_channel(home):
        for_the_tower = replace(
            known, sent_at=lambda key: known.sent_at(_OWN_ROUTE + key)
        )
    return [
        *notifications.due(order, for_the_tower, Audience.TOWER),
        *notifications.due(order, known, Audience.USER),
    ]


# From a command


def changed(home: Home, change: Change) -> list[str]:
    """What follows every write: waiters look again, and what is due is sent."""
    client.nudge(home, change.order.id)
    sent = send_due(home, change.file, change.order)
    return [*warnings_of(home, change), *sent.warnings]


def warnings_of(home: Home, change: Change) -> list[str]:
    return [*change.warnings, *remote.warnings(home), *home.settings.warnings]


def send_due(home: Home, file: OrderFile, order: Order, again: bool = False) -> Sent:
    """All of `order` is committed. `again` repeats a wake-up, unless a daemon runs."""
    return _send(home, due(home, order, again), file, again)


def tell_user(home: Home, order: Order) -> None:
    """Only the user's notices, for a caller that leaves the Tower to another."""
    _send(home, notifications.due(order, facts(home), Audience.USER))


def report(
    home: Home,
    kind: str,
    order: Order,
    occasion: str,
    questions: Sequence[Question] = (),
) -> Sent:
    """Tells of an incident: a row of the table that no order's state shows."""
    return _send(home, notifications.incident(kind, order, occasion, questions))


def digest(home: Home, order: Order, counts: str, quotes: Sequence[str]) -> None:
    """`order` is any of the night's: a notice has to be about one."""
    for notice in notifications.incident("digest", order, one_off_key()):
        _notify_user(home, replace(notice, counts=counts, quotes=tuple(quotes)))


def pass_on(home: Home, order: Order, line: str) -> Sent:
    """Sends a line that the caller has chosen, whatever the order says."""
    return _send(home, with_line(home, order, line, one_off_key()))


def with_line(home: Home, order: Order, line: str, key: str) -> list[Notice]:
    """That line, which covers any like it that is due, and the user's notices."""
    keys = [key]
    for_the_user = []
    for notice in due(home, order):
        if notice.row.audience == Audience.USER:
            for_the_user.append(notice)
        elif notice.row.phrase == line:
            keys += notice.keys
    return [notifications.passed_on(order, line, keys), *for_the_user]


def one_off_key() -> str:
    return os.urandom(8).hex()


def spare_the_tower(home: Home, order: Order) -> None:
    """Logs the Tower's wake-ups as sent, if it has just made the change itself."""
    if home.role != "tower":
        return
    for notice in due(home, order):
        if notice.row.audience == Audience.TOWER:
            sent_log.record(home, notice.keys)


def tell_worker(
    home: Home, order: Order, route: Route, kinds: Sequence[str] = ("revision",)
) -> None:
    """The caller has the way to the worker: its own output, or its host's."""
    for notice in notifications.due(order, facts(home), Audience.WORKER):
        if notice.row.kind in kinds:
            _send_once(home, notice, route)


def open_link(home: Home) -> DaemonLink | None:
    """None if there is no daemon, or if it could not reach this process's Tower."""
    if tower_routes.needs_file_channel(home):
        return None
    return client.connect(home)


def _send(
    home: Home,
    to_send: Sequence[Notice],
    file: OrderFile | None = None,
    again: bool = False,
) -> Sent:
    sent = Sent()
    for notice in to_send:
        if notice.row.audience == Audience.USER:
            _notify_user(home, notice)
            continue
        notes = _hand_to_daemon(home, notice, file)
        if notes is None:
            sent.wake_failure = _wake_tower(home, notice, again=again)
        else:
            sent.notes += notes
    return sent


def _hand_to_daemon(
    home: Home, notice: Notice, file: OrderFile | None
) -> list[str] | None:
    """The daemon retries a wake-up. Returns its warnings, or None if it did not act."""
    link = open_link(home)
    if link is None:
        return None
    order, line = notice.order, notice.row.phrase
    with link:
        try:
            if file and line == "question":
                root = str(file.checkout.root)
                link.call("register", order=order.id, checkout=root, questions=[])
            else:
                link.call(
                    "notify",
                    order=order.id,
                    event=line,
                    language=order.language,
                    keys=notice.keys,
                )
        except (Lost, Refused):
            return None
    return link.warnings


# From a process that stays


def enqueue(home: Home, queue: RetryQueue, to_send: Sequence[Notice]) -> bool:
    """Sends without waiting, and retries. Returns whether a wake-up was begun."""
    begun = False
    for notice in to_send:
        if notice.row.audience == Audience.USER:
            _notify_user(home, notice)
            continue
        unsent = sent_log.unsent(home, notice.keys)
        lapses = notice.row.kind == "question"
        begun |= queue.submit(home, unsent, partial(_attempt, notice), lapses)
    return begun


def _attempt(notice: Notice, home: Home, failures: int) -> bool:
    """One try, after so many `failures`. Returns whether to stop trying."""
    failure = _wake_tower(home, notice, retry=failures > 0)
    log.info("wake %s: %s", notice.text, failure or "sent")
    if failure is None:
        return True
    if failures + 1 == _FAILURES_BEFORE_NOTICE:
        report(home, "wake-failed", notice.order, min(notice.keys))
    return False


# One call site for each audience


def _wake_tower(
    home: Home, notice: Notice, again: bool = False, retry: bool = False
) -> str | None:
    order = notice.order
    line = Notification(order.id, notice.row.phrase, order.language)

    def route(_: Notice) -> str | None:
        return tower_routes.wake(home, line, retry=retry)

    keys = notice.keys
    if tower_routes.needs_file_channel(home):
        keys += [_OWN_ROUTE + key for key in notice.keys]
    return _send_once(home, notice, route, keys, again)


def _notify_user(home: Home, notice: Notice) -> None:
    _send_once(home, notice, partial(notices.send, home))


def _send_once(
    home: Home,
    notice: Notice,
    route: Route,
    keys: Sequence[str] = (),
    again: bool = False,
) -> str | None:
    """Returns the cause of a failure. Of two processes with one notice, one sends."""
    keys = keys or notice.keys
    with sent_log.turn_to_send(home, keys) as our_turn:
        if not our_turn:
            return None
        if not again and not sent_log.unsent(home, keys):
            return None
        failure = route(notice)
        if failure is None:
            sent_log.record(home, keys)
        return failure
