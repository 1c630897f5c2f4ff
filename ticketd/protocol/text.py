"""How any text is kept on one line of Markdown, and read back exactly."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

from ticketd.errors import Unreadable
from ticketd.protocol.vocabulary import ZH

BOM = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ESCAPED = re.compile(r"<br>|&(?:lt|amp|#[0-9]{1,5});")
_NAMED = {"<br>": "\n", "&lt;": "<", "&amp;": "&"}
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]"
)
_TAG = r"<(?=[^\s=\d-])"
_SPAN = r"(?<!\\)`[^`\n]+`(?!`)"
_TIME = re.compile(
    r"(?P<year>\d{4})\s?[-/.年]\s?(?P<month>\d\d?)\s?[-/.月]\s?(?P<day>\d\d?)\s?日?"
    r"[Tt,\s]{0,3}(?:約\s?)?(?:(?P<half_zh>[上下])午\s?)?"
    r"(?P<hour>\d\d?)[:：](?P<minute>\d\d)(?:[:：](?P<second>\d\d)(?:[.,]\d{1,9})?)?"
    r"(?:\s?(?P<half>[AaPp])[Mm]\b)?"
    r"(?:\s?[(（]?(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d)"
    r"|\s?[(（]?(?P<utc>[Zz]|UTC|GMT)\b)?"
)


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            "encoding", line, "The text is not UTF-8.", "Save it as UTF-8."
        ) from None


def storable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no file can."""
    return text.encode(errors="replace").decode()


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, it does not break at U+2028."""
    return _LINE.findall(text)


def same_text(one: bytes | None, other: bytes | None) -> bool:
    """Whether two files differ in no more than their line ends."""
    if one is None or other is None:
        return False
    return one == other or one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n")


def line_end(lines: list[str]) -> str:
    first = lines[0] if lines else ""
    return first[len(first.rstrip("\r\n")) :] or "\n"


def entity(char: str) -> str:
    return f"&#{ord(char)};"


def escape_code(text: str) -> str:
    """Escapes only what `unescape` would change, and what cannot be seen."""
    text = _ESCAPED.sub(_escape_sequence, text)
    return _INVISIBLE.sub(lambda found: entity(found[0]), text)


def _escape_sequence(found: re.Match[str]) -> str:
    first = "&lt;" if found[0] == "<br>" else "&amp;"
    return first + found[0][1:]


def plain_spans(text: str) -> bool:
    """Whether every backtick is half of a simple code span.

    If not, Markdown may pair the backticks otherwise than ticketd would.
    """
    return "`" not in re.sub(_SPAN, "", text)


def escape_tags(text: str, spans: bool = True) -> str:
    """With `spans`, tags in code spans are left as they are."""
    escaped = escape_code(text)
    if spans and plain_spans(text):
        return re.sub(f"({_SPAN})|{_TAG}", lambda found: found[1] or "&lt;", escaped)
    return re.sub(_TAG, "&lt;", escaped)


def escape(text: str) -> str:
    return escape_tags(text).replace("\n", "<br>")


def escape_first(escaped: str) -> str:
    """Keeps escaped text from being read as syntax where it starts."""
    if escaped[:1] in "&<" or ord(escaped[0]) > 0xFFFF:
        return escaped
    if escaped.startswith("`"):  # Its code spans are about to be broken.
        escaped = re.sub(f"(?!<br>){_TAG}", "&lt;", escaped)
    return entity(escaped[0]) + escaped[1:]


def unescape(text: str) -> str:
    def restore(found: re.Match[str]) -> str:
        if found[0] in _NAMED:
            return _NAMED[found[0]]
        code = int(found[0][2:-1])
        if 0xD800 <= code <= 0xDFFF:
            return found[0]
        return chr(code)

    return _ESCAPED.sub(restore, text)


def printable(
    text: str, spell: Callable[[str], str] = lambda char: repr(char)[1:-1]
) -> str:
    """Text that cannot steer a terminal."""
    return _INVISIBLE.sub(lambda found: spell(found[0]), text)


def is_blank(text: str) -> bool:
    """Whether it has only white space and characters of no width."""
    return not re.sub(r"[\s\u200b-\u200d\u2060\ufeff]", "", text)


def trim(text: str) -> str:
    """Without white space at its ends. Of several lines, the first keeps its indent."""
    stripped = text.strip()
    if "\n" not in stripped:
        return stripped
    leading = text[: len(text) - len(text.lstrip())]
    return leading.rpartition("\n")[2] + stripped


def summary(text: str, width: int = 60) -> str:
    line = " ".join(text.split())
    if len(line) <= width:
        return line
    return line[: width - 1].rstrip() + "…"


def first_few(names: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    listed = ", ".join(names[:most])
    if len(names) > most:
        listed += f" and {len(names) - most} more"
    return listed


def few_names(names: Sequence[str] | Sequence[bytes], most: int = 10) -> str:
    """As `first_few`, for names of files, which may hold any byte."""
    raw = (
        name if isinstance(name, bytes) else name.encode(errors="surrogateescape")
        for name in names
    )
    readable = [name.decode(errors="replace") for name in raw]
    return " ".join(printable(first_few(readable, most)).split())


def counted(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def newline_in(content: str) -> str:
    """CRLF for a file that has any, else LF."""
    return "\r\n" if "\r\n" in content else "\n"


def find_time(text: str) -> datetime | None:
    """The first time that is written year first. It may have no zone."""
    found = _TIME.search(text)
    if not found:
        return None
    parts = found.group("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = (int(part or 0) for part in parts)
    # The first and the last year overflow when a zone or a timeout is applied.
    if not 1 < year < 9999:
        return None
    if half := found["half_zh"] or found["half"]:
        hour %= 12
        if half in "Pp下":
            hour += 12
    try:
        local = datetime(year, month, day, hour, minute, second)
        return datetime.fromisoformat(local.isoformat() + _zone(found))
    except ValueError:
        return None


def _zone(time: re.Match[str]) -> str:
    if time["sign"]:
        return f"{time['sign']}{int(time['hours']):02}:{int(time['minutes'] or 0):02}"
    return "Z" if time["utc"] else ""


def format_time(time: datetime, language: str) -> str:
    if language == ZH:
        return time.strftime("%Y-%m-%dT%H:%M:%S%z")
    return time.isoformat(timespec="seconds")


def aware(time: datetime, now: datetime) -> datetime:
    """A time that was written without a zone is in the reader's."""
    if time.tzinfo:
        return time
    return time.replace(tzinfo=now.tzinfo)
