"""The hosts' files in one work tree. Changes are all planned before any is made.

The journal has each file as `init` found it and left it, so that `uninstall` restores
its bytes. Without one, `uninstall` still finds ticketd's entries and takes them out.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct, field

from ticketd.errors import GitFailure, TicketdError, bad_input
from ticketd.install import Touched
from ticketd.install.hosts import additions, catalog, formats
from ticketd.install.hosts.additions import Setting, Tree
from ticketd.install.hosts.catalog import AgentHost
from ticketd.protocol import identity, limits
from ticketd.store import files
from ticketd.store.git import checkouts

_CODEC = "latin-1"  # It carries any bytes through JSON.


class Journal(Struct):
    path: Path
    found: dict[str, bytes | None] = field(default_factory=dict)
    left: dict[str, bytes] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # Those that were there before.

    @classmethod
    def read(cls, git_dir: Path) -> "Journal":
        path = git_dir / "ticketd" / "init" / "journal.json"
        try:
            saved = json.loads(path.read_bytes())
            found = {name: _bytes(text) for name, text in saved["found"].items()}
            left = {name: saved["left"][name].encode(_CODEC) for name in found}
            return cls(path, found, left, saved["folders"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return cls(path)

    def note(self, name: str, found: bytes | None, left: bytes) -> None:
        self.found[name], self.left[name] = found, left

    def forget(self, name: str) -> None:
        self.found.pop(name, None)
        self.left.pop(name, None)

    def save(self) -> None:
        if not self.found:
            self.path.unlink(missing_ok=True)
            return
        # A host's settings may hold keys.
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        saved = {
            "found": {name: _text(data) for name, data in self.found.items()},
            "left": {name: _text(data) for name, data in self.left.items()},
            "folders": self.folders,
        }
        files.save_state(self.path, json.dumps(saved).encode())


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode(_CODEC)


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(_CODEC)


class _FileChange(Struct, frozen=True):
    name: str
    old: bytes | None
    new: bytes | None
    note: str

    @property
    def action(self) -> str:
        if self.old == self.new:
            return "skipped"
        if self.old is None:
            return "created"
        if self.new is None:
            return "removed"
        return "changed"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError, additions.Misshapen) as error:
        message = f"{path} cannot be read as settings, and is left alone: {error}."
        hint = "Mend it, or leave its host out of --hosts."
        raise bad_input(message, hint) from None


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        git_dir = checkouts.git_dir_of(root)
        self.journal = Journal.read(git_dir)
        self._changes: dict[Path, _FileChange] = {}

    def read(self, name: str) -> bytes | None:
        data = files.read(self.root / name)
        limits.check(name, len(data or b""), limits.ORDER_BYTES, "bytes")
        return data

    def tree(self, name: str) -> Tree:
        with reading(self.root / name):
            return formats.load(name, self.read(name))

    def likely_hosts(self) -> list[AgentHost]:
        """Those that are installed or have settings here; if none is, all."""
        known = list(catalog.hosts().values())
        likely = [
            host
            for host in known
            if shutil.which(host.name) or (self.root / f".{host.name}").is_dir()
        ]
        return likely or known

    def uses(self, host: AgentHost) -> bool:
        """Whether any of its settings names ticketd, even one that does not parse."""
        with suppress(TicketdError):
            return any(
                name in self.journal.found or b"ticketd" in (self.read(name) or b"")
                for name in host.settings
            )
        return False

    def plan_install(self, host: AgentHost) -> None:
        for name, wanted in host.settings.items():
            with reading(self.root / name):
                self._add(name, wanted)
        for name, text in host.skills.items():
            old = self.read(name)
            if self._is_ours(name, old, text):
                is_current = old is not None and _words(old) == _words(text)
                self._plan(name, old, old if is_current else text, "skill")
                self.journal.note(name, None, text)
            else:
                self._skip(name, old, "it has been edited; delete it to get ticketd's")

    def plan_uninstall(self, host: AgentHost, keep_skills: bool) -> None:
        for name, wanted in host.settings.items():
            with reading(self.root / name):
                self._remove(name, wanted)
            self.journal.forget(name)
        if keep_skills:
            return
        for name, text in host.skills.items():
            old = self.read(name)
            if self._is_ours(name, old, text):
                self._plan(name, old, None, "")
            else:
                self._skip(name, old, "it has been edited")

    def _is_ours(self, name: str, skill: bytes | None, shipped: bytes) -> bool:
        if skill is None:
            return True
        known = (shipped, self.journal.left.get(name, shipped))
        return any(_words(skill) == _words(each) for each in known)

    def _add(self, name: str, wanted: Sequence[Setting]) -> None:
        old = self.read(name)
        tree = formats.load(name, old)
        missing = [entry for entry in wanted if not entry.present(tree)]
        for entry in missing:
            entry.add(tree)
        if old and not missing:
            new = old
        else:
            new = formats.rewrite(name, old, tree)
        labels = dict.fromkeys(entry.label for entry in missing)
        self._plan(name, old, new, ", ".join(labels))
        original = old
        if name in self.journal.found:
            original = self._without(name, old, wanted)
        self.journal.note(name, original, new)

    def _remove(self, name: str, wanted: Sequence[Setting]) -> None:
        old = self.read(name)
        if old is None or b"ticketd" not in old:
            return
        new = self._without(name, old, wanted)
        if new is None:
            self._plan(name, old, None, "")
        elif new != old:
            self._plan(name, old, new, "the rest is kept")
        elif any(entry.present(self.tree(name)) for entry in wanted):
            why = "it named ticketd before init ran; a second uninstall takes that out"
            self._skip(name, old, why)

    def _without(
        self, name: str, data: bytes | None, wanted: Sequence[Setting]
    ) -> bytes | None:
        """The file without what `init` added to it."""
        if data is None:
            return None
        found = self.journal.found.get(name)
        if data == self.journal.left.get(name):
            return found
        tree, original = formats.load(name, data), formats.load(name, found)
        added = [
            entry
            for entry in wanted
            if entry.present(tree) and not entry.present(original)
        ]
        if not added:
            return data
        for entry in added:
            entry.remove(tree)
            additions.prune(tree, entry.path, original)
        rest = formats.rewrite(name, data, tree)
        if found is None and not formats.has_content(rest):
            return None
        return rest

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
        self._changes.setdefault(target, _FileChange(name, old, new, note))

    def _skip(self, name: str, data: bytes | None, why: str) -> None:
        self._changes.setdefault(
            (self.root / name).resolve(), _FileChange(name, data, data, why)
        )

    def planned(self) -> list[Touched]:
        return [
            Touched(self.root / each.name, each.action, each.note)
            for each in self._changes.values()
        ]

    def carry_out(self) -> None:
        if not self.journal.path.exists():
            self.journal.folders = self._existing_folders()
        for target, change in self._changes.items():
            if change.new is None:
                self._delete(target, change.name)
            elif change.new != change.old:
                _write(target, change.name, change.old, change.new)
        self.journal.save()

    def _existing_folders(self) -> list[str]:
        written = [change.name for change in self._changes.values() if change.new]
        above = {folder for name in written for folder in _folders(name)}
        return sorted(folder for folder in above if (self.root / folder).is_dir())

    def _delete(self, target: Path, name: str) -> None:
        target.unlink()
        self.journal.forget(name)
        for folder in _folders(name):
            if folder not in self.journal.folders:
                with suppress(OSError):  # It holds something else.
                    (self.root / folder).rmdir()


def _write(target: Path, name: str, old: bytes | None, new: bytes) -> None:
    replaced = files.replace(target, new, unless_changed_from=old)
    if not replaced:
        message = f"{name} changed while ticketd was writing it."
        raise GitFailure("git-busy", message, "Try again.")


def _words(skill: bytes) -> str:
    """A formatter's work is no edit."""
    return identity.bare(skill.decode(errors="replace"))


def _folders(name: str) -> list[str]:
    """Those above a file, from the innermost."""
    return [str(folder) for folder in PurePosixPath(name).parents][:-1]
