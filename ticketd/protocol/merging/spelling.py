"""A block that only respells a committed one reads with its first text.

The reader stays strict. It is given the file with such blocks swapped for their first
text, and a write swaps them back, so that what a formatter did stands.
"""

from collections import defaultdict
from collections.abc import Iterator

from ticketd.protocol import identity
from ticketd.protocol.merging.version import Version
from ticketd.protocol.reading import answers
from ticketd.protocol.reading.blocks import Block
from ticketd.protocol.text import same_text

Lines = tuple[str, ...]
# A section's kind and number, the question's heading above, and the block's bare text.
_Key = tuple[str, int, str, str]


def as_first_written(draft: Version, known: Version) -> Version:
    """`draft`, with each block that respells one of `known` as `known` has it."""
    if same_text(draft.data, known.data) or not known.passages:
        return draft
    spellings: dict[_Key, list[Lines]] = {}
    for key, block in _read_blocks(known):
        spellings.setdefault(key, []).append(known.lines(block))
    changes = {}
    for key, block in _keyed_blocks(draft):
        lines = draft.lines(block)
        earlier = spellings.get(key)
        if earlier is None:
            if parted := _parted(key, lines, spellings):
                changes[block] = parted
        elif lines not in earlier and not _is_mended(earlier[0], lines):
            changes[block] = earlier[0]
    return draft.with_blocks(changes)


def as_in_file(edited: Version, file: Version, known: Version) -> Version:
    """`edited`, with the spelling that `file` gave to the blocks of `known`."""
    if as_first_written(file, known) is file:
        return edited
    in_file: dict[_Key, list[Block]] = defaultdict(list)
    for key, block in _keyed_blocks(file):
        in_file[key].append(block)
    changes = {}
    for key, block in _keyed_blocks(edited):
        if in_file[key]:
            changes[block] = file.lines_with_ends(in_file[key].pop(0))
    respelled = edited.with_blocks(changes)
    # An indented bullet may end up inside an item that has been put above it.
    if as_first_written(respelled, edited).order == edited.order:
        return respelled
    return edited


def _parted(key: _Key, lines: Lines, spellings: dict[_Key, list[Lines]]) -> Lines:
    """A known item and the text that was typed right below it, with a line between.

    Markdown would take that text for more of the item, and so reword the record.
    """
    if not lines[0].startswith(("- ", "* ", "+ ")):
        return ()
    for position, line in enumerate(lines[1:], 1):
        if line[:1].strip():
            item = identity.bare("\n".join(lines[:position]))
            earlier = spellings.get((*key[:3], item))
            return (*earlier[0], "", *lines[position:]) if earlier else ()
    return ()


def _is_mended(first: Lines, now: Lines) -> bool:
    """Whether a mistyped record has been given the spec's form."""
    return _names_a_record(now[0]) and not _names_a_record(first[0])


def _names_a_record(line: str) -> bool:
    return line.startswith("-") and bool(answers.RECORD.match(line[1:].lstrip()))


def _read_blocks(version: Version) -> Iterator[tuple[_Key, Block]]:
    """The blocks that the reader looks at. A placeholder is one: it must stay one."""
    held = {block for passage in version.passages for block in passage.blocks}
    for key, block in _keyed_blocks(version):
        sanctioned = key[0] in ("questions", "renew")
        if block in held or (sanctioned and version.document.bullet(block)):
            yield key, block


def _keyed_blocks(version: Version) -> Iterator[tuple[_Key, Block]]:
    for section in version.document.sections:
        kind = section.kind
        if not kind:
            continue
        heading = ""
        for block in section.blocks:
            bare = identity.bare("\n".join(version.lines(block)))
            if block.level == 4 and kind == "questions":
                heading = bare
            yield (kind, section.number, heading, bare), block
