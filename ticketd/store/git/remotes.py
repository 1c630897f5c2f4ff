"""What is asked of a remote. Git never gets to prompt.

Each raises TimeoutExpired after `seconds`. A relative URL starts at `root`.
"""

from pathlib import Path
from subprocess import CompletedProcess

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
    "--no-prune",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--refmap=",
)
_PUSH = ("push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no")


def list_branches(root: Path, name: str, seconds: float, *patterns: str) -> Reply:
    return _call(root, name, seconds, "ls-remote", "--heads", name, *patterns)


def fetch(root: Path, name: str, seconds: float, ref: str, into: str) -> Reply:
    return _call(root, name, seconds, *_FETCH, name, f"+{ref}:{into}")


def fetch_whole(root: Path, name: str, seconds: float, ref: str, into: str) -> Reply:
    """For a shallow clone."""
    return _call(root, name, seconds, *_FETCH, "--unshallow", name, f"+{ref}:{into}")


def push(
    root: Path, name: str, seconds: float, commit: str, ref: str, hooks: bool
) -> Reply:
    verify = "--verify" if hooks else "--no-verify"
    return _call(root, name, seconds, *_PUSH, verify, name, f"{commit}:{ref}")


def _call(root: Path, name: str, seconds: float, *args: str) -> Reply:
    options = ["-c", "credential.interactive=false"]
    options += ["-c", f"remote.{name}.mirror=false"]
    return program.attempt(root, *options, *args, env=_NO_PROMPTS, timeout=seconds)
