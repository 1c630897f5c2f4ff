"""Adds the committed versions of an order up, oldest first.

The sum is itself an order's text: the last version, with every record that was ever
committed, each as it was first spelled. In a healthy history it is the last version.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from ticketd.errors import Refused, Unreadable
from ticketd.protocol.merging import damage, losses, spelling, union
from ticketd.protocol.merging.version import Version
from ticketd.protocol.model import Asked, OrderRecord, Record
from ticketd.protocol.text import same_text
from ticketd.protocol.vocabulary import pattern

_SECTIONS = "|".join(map(pattern, ("questions", "log", "history", "renew", "report")))
_OWN_KEYS = ("status:", "renew_count:", "tower_question:")
_MAY_HIDE = re.compile(
    rf" {{0,3}}(?:```|~~~|<(?!!-- -->)|#{{1,3}}[ \t](?!{_SECTIONS}))"
)


def add_up(whole: Version, versions: Iterable[Version]) -> Version:
    """`whole` is the sum as far as the first of the versions."""
    for previous, version in pairwise(versions):
        whole = _add(whole, previous, version)
    return whole


def _add(whole: Version, previous: Version, version: Version) -> Version:
    if only_adds(whole.data, version.data):
        return version
    try:
        _ = whole.order
    except Unreadable:
        return version
    try:
        damage.require_no_conflict(version)
        spelled = spelling.as_first_written(version, whole)
        if not version.data.strip() and not whole.order.records:
            return version
        if losses.accepts(spelled.order, whole.order):
            return spelled
        standing = _without_refilled(whole, previous, spelled)
        return union.unite(spelled, standing, committed=True).version
    except (Unreadable, Refused):
        return whole


def lost(whole: Version, last: Version) -> list[Record]:
    """The records that the history has lost, and that nobody has said may go."""
    if same_text(whole.data, last.data):
        return []
    return [
        loss.record
        for loss in losses.compare(whole, last).losses
        if losses.is_missed(loss, whole.order)
    ]


def only_adds(old: bytes, new: bytes) -> bool:
    """A quick proof that `new` holds all of `old`'s records, as most commits do."""
    old, new = _parts_that_differ(old, new)
    old_lines = _lines(old)
    position = 0
    for line in _lines(new):
        if position < len(old_lines) and line == old_lines[position]:
            position += 1
        elif _MAY_HIDE.match(line):
            return False
    return position == len(old_lines)


def _parts_that_differ(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Both texts without the run of sections that they share below the frontmatter."""
    old_parts, new_parts = old.split(b"\n#"), new.split(b"\n#")
    end = 1
    shorter = min(len(old_parts), len(new_parts))
    while end < shorter and old_parts[end] == new_parts[end]:
        end += 1
    del old_parts[1:end], new_parts[1:end]
    return b"\n#".join(old_parts), b"\n#".join(new_parts)


def _lines(data: bytes) -> list[str]:
    lines = data.decode(errors="replace").split("\n")
    return [line for line in lines if line and not line.startswith(_OWN_KEYS)]


def _without_refilled(whole: Version, previous: Version, version: Version) -> Version:
    """Gives up each lost record whose empty place `version` fills with another.

    The newer one was given in good faith, and may have been acted on.
    """
    if same_text(whole.data, previous.data):
        return whole
    empty = set()
    with suppress(Unreadable):
        before = losses.compare(whole, spelling.as_first_written(previous, whole))
        empty = {each.record for each in before.losses if not each.successor}
    now = losses.compare(whole, version).losses
    refilled = [each.record for each in now if each.successor and each.record in empty]
    reused = {each.number for each in refilled if isinstance(each, Asked)}
    given_up = [
        loss.passage
        for loss in now
        if loss.record in refilled
        or (loss.record.number in reused and not isinstance(loss.record, OrderRecord))
    ]
    return whole.with_blocks({block: [] for each in given_up for block in each.blocks})
