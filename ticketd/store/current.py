"""Reads an order as it truly stands: its working file, and what is committed.

`standing` is the one way in. `OrderFile.read`, the listing and every write use it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Protocol

from msgspec import Struct

from ticketd.errors import BadInput, Refused, Unreadable
from ticketd.protocol import names
from ticketd.protocol.config import Config
from ticketd.protocol.merging import damage, lineage, losses, spelling, union, version
from ticketd.protocol.merging.union import Union
from ticketd.protocol.merging.version import Version
from ticketd.protocol.model import Order, Record
from ticketd.protocol.reading import read
from ticketd.protocol.situation import highest_number
from ticketd.protocol.text import same_text
from ticketd.store import files, intent
from ticketd.store.git import program as git
from ticketd.store.git.objects import GitProgram
from ticketd.store.history import renames, versions
from ticketd.store.history.highest_numbers import HighestNumbers
from ticketd.store.history.totals import Total


class Folder(versions.Folder, Protocol):
    @property
    def config(self) -> Config: ...

    def operation(self) -> str | None: ...


class Committed(Struct, frozen=True, dict=True):
    stored: Version  # As it is at the tip.
    whole: Version  # The sum of its history.
    renamed_from: str | None = None  # Its path at the tip, if that is another.

    @cached_property
    def version(self) -> Version | None:
        """With each record as it was first spelled. None if it cannot be read."""
        try:
            damage.require_no_conflict(self.stored)
            found = spelling.as_first_written(self.stored, self.whole)
            _ = found.order
        except (Unreadable, Refused):
            return None
        return found

    @property
    def order(self) -> Order | None:
        return self.version.order if self.version else None

    @cached_property
    def lost(self) -> list[Record]:
        """What earlier commits held and the tip does not."""
        with suppress(Unreadable):
            return lineage.lost(self.whole, self.version or self.stored.with_data(b""))
        return []


class Current(Struct, frozen=True, dict=True):
    file: Version  # The working file, without what ticketd is still committing.
    union: Union
    committed: Committed | None
    in_flight: bool = False

    @property
    def order(self) -> Order:
        return self.union.version.order

    @property
    def committed_order(self) -> Order | None:
        return self.committed.order if self.committed else None

    @property
    def renamed_from(self) -> str | None:
        return self.committed.renamed_from if self.committed else None

    @property
    def is_committed(self) -> bool:
        """Whether the file is just as it is in HEAD."""
        if self.committed is None or self.renamed_from:
            return False
        return same_text(self.file.data, self.committed.stored.data)

    @cached_property
    def lost(self) -> list[Record]:
        """The committed losses, but for what the file has again."""
        if not self.committed or not self.committed.lost:
            return []
        whole = self.committed.whole
        return lineage.lost(whole, spelling.as_first_written(self.union.version, whole))

    @property
    def loss_warning(self) -> str | None:
        if not (lost := self.lost):
            return None
        return (
            f"A commit has lost {losses.listed(lost)} of {self.order.id}. "
            f"Run: ticketd repair {self.order.id}"
        )

    def require_no_open_loss(self) -> None:
        """Refuses if a commit has lost an open question, or what the worker awaits."""
        if self.committed is None or not self.lost:
            return
        whole, order = self.committed.whole.order, self.order
        awaited = [each for each in self.lost if lineage.is_open(each, whole, order)]
        if awaited:
            raise Refused(
                damage.CODE,
                f"A commit has lost {losses.listed(awaited)} of {order.id}.",
                f"Run: ticketd repair {order.id}",
            )

    def in_own_spelling(self, edited: Version) -> bytes:
        """What to write for `edited`, a change to the union."""
        known = self.committed.version if self.committed else None
        if known is None:
            return edited.data
        return spelling.as_in_file(edited, self.file, known).data


def standing(folder: Folder, name: str) -> Current:
    # The file comes first: what is taken back from it may be in HEAD a moment later.
    file, in_flight = draft(folder, name)
    return unite(folder, file, next(committed(folder, [name])), in_flight)


def draft(folder: Folder, name: str) -> tuple[Version, bool]:
    """The working file, and whether ticketd is committing a change to it."""
    relative = f"{folder.folder}/{name}"
    path = folder.root / relative
    while True:
        signature = files.signature(path)
        data = files.read(path)
        if data is None:
            message = f"{relative} is no longer there."
            raise BadInput("no-such-order", message, "Run: ticketd list")
        under_way = intent.load(folder.git_dir)
        # A commit that fails puts the file back before it drops its note.
        if files.signature(path) == signature:
            break
    in_flight = under_way is not None and relative in under_way.files
    if under_way and in_flight:
        data = under_way.taken_back(relative, data)
    return version.of(data, name, folder.config.language), in_flight


def unite(
    folder: Folder, file: Version, known: Committed | None, in_flight: bool = False
) -> Current:
    if damage.conflict_lines(file.data):
        _require_no_conflict(folder, file)
    if known is None:
        _require_not_archived(folder, file.name)
    if known is None or known.version is None:
        return Current(file, Union(file), known, in_flight)
    if file == known.stored:
        file = known.stored  # That one is parsed already.
    if same_text(file.data, known.stored.data) and known.version is known.stored:
        return Current(file, Union(file), known, in_flight)
    return Current(file, union.unite(file, known.version), known, in_flight)


def _require_no_conflict(folder: Folder, file: Version) -> None:
    path = f"{folder.folder}/{file.name}"
    unmerged = git.run(folder.root, "ls-files", "--unmerged", "--", path)
    try:
        damage.require_no_conflict(file, bool(unmerged))
    except Refused as error:
        if operation := folder.operation():  # Until that ends, `repair` cannot commit.
            error.hint = f"Whoever began the {operation} has to resolve the conflict."
        raise


def _require_not_archived(folder: Folder, name: str) -> None:
    if (folder.root / folder.folder / versions.ARCHIVE / name).is_file():
        order_id = names.id_of_file(name)
        message = f"{order_id} is archived, and {folder.folder}/{name} is a stale copy."
        raise BadInput("no-such-order", message, "Delete the copy.")


def committed(folder: Folder, file_names: Sequence[str]) -> Iterator[Committed | None]:
    """What is committed of each file. None for one that is not at the tip."""
    index = versions.index(folder)
    if index.tip is None:
        yield from [None] * len(file_names)
        return
    program = GitProgram(folder.root)
    paths = [f"{folder.folder}/{name}" for name in file_names]
    at_tip = dict(zip(file_names, program.in_commit(index.tip, paths), strict=True))
    unknown = [name for name, data in at_tip.items() if data is None]
    former = renames.former_names(folder, index.tip, unknown)
    names_at_tip = [former.get(name, name) for name in file_names]
    sums = [
        _Sum(folder, name, blobs)
        for name, blobs in zip(file_names, index.blobs(names_at_tip), strict=True)
    ]
    contents = program.each_blob([blob for each in sums for blob in each.wanted])
    for name, each in zip(names_at_tip, sums, strict=True):
        whole = each.add_up(contents)
        path = f"{folder.folder}/{name}"
        data, renamed_from = at_tip[each.name], None
        if each.name in former:
            [data], renamed_from = program.in_commit(index.tip, [path]), path
        if data is None:
            yield None
        elif _is_filtered(data):  # Its history is not text, so only the tip counts.
            text = git.run(folder.root, "cat-file", "--filters", f"{index.tip}:{path}")
            yield Committed(each.version(text), each.version(text), renamed_from)
        else:
            stored = each.version(data)
            yield Committed(stored, whole or stored, renamed_from)


def _is_filtered(data: bytes) -> bool:
    """Whether a clean filter, such as git-crypt, has made it into something else."""
    return b"\0" in data[:16] or not re.search(
        rb"(?m)^(?:\xef\xbb\xbf)?(?:---|#|\*\*)", data
    )


class _Sum:
    """One file's history, added up from where that was last saved."""

    def __init__(self, folder: Folder, name: str, blobs: list[str]) -> None:
        self.folder = folder
        self.name = name
        self.saved = Total(folder.git_dir, name, blobs)
        self.wanted = []
        done = self.saved.count
        if len(blobs) > max(done, 1):  # The last one added is needed again.
            self.wanted = blobs[max(done - 1, 0) :]

    def version(self, data: bytes) -> Version:
        return version.of(data, self.name, self.folder.config.language)

    def add_up(self, contents: Iterator[bytes]) -> Version | None:
        """Takes the wanted blobs from `contents`. None if there is just one version."""
        so_far = self.version(self.saved.value) if self.saved.count else None
        if not self.wanted:
            return so_far
        versions = map(self.version, islice(contents, len(self.wanted)))
        first = next(versions)
        whole = lineage.add_up(so_far or first, chain([first], versions))
        self.saved.save(whole.data)
        return whole


def highest_ever(folder: Folder, name: str, highest: int) -> int:
    """The highest question number of any committed version, if above `highest`."""
    index = versions.index(folder)
    file_id = names.id_of_file(name) or name
    # T0033-A and T0033-B share the ID in their names, but not their numbering.
    same_id = (folder.root / folder.folder).glob(f"{file_id}[!0-9]*")
    own, *others = index.blobs([name, *{each.name for each in same_id} - {name}])
    foreign = set().union(*others) - set(own)
    blobs = [blob for blob in index.blobs_of_id(file_id) if blob not in foreign]
    reader = GitProgram(folder.root).each_blob
    numbers = HighestNumbers(folder.git_dir, file_id).of(blobs, reader)
    higher = [blob for blob, top in zip(blobs, numbers, strict=True) if top > highest]
    for data in reader(higher):
        if max(read.heading_numbers(data), default=0) > highest:
            with suppress(Unreadable):
                order = version.of(data, name, folder.config.language).order
                highest = max(highest, highest_number(order))
    return highest
