"""Searches of commits and reflogs."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ticketd.store import files
from ticketd.store.checkout import Checkout
from ticketd.store.git import program


def branches_ahead(
    root: Path, path: str, trailer: str, among: Sequence[str] = ("--branches",)
) -> set[str]:
    """Those with a commit to the path that has the trailer, and that HEAD lacks.

    Git names only one branch for a commit that several have.
    """
    if not among:
        return set()
    search = ("log", "--format=%S", f"--grep=^{trailer}:", *among)
    log = program.text(root, *search, "--not", "HEAD", "--", path)
    return {name.removeprefix("refs/heads/") for name in log.split()}


def subjects_committed_on(root: Path, branches: Iterable[str]) -> list[tuple[str, str]]:
    """The branch and subject of each commit made while that branch was checked out."""
    heads = [f"refs/heads/{branch}" for branch in sorted(branches)]
    if not heads:
        return []
    log = program.text(root, "log", "--walk-reflogs", "--format=%gD %gs", *heads, "--")
    return re.findall(r"(?m)^refs/heads/(\S+)@\{[^}]*\} commit[^:]*: (.*)", log)


def subjects_made(checkout: Checkout, start: str) -> list[str]:
    """What follows `start` in the subjects of commits that were made in the checkout.

    The reflog also has those that a reset or a rebase has dropped since.
    """
    if (checkout.git_dir / "reftable").is_dir():
        reflog = program.attempt(checkout.root, "reflog", "--format=%x09%gs").stdout
    else:
        reflog = files.read(checkout.git_dir / "logs" / "HEAD") or b""
    found = re.findall(re.escape(f"\tcommit: {start}".encode()) + b"(.*)", reflog)
    return list(map(os.fsdecode, found))


def branches_left(root: Path) -> list[str]:
    """What the checkout has been switched away from, the latest first."""
    reflog = program.attempt(root, "reflog", "--format=%gs", "--max-count=1000").stdout
    return re.findall(r"(?m)^checkout: moving from (\S+) to", os.fsdecode(reflog))


def idle_branches(root: Path) -> set[str]:
    """Those that no work tree has checked out."""
    shown = "--format=%(refname:lstrip=2) %(worktreepath)"
    listed = program.text(root, "for-each-ref", shown, "refs/heads")
    pairs = (line.partition(" ") for line in listed.split("\n"))
    return {branch for branch, _, worktree in pairs if branch and not worktree}


def last_trailer(root: Path, key: str) -> list[str]:
    """Its values in the latest commit that has it."""
    search = ("log", "-1", f"--grep=^{key}: ", "--format=%B", "HEAD", "--")
    message = program.attempt(root, *search).stdout.decode(errors="replace")
    return re.findall(rf"(?m)^{key}: (.*)", message)


def first_trailer(root: Path, tip: str, key: str) -> str:
    """Its value in the commit with which the history of `tip` begins, if any."""
    shown = f"--format=%(trailers:key={key},valueonly)"
    first = ("rev-list", "--max-parents=0", "--no-commit-header", shown)
    return program.text(root, *first, tip).strip().partition("\n")[0]


def paths_touched_since(root: Path, commit: str | None) -> list[str]:
    """By any commit of HEAD's that `commit` lacks."""
    commits = program.run(root, "rev-list", f"{commit}..HEAD" if commit else "HEAD")
    options = ("-r", "-z", "-m", "--root", "--name-only", "--no-commit-id")
    touched = program.run(root, "diff-tree", "--stdin", *options, stdin=commits)
    return program.fields(touched)


def objects_ever(root: Path, revision: str, folder: str) -> set[str]:
    """All that the folder has held. Before the first commit there is nothing."""
    options = ("--objects", "--no-object-names", "--full-history", "--ignore-missing")
    return set(program.text(root, "rev-list", *options, revision, "--", folder).split())


def has_line(root: Path, revision: str, pattern: str) -> bool:
    """Whether a file of that commit has a line that fits the extended expression."""
    search = ("grep", "--quiet", "--extended-regexp", "-e", pattern, revision, "--")
    return program.attempt(root, *search).returncode == 0


def count_since(root: Path, commit: str) -> int:
    """HEAD's commits that `commit` lacks. 0 if there is no such commit."""
    counted = program.attempt(root, "rev-list", "--count", f"{commit}..HEAD")
    return int(counted.stdout or 0)
