"""Merges that touch no checkout, index or branch of the user's.

`merge-tree` takes a merge base only from git 2.40 on. So this is `merge-recursive`,
in an index and an empty folder of its own.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ticketd.store.git import program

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
ASIDE = tuple(word for setting in _SETTINGS for word in ("-c", setting))


class Merged(Struct, frozen=True):
    tree: str  # With conflicts, it has their markers.
    conflicts: list[str]


def merge(root: Path, ours: str, theirs: str, ancestor: str | None = None) -> Merged:
    """With `ancestor`, only the change from there to `theirs` is taken."""
    if ancestor:
        bases = [ancestor]
    else:
        found = program.query(root, "merge-base", "--all", ours, theirs)
        bases = found.decode().split()
    git_dir = program.text(root, "rev-parse", "--absolute-git-dir")
    with tempfile.TemporaryDirectory(prefix="ticketd-merge-") as scratch:
        folder = Path(scratch, "files")
        folder.mkdir()
        env = {
            "GIT_DIR": git_dir,
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": str(Path(scratch, "index")),
            "GIT_LFS_SKIP_SMUDGE": "1",
        }

        def git(*args: str, stdin: bytes = b"") -> bytes:
            return program.run(folder, *ASIDE, *args, stdin=stdin, env=env)

        git("read-tree", ours)
        asked = ("merge-recursive", *bases, "--", ours, theirs)
        done = program.attempt(folder, *ASIDE, *asked, env=env)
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


def commit(root: Path, tree_of: str, parents: Sequence[str], message: str) -> str:
    """A commit in the user's name, on no branch yet."""
    listed = [word for parent in parents for word in ("-p", parent)]
    asked = ("commit-tree", *listed, f"{tree_of}^{{tree}}")
    return program.run(root, *asked, stdin=message.encode()).decode().strip()
