"""How any text is kept on one line of Markdown, and read back exactly."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from ticketd.errors import Unreadable
from ticketd.protocol.patterns import lazy
from ticketd.protocol.vocabulary import ZH

BOM = "\ufeff"
_LINE = lazy(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ESCAPED = lazy(r"<br>|&(?:lt|amp|#[0-9]{1,5});")
_NAMED = {"<br>": "\n", "&lt;": "<", "&amp;": "&"}
_INVISIBLE = lazy(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]"
)
_TAG = r"<(?=[^\s=\d-])"
_SPAN = r"(?<!\\)`[^`\n]+`(?!`)"
_TIME = lazy(
    r"(\d{4})\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)\s?日?[Tt,\s]{0,3}(?:約\s?)?(?:([上下])午\s?)?"
    r"(\d\d?)[:：](\d\d)(?:[:：](\d\d)(?:[.,]\d{1,9})?)?(?:\s?([AaPp])[Mm]\b)?"
    r"(?:\s?[(（]?(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?(?!\d)|\s?[(（]?([Zz]|UTC|GMT)\b)?"
)


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            "encoding", line, "The text is not UTF-8.", "Save it as UTF-8."
        ) from None


def split_lines(text: str) -> list[str]:
    """Lines with their ends, as CommonMark counts them. `str.splitlines` also breaks at U+2028."""
    return _LINE.findall(text)


def line_end(lines: list[str]) -> str:
    first = lines[0] if lines else ""
    return first[len(first.rstrip("\r\n")) :] or "\n"


def entity(char: str) -> str:
    return f"&#{ord(char)};"


def escape_code(text: str) -> str:
    """Escapes only what `unescape` would change, and what cannot be seen."""
    text = _ESCAPED.sub(
        lambda found: ("&lt;" if found[0] == "<br>" else "&amp;") + found[0][1:], text
    )
    return _INVISIBLE.sub(lambda found: entity(found[0]), text)


def plain_spans(text: str) -> bool:
    """Whether every backtick is half of a simple code span. If not, Markdown may pair them otherwise."""
    return "`" not in text or "`" not in re.sub(_SPAN, "", text)


def escape_tags(text: str, spans: bool = True) -> str:
    """With `spans`, tags in code spans are left as they are."""
    if spans and "`" in text and plain_spans(text):
        return re.sub(
            f"({_SPAN})|{_TAG}", lambda found: found[1] or "&lt;", escape_code(text)
        )
    return re.sub(_TAG, "&lt;", escape_code(text))


def escape(text: str) -> str:
    return escape_tags(text).replace("\n", "<br>")


def escape_first(escaped: str) -> str:
    """Keeps escaped text from being read as syntax where it starts."""
    if escaped.startswith("`"):  # Its code spans are about to be broken.
        escaped = re.sub(f"(?!<br>){_TAG}", "&lt;", escaped)
    return (
        escaped
        if escaped[:1] in "&<" or ord(escaped[0]) > 0xFFFF
        else entity(escaped[0]) + escaped[1:]
    )


def unescape(text: str) -> str:
    def restore(found: re.Match[str]) -> str:
        if found[0] in _NAMED:
            return _NAMED[found[0]]
        code = int(found[0][2:-1])
        return found[0] if 0xD800 <= code <= 0xDFFF else chr(code)

    return _ESCAPED.sub(restore, text)


def printable(
    text: str, spell: Callable[[str], str] = lambda char: repr(char)[1:-1]
) -> str:
    """Text that cannot steer a terminal."""
    return _INVISIBLE.sub(lambda found: spell(found[0]), text)


def summary(text: str, width: int = 60) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def find_time(text: str) -> datetime | None:
    """The first time that is written year first. It has no zone if the text gives none."""
    if found := _TIME.search(text):
        year, month, day, hour, minute, second = (
            int(part or 0) for part in found.group(1, 2, 3, 5, 6, 7)
        )
        sign, hours, minutes, utc = found.groups()[8:]
        if half := found[4] or found[8]:
            hour = hour % 12 + 12 * (half in "Pp下")
        zone = (
            f"{sign}{int(hours):02}:{int(minutes or 0):02}"
            if sign
            else "Z"
            if utc
            else ""
        )
        with suppress(ValueError):
            if (
                1 < year < 9999
            ):  # The first and last year overflow when a zone or a timeout is applied.
                local = datetime(year, month, day, hour, minute, second)
                return datetime.fromisoformat(local.isoformat() + zone)
    return None


def format_time(time: datetime, language: str) -> str:
    return (
        time.strftime("%Y-%m-%dT%H:%M:%S%z")
        if language == ZH
        else time.isoformat(timespec="seconds")
    )


def aware(time: datetime, now: datetime) -> datetime:
    """A time that was written without a zone is in the reader's."""
    return time if time.tzinfo else time.replace(tzinfo=now.tzinfo)
