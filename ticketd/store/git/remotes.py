"""What is asked of a remote. Git never gets to prompt.

Each raises TimeoutExpired after `seconds`. A relative URL starts at `root`.
"""

from collections.abc import Mapping
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from ticketd.store.git import program

Reply = CompletedProcess[bytes]

_NO_PROMPTS = {
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--refmap=",
)
_COMMITS_A_CALL = 200  # A command line has a limit.
_PUSH = ("push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no")


class Update(NamedTuple):
    commit: str  # Empty to delete the ref.
    replaces: str | None  # It is refused if the remote has anything else there.


def listed(root: Path, prefix: str, field: str) -> dict[str, str]:
    """What has been fetched below the prefix, by the rest of each ref's name."""
    lines = program.text(
        root, "for-each-ref", f"--format=%(refname) %({field})", prefix
    )
    pairs = (line.removeprefix(prefix).partition(" ") for line in lines.splitlines())
    return {name: value for name, _, value in pairs}


def empty_commit(root: Path, message: str, time: float) -> str:
    """It has no parent, so the remote keeps no history of them."""
    tree = program.run(root, "mktree", stdin=b"").decode().strip()
    env = {"GIT_COMMITTER_DATE": f"@{time:.0f} +0000"}
    return (
        program.run(root, "commit-tree", "-m", message, tree, env=env).decode().strip()
    )


def list_branches(root: Path, name: str, seconds: float, *patterns: str) -> Reply:
    return _call(root, name, seconds, "ls-remote", "--heads", name, *patterns)


def fetch(root: Path, name: str, seconds: float, *refspecs: str) -> Reply:
    """A pattern's refs that the remote no longer has are removed here too."""
    has_patterns = any(each.endswith("*") for each in refspecs)
    prune = "--prune" if has_patterns else "--no-prune"
    return _call(root, name, seconds, *_FETCH, prune, name, *refspecs)


def fetch_whole(root: Path, name: str, seconds: float, *refspecs: str) -> Reply:
    """For a shallow clone."""
    return _call(
        root, name, seconds, *_FETCH, "--no-prune", "--unshallow", name, *refspecs
    )


def push(
    root: Path,
    name: str,
    seconds: float,
    refspec: str | None,
    hooks: bool = False,
    along: Mapping[str, Update] = {},
) -> Reply:
    """All or none."""
    options = ["--verify" if hooks else "--no-verify"]
    refspecs = [refspec] if refspec else []
    for ref, update in along.items():
        options += ["--atomic", f"--force-with-lease={ref}:{update.replaces or ''}"]
        refspecs.append(f"{update.commit}:{ref}")
    return _call(root, name, seconds, *_PUSH, *options, name, *refspecs)


def has_lfs(root: Path) -> bool:
    return bool(program.query(root, "config", "--get-regexp", r"^filter\.lfs\."))


def push_large_files(root: Path, name: str, seconds: float, commit: str) -> Reply:
    """Git LFS does that from a hook, and ticketd's pushes run none."""
    return _call(root, name, seconds, "lfs", "push", name, commit)


def fetch_large_files(root: Path, name: str, seconds: float, commit: str) -> Reply:
    """A workspace has no remote, so it cannot get them when it checks them out.

    Those of the branch's earlier commits come too, or a push of it may be refused.
    """
    known = ("--branches", f"--exclude={name}/work/*", f"--remotes={name}")
    earlier = program.text(root, "rev-list", f"{commit}^@", "--not", *known).split()
    commits = [commit, *earlier]
    asked = ("-c", "lfs.fetchrecentalways=false", "lfs", "fetch", name)
    for start in range(0, len(commits), _COMMITS_A_CALL):
        some = commits[start : start + _COMMITS_A_CALL]
        done = _call(root, name, seconds, *asked, *some)
        if done.returncode:
            break
    return done


def _call(root: Path, name: str, seconds: float, *args: str) -> Reply:
    options = ["-c", "credential.interactive=false"]
    options += ["-c", f"remote.{name}.mirror=false"]
    return program.attempt(root, *options, *args, env=_NO_PROMPTS, timeout=seconds)
