"""What makes an order unsafe to read or to commit: conflict markers, hidden records."""

import re
from bisect import bisect
from contextlib import suppress

from ticketd.errors import Refused, Unreadable
from ticketd.protocol import identity
from ticketd.protocol.merging import losses
from ticketd.protocol.merging.losses import Loss
from ticketd.protocol.merging.version import Version
from ticketd.protocol.reading.blocks import Block

CODE = "damaged-order"

_OPENS_CONFLICT = re.compile(rb"^(?:\xef\xbb\xbf)?<{7}(?: |\r?$)", re.M)
_CLOSES_CONFLICT = re.compile(rb"^>{7}(?: |\r?$)", re.M)


def conflict_lines(data: bytes) -> list[int]:
    """The lines, counted from 0, at which a conflict seems to start."""
    if b"<<<<<<<" not in data:
        return []
    end = max((found.start() for found in _CLOSES_CONFLICT.finditer(data)), default=0)
    lines = data[:end].split(b"\n")
    return [number for number, line in enumerate(lines) if _OPENS_CONFLICT.match(line)]


def require_no_conflict(version: Version, unmerged: bool = False) -> None:
    """Markers in a closed fence are an example, unless git says that it put them."""
    lines = conflict_lines(version.data)
    if lines and not unmerged:
        lines = _outside_examples(version, lines)
    if lines:
        message = "git has left conflict markers here."
        raise refusal(version, lines[0] + 1, message, "Resolve the conflict")


def require_nothing_hidden(draft: Version, known: Version, lost: list[Loss]) -> None:
    """Refuses a draft in which a lost record still stands, where no reader sees it."""
    wanted = {}
    for loss in reversed(lost):
        for block in (loss.passage.section.heading, loss.passage.blocks[0]):
            wanted[identity.bare(known.lines(block)[0])] = loss.record
    wanted.pop("", None)
    for block in draft.document.blocks:
        if block.kind not in ("code", "html"):
            continue
        for line in draft.lines(block):
            if record := wanted.get(identity.bare(line)):
                if block.kind == "code":
                    what = "code fence"
                else:
                    what = "HTML block"
                message = f"The {what} that starts here hides {losses.name(record)}."
                raise refusal(draft, block.start + 1, message, "Close it above that")


def refusal(version: Version, line: int, message: str, fix: str) -> Refused:
    order_id = version.name
    with suppress(Unreadable):
        order_id = version.order.id
    hint = f"{fix}, or set this draft aside with: ticketd repair {order_id}"
    return Refused(CODE, f"{version.name}:{line}: {message}", hint, line=line)


def _outside_examples(version: Version, lines: list[int]) -> list[int]:
    try:
        blocks = version.document.blocks
    except Unreadable:
        return lines
    return [line for line in lines if not _in_closed_fence(blocks, line)]


def _in_closed_fence(blocks: list[Block], line: int) -> bool:
    position = bisect(blocks, line, key=lambda block: block.start)
    if position == 0:
        return False
    block = blocks[position - 1]
    return block.kind == "code" and not block.closer and line < block.end
