"""The Tower's two logs beside an order.

Whatever is wrong with one gives a warning, and never stops a write.
"""

import os
import re
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.errors import Unreadable
from ticketd.protocol import limits
from ticketd.protocol.text import same_text
from ticketd.protocol.tower_logs import decision_log, tower_state
from ticketd.protocol.tower_logs.log_entries import LogEntry, label
from ticketd.protocol.tower_logs.outline import Outline
from ticketd.protocol.vocabulary import ZH
from ticketd.store import files
from ticketd.store.checkout import Checkout, file_names
from ticketd.store.git import searches, working
from ticketd.store.git.objects import GitProgram
from ticketd.store.writing.commit import FileEdit

_TRAILER = "Ticketd-Decision"


class LogEdits(Struct):
    edits: list[FileEdit] = field(default_factory=list)
    # It keeps a number taken, even if its entry is deleted or never committed.
    trailer: str = ""
    warnings: list[str] = field(default_factory=list)
    # The logs in which someone has uncommitted changes.
    dirty: list[str] = field(default_factory=list)

    def skip(self, path: str, why: str) -> None:
        self.warnings.append(f"Nothing was entered in {path}. {why}")

    def add(self, log: "_Log", new: bytes, archives: Sequence[FileEdit] = ()) -> None:
        # The archives must be written before the log. A commit's files are written
        # last to first, and the others first to last.
        edit = FileEdit(log.path, log.old, new, log.commit)
        self.edits += [edit, *archives] if log.commit else [*archives, edit]
        if log.dirty:
            self.dirty.append(log.path)


class _Log(Struct, frozen=True):
    path: str
    old: bytes | None
    in_head: bytes | None
    outline: Outline
    commit: bool
    dirty: bool


def enter(
    checkout: Checkout, entries: Sequence[LogEntry], now: datetime, eol: str
) -> LogEdits:
    """The edits that enter these in both logs. Call it under the write lock.

    `eol` is for a log that is new.
    """
    entered = LogEdits()
    logs = _open_all(checkout, eol, entered)
    decisions, state = logs.get(decision_log.FILE), logs.get(tower_state.FILE)
    last_number = None
    if decisions:
        first = 1 + _highest_taken(checkout, decisions, state)
        numbered = dict(enumerate(entries, first))
        try:
            outline, archives = _rolled_over(checkout, decisions)
            new = decision_log.enter(outline, numbered, now)
        except Unreadable as error:
            hint = "Move it away, and ticketd starts a new one."
            entered.skip(decisions.path, f"{error} {hint}")
        else:
            entered.add(decisions, new, archives)
            entered.trailer = f"{_TRAILER}: {', '.join(map(label, numbered))}\n"
            last_number = max(numbered)
    if state:
        entered.add(state, tower_state.enter(state.outline, entries, last_number, now))
    return entered


def _open_all(checkout: Checkout, eol: str, entered: LogEdits) -> dict[str, _Log]:
    """By file name, the logs that can be used."""
    language = checkout.config.language
    blanks = {decision_log.FILE: decision_log.empty(language, eol)}
    if language == ZH or os.path.lexists(checkout.directory / tower_state.FILE):
        blanks[tower_state.FILE] = tower_state.empty(eol)
    paths = {name: f"{checkout.folder}/{name}" for name in blanks}
    asked = [f"{where}:{path}" for path in paths.values() for where in ("HEAD", "")]
    blobs = iter(GitProgram(checkout.root).blobs(asked))
    logs = {}
    for name, path in paths.items():
        in_head, staged = next(blobs), next(blobs)
        try:
            logs[name] = _open(checkout, path, in_head, staged, blanks[name], eol)
        except Unreadable as error:
            entered.skip(path, str(error))
    return logs


def _open(
    checkout: Checkout,
    path: str,
    in_head: bytes | None,
    staged: bytes | None,
    blank: bytes,
    eol: str,
) -> _Log:
    is_tracked = in_head is not None or staged is not None
    old = _read(checkout, path, is_tracked)
    outline = Outline(old or b"", eol)
    if not any(outline.lines):
        outline = Outline((old or b"") + blank, eol)
    if is_tracked:
        commit = in_head == staged and _is_as_in_head(checkout, path, in_head, old)
        dirty = not commit
    elif working.is_ignored(checkout.root, path):
        commit = dirty = False
    else:
        commit = old is None
        dirty = not commit
    return _Log(path, old, in_head, outline, commit, dirty)


def _read(checkout: Checkout, path: str, is_tracked: bool) -> bytes | None:
    place = checkout.root / path
    if place.is_symlink() or (place.exists() and not place.is_file()):
        raise Unreadable("file", 1, "It is a symbolic link, or not a file.")
    data = files.read(place)
    if data is None and is_tracked:
        hint = "Restore it, or commit the deletion."
        raise Unreadable("file", 1, "It has been deleted.", hint)
    most = limits.bytes_of_file(place.name)
    if data and len(data) > most:
        message = f"It is larger than {most >> 20} MiB."
        raise Unreadable("limit", 1, message, "Archive its old entries.")
    return data


def _is_as_in_head(
    checkout: Checkout, path: str, in_head: bytes | None, data: bytes | None
) -> bool:
    if same_text(in_head, data):
        return True
    return same_text(working.content_at(checkout.root, "HEAD", path), data)


def _rolled_over(checkout: Checkout, log: _Log) -> tuple[Outline, list[FileEdit]]:
    """The decision log without its old entries, and the files that now hold those."""
    # Someone's uncommitted work is not moved about until the log would be of no use.
    full = limits.ORDER_BYTES if log.dirty else decision_log.FULL_BYTES
    folder = checkout.directory / decision_log.ARCHIVE_FOLDER
    if len(log.old or b"") <= full or not _is_plain_folder(checkout):
        return log.outline, []
    edits = []
    for archive in decision_log.roll_over(log.outline, set(file_names(folder))):
        path = f"{checkout.folder}/{archive.path}"
        edits.append(FileEdit(path, None, archive.data, log.commit))
    if edits and working.is_ignored(checkout.root, edits[0].path):
        edits = [replace(edit, commit=False) for edit in edits]
    return Outline(log.outline.data(), log.outline.eol), edits


def _is_plain_folder(checkout: Checkout) -> bool:
    """Whether the archive is a real folder, or can be made one."""
    folder = checkout.directory / decision_log.ARCHIVE_FOLDER
    existing = [each for each in (folder.parent, folder) if os.path.lexists(each)]
    return all(each.is_dir() and not each.is_symlink() for each in existing)


def _highest_taken(checkout: Checkout, decisions: _Log, state: _Log | None) -> int:
    taken = [decision_log.highest(decisions.outline), *_taken_elsewhere(checkout)]
    if state:
        taken.append(tower_state.highest(state.outline))
    if decisions.dirty and decisions.in_head:  # The change may have taken entries out.
        text = decisions.in_head.decode(errors="replace")
        taken.append(decision_log.highest(Outline(text.encode(), "\n")))
    return max(taken)


def _taken_elsewhere(checkout: Checkout) -> list[int]:
    """The numbers in the archive's file names, and in the last commit that gave any."""
    places = [
        *searches.last_trailer(checkout.root, _TRAILER),
        *file_names(checkout.directory / decision_log.ARCHIVE_FOLDER),
    ]
    return [int(number) for number in re.findall(r"\bD(\d{3,9})\b", " ".join(places))]
