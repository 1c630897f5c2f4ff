"""What Codex may read and write, as the `filesystem` table of its profile.

Codex cannot open for reading what lies in a folder that it denies, as git's objects do
in the user's checkout. So such a folder gets no rule. The root is denied, and what lies
beside the way to that folder is opened. Whatever is made there later stays closed.
"""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ticketd.confinement.bounds import Access, Bounds
from ticketd.drivers.confined.common import Cell, Settings, cannot_confine, codex_folder

_DENYING = ("deny", "none")
_BUILT_IN = {
    ":read-only": {":root": "read"},
    ":workspace": {":root": "read", ":slash_tmp": "write", ":tmpdir": "write"},
}
_MADE_BY_CODEX = (Path("/dev"), Path("/proc"))
# Codex has a socket there, and refuses to mount its folder by name. And a command fails
# if something that is opened vanishes as it starts.
_TEMPORARY = Path("/tmp").resolve()
_MOST_MOUNTS = 300  # Of one folder. A fuller one shows only what a worker needs.


def rules(cell: Cell, profiles: Sequence[Settings]) -> dict[str, str]:
    """`profiles` are the user's own, and those that it extends."""
    bounds, theirs = cell.bounds, _users_rules(profiles, cell.environ)
    on_the_way = {folder for path in bounds.reopened for folder in path.parents}
    hidden = bounds.paths(Access.HIDDEN)
    opened = [path for path, word in theirs.items() if word not in _DENYING]
    for path in filter(lambda each: each.parents and each in on_the_way, opened):
        why = f"its permission profile opens all of {path}, which is closed to workers"
        raise cannot_confine("codex", why)
    found = {}
    if on_the_way and any(not path.parents for path in opened):
        closed = {path: Access.HIDDEN for path in theirs if path not in opened}
        view = _View(cell, on_the_way, closed)
        found = {":root": "deny", ":minimal": "read"}
        readable = (path for path in view.inside(Path("/")) if path not in theirs)
        found |= {str(path): "read" for path in readable}
    found |= {str(path): "deny" for path in hidden if path not in on_the_way}
    return found | {str(path): "write" for path in bounds.paths(Access.WRITE)}


def _users_rules(
    profiles: Sequence[Settings], environ: Mapping[str, str]
) -> dict[Path, str]:
    extended = profiles[-1].get("extends") if profiles else ":read-only"
    tables = [each.get("filesystem", {}) for each in reversed(profiles)]
    special = {":root": "/", ":slash_tmp": "/tmp", ":tmpdir": environ.get("TMPDIR", "")}
    found: dict[Path, str] = {}
    for table in (_BUILT_IN.get(extended or "", {}), *tables):
        for name, access in table.items():
            place = special.get(name, name)
            if place.partition("/")[0] == "~":
                place = (environ.get("HOME") or str(Path.home())) + place[1:]
            below = access if isinstance(access, dict) else {".": access}
            if os.path.isabs(place):
                found |= {Path(place, sub).resolve(): it for sub, it in below.items()}
    return found


class _View:
    def __init__(
        self, cell: Cell, on_the_way: set[Path], closed: Mapping[Path, Access]
    ) -> None:
        self._bounds = cell.bounds
        self._closed = Bounds(closed)  # By the user.
        self._on_the_way = on_the_way
        hidden = [*cell.bounds.paths(Access.HIDDEN), *closed]
        self._above_hidden = {folder for path in hidden for folder in path.parents}
        needed = [*cell.bounds.rules, *map(Path, os.get_exec_path(cell.environ))]
        needed.append(codex_folder(cell.environ))
        self._needed = {each for path in needed for each in (path, *path.parents)}

    def inside(self, folder: Path) -> Iterator[Path]:
        for path in self._children(folder):
            real = path.resolve()
            if self._closed.access(real) == Access.HIDDEN:
                continue
            is_link = real != path
            if is_link and real in self._above_hidden:
                # What is denied by its own name would be open by this one.
                if path in self._needed:
                    yield from self.inside(path)
            elif real in self._on_the_way:
                yield from self.inside(path)
            elif Access.HIDDEN not in map(self._bounds.access, (real, path)):
                yield path

    def _children(self, folder: Path) -> list[Path]:
        found = {each for each in self._needed if each.parent == folder != each}
        with suppress(OSError):
            listed = list(folder.iterdir())
            if len(listed) <= _MOST_MOUNTS and not folder.is_relative_to(_TEMPORARY):
                found.update(listed)
        return sorted(
            each
            for each in found
            if each not in _MADE_BY_CODEX and os.path.exists(each)
            if str(each).isprintable() and not glob.has_magic(str(each))
        )
