"""The file of rulings, beside the orders. Only what is committed there counts."""

from collections.abc import Callable, Sequence

import msgspec

from ticketd.errors import Refused, Unreadable
from ticketd.protocol import rulings, text
from ticketd.protocol.reading import header
from ticketd.protocol.rulings import Ruling
from ticketd.store import files
from ticketd.store.checkout import Checkout
from ticketd.store.git import working
from ticketd.store.home.home import Home

FILE = "_rulings.yaml"
_INTRODUCTION = "# The user's standing decisions. Change them with: ticketd rule\n"

Amend = Callable[[Sequence[Ruling]], tuple[list[Ruling], Ruling]]


def _committed(checkout: Checkout) -> bytes | None:
    return working.content_at(checkout.root, "HEAD", f"{checkout.folder}/{FILE}")


def _parse(data: bytes | None) -> list[Ruling]:
    try:
        listed = header.load_file(data).values.get("rulings") or []
        ever = msgspec.convert(listed, list[Ruling], strict=False)
    except Unreadable as error:
        raise error.within(FILE) from None
    except msgspec.ValidationError as error:
        raise _unreadable(f"A ruling is malformed: {error}.") from None
    if len({each.number for each in ever}) < len(ever):
        raise _unreadable("Two rulings have the same number.")
    return ever


def _unreadable(why: str) -> Unreadable:
    return Unreadable("frontmatter", 1, why, "Mend it, and commit it.").within(FILE)


def read(home: Home) -> list[Ruling]:
    """Those that stand."""
    return rulings.standing(_parse(_committed(home.main)))


def to_amend(checkout: Checkout) -> tuple[bytes | None, list[Ruling]]:
    """A change must not take along an edit that an agent may have made."""
    on_disk, committed = files.read(checkout.directory / FILE), _committed(checkout)
    if on_disk is not None and not text.same_text(on_disk, committed):
        raise Refused(
            "not-committed",
            f"{checkout.directory / FILE} has changes that are not committed.",
            "If they are yours, commit them. If not, undo them.",
        )
    return on_disk, _parse(committed)


def write(home: Home, amend: Amend) -> tuple[Ruling, bool]:
    """The ruling that `amend` names, and whether it is this write's change."""
    # Slow to load, for a reader.
    from ticketd.store.writing import commit, repeats, transaction

    checkout = home.main

    def decide() -> tuple[list[commit.Plan], tuple[Ruling, bool]]:
        old, before = to_amend(checkout)
        ever, ruling = amend(before)
        if ever == before:
            return [], (ruling, False)
        # As plain values: a time that is there twice would be written as an alias.
        listed = msgspec.yaml.encode({"rulings": msgspec.to_builtins(ever)})
        new = _INTRODUCTION.encode() + listed
        edit = commit.FileEdit(f"{checkout.folder}/{FILE}", old, new)
        subject = f"{'remove' if ruling.removed else 'add'} ruling {ruling.number}"
        message = commit.message(subject, "ruling", "user", home.door)
        return [commit.Plan([edit], message)], (ruling, True)

    try:
        return transaction.transact(home.part("rulings"), checkout, decide)
    except repeats.Repeated:
        before = _parse(_committed(checkout))
        ever, ruling = amend(before)
        return ruling, ever == before  # Someone may have undone it since.
