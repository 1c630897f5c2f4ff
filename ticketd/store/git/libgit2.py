"""Lets a process that lives long read through pygit2, and start no git for it.

Importing pygit2 costs more than a few processes, so short commands leave it off.
"""

import os
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygit2 import Repository

# These tell only the git program where objects are, or how commits are linked.
_ONLY_FOR_GIT = (
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_REPLACE_REF_BASE",
)
# Each refers to its repository, which would then hold its memory until a collection.
_LEAD_BACK = ("branches", "references", "remotes", "submodules")
_CACHE_BYTES = 4 << 20

is_on = False


def switch_on() -> None:
    """For the whole process, at its start."""
    global is_on
    import pygit2

    pygit2.settings.cache_max_size(_CACHE_BYTES)
    is_on = True


def if_on(root: Path) -> "Repository | None":
    return opened(root) if is_on else None


def opened(root: Path) -> "Repository | None":
    """None where libgit2 would fail, or see another history than git does.

    Each caller opens its own, so threads share nothing and nothing goes stale.
    """
    import pygit2

    if any(name in os.environ for name in _ONLY_FOR_GIT):
        return None
    try:
        found = pygit2.Repository(str(root), pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
        has_replacements = bool(refs_below(found, "refs/replace"))
    except (pygit2.GitError, OSError, ValueError, KeyError):
        return None  # Such as reftable, SHA-256, or a pattern in safe.directory.
    for name in _LEAD_BACK:
        vars(found).pop(name, None)
    return None if has_replacements else found


def refs_below(repository: "Repository", prefix: str) -> list[str]:
    """From the files: libgit2 would read every ref, and a night makes hundreds."""
    common = common_dir(Path(repository.path))
    names = {
        Path(folder, name).relative_to(common).as_posix()
        for folder, _, loose in os.walk(common / prefix)
        for name in loose
        if not name.endswith(".lock")
    }
    with suppress(FileNotFoundError):  # Last, as git packs a ref before it removes it.
        packed = os.fsdecode((common / "packed-refs").read_bytes())
        names.update(re.findall(f" ({re.escape(prefix)}/.+)", packed))
    return sorted(names)


def common_dir(git_dir: Path) -> Path:
    """What all worktrees of the repository share."""
    try:
        written = os.fsdecode((git_dir / "commondir").read_bytes())
    except OSError:
        return git_dir
    return (git_dir / written.rstrip("\r\n")).resolve()


def resolve(repository: "Repository", revision: str) -> str | None:
    """None also where only the git program would find it."""
    import pygit2

    try:
        return str(repository.revparse_single(revision).id)
    except (KeyError, ValueError, pygit2.GitError):
        return None


def has_ref(repository: "Repository", name: str) -> bool:
    from pygit2.references import References

    return name in References(repository)


def targets(
    repository: "Repository", prefixes: tuple[str, ...]
) -> dict[str, str] | None:
    """None if a ref is broken, or is removed meanwhile."""
    import pygit2

    try:
        found = (refs_below(repository, each.rstrip("/")) for each in prefixes)
        return {
            name: str(repository.lookup_reference(name).resolve().target)
            for name in sorted(chain(*found))
        }
    except (KeyError, ValueError, OSError, pygit2.GitError):
        return None


def merge_base(root: Path, one: str, other: str) -> str | None:
    """None also where only the git program would find it."""
    repository = if_on(root)
    if repository is None or repository.is_shallow:
        return None
    ours, theirs = (resolve(repository, f"{each}^{{commit}}") for each in (one, other))
    found = ours and theirs and repository.merge_base(ours, theirs)
    return str(found) if found else None
