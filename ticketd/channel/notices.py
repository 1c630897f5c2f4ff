"""Notices to the user."""

import logging
from collections.abc import Sequence

from ticketd.channel import told
from ticketd.protocol import names
from ticketd.protocol.model import Order, Question
from ticketd.store.home import Home

REASONS = {
    "escalated": "{order} {refs} needs your decision.",
    "no-tower": "{order} {refs} is waiting, and no Tower is listening.",
    "blocked": "{order} is BLOCKED.",
    "silent": "The Tower has not answered {order} {refs}.",
    "wake-failed": "The Tower cannot be woken for {order}.",
    "left-head": "{order} {refs} is no longer in HEAD: a reset or a branch switch took it away.",
    "writes-refused": "{order} cannot be written: git has been busy for a minute.",
    "worker-exited": "The worker of {order} has exited with the order unfinished.",
    "permission": "The worker of {order} is waiting at a permission dialog.",
}


def tell_user(home: Home, reason: str, order: Order, questions: Sequence[Question] = (), once: str = "") -> bool:
    """Tells the user once about each question or, given `once`, once for that occasion. Never waits."""
    # Why a question is the user's does not matter to them twice.
    what = "user" if reason in ("escalated", "no-tower") else reason
    if once:
        fresh = list(questions)
        if not told.claim(home, f"{what} {order.id} {once}"):
            return False
    elif not (fresh := [each for each in questions if told.claim(home, told.key(what, order, each))]):
        return False
    text = REASONS[reason].format(order=order.id, refs=names.refs([each.number for each in fresh]))
    logging.getLogger("ticketd").info("notice: %s", text)
    return True
