"""How much the orders' branches change, in a few calls of git for all of them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from ticketd.store.git import program, worktrees
from ticketd.store.home.home import Home

_PATTERNS = {"GIT_LITERAL_PATHSPECS": "0"}


class Size(Struct, frozen=True):
    files: int
    added: int
    removed: int


def tips(home: Home) -> dict[str, str]:
    """The last commit of each order's branch, by the order's ID."""
    prefix = f"refs/heads/{worktrees.branch_of('')}"
    asked = ("for-each-ref", "--format=%(refname) %(objectname)", prefix)
    listed = (
        line.split(" ") for line in program.text(home.root, *asked).split("\n") if line
    )
    return {ref.removeprefix(prefix): commit for ref, commit in listed}


def existing(home: Home, commits: Iterable[str]) -> set[str]:
    """Another machine's commits are not here, and a deleted branch's may be gone."""
    wanted = [each for each in commits if re.fullmatch("[0-9a-f]{40,64}", each)]
    if not wanted:
        return set()
    asked = "".join(f"{commit}\n" for commit in wanted).encode()
    listed = program.run(home.root, "cat-file", "--batch-check", stdin=asked).decode()
    return set(re.findall(r"^(\w+) commit ", listed, re.MULTILINE))


def own_start(home: Home, tip: str, others: Sequence[str]) -> str | None:
    """The commit before the first that only `tip` has. None if it has none."""
    commits = (tip, "--not", *others)
    asked = ("rev-list", "--first-parent", "--no-merges", *commits, *_code_only(home))
    listed = program.query(home.main_root, *asked, env=_PATTERNS).decode().split()
    if not listed:
        return None
    parent = program.query(home.main_root, "rev-parse", "--verify", f"{listed[-1]}^")
    return parent.decode().strip() or None


def _code_only(home: Home) -> tuple[str, ...]:
    """Where the orders share the code's branch, their commits are in it too."""
    return "--", f":(top,literal,exclude){home.main.folder}"


def between(home: Home, ranges: Mapping[str, tuple[str, str]]) -> dict[str, Size]:
    """For each name, the size of the change from its first commit to its second."""
    if not ranges:
        return {}
    asked = "".join(f"{end} {start}\n" for start, end in ranges.values()).encode()
    options = ("--stdin", "--always", "-r", "--numstat", "--find-renames")
    listed = program.run(
        home.main_root,
        "diff-tree",
        *options,
        *_code_only(home),
        stdin=asked,
        env=_PATTERNS,
    )
    _, *changes = re.split(rb"(?m)^[0-9a-f]{40,64}\n", listed)
    return {name: _size(each) for name, each in zip(ranges, changes, strict=False)}


def _size(numstat: bytes) -> Size:
    """A binary file has a dash for each count."""
    counts = re.findall(rb"(?m)^(\d+)\t(\d+)\t", numstat)
    added = sum(int(each) for each, _ in counts)
    removed = sum(int(each) for _, each in counts)
    return Size(numstat.count(b"\n"), added, removed)
