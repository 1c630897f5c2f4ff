"""Reads an order as it truly stands: its working file, and what is committed.

`standing` is the one way in. `OrderFile.read`, the listing and every write use it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from ticketd.errors import BadInput, Refused, Unreadable
from ticketd.protocol import names
from ticketd.protocol.merging import damage, lineage, losses, spelling, union, version
from ticketd.protocol.merging.union import Union
from ticketd.protocol.merging.version import Version
from ticketd.protocol.model import Order, Record
from ticketd.protocol.reading import metadata, read
from ticketd.protocol.situation import highest_number
from ticketd.protocol.text import same_text
from ticketd.store import files, intent
from ticketd.store.checkout import ARCHIVE, Checkout
from ticketd.store.git import searches, walks, working
from ticketd.store.git.objects import GitProgram
from ticketd.store.history import sums
from ticketd.store.history.versions import History


class Committed(Struct, frozen=True, dict=True):
    stored: Version  # As it is at the tip. Empty if a commit has undone its making.
    whole: Version  # The sum of its history.
    renamed_from: str | None = None  # Its path at the tip, if that is another.

    @cached_property
    def at_tip(self) -> Version | None:
        """With each record as it was first spelled. None if it cannot be read."""
        try:
            damage.require_no_conflict(self.stored)
            found = spelling.as_first_written(self.stored, self.whole)
            _ = found.order
        except (Unreadable, Refused):
            return None
        return found

    @property
    def version(self) -> Version | None:
        """What counts: no commit takes a record away, unless the loss is accepted."""
        if self.lost or not self.stored.data:
            with suppress(Unreadable):
                _ = self.whole.order
                return self.whole
        return self.at_tip

    @property
    def order(self) -> Order | None:
        return self.version.order if self.version else None

    @cached_property
    def lost(self) -> list[Record]:
        """What earlier commits held and the tip does not."""
        with suppress(Unreadable):
            return lineage.lost(self.whole, self.at_tip or self.stored.with_data(b""))
        return []


class Current(Struct, frozen=True):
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

    @property
    def lost(self) -> list[Record]:
        return self.committed.lost if self.committed else []

    @property
    def loss_warning(self) -> str | None:
        if not self.lost:
            return None
        return (
            f"A commit has lost {losses.listed(self.lost)} of {self.order.id}."
            " That still counts, and the next write puts it back."
            f" To do so now, run: ticketd repair {self.order.id}"
        )

    def in_own_spelling(self, edited: Version) -> bytes:
        """What to write for `edited`, a change to the union."""
        known = self.committed.version if self.committed else None
        if known is None:
            return edited.data
        return spelling.as_in_file(edited, self.file, known).data


def standing(checkout: Checkout, name: str, history: History | None = None) -> Current:
    # The file comes first: what is taken back from it may be in HEAD a moment later.
    file, in_flight = draft(checkout, name)
    return unite(checkout, file, next(committed(checkout, [name], history)), in_flight)


def draft(checkout: Checkout, name: str) -> tuple[Version, bool]:
    """The working file, and whether ticketd is committing a change to it."""
    relative = f"{checkout.folder}/{name}"
    path = checkout.root / relative
    while True:
        signature = files.signature(path)
        data = files.read(path)
        if data is None:
            message = f"{relative} is no longer there."
            raise BadInput("no-such-order", message, "Run: ticketd list")
        under_way = intent.load(checkout.git_dir)
        # A commit that fails puts the file back before it drops its note.
        if files.signature(path) == signature:
            break
    in_flight = under_way is not None and relative in under_way.files
    if under_way and in_flight:
        data = under_way.taken_back(relative, data)
    return version.of(data, name, checkout.config.language), in_flight


def unite(
    checkout: Checkout, file: Version, known: Committed | None, in_flight: bool = False
) -> Current:
    if damage.conflict_lines(file.data):
        _require_no_conflict(checkout, file)
    if known is None or not known.stored.data:
        _require_not_archived(checkout, file.name)
    if known is None or known.version is None:
        return Current(file, Union(file), known, in_flight)
    if file == known.stored:
        file = known.stored  # That one is parsed already.
    if same_text(file.data, known.stored.data) and known.version is known.stored:
        return Current(file, Union(file), known, in_flight)
    return Current(file, union.unite(file, known.version), known, in_flight)


def _require_no_conflict(checkout: Checkout, file: Version) -> None:
    path = f"{checkout.folder}/{file.name}"
    unmerged = walks.is_unmerged(checkout.root, path)
    try:
        damage.require_no_conflict(file, unmerged)
    except Refused as error:
        # Until that ends, `repair` cannot commit.
        if operation := checkout.operation():
            error.hint = f"Whoever began the {operation} has to resolve the conflict."
        raise


def _require_not_archived(checkout: Checkout, name: str) -> None:
    if (checkout.directory / ARCHIVE / name).is_file():
        order_id = names.id_of_file(name)
        message = (
            f"{order_id} is archived, and {checkout.folder}/{name} is a stale copy."
        )
        raise BadInput("no-such-order", message, "Delete the copy.")


def committed(
    checkout: Checkout, file_names: Sequence[str], history: History | None = None
) -> Iterator[Committed | None]:
    """What is committed of each file. None for one that git does not have."""
    history = history or History(checkout)
    tip = history.tip.commit
    if tip is None:
        yield from [None] * len(file_names)
        return
    program = GitProgram(checkout.root)
    paths = [f"{checkout.folder}/{name}" for name in file_names]
    stored = dict(zip(file_names, program.in_commit(tip, paths), strict=True))
    at_tip = {name: (name, data) for name, data in stored.items() if data is not None}
    at_tip |= _renamed(checkout, tip, [name for name in stored if name not in at_tip])
    blobs = history.blobs([name for name, _ in at_tip.values()])
    language = checkout.config.language
    totals = {
        name: sums.Sum(history, history.shape, name, language, own)
        for name, own in zip(at_tip, blobs, strict=True)
    }
    in_order = (totals[name] for name in file_names if name in totals)
    contents = program.each_blob([blob for each in in_order for blob in each.wanted])
    undone = _undone(history, [name for name in file_names if name not in at_tip])
    for name in file_names:
        if name not in at_tip:
            yield undone.get(name)
            continue
        name_there, data = at_tip[name]
        path = f"{checkout.folder}/{name_there}"
        whole = totals[name].add_up(contents)
        if _is_filtered(data):  # Its history is not text, so only the tip counts.
            data = working.content_of(checkout.root, f"{tip}:{path}", path)
            whole = None
        last = version.of(data, name, language)
        yield Committed(last, whole or last, None if name_there == name else path)


def _undone(history: History, absent: Sequence[str]) -> dict[str, Committed]:
    """New orders that the next commit has dropped, as one from an older index does."""
    checkout, found = history.checkout, {}
    for name, blobs in zip(absent, history.blobs(absent), strict=True):
        if len(blobs) == 1:
            path = f"{checkout.folder}/{name}"
            data = working.content_of(checkout.root, blobs[0], path)
            made = version.of(data, name, checkout.config.language)
            found[name] = Committed(made.with_data(b""), made)
    return found


def _renamed(
    checkout: Checkout, tip: str, unknown: Sequence[str]
) -> dict[str, tuple[str, bytes]]:
    """For each file that is renamed since `tip`, its name and its content there."""
    if not unknown:
        return {}
    program = GitProgram(checkout.root)
    directory = checkout.directory
    wanted_ids = set(map(names.id_of_file, unknown))
    gone: dict[str | None, list[str]] = {}
    for name in program.names(tip, checkout.folder):
        file_id = names.id_of_file(name)
        if file_id in wanted_ids and not (directory / name).exists():
            gone.setdefault(file_id, []).append(name)
    found = {}
    for name in unknown:
        for former in gone.get(names.id_of_file(name), []):
            [old] = program.blobs([f"{tip}:{checkout.folder}/{former}"])
            new = files.read(directory / name) or b""
            # T0033-A and T0033-B have one ID in their names, and are two orders.
            if old is not None and _stated_id(old, former) == _stated_id(new, name):
                found[name] = former, old
                break
    return found


def _stated_id(data: bytes, name: str) -> str | None:
    try:
        return metadata.order_id(version.of(data, name, "en").document, name)
    except Unreadable:
        return names.id_of_file(name)


def _is_filtered(data: bytes) -> bool:
    """Whether a clean filter, such as git-crypt, has made it into something else."""
    return b"\0" in data[:16] or not re.search(
        rb"(?m)^(?:\xef\xbb\xbf)?(?:---|#|\*\*)", data
    )


def highest_ever(history: History, name: str, order_id: str, highest: int) -> int:
    """The highest question number that was ever committed, if above `highest`."""
    checkout = history.checkout
    file_id = names.id_of_file(name) or name
    # A reset takes a question away, but someone may still be about to answer it.
    for subject in searches.subjects_made(checkout, f"ticketd: {order_id} "):
        highest = max([highest, *map(int, re.findall(r"Q-(\d+)", subject))])
    # T0033-A and T0033-B share the ID in their names, but not their numbering.
    same_id = checkout.directory.glob(f"{file_id}[!0-9]*")
    twins = {each.name for each in same_id} - {name}
    blobs = history.blobs_of_id(file_id)
    if twins:
        own, *others = history.blobs([name, *twins])
        foreign = set().union(*others) - set(own)
        blobs = [blob for blob in blobs if blob not in foreign]
    reader = GitProgram(checkout.root).each_blob
    numbers = sums.highest_numbers(history, history.shape, file_id, blobs, reader)
    higher = [blob for blob, top in zip(blobs, numbers, strict=True) if top > highest]
    for data in reader(higher):
        if max(read.heading_numbers(data), default=0) > highest:
            with suppress(Unreadable):
                order = version.of(data, name, checkout.config.language).order
                highest = max(highest, highest_number(order))
    return highest
