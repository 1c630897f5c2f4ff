"""Keeps the cards in step with the outbox and with the orders."""

from collections.abc import Sequence

from msgspec import Struct

from ticketd.channel import phone_outbox
from ticketd.channel.phone_outbox import Queued
from ticketd.errors import TicketdError
from ticketd.ops import notify
from ticketd.ops.reading import inbox
from ticketd.phone import card_text, reply_text
from ticketd.phone import ledger as ledgers
from ticketd.phone.card_text import Button
from ticketd.phone.ledger import Card, PhoneLedger, Post
from ticketd.protocol import identity
from ticketd.protocol.model import Order, Question, Status
from ticketd.protocol.text import printable, summary
from ticketd.store.home.home import Home
from ticketd.store.orders import locate

VALID_SECONDS = 7 * 86_400


class Shown(Struct, frozen=True):
    """A card whose question waits, and is as the card has it."""

    card: Card
    order: Order
    question: Question

    @property
    def name(self) -> str:
        return f"{self.order.id} {self.question.ref}"

    def posts(self, key: str, buttons: Sequence[Button]) -> list[Post]:
        """The last has the buttons, and the card's ID as its sequence."""
        code = reply_text.code(key, self.card.id)
        parts = card_text.parts(self.order, self.question, code)
        title = f"{self.name} {printable(summary(self.order.title or '', 40))}".strip()
        if len(parts) == 1:
            posts = [Post(title, parts[0])]
        else:
            posts = [
                Post(f"{title} ({n}/{len(parts)})", part, f"{self.card.id}-{n}")
                for n, part in enumerate(parts, 1)
            ]
        posts[-1].sequence = self.card.id
        posts[-1].buttons = [
            [each.label, reply_text.unsigned(each.tap)] for each in buttons
        ]
        return posts


def read_order(home: Home, order_id: str) -> Order | None:
    try:
        return locate(home, order_id).read()
    except TicketdError:
        return None


def waits(order: Order, question: Question) -> bool:
    """A FAILED order can be renewed, and that needs its answers."""
    if order.status == Status.FAILED:
        return not question.settled
    return question in order.inbox


def offer(home: Home, ledger: PhoneLedger, order: Order, question: Question) -> Card:
    """The question's open card, which is made if there is none."""
    about = order.id, question.number, identity.stamp(question.asked)
    for card in ledger.open_cards:
        if (card.order, card.number, card.stamp) == about:
            return card
    card = Card(*about, made_at=home.clock().timestamp())
    ledger.cards.append(card)
    return card


def offer_waiting(home: Home) -> None:
    """For a new ledger: the user has been told of these, so no notice will come."""
    to = None if notify.no_tower(home) else "user"
    notices = [
        Queued(
            f"{each.order.id} {each.question.ref} is waiting.",
            each.order.id,
            [each.question.number],
            only_asks=True,
        )
        for each in inbox.inbox(home, to).pending
    ]
    phone_outbox.put(home, *notices)


def take_outbox(home: Home, ledger: PhoneLedger) -> None:
    waiting = phone_outbox.WAITING.items(home)
    for notice in waiting.values():
        _take(home, ledger, notice)
    ledgers.save(home, ledger)  # First, so that a crash loses no notice.
    phone_outbox.WAITING.delete_all(home, waiting)


def _take(home: Home, ledger: PhoneLedger, notice: Queued) -> None:
    order = None
    if notice.order and notice.numbers:
        order = read_order(home, notice.order)
    if order is None or not notice.only_asks:
        ledger.news.append(printable(notice.text))
    if order is None:
        return
    for question in order.questions:
        if question.number in notice.numbers and waits(order, question):
            offer(home, ledger, order, question)


def review(home: Home, ledger: PhoneLedger) -> list[Shown]:
    """Closes the cards that are out of date, and returns those that stand.

    A question that cannot be found may come back, as after a rebase. So its card stays
    open, but does not stand.
    """
    oldest = home.clock().timestamp() - VALID_SECONDS
    order_ids = {card.order for card in ledger.open_cards}
    orders = {order_id: read_order(home, order_id) for order_id in order_ids}
    standing = {}
    for card in ledger.open_cards:
        order = orders[card.order]
        question = order and order.find(card.number)
        if not (order and question) or card.awaits_commit:
            continue
        if not waits(order, question):
            _withdraw(ledger, card)
            continue
        if card.made_at < oldest or card.stamp != identity.stamp(question.asked):
            _withdraw(ledger, card)
            card = offer(home, ledger, order, question)
        if question.assumed and not card.shows_assumption:
            # Sent again, it replaces the one on the phone, and makes no sound.
            card.wanted = card.wanted or card.sent
            card.shows_assumption, card.sent, card.parts_sent = True, False, 0
        standing[card.id] = Shown(card, order, question)
    ledger.cards = [card for card in ledger.cards if card.made_at >= oldest]
    return list(standing.values())


def _withdraw(ledger: PhoneLedger, card: Card) -> None:
    ledger.close(card)
    if card.sent:
        ledger.to_clear.append(card.id)
