"""Questions about branches and commits, and the refs that ticketd keeps."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ticketd.store.git import libgit2, program

FETCHED = "refs/ticketd/fetched"
# The remote's last tip that was accepted. A user's own fetch does not move it.
SYNCED = "refs/ticketd/synced"
# Where the orders' history lies that their present home does not have.
FORMER = "refs/ticketd/former"
FORMER_CODE = f"{FORMER}/code"
FORMER_BRANCH = f"{FORMER}/branch"

_PLAIN_REF = re.compile(r"refs(?:/\w[\w-]*)+")


def of_branch(branch: str) -> str:
    return f"refs/heads/{branch}"


def commit_of(root: Path, ref: str, env: Mapping[str, str] = {}) -> str | None:
    """The ID that a ref or any other revision stands for. None if there is none."""
    repository = None if env else libgit2.if_on(root)
    if repository and (known := libgit2.resolve(repository, ref)):
        return known
    is_plain = _PLAIN_REF.fullmatch(ref)
    if repository and is_plain and not libgit2.has_ref(repository, ref):
        return None
    asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", ref)
    return program.query(root, *asked, env=env).decode().strip() or None


def merge_base(
    root: Path, one: str, other: str, env: Mapping[str, str] = {}
) -> str | None:
    """None also for a commit that this clone does not have."""
    done = program.attempt(root, "merge-base", "--end-of-options", one, other, env=env)
    return done.stdout.decode().strip() or None


def contains(
    root: Path, commit: str, ancestor: str, env: Mapping[str, str] = {}
) -> bool:
    """Whether `ancestor` is the commit, or in its history. See also `is_cut_off`."""
    if commit == ancestor:
        return True
    repository = None if env else libgit2.if_on(root)
    if repository and not repository.is_shallow:
        new = libgit2.resolve(repository, f"{commit}^{{commit}}")
        old = libgit2.resolve(repository, f"{ancestor}^{{commit}}")
        if new and old:
            return new == old or repository.descendant_of(new, old)
    asked = ("merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
    return program.attempt(root, *asked, env=env).returncode == 0


def is_cut_off(root: Path, commit: str, env: Mapping[str, str] = {}) -> bool:
    """Whether this clone is shallow below the commit.

    Then an ancestor that `contains` does not find proves no rewrite.
    """
    asked = ("rev-parse", "--path-format=absolute", "--git-path", "shallow")
    path = Path(os.fsdecode(program.run(root, *asked, env=env)).removesuffix("\n"))
    if not path.exists():
        return False
    roots = program.run(root, "rev-list", "--max-parents=0", commit, "--", env=env)
    cuts = set(roots.split()) & set(path.read_bytes().split())
    # A true first commit is listed as shallow too, if the depth just reaches it.
    stored = (
        program.run(root, "cat-file", "commit", c.decode(), env=env) for c in cuts
    )
    return any(b"\nparent " in each.partition(b"\n\n")[0] for each in stored)


def tracking(root: Path, branch: str) -> list[str]:
    """The refs under which this clone has fetched a remote's branch of that name."""
    asked = ("for-each-ref", "--format=%(refname)", f"refs/remotes/*/{branch}")
    return program.text(root, *asked).splitlines()


def below(root: Path, *prefixes: str) -> dict[str, str]:
    """The ID of each ref, by its full name. A prefix ends with a slash."""
    repository = libgit2.if_on(root)
    if repository and (known := libgit2.targets(repository, prefixes)) is not None:
        return known
    asked = ("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    lines = program.text(root, *asked).split("\n")
    return dict(line.split(" ") for line in lines if line)


def update(
    root: Path, commits: Mapping[str, str | None], expected: Mapping[str, str] = {}
) -> None:
    """All or none. None deletes a ref, which must still be where it is `expected`."""
    lines = []
    for ref, commit in commits.items():
        words = ["update", ref, commit] if commit else ["delete", ref]
        if ref in expected:
            words.append(expected[ref])
        lines.append(" ".join(words) + "\n")
    if lines:
        asked = (*program.NO_HOOKS, "update-ref", "-m", "ticketd", "--stdin")
        program.run(root, *asked, stdin=os.fsencode("".join(lines)))
