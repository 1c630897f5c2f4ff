"""Order IDs, file names, question numbers and option letters."""

import re

from ticketd.errors import bad_input

ORDER_ID = re.compile(r"(?:[A-Z]{2,4}-)?T[0-9]{1,18}")
_FILE = re.compile(rf"({ORDER_ID.pattern})(?![0-9])[^\r\n]*\.(?i:md)")
_SLUG_BYTES = 80


def id_of_file(name: str) -> str | None:
    """The ID in the name of an order's file. None for the folder's other files."""
    match = _FILE.fullmatch(name)
    return match[1] if match else None


def parse_id(text: str) -> str:
    order_id = text.strip().upper()
    if not ORDER_ID.fullmatch(order_id):
        raise bad_input(
            f"{text!r} is not an order ID.", "An ID looks like T0007 or CP-T0113."
        )
    return order_id


def unprefixed(order_id: str) -> str:
    return order_id.rpartition("-")[2]


def file_name(order_id: str, title: str) -> str:
    slug = "-".join(re.findall(r"[^\W_]+", title.lower()))
    slug = slug.encode()[:_SLUG_BYTES].decode(errors="ignore").rstrip("-")
    return f"{order_id}-{slug or 'order'}.md"


def parse_ref(text: str) -> int:
    match = re.fullmatch(r"(?:[Qq]-?)?([0-9]{1,9})", text.strip())
    if not match:
        raise bad_input(
            f"{text!r} is not a question number.", "A question is named like Q-1."
        )
    return int(match[1])


def refs(numbers: list[int]) -> str:
    return ", ".join(f"Q-{number}" for number in numbers)


def letter(index: int) -> str:
    """A…Z, then AA, AB…, for an index from 0."""
    high, low = divmod(index, 26)
    return (letter(high - 1) if high else "") + chr(ord("A") + low)
