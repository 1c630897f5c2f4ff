"""Sends what the ledger holds, and decides which of it may make a sound."""

import time
from collections.abc import Sequence

from ticketd.channel import phone_outbox
from ticketd.errors import TicketdError
from ticketd.phone import card_text, cards, ntfy, reply_text
from ticketd.phone import ledger as ledgers
from ticketd.phone.cards import Shown
from ticketd.phone.ledger import PhoneLedger, Post
from ticketd.phone.reply_text import Tap, Verb
from ticketd.protocol.text import printable, summary
from ticketd.store import phone_account
from ticketd.store.home.home import Home
from ticketd.store.phone_account import PhoneAccount

CARDS_AT_ONCE = 5
TAG = "ticketd"  # Tells its own messages from those that the user types.
QUIET_SECONDS = 300  # After a buzz.
IGNORED_SECONDS = 1_800  # After a buzz, while a question on the phone is unanswered.
_LOUD, _SILENT = 3, 2  # ntfy's priorities "default" and "low".
_SUMMARY = "held-back"
_LISTED = 10
# Without a daemon. The first pause lets a batch gather.
_PAUSES = (0.5, 1, 5, 30, 30, 30, 60, 120)


def server_of(account: PhoneAccount) -> ntfy.NtfyServer:
    return ntfy.NtfyServer(account.server, account.token)


def publish(home: Home, account: PhoneAccount, post: Post) -> None:
    # A button carries no token: it would give every reader the whole account.
    actions = [
        {
            "action": "http",
            "label": label,
            "url": f"{account.server}/{account.reply_topic}",
            "method": "POST",
            "body": reply_text.signed(account.key, tap),
        }
        for label, tap in post.buttons
    ]
    repository = printable(summary(home.main_root.name, 30))
    message = {
        "topic": account.topic,
        "title": f"{repository}: {post.title}",
        "message": post.text,
        "sequence_id": post.sequence,
        "priority": _LOUD if post.loud else _SILENT,
        "tags": [TAG],
        "actions": actions,
    }
    server_of(account).publish(message)


def flush(home: Home, account: PhoneAccount) -> bool:
    """Returns whether all is sent. What is not stays in the ledger."""
    try:
        with ledgers.opened(home) as ledger:
            cards.take_outbox(home, ledger)
            if 0 < ledger.paused_until - home.clock().timestamp() <= ntfy.LONGEST_PAUSE:
                return False
            _send_or_pause(home, account, ledger)
    except TicketdError as error:
        phone_outbox.note_failure(home, "sending", error.message)
        return False
    phone_outbox.note_failure(home, "sending", "")
    return True


def _send_or_pause(home: Home, account: PhoneAccount, ledger: PhoneLedger) -> None:
    try:
        _Round(home, account, ledger).send()
    except ntfy.ServerFailure as failure:
        if pause := failure.pause(ledger.refusals):
            ledger.paused_until = home.clock().timestamp() + pause
            ledger.refusals += 1
        raise


def end_pause(home: Home) -> None:
    """The server has just taken a message, so what it refused for is mended."""
    with ledgers.opened(home) as ledger:
        ledger.paused_until = ledger.refusals = 0


def without_daemon(home: Home) -> None:
    """After the last try, what is left goes with the next notice or the next daemon."""
    for pause in _PAUSES:
        time.sleep(pause)
        home = home.refreshed()
        account = phone_account.read(home)
        if account is None or flush(home, account):
            return


class _Round:
    """Each thing leaves the ledger only once the server has taken it."""

    def __init__(self, home: Home, account: PhoneAccount, ledger: PhoneLedger) -> None:
        self.home = home
        self.account = account
        self.ledger = ledger
        self.standing = cards.review(home, ledger)
        self.out = sum(each.card.sent for each in self.standing)
        self.pause = IGNORED_SECONDS if self.out else QUIET_SECONDS

    def send(self) -> None:
        while self.ledger.posts:
            self._publish(self.ledger.posts[0])
            del self.ledger.posts[0]
        held_back = []
        for shown in self.standing:
            if shown.card.sent:
                continue
            if self.out < CARDS_AT_ONCE or shown.card.wanted:
                self._send_card(shown)
            else:
                held_back.append(shown)
        self._send_summary(held_back)
        self._send_news()
        self._clear()

    def _publish(self, post: Post) -> None:
        publish(self.home, self.account, post)
        self.ledger.refusals = 0

    def _announce(self, post: Post, is_news: bool) -> None:
        now = self.home.clock().timestamp()
        post.loud = is_news and abs(now - self.ledger.buzzed_at) >= self.pause
        self._publish(post)
        if post.loud:
            self.ledger.buzzed_at = now

    def _send_card(self, shown: Shown) -> None:
        card = shown.card
        buttons = card_text.buttons(shown.question.asked, card.id)
        *earlier, last = shown.posts(self.account.key, buttons)
        for post in earlier[card.parts_sent :]:
            self._publish(post)
            card.parts_sent += 1
        self._announce(last, is_news=card.fresh)
        card.sent, card.fresh, card.parts_sent = True, False, 0
        self.out += 1

    def _send_summary(self, held_back: Sequence[Shown]) -> None:
        ledger = self.ledger
        if not held_back:
            if ledger.summary:
                ledger.to_clear.append(_SUMMARY)
                ledger.summary = ""
            return
        is_news = any(each.card.fresh for each in held_back)
        if ledger.summary and not is_news:
            return
        lines = [
            f"{each.name} {printable(summary(each.question.asked.text, 50))}"
            for each in held_back[:_LISTED]
        ]
        if len(held_back) > _LISTED:
            lines.append(f"and {len(held_back) - _LISTED} others")
        lines.append("\nEach answer brings the next.")
        name = ledger.summary or ledgers.new_id()
        button = ["Show more", reply_text.unsigned(Tap(Verb.MORE, name))]
        title = f"{len(held_back)} more waiting"
        self._announce(Post(title, "\n".join(lines), _SUMMARY, [button]), is_news)
        ledger.summary = name
        for each in held_back:
            each.card.fresh = False

    def _send_news(self) -> None:
        if not self.ledger.news:
            return
        parts = card_text.split("\n".join(dict.fromkeys(self.ledger.news)))
        while parts:
            self._announce(Post("ticketd", parts[0]), is_news=True)
            del parts[0]
            self.ledger.news = list(parts)

    def _clear(self) -> None:
        """This only tidies up, and a server may be too old to know how."""
        waiting = self.ledger.to_clear
        try:
            while waiting:
                server_of(self.account).clear(self.account.topic, waiting[0])
                del waiting[0]
        except ntfy.ServerFailure as failure:
            if failure.status == 429:
                raise
            waiting.clear()
