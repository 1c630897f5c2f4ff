"""The user's standing preferences: a committed file of `key: preference` lines."""

from ticketd.errors import Unreadable
from ticketd.protocol import text
from ticketd.protocol.reading import header
from ticketd.store import files
from ticketd.store.checkout import Checkout
from ticketd.store.home.home import Home
from ticketd.store.writing import commit, transaction

FILE = "_preferences.yaml"
_INTRODUCTION = (
    "# What the user wants done with questions, by key. Change it with: ticketd pref\n"
)


def _parse(data: bytes | None) -> tuple[dict[str, str], tuple[header.HeaderKey, ...]]:
    try:
        found = header.load_file(data)
        for twice in found.duplicates:
            message = f"{twice.key} is given twice."
            raise Unreadable("frontmatter", twice.start + 1, message, "Keep one.")
    except Unreadable as error:
        raise error.within(FILE) from None
    values = {key: str(each).strip().lower() for key, each in found.values.items()}
    return values, found.entries


def read(checkout: Checkout) -> dict[str, str]:
    return _parse(files.read(checkout.directory / FILE))[0]


def write(home: Home, key: str, value: str | None) -> None:
    """Sets a preference or, with None, clears it."""
    checkout = home.main

    def decide() -> tuple[list[commit.Plan], None]:
        old = files.read(checkout.directory / FILE)
        values, _ = _parse(old)
        if values.get(key) == value:
            return [], None
        new = _with_preference(old, key, value)
        edit = commit.FileEdit(f"{checkout.folder}/{FILE}", old, new)
        verb = "set" if value else "clear"
        subject = f"{verb} the preference for {key}"
        message = commit.message(subject, "preference", "user", home.door)
        return [commit.Plan([edit], message)], None

    transaction.transact(home, checkout, decide)


def _with_preference(old: bytes | None, key: str, value: str | None) -> bytes:
    """Changes one line, so that the user's comments and layout stay."""
    expected, entries = _parse(old)
    whole = _INTRODUCTION if old is None else text.decode(old)
    body = whole.removeprefix(text.BOM)
    bom = whole.removesuffix(body)
    lines = text.split_lines(body)
    eol = text.line_end(lines)
    if lines and not lines[-1].endswith(("\r", "\n")):
        lines[-1] += eol
    start = end = len(lines)
    for entry in entries:
        if entry.key == key:
            start, end = entry.start, entry.end
    del lines[start:end]
    expected.pop(key, None)
    if value:
        lines.insert(start, f'"{key}": {value}{eol}')
        expected[key] = value
    new = (bom + "".join(lines)).encode()
    if _parse(new)[0] != expected:
        message = "It is not one `key: preference` a line."
        raise Unreadable("frontmatter", 1, message).within(FILE)
    return new
