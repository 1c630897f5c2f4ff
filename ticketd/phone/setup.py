"""`phone setup`, `phone test` and `phone off`."""

import re
import secrets
import time
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import asdict, replace

from ticketd.channel import phone_outbox
from ticketd.errors import GitFailure, Refused, TicketdError, bad_input
from ticketd.ops import daemon, roles
from ticketd.ops.watcher import until
from ticketd.phone import cards, ntfy, reply_text, sending
from ticketd.phone import ledger as ledgers
from ticketd.phone.ledger import Post
from ticketd.phone.reply_text import Tap, Verb
from ticketd.store import lock, phone_account
from ticketd.store.home.home import Home
from ticketd.store.phone_account import PhoneAccount

_EXAMPLE = "For example: ticketd phone setup https://ntfy.example.org"
_ADDRESS = re.compile(r"https?://[\w.:\[\]-]+(/[\w.~/-]*)?", re.ASCII | re.IGNORECASE)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CONNECT_SECONDS = 5
_ROUND_TRIP_SECONDS = 30


class SetUp(Struct, frozen=True):
    server: str
    topic: str
    warnings: list[str]

    @property
    def link(self) -> str:
        return f"{self.server}/{self.topic}"


def server_address(home: Home, url: str) -> str:
    """Checks what can be checked before the user is asked for a token."""
    roles.refuse_worker(home, "set up the phone")
    url = url.strip().rstrip("/")
    with suppress(ValueError):
        if _ADDRESS.fullmatch(url) and urlsplit(url).port != 0:
            return urlsplit(url).geturl()
    message = "Give the server's http or https address, with no login and no query."
    raise bad_input(message, _EXAMPLE)


def set_up(home: Home, url: str, token: str) -> SetUp:
    """For the same server, the topics stay, and the token unless one is given."""
    url, token = server_address(home, url), token.strip()
    if not re.fullmatch(r"[!-~]{0,512}", token):
        raise bad_input("A token is one word of ASCII, such as tk_ and 29 characters.")
    old = phone_account.read(home)
    is_same_server = old is not None and old.server == url
    account = _new_account(url, token)
    if old and is_same_server:
        account = replace(old, token=token or old.token)
    _try_out(home, account)
    phone_account.write(home, account)
    if not is_same_server:
        _forget(home)
    home = home.refreshed()
    warnings = _exposure(url)
    try:
        _start_listening(home)
    except TicketdError as error:
        warnings.append(f"Nothing listens for the phone's answers: {error}")
    cards.offer_waiting(home)
    return SetUp(url, account.topic, warnings)


def _new_account(url: str, token: str) -> PhoneAccount:
    return PhoneAccount(
        server=url,
        topic=f"ticketd-{secrets.token_hex(16)}",
        reply_topic=f"ticketd-reply-{secrets.token_hex(16)}",
        key=secrets.token_hex(32),
        token=token,
    )


def _try_out(home: Home, account: PhoneAccount) -> None:
    """Tries each right that is needed, and says how to grant one that is missing."""
    server = sending.server_of(account)
    hint = "Give the server's own address, without a topic."
    try:
        server.check_health()
        hint = (
            "Give a token on stdin. For its user, run on the server:"
            " ntfy access USER 'ticketd-*' read-write"
        )
        next(server.subscribe([account.topic, account.reply_topic], int(time.time())))
        sending.publish(home, account, Post("ticketd", "Questions will arrive here."))
        sending.end_pause(home)
        hint = (
            "Buttons carry no token, so run on the server:"
            " ntfy access everyone 'ticketd-reply-*' write-only"
        )
        ntfy.NtfyServer(account.server).post(account.reply_topic, "setup")
    except ntfy.ServerFailure as failure:
        failure.hint = hint
        if failure.status == 401:
            failure.hint = "Give a valid access token on stdin."
        elif failure.status not in (403, 404):
            failure.hint = "Check the address and the server. Nothing was saved."
        raise


def _exposure(url: str) -> list[str]:
    address = urlsplit(url)
    if address.hostname in _LOOPBACK:
        return ["Only this machine can reach that address, and a phone cannot."]
    if address.scheme == "http":
        return ["Over http, anyone on the way can read questions and answer them."]
    return []


def _start_listening(home: Home) -> None:
    daemon.start(home)
    daemon.look_again(home)
    until(lambda: lock.is_held(phone_outbox.listening_lock(home)), _CONNECT_SECONDS)


def begin_test(home: Home) -> str:
    """Sends a notice with a button, and a reply like the button's to the daemon.

    Returns the button's name, for `tapped`.
    """
    roles.refuse_worker(home, "test the phone")
    account = phone_account.read(home)
    if account is None:
        raise Refused("no-phone", "No phone is set up.", _EXAMPLE)
    button, own = Tap(Verb.TEST, ledgers.new_id()), Tap(Verb.TEST, ledgers.new_id())
    buttons = [["It arrived", reply_text.unsigned(button)]]
    post = Post("test", "Tap the button to prove the way back.", "test", buttons, True)
    sending.publish(home, account, post)
    sending.end_pause(home)
    _start_listening(home)
    reply = reply_text.signed(account.key, reply_text.unsigned(own))
    ntfy.NtfyServer(account.server).post(account.reply_topic, reply)
    if not tapped(home, own.card, _ROUND_TRIP_SECONDS):
        cause = phone_outbox.failure(home, "listening")
        message = f"The notice was sent, but the daemon got no reply. {cause}"
        raise GitFailure("phone-failed", message.strip(), daemon.RESTART)
    return button.card


def tapped(home: Home, button: str, seconds: float) -> bool:
    return until(lambda: button in ledgers.load(home).tests, seconds)


def turn_off(home: Home) -> bool:
    """Returns whether it was on. Every button that is out is void from now on."""
    roles.refuse_worker(home, "turn the phone off")
    was_on = phone_account.read(home) is not None
    phone_account.write(home, None)
    if phone_account.read(home.refreshed()):
        message = "The phone is set up outside this repository's own config."
        hint = "To see where, run: git config --show-origin ticketd.phoneServer"
        raise Refused("no-phone", message, hint)
    if was_on:
        daemon.look_again(home)
        _forget(home)
    return was_on


def _forget(home: Home) -> None:
    with ledgers.opened(home) as ledger:
        for name, empty in asdict(ledgers.PhoneLedger()).items():
            setattr(ledger, name, empty)
        phone_outbox.WAITING.take(home)
    for side in ("sending", "listening"):
        phone_outbox.note_failure(home, side, "")
