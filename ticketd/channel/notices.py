"""Notices to the user."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ticketd.channel import sent_log
from ticketd.errors import BadInput
from ticketd.protocol import names
from ticketd.protocol.model import Order, Question
from ticketd.protocol.text import printable, summary
from ticketd.store.home import Home

_QUOTES = 5
_QUOTE_CHARS = 300

REASONS = {
    "escalated": "{order} {refs} needs your decision.",
    "no-tower": "{order} {refs} is waiting, and no Tower is listening.",
    "blocked": "{order} is BLOCKED.",
    "silent": "The Tower has not answered {order} {refs}.",
    "wake-failed": "The Tower cannot be woken for {order}.",
    "left-head": (
        "{order} {refs} is no longer in HEAD: a reset or a branch switch took it away."
    ),
    "writes-refused": "{order} cannot be written: git has been busy for a minute.",
    "worker-exited": "The worker of {order} has exited with the order unfinished.",
    "permission": "The worker of {order} is waiting at a permission dialog.",
}


def tell_user(
    home: Home,
    reason: str,
    order: Order,
    questions: Sequence[Question] = (),
    once: str = "",
) -> bool:
    """Tells the user once about each question or, given `once`, once for that occasion. Never waits."""
    # Why a question is the user's does not matter to them twice.
    what = "user" if reason in ("escalated", "no-tower") else reason
    if once:
        fresh = list(questions)
        if not sent_log.claim(home, f"{what} {order.id} {once}"):
            return False
    elif not (
        fresh := [
            each
            for each in questions
            if sent_log.claim(home, sent_log.key(what, order, each))
        ]
    ):
        return False
    text = REASONS[reason].format(
        order=order.id, refs=names.refs([each.number for each in fresh])
    )
    logging.getLogger("ticketd").info("notice: %s", text)
    if urls := home.settings.texts("notifyUrl"):
        from ticketd.channel import apprise_sender

        apprise_sender.dispatch(
            home,
            urls,
            order.id,
            "\n".join([text, *_quotes(home, fresh)]),
            trouble_path(home),
        )
    return True


def _quotes(home: Home, questions: Sequence[Question]) -> list[str]:
    """A question's text leaves the machine only if the user has clearly said that it may."""
    with suppress(BadInput):
        if home.settings.flag("notifyText", False):
            return [
                f"{each.ref}: {printable(summary(each.asked.text, _QUOTE_CHARS))}"
                for each in questions[:_QUOTES]
            ]
    return []


def trouble_path(home: Home) -> Path:
    """Says why the last notice did not arrive, until one does."""
    return home.state_dir / "notice-failed"


def trouble(home: Home) -> list[str]:
    with suppress(OSError):
        if home.settings.texts("notifyUrl"):
            return trouble_path(home).read_text("utf-8", "replace").splitlines()
    return []
