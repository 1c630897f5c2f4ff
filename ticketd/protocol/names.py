"""Order IDs, file names, question numbers and option letters."""

import re

from ticketd.errors import bad_input

ORDER_ID = re.compile(r"(?:[A-Z]{2,4}-)?T[0-9]{1,18}")
# Control Tower divides an order into T0033-A and T0033-B, or puts a T0032.5 in between.
_SUFFIX = r"(?:[-._][A-Z0-9]|[A-Z])[A-Z0-9]{0,19}(?:[-._][A-Z0-9]{1,20}){0,3}"
STATED_ID = re.compile(rf"({ORDER_ID.pattern})(?:{_SUFFIX})?")
_FILE = re.compile(rf"({ORDER_ID.pattern})(?![0-9])[^\r\n]*\.(?i:md)")
# Its groups are the project's address and the issue's number.
ISSUE_LINK = re.compile(
    r"(https?://[\w.:/~%\[\]+-]{1,400}?)(?:/-)?/(?:issues|work_items)/([0-9]{1,12})"
)
_SLUG_BYTES = 80


def id_of_file(name: str) -> str | None:
    """The ID in the name of an order's file. None for the folder's other files."""
    match = _FILE.fullmatch(name)
    return match[1] if match else None


def is_id(text: str) -> bool:
    """Whether the text is an ID, with or without a suffix, and no file's name."""
    return not is_path(text) and bool(STATED_ID.fullmatch(text.strip().upper()))


def is_path(text: str) -> bool:
    return text.strip().lower().endswith(".md")


def without_suffix(order_id: str) -> str:
    """T0033 for T0033-A: the ID that the file's name gives."""
    match = STATED_ID.fullmatch(order_id)
    return match[1] if match else order_id


def parse_id(text: str) -> str:
    order_id = text.strip().upper()
    if not is_id(order_id):
        raise bad_input(
            f"{text!r} is not an order ID.", "An ID looks like T0007 or CP-T0113."
        )
    return order_id


def unprefixed(order_id: str) -> str:
    return re.sub("^[A-Z]{2,4}-", "", order_id)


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
    last = chr(ord("A") + low)
    if high:
        return letter(high - 1) + last
    return last
