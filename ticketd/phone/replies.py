"""Acts on what comes back from the phone. Whatever is not genuine is passed over."""

import logging
from collections.abc import Sequence

from msgspec import Struct

from ticketd.errors import BadInput, GitFailure, TicketdError
from ticketd.ops.answering import forms
from ticketd.phone import card_text, cards, reply_text, sending
from ticketd.phone.cards import Shown
from ticketd.phone.ledger import Card, PhoneLedger, Post
from ticketd.phone.ntfy import ServerEvent
from ticketd.phone.reply_text import Tap, Verb
from ticketd.protocol import chain, identity, views
from ticketd.protocol.model import By, Order, Status
from ticketd.protocol.moves import assumptions
from ticketd.protocol.moves.decisions import Decision, command_to
from ticketd.protocol.text import printable, summary
from ticketd.store.home.home import Home
from ticketd.store.phone_account import PhoneAccount

_HELP_SECONDS = 60
_QUOTED_CHARS = 300
_IDS_KEPT = 500

log = logging.getLogger("ticketd")


class ReplyReader(Struct, frozen=True):
    """It sends nothing: what it has to say goes into the ledger."""

    home: Home
    account: PhoneAccount
    ledger: PhoneLedger

    def read(self, event: ServerEvent) -> None:
        if event.id in self.ledger.read:
            return
        self.ledger.mark_read(event.id, event.time)
        if event.topic == self.account.reply_topic:
            if tap := reply_text.read_tap(self.account.key, event.text):
                self._tapped(tap)
        elif sending.TAG not in event.tags:
            self._typed(event.text)

    def retry(self) -> None:
        """Commits the answers that came while git was busy."""
        for card in self.ledger.cards:
            if card.awaits_commit:
                self._commit(card)

    def _tapped(self, tap: Tap) -> None:
        card = self.ledger.card(tap.card)
        if tap.verb == Verb.TEST:
            self.ledger.tests = [*self.ledger.tests, tap.card][-_IDS_KEPT:]
        elif tap.verb == Verb.MORE:
            self._show_more(tap)
        elif card is None:
            self._unknown(tap.card)
        elif tap.verb == Verb.ANSWER:
            self._answer(card, tap.letters, "")
        elif shown := self._standing(card):
            self._change_buttons(shown, tap)

    def _unknown(self, card_id: str) -> None:
        """The button is genuine, but its card has expired or the ledger was deleted."""
        if card_id in self.ledger.unknown:
            return
        self.ledger.unknown = [*self.ledger.unknown, card_id][-_IDS_KEPT:]
        text = "That notice is out of date. A question that still waits is sent again."
        self.ledger.post(Post("That was not recorded", text, "unknown", loud=True))
        cards.offer_waiting(self.home)

    def _show_more(self, tap: Tap) -> None:
        if tap.card != self.ledger.summary:
            return
        unsent = [card for card in self.ledger.open_cards if not card.sent]
        for card in unsent[: sending.CARDS_AT_ONCE]:
            card.wanted = True
        if len(unsent) > sending.CARDS_AT_ONCE:
            self.ledger.summary = ""  # So that a new one is sent, with a new button.

    def _change_buttons(self, shown: Shown, tap: Tap) -> None:
        asked = shown.question.asked
        if tap.verb == Verb.PICKED:
            buttons = card_text.buttons_after_pick(asked, tap.card, tap.letters)
        else:
            buttons = card_text.buttons(asked, tap.card, tap.letters, tap.page)
        post = shown.posts(self.account.key, buttons)[-1]
        if tap.letters:
            post.text += f"\n\nChosen, not yet sent: {' '.join(tap.letters)}"
        self.ledger.post(post)

    def _typed(self, text: str) -> None:
        code, rest = reply_text.split_code(text)
        by_code = {self._code(card): card for card in self.ledger.cards}
        if code not in by_code:
            self._help()
            return
        card = by_code[code]
        shown = self._standing(card)
        if shown is None:
            return
        try:
            letters, words = reply_text.read_typed(rest, shown.question.asked)
        except BadInput as error:
            self._refuse(shown, error)
        else:
            self._answer(card, letters, words)

    def _code(self, card: Card) -> str:
        return reply_text.code(self.account.key, card.id)

    def _help(self) -> None:
        now = self.home.clock().timestamp()
        if self.ledger.open_cards and now - self.ledger.helped_at > _HELP_SECONDS:
            self.ledger.helped_at = now
            text = "Start a typed answer with the code at the end of its question."
            self.ledger.post(Post("That was not recorded", text, "help", loud=True))

    def _standing(self, card: Card) -> Shown | None:
        """None, and the user is told why, if the card can no longer be answered."""
        if card.awaits_commit:
            return None
        order = cards.read_order(self.home, card.order)
        question = order and order.find(card.number)
        is_valid = not card.closed and not self._has_expired(card)
        if order and question and is_valid:
            is_as_shown = identity.stamp(question.asked) == card.stamp
            if is_as_shown and cards.waits(order, question):
                return Shown(card, order, question)
        self._explain(card, order)
        return None

    def _has_expired(self, card: Card) -> bool:
        return self.home.clock().timestamp() - card.made_at > cards.VALID_SECONDS

    def _answer(self, card: Card, letters: Sequence[str], words: str) -> None:
        if card.letters == list(letters) or card.awaits_commit:
            return  # A second tap, or a replay.
        if card.closed or self._has_expired(card):
            self._explain(card, cards.read_order(self.home, card.order))
            return
        card.letters, card.words = list(letters), words
        self._commit(card)

    def _commit(self, card: Card) -> None:
        decision = Decision(tuple(card.letters or ()), card.words, By.USER)
        entries = {card.number: forms.FormAnswer(decision, card.stamp)}
        try:
            sent = forms.answer(self.home, card.order, entries)
            refusal = sent.refused.get(card.number)
        except TicketdError as error:
            refusal = error
        outcome = refusal.code if refusal else "answered"
        log.info("phone %s Q-%d: %s", card.order, card.number, outcome)
        if refusal is None:
            self._confirm(card)
        elif isinstance(refusal, GitFailure):
            self._delay(card, refusal)
        else:
            card.letters, card.words, card.delayed = None, "", False
            if shown := self._standing(card):
                self._refuse(shown, refusal)

    def _confirm(self, card: Card) -> None:
        card.words = ""
        self.ledger.close(card)
        order = cards.read_order(self.home, card.order)
        lines = ["Your answer is committed."]
        question = order.find(card.number) if order else None
        if order and question and question.answer:
            lines = [
                _quoted(question.asked.text),
                f"→ {_quoted(views.sentence(question.answer))}",
                *_what_is_left(order),
            ]
            if question.asked.step:
                self._offer_next_steps(order)
        self.ledger.post(Post(f"{_name(card)} answered", "\n".join(lines), card.id))

    def _offer_next_steps(self, order: Order) -> None:
        """The table holds them back, as whoever answered a step sees the next."""
        for question in order.unsettled:
            if question.asked.step:
                card = cards.offer(self.home, self.ledger, order, question)
                card.wanted, card.fresh = True, False

    def _delay(self, card: Card, error: TicketdError) -> None:
        if not card.delayed:
            card.delayed = True
            text = f"{_quoted(error.message)}\nIt is kept, and tried again."
            title = f"{_name(card)}: your answer is not committed yet"
            self.ledger.post(Post(title, text, card.id))

    def _refuse(self, shown: Shown, error: TicketdError) -> None:
        """The question still waits, so it comes again with its buttons."""
        buttons = card_text.buttons(shown.question.asked, shown.card.id)
        post = shown.posts(self.account.key, buttons)[-1]
        post.title = f"{shown.name}: that was not recorded"
        post.text = f"{_quoted(error.message, 120)}\n\n{post.text}"
        post.loud = True
        self.ledger.post(post)

    def _explain(self, card: Card, order: Order | None) -> None:
        """Once a card, so that replays cannot make the phone buzz."""
        if not card.explained:
            card.explained = True
            title = f"{_name(card)}: that was not recorded"
            self.ledger.post(Post(title, _why_not(card, order), loud=True))


def _name(card: Card) -> str:
    return f"{card.order} Q-{card.number}"


def _quoted(text: str, width: int = _QUOTED_CHARS) -> str:
    return printable(summary(text, width))


def _why_not(card: Card, order: Order | None) -> str:
    question = order and order.find(card.number)
    if not (order and question):
        return "The question cannot be found now. Run: ticketd status"
    if identity.stamp(question.asked) != card.stamp:
        return "The question has changed since it was shown."
    if answer := question.answer:
        winner = _quoted(views.sentence(answer))
        command = command_to("revise", order, question, By.USER)
        if order.finished:
            command += " --reopen"
        return f"It was already answered: {winner}\nTo change it, run: {command}"
    if question.settled:
        return "The question was withdrawn."
    if not cards.waits(order, question):
        return f"The order is {order.status}."
    return f"That notice is used up or too old. Run: ticketd show {_name(card)}"


def _what_is_left(order: Order) -> list[str]:
    """What the user still has to do at the machine."""
    lines = [
        f"The chain is held. To go on, run: ticketd resume {order.id} {each.chain.ref}"
        for each in chain.progress(order)
        if each.waits_for_user
    ]
    if order.status == Status.PENDING and assumptions.overruled(order):
        lines.append("The order is reopened, and `ticketd work` redoes it.")
    if order.status == Status.BLOCKED and not order.awaited:
        command = f"ticketd renew {order.id} --by user"
        lines.append(f"The order is still BLOCKED. To go on, run: {command}")
    return lines
