"""Runs the git program."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ticketd.errors import GitFailure

# Git sets these for its hooks. Inherited, they would point our commands at another index or checkout.
_LOCATION = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
)
_PATHSPEC_MODES = ("GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")
_FIXED = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_BUSY = re.compile(
    r"\.lock': File exists|cannot lock ref|[Uu]nable to (?:create|lock).*\.lock|could"
    r" not lock"
)
# Every commit in a checkout passes its message through one file, COMMIT_EDITMSG, which has no lock.
_OUTRUN = "due to empty commit message"
_NO_IDENTITY = re.compile(
    r"tell me who you are|identity unknown|empty ident|no (?:email|name) was given"
)


def attempt(
    cwd: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
    keep_fds: Sequence[int] = (),
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Git gets a session of its own: killed along with an agent, it would leave its locks behind."""
    inherited = {
        key: value
        for key, value in os.environ.items()
        if key not in _LOCATION + _PATHSPEC_MODES
    }
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            ["git", "-C", str(cwd), *args],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={**inherited, **_FIXED, **env},
            start_new_session=True,
            pass_fds=keep_fds,
        )
    except FileNotFoundError:
        raise GitFailure(
            "git-failed", "The git program was not found.", "Install git 2.36 or newer."
        ) from None
    with child:
        try:
            output, errors = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            # Asked rather than killed, git removes its locks. Its group holds ssh or the like too.
            if hasattr(os, "killpg"):
                os.killpg(child.pid, signal.SIGTERM)
            child.terminate()
            raise
    return subprocess.CompletedProcess(child.args, child.returncode, output, errors)


def run(
    cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}
) -> bytes:
    done = attempt(cwd, *args, stdin=stdin, env=env)
    if done.returncode:
        raise failure(done)
    return done.stdout


def query(cwd: Path, *args: str) -> bytes:
    """For a command that exits with 1 to say "none". A failure must not pass for that."""
    done = attempt(cwd, *args)
    if done.returncode not in (0, 1):
        raise failure(done)
    return done.stdout


def text(cwd: Path, *args: str) -> str:
    return os.fsdecode(run(cwd, *args)).removesuffix("\n")


def fields(output: bytes) -> list[str]:
    """The fields of output that was asked for with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def failure(done: subprocess.CompletedProcess[bytes]) -> GitFailure:
    said = (done.stderr or done.stdout).decode(errors="replace").strip()
    if _BUSY.search(said) or _OUTRUN in said:
        hint = (
            "Try again. If no git is running, delete the lock file; ticketd never does."
        )
        return GitFailure("git-busy", f"git is busy: {said.splitlines()[0]}", hint)
    if "ignored by one of your .gitignore" in said:
        hint = (
            "Orders must be committed: take it out of .gitignore, or set ticketd.dir to"
            " another folder."
        )
        return GitFailure("git-failed", f"git ignores {said.splitlines()[1]}.", hint)
    if _NO_IDENTITY.search(said):
        hint = (
            'Run: git config user.name "Your Name" && git config user.email'
            " you@example.com"
        )
        return GitFailure(
            "no-identity",
            "git has no identity (user.name and user.email) to commit with.",
            hint,
        )
    return GitFailure(
        "git-failed", f"git failed: {said or f'exit code {done.returncode}'}"
    )
