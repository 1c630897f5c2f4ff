"""What comes back from a phone: a button's signed line, or a typed message.

A card is one question as it was shown. Each button has a signature of its own, so that
whoever reads one reply cannot make another from it.
"""

import hmac
import re
import unicodedata
from enum import StrEnum

from msgspec import Struct

from ticketd.errors import bad_input
from ticketd.protocol.model import Asked

# Easy to type, and none looks like another.
_CODE_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
_CODE_LENGTH = 6
_TYPED = re.compile(rf"\s*([^\W_]{{{_CODE_LENGTH}}})(.*)", re.DOTALL)
_COLON = re.compile("[:：]")


class Verb(StrEnum):
    ANSWER = "answer"
    PAGE = "page"  # Show the buttons of other options.
    PICKED = "picked"  # Show what is chosen so far, where several may be.
    MORE = "more"  # Send more of the questions that are held back.
    TEST = "test"


class Tap(Struct, frozen=True):
    verb: Verb
    card: str
    letters: tuple[str, ...] = ()
    page: int = 0


def _signature(key: str, text: str) -> bytes:
    return hmac.digest(key.encode(), text.encode(errors="replace"), "sha256")


def unsigned(tap: Tap) -> str:
    return f"{tap.verb} {tap.card} {','.join(tap.letters)} {tap.page}"


def signed(key: str, line: str) -> str:
    return f"{line} {_signature(key, line)[:16].hex()}"


def read_tap(key: str, text: str) -> Tap | None:
    """None unless `signed` made it, with this key."""
    line, _, given = text.strip().rpartition(" ")
    expected = _signature(key, line)[:16].hex()
    if not (given.isascii() and hmac.compare_digest(given, expected)):
        return None
    verb, card, letters, page = line.split(" ")
    return Tap(Verb(verb), card, tuple(filter(None, letters.split(","))), int(page))


def code(key: str, card: str) -> str:
    """A typed message belongs to no notice, so it starts with its card's code."""
    digest = _signature(key, f"code {card}")[:_CODE_LENGTH]
    return "".join(_CODE_LETTERS[byte % len(_CODE_LETTERS)] for byte in digest)


def split_code(text: str) -> tuple[str, str]:
    found = _TYPED.match(text)
    if found is None:
        return "", text
    return unicodedata.normalize("NFKC", found[1]).lower(), found[2]


def read_typed(text: str, asked: Asked) -> tuple[tuple[str, ...], str]:
    """The letters and the words of what follows the code. Nothing is guessed."""
    text = text.strip()
    if not asked.options:
        return (), re.sub("^[:：]", "", text).strip()
    before, *after = _COLON.split(text, maxsplit=1)
    plain = unicodedata.normalize("NFKC", before).upper()
    letters = tuple(re.findall(r"[^\s,、+.。\[\]]+", plain))
    offered = {option.letter for option in asked.options} | {asked.other}
    if not offered.issuperset(letters):
        raise bad_input("Only letters of the options may come before a colon.")
    return letters, "".join(after).strip()
