"""The three things said to the remote: where is the branch, fetch it, push it. Git never gets to prompt."""

import re
import subprocess

from ticketd.errors import GitFailure
from ticketd.store import git
from ticketd.store.home import Home
from ticketd.store.settings import Remote

FETCHED = "refs/ticketd/fetched"
SYNCED = (  # The last tip that was accepted. A user's own fetch moves only the tracking ref.
    "refs/ticketd/synced"
)

_LOOK_SECONDS = 10
_TRANSFER_SECONDS = 60
_NO_PROMPTS = {
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_OUTRUN = re.compile(
    r"\[rejected\]|cannot lock ref|failed to (?:update ref|lock)|incorrect old"
    r" value|already exists"
)


def _call(
    home: Home, remote: Remote, seconds: int, *args: str
) -> subprocess.CompletedProcess[bytes]:
    settings = (
        "-c",
        "credential.interactive=false",
        "-c",
        f"remote.{remote.name}.mirror=false",
    )
    try:
        # From the main checkout, because that is where a relative URL starts.
        return git.attempt(
            home.worktrees[0][0], *settings, *args, env=_NO_PROMPTS, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise _unreachable(remote, f"no reply within {seconds} s") from None


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return " ".join(
        line.removeprefix("fatal: ").strip()
        for line in lines[:8]
        if not line.startswith("hint:")
    )


def _unreachable(remote: Remote, why: str) -> GitFailure:
    return GitFailure(
        "remote-unreachable",
        f"{remote.name} cannot be reached: {why.rstrip('.')}.",
        "Try again later.",
    )


def tip(home: Home, remote: Remote) -> str | None:
    """None if the remote has no such branch."""
    done = _call(
        home, remote, _LOOK_SECONDS, "ls-remote", "--heads", remote.name, remote.ref
    )
    if done.returncode:
        raise _unreachable(remote, _said(done))
    listed = (
        line.split("\t") for line in done.stdout.decode(errors="replace").splitlines()
    )
    return next((commit for commit, ref in listed if ref == remote.ref), None)


def fetch(home: Home, remote: Remote) -> str | None:
    """Call it under the write lock: two fetches could finish in the wrong order."""
    only_this = (
        "--quiet",
        "--no-tags",
        "--no-prune",
        "--no-recurse-submodules",
        "--no-write-fetch-head",
        "--refmap=",
    )
    done = _call(
        home,
        remote,
        _TRANSFER_SECONDS,
        "fetch",
        *only_this,
        remote.name,
        f"+{remote.ref}:{FETCHED}",
    )
    if b"couldn't find remote ref" in done.stderr:
        return None
    if done.returncode:
        raise _unreachable(remote, _said(done))
    return git.text(home.root, "rev-parse", FETCHED)


def push(home: Home, remote: Remote, commit: str, hooks: bool = False) -> bool:
    """False if another machine was first. Never by force, and never anything but this commit to this branch."""
    only_this = (
        "--porcelain",
        "--no-follow-tags",
        "--recurse-submodules=no",
        *(() if hooks else ("--no-verify",)),
    )
    done = _call(
        home,
        remote,
        _TRANSFER_SECONDS,
        "push",
        *only_this,
        remote.name,
        f"{commit}:{remote.ref}",
    )
    verdict = done.stdout.decode(errors="replace")
    if not done.returncode or _OUTRUN.search(verdict):
        return not done.returncode
    if refusal := re.search(r"\[remote rejected\] (.*)", verdict):
        raise GitFailure(
            "remote-refused",
            f"{remote.name} refused the push {refusal[1]}: {_said(done)}",
        )
    raise _unreachable(remote, _said(done))
