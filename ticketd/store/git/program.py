"""Runs the git program."""

import os
import re
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ticketd.errors import GitFailure
from ticketd.store.checkout import OWN_CHECKOUT
from ticketd.system import processes

OLDEST = (2, 36)
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")

DROPPED = (
    # Git sets these for its hooks. They would point us at another index or checkout.
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    # These change how git reads a path, or what it prints.
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_EXTERNAL_DIFF",
    "GIT_DIFF_OPTS",
    "GIT_CONFIG",
)
_FIXED = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
# Settings that would change what git prints, or which files a command covers. A user's
# identity, signing, filters, line endings and safety settings still apply.
_OPTIONS = (
    "color.ui=never",
    "color.diff=never",
    "color.status=never",
    "core.abbrev=12",
    "core.quotePath=false",
    "diff.orderFile=/dev/null",  # Git for Windows knows this name too.
    "diff.relative=false",
    "grep.patternType=basic",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.diffMerges=separate",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
    "status.branch=false",
    "status.relativePaths=false",
    "status.renames=false",
    "status.short=false",
    "status.showStash=false",
    "status.showUntrackedFiles=normal",
    "submodule.recurse=false",
)
_PROGRAM = ("git", *(word for option in _OPTIONS for word in ("-c", option)))
_INSTALL = "Install git {}.{} or newer.".format(*OLDEST)
# How an old git turns down an option that it does not have.
_UNKNOWN_OPTION = re.compile(r"unknown (?:option|switch)|unrecognized argument|usage: ")
_BUSY = re.compile(
    r"\.lock': File exists|cannot lock ref|[Uu]nable to (?:create|lock).*\.lock|could"
    r" not lock"
)
# Git cannot list the worktrees in the instant when another git is adding one.
_HALF_MADE_WORKTREE = re.compile(rb"failed to read .*/commondir")
_PAUSES = (0.02, 0.2, 1)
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
    """Git gets its own session: killed along with an agent, it would leave locks."""
    inherited = {key: value for key, value in os.environ.items() if key not in DROPPED}
    if cwd.name == OWN_CHECKOUT:
        # Half deleted, it would pass for a folder of the code's checkout.
        inherited["GIT_CEILING_DIRECTORIES"] = str(cwd.parent)
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            [*_PROGRAM, "-C", str(cwd), *args],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={**inherited, **_FIXED, **env},
            pass_fds=keep_fds,
            **processes.own_group(),
        )
    except FileNotFoundError:
        message = "The git program was not found."
        raise GitFailure("git-failed", message, _INSTALL) from None
    with child:
        try:
            output, errors = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            # On SIGTERM git removes its locks. Its process group includes ssh.
            processes.end_group(child)
            raise
    done = subprocess.CompletedProcess(child.args, child.returncode, output, errors)
    if _met_unknown_option(args, done):
        require_version()
    return done


def _met_unknown_option(
    args: Sequence[str], done: subprocess.CompletedProcess[bytes]
) -> bool:
    """Only then is the version asked for, so the usual command pays nothing for it."""
    if args[0] == "version":
        return False
    if args[0] == "rev-parse" and done.stdout.startswith(b"--path-format"):
        return True  # rev-parse prints what it does not know.
    said = done.stderr.decode(errors="replace")
    return done.returncode != 0 and _UNKNOWN_OPTION.search(said) is not None


def require_version() -> None:
    said = attempt(Path(), "version").stdout.decode(errors="replace")
    found = re.search(r"(\d+)\.(\d+)\S*", said)
    if found and (int(found[1]), int(found[2])) < OLDEST:
        message = f"git {found[0]} is too old for ticketd."
        raise GitFailure("git-failed", message, _INSTALL)


def run(
    cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}
) -> bytes:
    done = attempt(cwd, *args, stdin=stdin, env=env)
    for seconds in _PAUSES:
        if not done.returncode or not _HALF_MADE_WORKTREE.search(done.stderr):
            break
        time.sleep(seconds)
        done = attempt(cwd, *args, stdin=stdin, env=env)
    if done.returncode:
        raise failure(done)
    return done.stdout


def query(cwd: Path, *args: str, env: Mapping[str, str] = {}) -> bytes:
    """For a command that exits with 1 to say "none". Any other failure is raised."""
    done = attempt(cwd, *args, env=env)
    if done.returncode not in (0, 1):
        raise failure(done)
    return done.stdout


def text(cwd: Path, *args: str) -> str:
    return os.fsdecode(run(cwd, *args)).removesuffix("\n")


def fields(output: bytes) -> list[str]:
    """The fields of output that was asked for with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def nul_separated(lines: Iterable[str]) -> bytes:
    """The input for a command that is given -z."""
    return os.fsencode("".join(f"{line}\0" for line in lines))


def failure(done: subprocess.CompletedProcess[bytes]) -> GitFailure:
    said = (done.stderr or done.stdout).decode(errors="replace").strip()
    if _BUSY.search(said):
        hint = (
            "Try again. If no git is running, delete the lock file; ticketd never does."
        )
        return GitFailure("git-busy", f"git is busy: {said.splitlines()[0]}", hint)
    if "ignored by one of your .gitignore" in said:
        hint = (
            "Orders must be committed: take it out of .gitignore,"
            " or set ticketd.dir to another folder."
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
    cause = said or f"exit code {done.returncode}"
    return GitFailure("git-failed", f"git failed: {cause}")
