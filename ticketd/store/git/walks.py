"""Walks of the history, and what each commit did to the files of one folder."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import TYPE_CHECKING, NamedTuple

from ticketd.store import files
from ticketd.store.git import libgit2, program, refs
from ticketd.store.git.objects import RAW

if TYPE_CHECKING:
    import pygit2

_REPLACEMENTS = "refs/replace"
_LINKING = (
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_REPLACE_REF_BASE",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
)
_INTERRUPTED = ("rebase-merge/orig-head", "rebase-apply/orig-head", "BISECT_START")
_HEADING = "--format=%H %P%x00%s"
_ENTRY = re.compile(
    r":(\d+) (\d+) (\w+) (\w+) ([AMTD])\0([^\0]*)\0"
    r"|([0-9a-f]+)([0-9a-f ]*)\0([^\0]*)\0"
)
_FEW = 8  # Git compares the trees of more commits faster than pygit2 does.
_COMMITS_A_PROCESS = 500
_PROCESSES = min(4, os.cpu_count() or 1)


class Tip(NamedTuple):
    commit: str | None  # None before the first one.
    # Deepening, a graft or a replacement gives the same commit another history, and
    # changes this.
    shape: str
    former: Sequence[str] = ()  # The refs of the orders' earlier homes.


class FileChange(NamedTuple):
    letter: str  # Git's: A, M, T or D.
    path: str
    blob: str  # For a deletion, the one that went.
    is_file: bool  # Not a link or a submodule.


class WalkedCommit(NamedTuple):
    """A commit, and how it differs from its first parent."""

    commit: str
    parents: list[str]
    subject: str
    changes: list[FileChange]


def tip(root: Path, git_dir: Path) -> Tip:
    """The commit that counts: HEAD, or where it was before a rebase or a bisect."""
    for name in _INTERRUPTED:
        with suppress(OSError):
            start = os.fsdecode((git_dir / name).read_bytes()).strip()
            if start and (found := tip_at(root, git_dir, start)).commit:
                return found
    return tip_at(root, git_dir, "HEAD")


def tip_at(
    root: Path, git_dir: Path, revision: str, env: Mapping[str, str] = {}
) -> Tip:
    shape = cuts(git_dir)
    repository = libgit2.if_on(root)
    if repository and (commit := libgit2.resolve(repository, revision)):
        return Tip(commit, shape, libgit2.refs_below(repository, refs.FORMER))
    names = ("--symbolic", f"--glob={refs.FORMER}", f"--glob={_REPLACEMENTS}")
    asked = ("rev-parse", "--revs-only", revision, *names)
    lines = os.fsdecode(program.query(root, *asked, env=env)).split()
    if not lines or lines[0].startswith("refs/"):
        return Tip(None, shape)
    if lines[-1].startswith(_REPLACEMENTS):
        replaced = program.run(root, "for-each-ref", _REPLACEMENTS, env=env)
        in_use = program.query(root, "config", "core.useReplaceRefs", env=env)
        shape += _digest(replaced, in_use)
    return Tip(lines[0], shape, [ref for ref in lines if ref.startswith(refs.FORMER)])


def cuts(git_dir: Path) -> str:
    """The part of a tip's shape that is known without asking git."""
    common = libgit2.common_dir(git_dir)
    written = [files.read(common / name) for name in ("shallow", "info/grafts")]
    return _digest(*written, *map(os.environ.get, _LINKING))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def first_parents(root: Path, commit: str, count: int) -> list[str]:
    """The commit, its first parent, and so on."""
    asked = ("rev-list", "--first-parent", f"--max-count={count}", commit, "--")
    return program.text(root, *asked).split()


def between(root: Path, base: str | None, commit: str) -> list[str]:
    """Parents first. What a merge brings in follows its first parent."""
    ends = [commit, f"^{base}"] if base else [commit]
    asked = ("rev-list", "--topo-order", "--reverse", *ends, "--")
    return program.text(root, *asked).split()


def steps(root: Path, commits: Sequence[str], folder: str) -> list[WalkedCommit]:
    if len(commits) <= _FEW and (repository := libgit2.if_on(root)):
        import pygit2

        with suppress(KeyError, pygit2.GitError):  # A partial clone may lack trees.
            if not repository.is_shallow:
                return [_step(repository, commit, folder) for commit in commits]
    starts = range(0, len(commits), _COMMITS_A_PROCESS)
    batches = [commits[start : start + _COMMITS_A_PROCESS] for start in starts]
    if len(batches) <= 1:
        return _steps_from_git(root, commits, folder)
    from concurrent.futures import ThreadPoolExecutor  # Only a long history needs it.

    with ThreadPoolExecutor(_PROCESSES) as pool:
        done = pool.map(lambda batch: _steps_from_git(root, batch, folder), batches)
        return [step for batch in done for step in batch]


def _steps_from_git(
    root: Path, commits: Sequence[str], folder: str
) -> list[WalkedCommit]:
    """Given a path, `git log` would compare the trees of each commit twice."""
    options = (*RAW, _HEADING, "--root", "--always", "--diff-merges=first-parent")
    stdin = "".join(f"{commit}\n" for commit in commits).encode()
    asked = ("diff-tree", "--stdin", *options, "--", folder)
    return _read(program.run(root, *asked, stdin=stdin))


def _read(output: bytes) -> list[WalkedCommit]:
    found = []
    for entry in _ENTRY.findall(os.fsdecode(output)):
        old_mode, new_mode, old, new, letter, path, commit, parents, subject = entry
        if commit:
            found.append(WalkedCommit(commit, parents.split(), subject, []))
        else:
            mode, blob = (old_mode, old) if letter == "D" else (new_mode, new)
            found[-1].changes.append(
                FileChange(letter, path, blob, S_ISREG(int(mode, 8)))
            )
    return found


def _step(repository: "pygit2.Repository", commit_id: str, folder: str) -> WalkedCommit:
    import pygit2

    commit = repository[commit_id].peel(pygit2.Commit)
    trees = [
        each.tree[folder].peel(pygit2.Tree) for each in (commit, *commit.parents[:1])
    ]
    if len(trees) == 1:
        raise KeyError(folder)
    changes = []
    for delta in trees[1].diff_to_tree(trees[0]).deltas:
        letter = delta.status_char()
        file = delta.old_file if letter == "D" else delta.new_file
        path = f"{folder}/{os.fsdecode(file.raw_path)}"
        changes.append(FileChange(letter, path, str(file.id), S_ISREG(file.mode)))
    subject = os.fsdecode(commit.raw_message).partition("\n\n")[0].strip()
    return WalkedCommit(commit_id, list(map(str, commit.parent_ids)), subject, changes)


def _log(root: Path, *args: str) -> list[WalkedCommit]:
    return _read(program.run(root, "log", *RAW, _HEADING, *args))


def recent_trailers(root: Path, key: str, days: int) -> list[str]:
    """Its values in HEAD's commits of the last days."""
    search = ("log", f"--since={days}.days.ago", f"--grep=^{key}: ", "--format=%B")
    messages = program.run(root, *search, "--ignore-missing", "HEAD", "--")
    return re.findall(rf"(?m)^{key}: (\S+)", messages.decode(errors="replace"))


def on_other_branches(root: Path, folder: str) -> list[WalkedCommit]:
    """The commits to the folder that some branch has, and HEAD has not."""
    return _log(root, "--branches", "--remotes", "--not", "HEAD", "--", folder)


def branches_with_more(root: Path, folder: str) -> list[str]:
    """The local branches with a commit to the folder that HEAD lacks."""
    asked = ("log", "--format=%S", "--branches", "--not", "HEAD", "--", folder)
    sources = os.fsdecode(program.query(root, *asked)).split()
    return [each.removeprefix("refs/heads/") for each in dict.fromkeys(sources)]


def deletions(root: Path, commit: str, folder: str) -> Iterator[FileChange]:
    """Newest first. A file that was renamed is not deleted."""
    options = ("--diff-filter=D", "--find-renames", "--diff-merges=first-parent")
    for step in _log(root, *options, commit, "--", folder):
        yield from (change for change in step.changes if change.is_file)


def is_unmerged(root: Path, path: str) -> bool:
    return bool(program.run(root, "ls-files", "--unmerged", "--", path))
