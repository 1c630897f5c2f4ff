"""An order is its working file, plus every committed record that the file lacks.

Agents and editors read a file, think, and write all of it back. So the file is only a
draft. `unite` gives the text that readers read, and that the next write starts from.
"""

from itertools import groupby

from msgspec import Struct

from ticketd.errors import Unreadable
from ticketd.protocol import identity, text
from ticketd.protocol.merging import damage, losses, spelling
from ticketd.protocol.merging.losses import Comparison, Loss
from ticketd.protocol.merging.version import Passage, Version
from ticketd.protocol.model import Asked, Event, OrderRecord, Record, SetField, Status
from ticketd.protocol.reading.blocks import Block
from ticketd.protocol.reading.document import Section
from ticketd.protocol.text import same_text
from ticketd.protocol.writing.splicer import Splicer

_OWN_KEYS = ("status", "renew_count", "tower_question")
# No edit by hand means to drop one of these, so they come back even in a fresh file.
_LASTING_KEYS = ("status", "renew_count")


class Union(Struct, frozen=True):
    version: Version
    restored: tuple[Record, ...] = ()  # The draft lacked these.
    reworded: tuple[Record, ...] = ()  # The draft said something else in their place.
    keys: tuple[str, ...] = ()  # The frontmatter's keys that were put back.

    @property
    def mended(self) -> bool:
        return bool(self.restored or self.reworded or self.keys)


def unite(draft: Version, known: Version, committed: bool = False) -> Union:
    """`known` has the records that count. `committed` says that the draft is in git."""
    if same_text(draft.data, known.data):
        return Union(draft)
    if not draft.data.strip():  # An editor empties a file before it writes it.
        records = tuple(passage.record for passage in known.passages)
        return Union(known, records, keys=tuple(known.document.header.values))
    draft = spelling.as_first_written(draft, known)
    found = losses.compare(known, draft)
    restored = [loss.record for loss in found.losses if not loss.reworded]
    reworded = [loss.record for loss in found.losses if loss.reworded]
    whole = draft
    if found.losses:
        damage.require_nothing_hidden(draft, known, found.losses)
        whole = _with_records(draft, known, found)
    if committed:
        stale = _has_stale_status(draft, restored)
    else:
        stale = bool(restored)
    if committed and not stale:
        return Union(whole, tuple(restored), tuple(reworded))
    whole, keys = _with_frontmatter(whole, known, stale)
    return Union(whole, tuple(restored), tuple(reworded), keys)


def _with_records(draft: Version, known: Version, found: Comparison) -> Version:
    try:
        whole = draft.with_blocks(_overwrites(known, found))
        whole = _with_deleted(whole, known)
        left = losses.compare(known, whole).losses
    except Unreadable:
        left = found.losses
    if left:
        message = f"There is no place to put {losses.name(left[0].record)} back."
        raise damage.refusal(draft, 1, message, "Undo the last edit")
    return whole


def _overwrites(known: Version, found: Comparison) -> dict[Block, list[str]]:
    changes: dict[Block, list[str]] = {}
    replaced = set()
    for loss in found.losses:
        if loss.successor:
            changes |= {block: [] for block in loss.successor.blocks}
            changes[loss.successor.blocks[0]] = known.lines_of(loss.passage.blocks)
        if _is_another_question(loss):
            replaced.add(loss.record.number)
    # What the draft says about its own question must not count for the committed one.
    for passage in found.added:
        record = passage.record
        if record.number in replaced and not isinstance(record, OrderRecord):
            changes.setdefault(passage.blocks[0], [])
    return changes


def _is_another_question(loss: Loss) -> bool:
    old = loss.record
    new = loss.successor.record if loss.successor else None
    if not isinstance(old, Asked) or not isinstance(new, Asked):
        return False
    return identity.stamp(old) != identity.stamp(new)


def _with_deleted(draft: Version, known: Version) -> Version:
    """Puts each record back after the one that it followed."""
    found = losses.compare(known, draft)
    deleted = {id(loss.passage) for loss in found.losses}
    at_line: dict[int, list[Passage]] = {}
    at_end: dict[tuple[str, int], list[Passage]] = {}
    for place, group in groupby(known.passages, key=_section_of):
        passages = sorted(group, key=lambda passage: passage.blocks[0].start)
        line = _start_of(draft, place)
        for passage in passages:
            partner = found.partners.get(passage.blocks[0].start)
            if partner and _section_of(partner) == place:
                line = partner.blocks[-1].end
            elif id(passage) in deleted and line is None:
                at_end.setdefault(place, []).append(passage)
            elif id(passage) in deleted and line is not None:
                if passage.is_entry:
                    line = _end_of_entry(draft, line)
                at_line.setdefault(line, []).append(passage)
    splicer = Splicer(draft.document, draft.order)
    for line in sorted(at_line, reverse=True):
        lines = _lines(known, at_line[line])
        joins = lines[0].startswith("-") and _follows_an_item(draft, line)
        splicer.insert(draft.document, line, lines, joins)
    for (kind, number), passages in at_end.items():
        splicer.append(kind, number, _lines(known, passages))
    return draft.with_data(splicer.data)


def _section_of(passage: Passage) -> tuple[str, int]:
    return passage.section.kind, passage.section.number


def _start_of(draft: Version, place: tuple[str, int]) -> int | None:
    """The line above the section's first record. None if it has none."""
    starts = (
        each.blocks[0].start for each in draft.passages if _section_of(each) == place
    )
    return min(starts, default=None)


def _end_of_entry(draft: Version, line: int) -> int:
    """The first place from `line` on where a heading would take no other's blocks."""
    for block in _section_at(draft, line).blocks:
        if block.start < line:
            continue
        if block.level == 4 or block.kind == "rule" or block.closer:
            break
        line = block.end
    return line


def _section_at(draft: Version, line: int) -> Section:
    return [each for each in draft.document.sections if each.heading.start < line][-1]


def _follows_an_item(draft: Version, line: int) -> bool:
    blocks = _section_at(draft, line).blocks
    return any(block.end == line and block.kind == "item" for block in blocks)


def _lines(known: Version, passages: list[Passage]) -> list[str]:
    blocks = [block for each in passages for block in (*each.blocks, *each.prose)]
    return known.lines_of(sorted(blocks, key=lambda block: block.start))


def _has_stale_status(version: Version, restored: list[Record]) -> bool:
    """Whether a committed version has only fallen behind. One set by hand holds."""
    own = [each for each in version.order.events if each.kind == "status"]
    recorded = [own[-1].value] if own else [Status.PENDING, Status.PROPOSED]
    return version.order.status in recorded and any(
        isinstance(each, Event)
        and each.kind == "status"
        and each.number >= version.order.next_event
        for each in restored
    )


def _with_frontmatter(
    draft: Version, known: Version, stale: bool
) -> tuple[Version, tuple[str, ...]]:
    """A stale draft gets ticketd's keys as committed, and any other that it lacks."""
    ours, theirs = draft.document.header, known.document.header
    if theirs.end and not ours.end:
        whole_header = known.document.lines[: theirs.end]
        return _with_lines(draft, 0, whole_header), tuple(theirs.values)
    fields = {}
    lacking = []
    if stale:
        keys = list(_OWN_KEYS)
        accounted_for = {*ours.values, *_OWN_KEYS}
        lacking = [each for each in theirs.entries if each.key not in accounted_for]
    else:
        keys = [key for key in _LASTING_KEYS if key not in ours.values]
    for key in keys:
        if theirs.text(key) != ours.text(key):
            fields[key] = theirs.text(key)
    if stale and known.order.status not in (None, draft.order.status):
        fields["status"] = known.order.written_status
    # Only plain `key: value` lines can be carried from one frontmatter to another.
    if any(each.indent or each.stop for each in (*ours.entries, *lacking)):
        lacking = []
    lines = [
        line for each in lacking for line in known.document.lines[each.start : each.end]
    ]
    if not fields and not lines:
        return draft, ()
    draft = _with_lines(draft, max(ours.end - 1, 0), lines)
    splicer = Splicer(draft.document, draft.order)
    for key, value in fields.items():
        splicer.set_field(SetField(key, value))
    return draft.with_data(splicer.data), (*fields, *(each.key for each in lacking))


def _with_lines(draft: Version, at: int, new: list[str]) -> Version:
    lines = text.split_lines(draft.document.text)
    eol = text.line_end(lines)
    lines[at:at] = [line + eol for line in new]
    return draft.with_data((draft.document.bom + "".join(lines)).encode())
