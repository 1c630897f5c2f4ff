"""The files of a clone that no commit has, and keeping them when the clone goes."""

import os
import shutil
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from ticketd.store.git.clones import Clone, CloneStatus
from ticketd.system import disk
from ticketd.workspace.places import Stamps

_CACHES = frozenset(
    {
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
        *(".tox", ".nox", "node_modules", ".next", ".turbo", ".parcel-cache"),
        *(".gradle", ".eslintcache", ".DS_Store"),
    }
)
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
_MOST_BYTES_READ = 1 << 20


def _is_cache(path: Path) -> bool:
    if path.name in _CACHES or path.suffix == ".egg-info":
        return True
    return any(os.path.exists(path / mark) for mark in _CACHE_MARKS)


def files(root: Path, names: Iterable[str]) -> Iterator[str]:
    """The files that git's names stand for, without caches. A repository is one."""
    is_cache = cache(_is_cache)
    for name in names:
        relative = Path(name)
        if not any(is_cache(root / each) for each in relative.parents[:-1]):
            yield from _below(root, relative)


def _below(root: Path, relative: Path) -> Iterator[str]:
    path = root / relative
    if _is_cache(path):
        return
    if path.is_symlink() or not path.is_dir() or os.path.lexists(path / ".git"):
        yield relative.as_posix()
        return
    for name in os.listdir(path):
        yield from _below(root, relative / name)


def stamp(path: Path) -> int:
    try:
        found = path.lstat()
        if stat.S_ISREG(found.st_mode) and found.st_size <= _MOST_BYTES_READ:
            return zlib.crc32(path.read_bytes())
    except OSError:
        return -1
    return found.st_mtime_ns


def stamps(root: Path, status: CloneStatus) -> Stamps:
    """Of every file that differs from the clone's commit."""
    names = [*status.changed, *files(root, [*status.untracked, *status.ignored])]
    return {os.fsencode(name): stamp(root / name) for name in names}


def new_in(after: Stamps, before: Stamps) -> Stamps:
    return {name: each for name, each in after.items() if before.get(name) != each}


def everything(clone: Clone) -> Iterator[str]:
    """All that would be lost with the folder, in its submodules too."""
    status = clone.status()
    gitlinks, overlooked = clone.unwatched()
    changed = [name for name in status.changed if name not in gitlinks]
    yield from changed
    yield from overlooked
    yield from files(clone.path, [*status.untracked, *status.ignored])
    for name in gitlinks:
        inner = clone.inside(name)
        if inner.git_dir.is_file():
            yield from (f"{name}/{each}" for each in everything(inner))
        elif inner.path.is_dir():
            yield from files(clone.path, [name])


def keep(root: Path, names: Iterable[str], folder: Path) -> None:
    """Moves them into `folder`. What an earlier workspace has left there stays."""
    present = [name for name in names if _lies_in(root, Path(name))]
    if any(_is_taken(folder, name) for name in present):
        folder = unused(folder / "again")
    for name in present:
        if _holds_data(root / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / name, folder / name)


def _lies_in(root: Path, name: Path) -> bool:
    """The names are a worker's, and may lead elsewhere through a link."""
    if name.anchor or ".." in name.parts or not os.path.lexists(root / name):
        return False
    return (root / name).parent.resolve() == root.resolve() / name.parent


def _is_taken(folder: Path, name: str) -> bool:
    parents = (folder / each for each in Path(name).parents)
    in_the_way = any(each.is_symlink() or each.is_file() for each in parents)
    return in_the_way or os.path.lexists(folder / name)


def _holds_data(path: Path) -> bool:
    return path.is_symlink() or path.is_file() or path.is_dir()


def unused(path: Path) -> Path:
    numbered = (path.with_name(f"{path.name}-{number}") for number in count(1))
    return next(each for each in numbered if not os.path.lexists(each))


def remove(folder: Path) -> None:
    """Also what is read-only, as git's objects and Go's modules are."""

    def force(_: Callable[..., object], path: str, __: object) -> None:
        with suppress(OSError):
            os.chmod(os.path.dirname(path), stat.S_IRWXU)
            if not os.path.islink(path):
                os.chmod(path, stat.S_IRWXU)

    # The last pause is for Windows, where an ending process holds its folder a while.
    for pause in (0, 0, 0, disk.BUSY_SECONDS):
        if folder.exists():
            time.sleep(pause)
            shutil.rmtree(folder, onerror=force)
