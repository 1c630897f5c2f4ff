"""BAT's operations as a client of the daemon, for the helpers and the MCP tools alike."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ticketd.agents.bat import texts
from ticketd.agents.bat.texts import Message, failure
from ticketd.channel import client, notices, sent_log, tower_routes
from ticketd.channel.client import Link, Lost
from ticketd.channel.tower_routes import Notification
from ticketd.errors import Refused
from ticketd.ops import notify, remote
from ticketd.ops.home import Home
from ticketd.ops.worker.ask import require_committed
from ticketd.protocol.model import Order, Status
from ticketd.protocol.views import Json
from ticketd.store import commit, history

_GLANCE_SECONDS = 1.0
_START = "Run: ticketd daemon start"


def _terminal(home: Home) -> str | None:
    return home.environ.get("BAT_TERMINAL_ID") or None


def _refuse(home: Home, role: str, action: str) -> None:
    """The role comes from TICKETD_ROLE alone: one shell may have the variables of both sides."""
    if home.role == role:
        raise failure("FORBIDDEN", f"The {role} cannot {action} (TICKETD_ROLE={role}).")


def _call(home: Home, method: str, **params: Any) -> Json | None:
    """None if no daemon runs, in which case it has no questions either."""
    if (link := client.connect(home)) is None:
        return None
    with link:
        try:
            return link.call(method, commit.LOCK_SECONDS + 30, **params)
        except Lost as cause:
            raise failure("CONNECT_FAILED", str(cause), client.RESTART) from None


def _checked(question_id: str) -> str:
    if not texts.QUESTION_ID.fullmatch(question_id):
        raise failure(
            "INVALID_ARGS",
            "That is not a question id.",
            "It is the q-… that --ask printed.",
        )
    return question_id


def ask(
    home: Home, message: Message, given: str, minutes: int | None, wake: bool
) -> Json:
    _refuse(home, "tower", "ask")
    texts.posted(given, minutes)
    file = home.locate(message.order_id)
    if (full := file.read().id) != message.order_id:
        raise failure(
            "INVALID_ARGS",
            f"{message.order_id} is not the order's whole ID.",
            f"It is {full}.",
        )
    remote.synchronise(home)
    reply = _call(
        home,
        "bat-ask",
        order=full,
        checkout=str(file.checkout.root),
        given=given,
        minutes=minutes,
        terminal=_terminal(home) or "",
        language=message.language,
        wake=wake,
    )
    if reply is None:
        raise failure(
            "CONNECT_FAILED",
            "ticketd's daemon is not running, so use the file channel.",
            _START,
        )
    if wake:
        _tell_user(home, file.read())
    return reply


def send_notification(home: Home, message: Message, wake: bool) -> None:
    """A plain notification. It needs no daemon, and writes nothing."""
    file = home.locate(message.order_id)
    order = replace(file.read(), language=message.language)
    if message.event == "question" and order.unsettled:
        in_head = require_committed(
            file,
            order,
            history.committed(file),
            [each.number for each in order.unsettled],
        )
        if any(
            each.file_channel > in_head.question(each.number).file_channel
            for each in order.unsettled
        ):
            raise Refused(
                "not-committed",
                f"{order.id} has a marker that is not committed.",
                "Commit it first.",
            )
    elif message.event == "question" and not order.questions:
        raise Refused(
            "no-open-question",
            f"{order.id} has no question.",
            "If you wrote one, run: ticketd lint",
        )
    if not wake or (message.event == "question" and not order.unsettled):
        return
    remote.synchronise(home)
    if message.event == "question":
        problems = _wake_for_questions(home, order, str(file.checkout.root))
    elif message.event == "help" and order.status == Status.BLOCKED:
        problems = notify.blocked(home, order)
    else:
        problems = notify.tower(home, order, message.event)
    if failed := [
        each for each in problems if each.startswith("The Tower could not be woken")
    ]:
        raise failure("NOTIFY_FAILED", failed[0])


def _wake_for_questions(home: Home, order: Order, checkout: str) -> list[str]:
    if (
        client.request(
            home, "register", order=order.id, checkout=checkout, questions=[]
        )
        is None
    ):
        if problem := tower_routes.wake(
            home, Notification(order.id, "question", order.language)
        ):
            return [f"The Tower could not be woken: {problem}."]
        for question in order.unsettled:
            sent_log.claim(home, sent_log.woken_key(order, question))
    _tell_user(home, order)
    return []


def _tell_user(home: Home, order: Order) -> None:
    if not tower_routes.has_tower(home) and not home.settings.remote:
        notices.tell_user(home, "no-tower", order, order.unsettled)


def wait(
    home: Home,
    question_id: str,
    milliseconds: int,
    cancelled: Callable[[], bool] = lambda: False,
) -> Json:
    """Without the daemon that it was sent to, a question is `lost`, and the worker goes on in the file."""
    _refuse(home, "tower", "wait for an answer")
    started = time.monotonic()
    state: Json = {"questionId": _checked(question_id), "status": "lost"}
    if link := client.connect(home):
        with link, suppress(Lost):
            state = _watch(
                link,
                question_id,
                _terminal(home),
                started + milliseconds / 1000,
                cancelled,
            )
    waited = round((time.monotonic() - started) * 1000)
    return {
        "questionId": question_id,
        "changed": state["status"] != "pending",
        **state,
        "waitedMs": waited,
    }


def _watch(
    link: Link,
    question_id: str,
    terminal: str | None,
    until: float,
    cancelled: Callable[[], bool],
) -> Json:
    subscribed = False
    while True:
        glance = min(_GLANCE_SECONDS, max(0.0, until - time.monotonic()))
        state = link.call(
            "bat-look",
            commit.LOCK_SECONDS + 30,
            id=question_id,
            terminal=terminal,
            hold=glance,
        )
        where = state.pop("where", {})
        if state["status"] != "pending" or (subscribed and not glance) or cancelled():
            return state
        if subscribed:
            link.receive(glance)
        else:  # The daemon now says when the order changes, and shows its question as awaited.
            with suppress(Refused):
                link.call("wait", **where)
            subscribed = True


def cancel(home: Home, question_id: str) -> Json:
    _refuse(home, "tower", "cancel a question")
    reply = _call(
        home, "bat-cancel", id=_checked(question_id), terminal=_terminal(home)
    )
    return reply or {"status": "lost", "changed": False}


def answer(home: Home, question_id: str, choice: int | None, text: str) -> Json:
    _refuse(home, "worker", "answer")
    reply = _call(
        home, "bat-answer", id=_checked(question_id), choice=choice, text=text
    )
    if reply is None or reply["status"] == "lost":
        raise failure(
            "LOST",
            "The daemon has stopped or restarted since the question was sent.",
            "Answer in the order.",
        )
    return reply


def questions(home: Home, terminal: str | None, everything: bool) -> list[Json]:
    """An empty list would tell a Tower to wait for the questions, so without a daemon this fails."""
    if (reply := _call(home, "bat-list")) is None:
        raise failure(
            "CONNECT_FAILED",
            "ticketd's daemon is not running, so answer in the order.",
            _START,
        )
    return [
        each
        for each in reply["questions"]
        if (everything or each["status"] == "pending")
        and terminal in (None, each["workerTerminalId"], each["towerTerminalId"])
    ]
