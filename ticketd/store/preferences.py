"""The user's standing preferences: a committed file of `key: preference` lines beside the orders."""

from ticketd.errors import Unreadable
from ticketd.protocol import header, text
from ticketd.store import commit, files, transaction
from ticketd.store.checkout import Checkout
from ticketd.store.home import Home

FILE = "_preferences.yaml"
_INTRODUCTION = (
    "# What the user wants done with questions, by key. Change it with: ticketd pref\n"
)


def _parse(data: bytes | None) -> tuple[dict[str, str], tuple[header.Entry, ...]]:
    try:
        values, entries = header.load_yaml(
            text.decode(data or b"").removeprefix(text.BOM)
        )
    except Unreadable as error:
        raise error.within(FILE) from None
    if twice := header.Header(values, entries).duplicates:
        raise Unreadable(
            "frontmatter",
            twice[0].start + 1,
            f"{twice[0].key} is given twice.",
            "Keep one.",
        ).within(FILE)
    return {key: str(value).strip().lower() for key, value in values.items()}, entries


def read(checkout: Checkout) -> dict[str, str]:
    return _parse(files.read(checkout.directory / FILE))[0]


def write(home: Home, key: str, value: str | None) -> None:
    checkout = home.main

    def decide() -> tuple[list[commit.Plan], None]:
        old = files.read(checkout.directory / FILE)
        values, entries = _parse(old)
        if values.get(key) == value:
            return [], None
        whole = _INTRODUCTION if old is None else text.decode(old)
        lines = text.split_lines(whole.removeprefix(text.BOM))
        eol = text.line_end(lines)
        if lines and not lines[-1].endswith(("\r", "\n")):
            lines[-1] += eol
        start, end = next(
            ((each.start, each.end) for each in entries if each.key == key),
            (len(lines), len(lines)),
        )
        lines[start:end] = [f'"{key}": {value}{eol}'] if value else []
        new = (text.BOM * whole.startswith(text.BOM) + "".join(lines)).encode()
        if _parse(new)[0] != {
            name: each
            for name, each in (values | {key: value or ""}).items()
            if value or name != key
        }:
            raise Unreadable(
                "frontmatter", 1, "It is not one `key: preference` a line."
            ).within(FILE)
        message = commit.message(
            f"{'set' if value else 'clear'} the preference for {key}",
            "preference",
            "user",
            home.door,
        )
        return [
            commit.Plan(
                [commit.FileEdit(f"{checkout.folder}/{FILE}", old, new)], message
            )
        ], None

    transaction.transact(home, checkout, decide)
