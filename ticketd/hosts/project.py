"""The hosts' files in one work tree: the changes that install or remove ticketd, planned before any is made."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ticketd.errors import GitFailure, TicketdError, bad_input
from ticketd.hosts import catalog, entries, formats
from ticketd.hosts.catalog import Host
from ticketd.hosts.entries import Entry, Tree
from ticketd.hosts.journal import Journal
from ticketd.protocol import limits
from ticketd.store import files, git
from ticketd.store.touched import Touched


@dataclass(frozen=True)
class _Change:
    name: str
    old: bytes | None
    new: bytes | None
    note: str

    @property
    def action(self) -> str:
        if self.old == self.new:
            return "skipped"
        return (
            "created"
            if self.old is None
            else "removed"
            if self.new is None
            else "changed"
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError, entries.Misshapen) as error:
        message = f"{path} cannot be read as settings, and is left alone: {error}."
        raise bad_input(
            message,
            "Mend it (JSON may hold no comments), or leave its host out of --hosts.",
        ) from None


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.journal = Journal.read(
            Path(git.text(root, "rev-parse", "--absolute-git-dir"))
        )
        self._changes: dict[Path, _Change] = {}

    def read(self, name: str) -> bytes | None:
        data = files.read(self.root / name)
        limits.check(name, len(data or b""), limits.ORDER_BYTES, "bytes")
        return data

    def tree(self, name: str) -> Tree:
        with reading(self.root / name):
            return formats.load(name, self.read(name))

    def likely_hosts(self) -> list[Host]:
        """Those that are installed or have settings here; if none is, all."""
        known = list(catalog.hosts().values())
        return [
            each
            for each in known
            if shutil.which(each.name) or (self.root / f".{each.name}").is_dir()
        ] or known

    def uses(self, host: Host) -> bool:
        """Whether any of its settings names ticketd. A file that does not parse may still do so."""
        with suppress(TicketdError):
            return any(
                name in self.journal.found or b"ticketd" in (self.read(name) or b"")
                for name in host.settings
            )
        return False

    def plan_install(self, host: Host) -> None:
        for name, wanted in host.settings.items():
            with reading(self.root / name):
                self._add(name, wanted)
        for name, text in host.skills.items():
            old = self.read(name)
            if self._is_ours(name, old, text):
                self._plan(name, old, text, "skill")
                self.journal.note(name, None, text)
            else:
                self._skip(name, old, "it has been edited; delete it to get ticketd's")

    def plan_uninstall(self, host: Host, keep_skills: bool) -> None:
        for name, wanted in host.settings.items():
            old = self.read(name)
            with reading(self.root / name):
                new = (
                    self._without(name, old, wanted)
                    if b"ticketd" in (old or b"")
                    else old
                )
                if (
                    new == old
                    and b"ticketd" in (old or b"")
                    and any(each.present(self.tree(name)) for each in wanted)
                ):
                    self._skip(
                        name,
                        old,
                        "it named ticketd before init ran; a second uninstall takes"
                        " that out too",
                    )
            self._plan(name, old, new, "" if new is None else "the rest is kept")
            self.journal.forget(name)
        for name, text in () if keep_skills else host.skills.items():
            old = self.read(name)
            if self._is_ours(name, old, text):
                self._plan(name, old, None, "")
            else:
                self._skip(name, old, "it has been edited")

    def _is_ours(self, name: str, skill: bytes | None, shipped: bytes) -> bool:
        known = (shipped, self.journal.left.get(name, shipped))
        return skill is None or skill.replace(b"\r\n", b"\n") in [
            each.replace(b"\r\n", b"\n") for each in known
        ]

    def _add(self, name: str, wanted: Sequence[Entry]) -> None:
        old = self.read(name)
        tree = formats.load(name, old)
        missing = [entry for entry in wanted if not entry.present(tree)]
        alone: Tree = {}
        for entry in missing:
            entry.add(tree)
            entry.add(alone)
        new = old if old and not missing else formats.extended(name, tree, alone, old)
        self._plan(
            name, old, new, ", ".join(dict.fromkeys(entry.label for entry in missing))
        )
        self.journal.note(
            name,
            self._without(name, old, wanted) if name in self.journal.found else old,
            new,
        )

    def _without(
        self, name: str, data: bytes | None, wanted: Sequence[Entry]
    ) -> bytes | None:
        """The file without what `init` added to it."""
        found = self.journal.found.get(name)
        if data is None or data == self.journal.left.get(name):
            return data and found
        tree, original = formats.load(name, data), formats.load(name, found)
        added = [
            entry
            for entry in wanted
            if entry.present(tree) and not entry.present(original)
        ]
        for entry in added:
            entry.remove(tree)
            entries.prune(tree, entry.path, original)
        if not added:
            return data
        rest = formats.dump(name, tree, data)
        return None if found is None and not formats.has_content(rest) else rest

    def _plan(self, name: str, old: bytes | None, new: bytes | None, note: str) -> None:
        if old == new:
            return
        # Two hosts' folders are often links to one.
        target = (self.root / name).resolve()
        if not target.is_relative_to(self.root.resolve()):
            message = (
                f"{name} leads out of the repository, to {target}, and is left alone."
            )
            raise bad_input(
                message,
                "Leave its host out of --hosts, or replace the link with a copy.",
            )
        self._changes.setdefault(target, _Change(name, old, new, note))

    def _skip(self, name: str, data: bytes | None, why: str) -> None:
        self._changes.setdefault(
            (self.root / name).resolve(), _Change(name, data, data, why)
        )

    def planned(self) -> list[Touched]:
        return [
            Touched(self.root / each.name, each.action, each.note)
            for each in self._changes.values()
        ]

    def carry_out(self) -> None:
        journal = self.journal
        if not journal.path.exists():
            above = {
                folder
                for each in self._changes.values()
                if each.new
                for folder in _folders(each.name)
            }
            journal.folders = sorted(
                folder for folder in above if (self.root / folder).is_dir()
            )
        for target, change in self._changes.items():
            if change.new is None:
                target.unlink()
                journal.forget(change.name)
                for folder in _folders(change.name):
                    with suppress(OSError):  # It holds something else.
                        if folder not in journal.folders:
                            (self.root / folder).rmdir()
            elif change.new != change.old and not files.replace(
                target, change.new, change.old
            ):
                raise GitFailure(
                    "git-busy",
                    f"{change.name} changed while ticketd was writing it.",
                    "Try again.",
                )
        journal.save()


def _folders(name: str) -> list[str]:
    """Those above a file, from the innermost."""
    return [str(folder) for folder in PurePosixPath(name).parents][:-1]
