"""Questions about branches and commits, and the refs that ticketd keeps."""

import os
from pathlib import Path

from ticketd.store.git import program

FETCHED = "refs/ticketd/fetched"
# The remote's last tip that was accepted. A user's own fetch does not move it.
SYNCED = "refs/ticketd/synced"
# Where the orders' history lies that their present home does not have.
FORMER = "refs/ticketd/former"
FORMER_CODE = f"{FORMER}/code"
FORMER_BRANCH = f"{FORMER}/branch"


def of_branch(branch: str) -> str:
    return f"refs/heads/{branch}"


def commit_of(root: Path, ref: str) -> str | None:
    found = program.query(root, "rev-parse", "--verify", "--quiet", ref)
    return found.decode().strip() or None


def merge_base(root: Path, one: str, other: str) -> str | None:
    """None also for a commit that this clone does not have."""
    return (
        program.attempt(root, "merge-base", one, other).stdout.decode().strip() or None
    )


def contains(root: Path, commit: str, ancestor: str) -> bool:
    if commit == ancestor:
        return True
    done = program.attempt(root, "merge-base", "--is-ancestor", ancestor, commit)
    return done.returncode == 0


def matching(root: Path, pattern: str) -> list[str]:
    return program.text(
        root, "for-each-ref", "--format=%(refname)", pattern
    ).splitlines()


def tracking(root: Path, branch: str) -> list[str]:
    """The refs under which this clone has fetched a remote's branch of that name."""
    return matching(root, f"refs/remotes/*/{branch}")


def update(root: Path, *args: str) -> None:
    program.run(root, "-c", f"core.hooksPath={os.devnull}", "update-ref", *args)
