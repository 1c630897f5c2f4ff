"""BAT's operations as a client of the daemon, for the helpers and the MCP tools."""

import time
from contextlib import suppress
from typing import Any

from ticketd.agents.bat import texts
from ticketd.agents.bat.texts import HelperText, failure
from ticketd.errors import Refused
from ticketd.ops import bat, remote
from ticketd.ops.bat import DaemonLink, Lost
from ticketd.ops.home import Home, locate
from ticketd.ops.watcher import Cancelled, Deadline, never
from ticketd.protocol.views import Json

_GLANCE_SECONDS = 1.0
_START = "Run: ticketd daemon start"


def _terminal(home: Home) -> str | None:
    return home.environ.get("BAT_TERMINAL_ID") or None


def _refuse(home: Home, role: str, action: str) -> None:
    """Only TICKETD_ROLE counts: one shell may have BAT's variables for both sides."""
    if home.role == role:
        raise failure("FORBIDDEN", f"The {role} cannot {action} (TICKETD_ROLE={role}).")


def _call(home: Home, method: str, **params: Any) -> Json | None:
    """None if no daemon runs, in which case it has no questions either."""
    link = bat.connect(home)
    if link is None:
        return None
    with link:
        try:
            return link.call(method, bat.REPLY_SECONDS, **params)
        except Lost as cause:
            raise failure("CONNECT_FAILED", str(cause), bat.RESTART) from None


def _checked(question_id: str) -> str:
    if not texts.QUESTION_ID.fullmatch(question_id):
        raise failure(
            "INVALID_ARGS",
            "That is not a question id.",
            "It is the q-… that --ask printed.",
        )
    return question_id


def ask(
    home: Home, message: HelperText, given: str, minutes: int | None, wake: bool
) -> Json:
    _refuse(home, "tower", "ask")
    texts.posted(given, minutes)
    file = locate(home, message.order_id)
    full = file.read().id
    if full != message.order_id:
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
    return reply


def send_notification(home: Home, message: HelperText, wake: bool) -> None:
    cause = bat.send_line(home, message.order_id, message.event, message.language, wake)
    if cause:
        raise failure("NOTIFY_FAILED", f"The Tower could not be woken: {cause}.")


def wait(
    home: Home, question_id: str, milliseconds: int, cancelled: Cancelled = never
) -> Json:
    """Without its daemon a question is `lost`, and the worker goes on in the file."""
    _refuse(home, "tower", "wait for an answer")
    started = time.monotonic()
    patience = Deadline(milliseconds / 1000, cancelled)
    state: Json = {"questionId": _checked(question_id), "status": "lost"}
    link = bat.connect(home)
    if link:
        with link, suppress(Lost):
            state = _watch(link, question_id, _terminal(home), patience)
    return {
        "questionId": question_id,
        "changed": state["status"] != "pending",
        **state,
        "waitedMs": round((time.monotonic() - started) * 1000),
    }


def _watch(
    link: DaemonLink, question_id: str, terminal: str | None, patience: Deadline
) -> Json:
    subscribed = False
    while True:
        glance = min(_GLANCE_SECONDS, patience.left)
        state = link.call(
            "bat-look",
            bat.REPLY_SECONDS,
            id=question_id,
            terminal=terminal,
            hold=glance,
        )
        where = state.pop("where", {})
        if state["status"] != "pending" or patience.cancelled():
            return state
        if not subscribed:
            # The daemon now says when the order changes, and shows that someone waits.
            with suppress(Refused):
                link.call("wait", **where)
            subscribed = True
        elif glance:
            link.receive(glance)
        else:
            return state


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
    """Without a daemon this fails, as an empty list would tell a Tower to wait."""
    reply = _call(home, "bat-list")
    if reply is None:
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
