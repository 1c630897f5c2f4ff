"""Git's part in `land`: its commits, the checkout that it moves, and its refs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from ticketd.store.checkout import Checkout
from ticketd.store.git import checkouts, program
from ticketd.store.git.program import NO_HOOKS
from ticketd.store.repo import Repo


def checkouts_by_branch(repo: Repo) -> dict[str, Checkout]:
    """By the ref of the branch that each is on, or is rebasing."""
    found = {}
    for each in checkouts.listed(repo):
        checkout = Checkout(each.root, "")
        head = program.query(each.root, "symbolic-ref", "--quiet", "HEAD")
        rebased = checkout.git_dir.glob("rebase-*/head-name")
        for name in (head, *(path.read_bytes() for path in rebased)):
            found[os.fsdecode(name).strip()] = checkout
    return found


def in_the_way(root: Path, start: str, end: str) -> list[str]:
    """The files of the checkout that going from `start` to `end` would overwrite.

    Ignored files count: git itself would overwrite them.
    """
    asked = ("diff-tree", "-r", "-z", "--name-status", start, end)
    fields = program.fields(program.run(root, *asked))
    changes = dict(zip(fields[1::2], fields[::2], strict=True))
    status = ("status", "--porcelain", "-z", "--untracked-files=no")
    listed = program.fields(program.run(root, *status, "--ignore-submodules"))
    edited = {entry[3:] for entry in listed}

    # Where case does not count, a file that is renamed may seem to be there already.
    leaving = {path.lower() for path, how in changes.items() if how == "D"}

    def is_taken(path: str) -> bool:
        is_file = (root / path).is_file() or (root / path).is_symlink()
        return is_file and path.lower() not in leaving

    added = [PurePosixPath(path) for path, how in changes.items() if how == "A"]
    places = {str(each) for path in added for each in (path, *path.parents)}
    return sorted({*edited.intersection(changes), *filter(is_taken, places)})


def commit(
    root: Path, tree: str, parents: Sequence[str], message: bytes, sign: bool
) -> str:
    options = ["-S"] if sign else []
    options += [word for parent in parents for word in ("-p", parent)]
    made = program.run(root, "commit-tree", *options, tree, stdin=message)
    return made.decode().strip()


def change_refs(
    root: Path, keep: Mapping[str, str] = {}, remove: Mapping[str, str] = {}
) -> None:
    """All or none. A ref is removed only if it is still at the given commit."""
    lines = [f"update {ref} {commit}\n" for ref, commit in keep.items()]
    lines += [f"delete {ref} {commit}\n" for ref, commit in remove.items()]
    if lines:
        asked = ("update-ref", "-m", "ticketd", "--stdin")
        program.run(root, *NO_HOOKS, *asked, stdin="".join(lines).encode())
