"""Puts back what the history has lost, and sets a damaged draft aside."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import Refused, Unreadable
from ticketd.protocol.merging import damage, lineage, losses, spelling, union, version
from ticketd.protocol.merging.version import Version
from ticketd.protocol.model import Edit, Event, Order, Record
from ticketd.protocol.moves import plan
from ticketd.protocol.situation import Situation
from ticketd.protocol.writing import edit
from ticketd.store import current, files, missing
from ticketd.store.checkout import Checkout
from ticketd.store.current import Committed
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile
from ticketd.store.writing import commit, kept, transaction
from ticketd.store.writing.commit import FileEdit, Plan


class Repair(Struct, frozen=True):
    file: OrderFile
    old: bytes
    new: Version
    restored: Sequence[Record] = ()
    accepted: Sequence[Record] = ()
    keys: Sequence[str] = ()  # Those of the frontmatter that are put back.
    damage: str | None = None  # Why the whole draft is set aside.
    overwrites: bool = False  # Some of the draft's text does not stay.
    kept: Path | None = None
    deleted: bool = False  # The whole file is put back.
    renamed_from: str | None = None

    @property
    def edit(self) -> FileEdit:
        path = self.file.relative
        return FileEdit(path, self.old, self.new.data, renamed_from=self.renamed_from)


def repair(
    home: Home, checkout: Checkout, names: Sequence[str], accept: bool, dry_run: bool
) -> list[Repair]:
    """Mends those of the files that need it, in one commit."""

    def needed() -> list[Repair]:
        work = _accept if accept else _restore
        found = []
        for name, known in zip(names, current.committed(checkout, names), strict=True):
            if known and (each := work(home, OrderFile(checkout, name), known)):
                found.append(replace(each, renamed_from=known.renamed_from))
        return found

    def decide() -> tuple[list[Plan], list[Repair]]:
        repairs = [_with_draft_kept(each) for each in needed()]
        if not repairs:
            return [], []
        edits = [each.edit for each in repairs]
        event = losses.ACCEPT if accept else "repair"
        return [Plan(edits, _message(home, event, repairs))], repairs

    if dry_run:
        return needed()
    return transaction.transact(home, checkout, decide)


def bring_back(home: Home, order_id: str | None, dry_run: bool) -> list[Repair]:
    """Puts deleted orders back, each as it was last committed.

    Without an ID, an order whose deletion may well be meant stays away.
    """
    checkout = home.main

    def needed() -> list[Repair]:
        found = []
        for each in missing.deleted(checkout, order_id):
            last = version.of(each.data(), each.file.name, checkout.config.language)
            if order_id or _is_missed(last, each.committed):
                found.append(Repair(each.file, b"", last, deleted=True))
        return found

    def decide() -> tuple[list[Plan], list[Repair]]:
        repairs = needed()
        if not repairs:
            return [], []
        edits = [FileEdit(each.file.relative, None, each.new.data) for each in repairs]
        return [Plan(edits, _message(home, "repair", repairs))], repairs

    repairs = needed()
    if dry_run or not repairs:
        return repairs
    return transaction.transact(home, checkout, decide)


def _is_missed(last: Version, deletion_is_committed: bool) -> bool:
    try:
        order = last.order
    except Unreadable:
        return False
    if deletion_is_committed and order.finished:
        return False
    return bool(order.questions)


def _message(home: Home, event: str, repairs: Sequence[Repair]) -> str:
    ids = ", ".join(each.file.id for each in repairs)
    return commit.message(f"{ids} {event}", event, home.role or "user", home.door)


def _with_draft_kept(each: Repair) -> Repair:
    if not each.damage and not each.overwrites:
        return each
    return replace(each, kept=kept.keep(each.file.checkout, each.file.name, each.old))


def _restore(home: Home, file: OrderFile, known: Committed) -> Repair | None:
    draft, _ = current.draft(file.checkout, file.name)
    try:
        first = current.unite(file.checkout, draft, known).union
        _ = first.version.order
        second = union.unite(first.version, known.whole, committed=True)
    except (Refused, Unreadable) as error:
        whole = _last_sound(known)
        if whole is None:
            return None
        old = files.read(file.path) or b""
        return Repair(file, old, whole, known.lost, damage=error.message)
    if not first.mended and not known.lost:
        return None
    whole = _with_edits(home, file, second.version, [])
    return Repair(
        file,
        draft.data,
        spelling.as_in_file(whole, draft, known.whole),
        [*first.restored, *first.reworded, *second.restored, *second.reworded],
        keys=(*first.keys, *second.keys),
        overwrites=bool(first.reworded or second.reworded),
    )


def _last_sound(known: Committed) -> Version | None:
    if known.version and not known.lost:
        return known.stored
    try:
        damage.require_no_conflict(known.whole)
        _ = known.whole.order
    except (Refused, Unreadable):
        return None
    return known.whole


def _accept(home: Home, file: OrderFile, known: Committed) -> Repair | None:
    """Accepts what a commit has lost or, if that is nothing, what the file lacks."""
    draft, _ = current.draft(file.checkout, file.name)
    damage.require_no_conflict(draft)
    text = spelling.as_first_written(draft, known.whole)
    if known.lost and known.at_tip:
        text = union.unite(draft, known.at_tip).version
    gone = lineage.lost(known.whole, text)
    if not gone:
        return None
    number = max(text.order.next_event, known.whole.order.next_event)
    event = Event(
        number, losses.ACCEPT, "loss", text=losses.listed(gone), at=home.now()
    )
    text = _with_edits(home, file, text, [event])
    new = spelling.as_in_file(text, draft, known.whole)
    return Repair(file, draft.data, new, accepted=gone)


def _with_edits(
    home: Home, file: OrderFile, text: Version, edits: list[Edit]
) -> Version:
    """With these edits, and with the flag that its questions now call for."""

    def move(order: Order, at: Situation) -> list[Edit]:
        return edits

    at = Situation(home.now(), file.checkout.config)
    planned = plan.edits_of(text.order, [move], at)
    edited = edit.apply(text.document, text.order, planned, file.name, at.now)
    return text.with_data(edited.data)
