"""The Tower's books beside an order. Whatever is wrong with one gives a warning, and never stops a write."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ticketd.errors import Unreadable
from ticketd.protocol import decision_log, limits, tower_state
from ticketd.protocol.entries import Entry, label
from ticketd.protocol.outline import Outline
from ticketd.protocol.text import same_text
from ticketd.protocol.vocabulary import ZH
from ticketd.store import files, git
from ticketd.store.checkout import Checkout, file_names
from ticketd.store.commit import FileEdit
from ticketd.store.history import GitProgram

_TRAILER = "Ticketd-Decision"
_ARCHIVE = "_archive/decisions"


@dataclass
class Booking:
    edits: list[FileEdit] = field(default_factory=list)
    trailer: str = (
        ""  # Keeps a number taken, even if its entry is deleted or never committed.
    )
    warnings: list[str] = field(default_factory=list)
    dirty: list[str] = field(
        default_factory=list
    )  # The books that someone has uncommitted changes in.

    def skip(self, path: str, why: str) -> None:
        self.warnings.append(f"Nothing was entered in {path}. {why}")


@dataclass(frozen=True)
class _Book:
    path: str
    old: bytes | None
    outline: Outline
    commit: bool
    dirty: bool


def enter(
    checkout: Checkout, entries: Sequence[Entry], now: datetime, eol: str
) -> Booking:
    """The edits that enter these in both books. Call it under the write lock. `eol` is for a new book."""
    booking = Booking()
    language = checkout.config.language
    blanks = {decision_log.FILE: decision_log.empty(language, eol)}
    if language == ZH or os.path.lexists(checkout.directory / tower_state.FILE):
        blanks[tower_state.FILE] = tower_state.empty(eol)
    paths = {name: f"{checkout.folder}/{name}" for name in blanks}
    blobs = GitProgram(checkout.root).blobs(
        [f"{where}:{path}" for path in paths.values() for where in ("HEAD", "")]
    )
    books = {}
    for (name, path), in_head, staged in zip(
        paths.items(), blobs[::2], blobs[1::2], strict=True
    ):
        try:
            books[name] = _open(checkout, path, in_head, staged, blanks[name], eol)
        except Unreadable as error:
            booking.skip(path, str(error))
    log, state = books.get(decision_log.FILE), books.get(tower_state.FILE)
    last = None
    if log:
        taken = [
            decision_log.highest(log.outline),
            tower_state.highest(state.outline) if state else 0,
        ]
        if log.dirty:  # The change may have taken entries out.
            taken.append(
                decision_log.highest(
                    Outline((blobs[0] or b"").decode(errors="replace").encode(), eol)
                )
            )
        numbered = dict(
            enumerate(entries, 1 + max(*taken, *_taken_elsewhere(checkout)))
        )
        try:
            _add(booking, log, decision_log.enter(log.outline, numbered, now))
        except Unreadable as error:
            booking.skip(
                log.path, f"{error} Move it away, and ticketd starts a new one."
            )
        else:
            last = max(numbered)
            booking.trailer = f"{_TRAILER}: {', '.join(map(label, numbered))}\n"
    if state:
        _add(booking, state, tower_state.enter(state.outline, entries, last, now))
    return booking


def _open(
    checkout: Checkout,
    path: str,
    in_head: bytes | None,
    staged: bytes | None,
    blank: bytes,
    eol: str,
) -> _Book:
    place = checkout.root / path
    if place.is_symlink() or (place.exists() and not place.is_file()):
        raise Unreadable("file", 1, "It is a symbolic link, or not a file.")
    old = files.read(place)
    if old is None and (in_head is not None or staged is not None):
        raise Unreadable(
            "file", 1, "It has been deleted.", "Restore it, or commit the deletion."
        )
    if old and len(old) > limits.ORDER_BYTES:
        raise Unreadable(
            "limit",
            1,
            f"It is larger than {limits.ORDER_BYTES >> 20} MiB.",
            "Archive its old entries.",
        )
    outline = Outline(old or b"", eol)
    if not any(outline.lines):
        outline = Outline((old or b"") + blank, eol)
    if in_head is None and staged is None:
        ignored = _ignored(checkout, path)
        return _Book(
            path,
            old,
            outline,
            commit=old is None and not ignored,
            dirty=old is not None and not ignored,
        )
    clean = in_head == staged and (
        same_text(in_head, old)
        or same_text(
            git.attempt(checkout.root, "cat-file", "--filters", f"HEAD:{path}").stdout,
            old,
        )
    )
    return _Book(path, old, outline, commit=clean, dirty=not clean)


def _ignored(checkout: Checkout, path: str) -> bool:
    # This command takes plain paths, and refuses the setting that makes the others do so.
    asked = git.attempt(
        checkout.root,
        "check-ignore",
        "-q",
        "--",
        f"./{path}",
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    return asked.returncode == 0


def _taken_elsewhere(checkout: Checkout) -> list[int]:
    """The numbers in the archive's file names, and in the last commit that gave any out."""
    search = (
        "log",
        "-1",
        "--no-show-signature",
        "--basic-regexp",
        f"--grep=^{_TRAILER}: ",
        "--format=%B",
        "HEAD",
    )
    message = git.attempt(checkout.root, *search, "--").stdout.decode(errors="replace")
    places = [
        *re.findall(rf"^{_TRAILER}: .*", message, re.M),
        *file_names(checkout.directory / _ARCHIVE),
    ]
    return [
        int(number)
        for place in places
        for number in re.findall(r"\bD(\d{3,9})\b", place)
    ]


def _add(booking: Booking, book: _Book, new: bytes) -> None:
    booking.edits.append(FileEdit(book.path, book.old, new, book.commit))
    if book.dirty:
        booking.dirty.append(book.path)
