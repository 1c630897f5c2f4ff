"""Merges that touch no checkout, index or branch of the user's.

`merge-tree` takes a merge base only from git 2.40 on. So `merge` is
`merge-recursive`, in an index and an empty folder of its own. `Merger` is quicker, for
the many merges of `ticketd/next`.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import Struct

from ticketd.store.git import checkouts, program

_TRAILER = "Ticketd-Stacked"  # Its value is an order's ID and the tip of its branch.
# With a fixed author and time, the same merge is the same commit.
_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "ticketd"), ("EMAIL", "-"), ("DATE", "@1 +0000"))
}
_SETTINGS = (
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
)
_ASIDE = tuple(word for setting in _SETTINGS for word in ("-c", setting))


class Merged(Struct, frozen=True):
    tree: str  # With conflicts, it has their markers.
    conflicts: list[str]


def _work_in(folder: Path, root: Path) -> dict[str, str]:
    """Makes the folder. With these variables git works there, in an index beside it."""
    folder.mkdir()
    return {
        "GIT_DIR": str(checkouts.git_dir_of(root)),
        "GIT_WORK_TREE": str(folder),
        "GIT_INDEX_FILE": str(folder.with_name("index")),
    }


def merge(
    root: Path,
    ours: str,
    theirs: str,
    ancestor: str | None = None,
    labels: Mapping[str, str] = {},
) -> Merged:
    """With `ancestor`, only the change from there to `theirs` is taken.

    `labels` has the name that conflict markers give a commit.
    """
    if ancestor:
        bases = [ancestor]
    else:
        found = program.query(root, "merge-base", "--all", ours, theirs)
        bases = found.decode().split()
    with tempfile.TemporaryDirectory(prefix="ticketd-merge-") as scratch:
        folder = Path(scratch, "files")
        env = {**_work_in(folder, root), "GIT_LFS_SKIP_SMUDGE": "1"}
        env |= {f"GITHEAD_{commit}": label for commit, label in labels.items()}

        def git(*args: str, stdin: bytes = b"") -> bytes:
            return program.run(folder, *_ASIDE, *args, stdin=stdin, env=env)

        git("read-tree", ours)
        asked = ("merge-recursive", *bases, "--", ours, theirs)
        done = program.attempt(folder, *_ASIDE, *asked, env=env)
        if done.returncode not in (0, 1):
            raise program.failure(done)
        conflicts = []
        if done.returncode:
            unmerged = git("diff-files", "--name-only", "--diff-filter=U", "-z")
            git("update-index", "--add", "--remove", "-z", "--stdin", stdin=unmerged)
            conflicts = program.fields(unmerged)
        return Merged(git("write-tree").decode().strip(), conflicts)


def united(root: Path, commits: Sequence[str]) -> str:
    """A commit with the work of all, to compare with. It never goes on a branch."""
    if len(commits) > 1:
        commits = program.text(root, "merge-base", "--independent", *commits).split()
    result, *others = commits
    for other in others:
        tree = merge(root, result, other).tree
        asked = ("commit-tree", "-m", "united", "-p", result, "-p", other, tree)
        result = program.run(root, *asked, env=_NOBODY).decode().strip()
    return result


def joined(root: Path, ours: str, others: Sequence[str]) -> str:
    """`ours` with further parents, to merge with. It never goes on a branch."""
    parents = (word for each in dict.fromkeys([ours, *others]) for word in ("-p", each))
    asked = ("commit-tree", "-m", "joined", *parents, f"{ours}^{{tree}}")
    return program.run(root, *asked, env=_NOBODY).decode().strip()


def commit(
    root: Path,
    tree_of: str,
    parents: Sequence[str],
    message: str | bytes,
    sign: bool = False,
) -> str:
    """A commit in the user's name, on no branch yet."""
    options = ["-S"] if sign else []
    options += [word for parent in parents for word in ("-p", parent)]
    given = message.encode() if isinstance(message, str) else message
    made = program.run(
        root, "commit-tree", *options, f"{tree_of}^{{tree}}", stdin=given
    )
    return made.decode().strip()


class Merger:
    """Merges with no checkout, under the merge attributes that `base` has."""

    def __init__(self, root: Path, base: str, scratch: Path) -> None:
        self._root = root
        self._base = base
        self._folder = scratch / "files"

    @cached_property
    def _env(self) -> dict[str, str]:
        """`merge-tree` reads attributes from a working folder, so it is given one."""
        env = {**_work_in(self._folder, self._root), "GIT_LITERAL_PATHSPECS": "0"}

        def git(*args: str, stdin: bytes = b"") -> bytes:
            return program.run(self._folder, *_ASIDE, *args, stdin=stdin, env=env)

        git("read-tree", self._base)
        if names := git("ls-files", "-z", ":(glob)**/.gitattributes"):
            git("checkout-index", "-z", "--stdin", stdin=names)
        return env

    def merge(self, ours: str, theirs: str) -> Merged:
        env = self._env
        asked = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z")
        done = program.attempt(self._folder, *_ASIDE, *asked, ours, theirs, env=env)
        # An unknown commit exits as a conflict does, and git before 2.38 cannot do it.
        if done.returncode not in (0, 1) or not done.stdout:
            return merge(self._root, ours, theirs)
        tree, *conflicts = program.fields(done.stdout)
        if done.returncode and not conflicts:
            conflicts = ["a renamed folder"]
        return Merged(tree, conflicts)


@contextmanager
def merger(root: Path, base: str) -> Iterator[Merger]:
    with tempfile.TemporaryDirectory(prefix="ticketd-merge-") as scratch:
        yield Merger(root, base, Path(scratch))


class Stacked(Struct, frozen=True):
    """A merge commit of `ticketd/next`."""

    order_id: str
    tip: str
    commit: str
    tree: str
    parents: tuple[str, ...]


@lru_cache(maxsize=8)
def stacked(root: Path, commit: str, base: str) -> tuple[Stacked, ...]:
    """The merges of `ticketd/next` that the base lacks, the oldest first."""
    shape = f"--format=%(trailers:key={_TRAILER},valueonly,separator=%x20)|%H %T %P"
    asked = ("log", "--first-parent", "--reverse", shape, f"{base}..{commit}", "--")
    found = []
    for line in program.text(root, *asked).splitlines():
        named, _, hashes = line.rpartition("|")
        if named:
            order_id, _, tip = named.partition(" ")
            made, tree, *parents = hashes.split()
            found.append(Stacked(order_id, tip, made, tree, tuple(parents)))
    return tuple(found)


def stack(
    root: Path, order_id: str, tip: str, tree: str, parents: Sequence[str], subject: str
) -> Stacked:
    message = f"{subject}\n\n{_TRAILER}: {order_id} {tip}\n"
    made = commit(root, tree, list(dict.fromkeys(parents)), message)
    return Stacked(order_id, tip, made, tree, tuple(parents))
