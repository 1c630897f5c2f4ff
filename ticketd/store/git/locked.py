"""The git commands that change a checkout. They are run under the write lock."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ticketd.errors import GitFailure
from ticketd.store.git import program
from ticketd.store.git.program import NO_HOOKS, nul_separated

BUSY_SECONDS = 5

_DURABLE = (
    *("-c", "core.fsync=committed,reference,index"),
    # On macOS, git's default only hands the data to the drive's cache.
    *("-c", "core.fsyncMethod=fsync"),
    *("-c", "gc.auto=0"),
    *("-c", "maintenance.auto=false"),
)
_FORWARD = ("merge", "--quiet", "--ff-only", "--no-autostash", "--no-verify-signatures")
_REF_HAS_MOVED = (b"but expected", b"reference already exists")


class Overtaken(GitFailure):
    """Someone else changed a file or the branch first, so nothing was written."""

    def __init__(self, what: str = "The file or its branch keeps changing.") -> None:
        super().__init__("git-busy", what, "Try again.")


def pause(attempt: int) -> None:
    time.sleep(min(0.25, 0.01 * 2**attempt) * (0.5 + os.urandom(1)[0] / 256))


class LockedGit(Struct, frozen=True):
    root: Path
    # Git inherits the lock, which so stays held if ticketd is killed before git ends.
    lock_fds: tuple[int, ...]

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        """For store/git/ alone. It retries while git's own locks are taken."""
        give_up = time.monotonic() + BUSY_SECONDS
        attempt = 0
        while True:
            done = program.attempt(
                self.root,
                *_DURABLE,
                *args,
                stdin=stdin,
                env=env,
                keep_fds=self.lock_fds,
            )
            if done.returncode == 0:
                return done.stdout
            if any(words in done.stderr for words in _REF_HAS_MOVED):
                raise Overtaken
            error = program.failure(done)
            if error.code != "git-busy" or time.monotonic() > give_up:
                raise error
            attempt += 1
            pause(attempt)

    def move_ref(self, ref: str, old: str | None, new: str | None, why: str) -> None:
        """Raises `Overtaken` unless the ref is at `old`. None stands for no commit."""
        change = [ref, new] if new else ["-d", ref]
        self.run(*NO_HOOKS, "update-ref", "--no-deref", "-m", why, *change, old or "")

    def stage_as_in(self, revision: str, paths: Sequence[str]) -> None:
        """No other path of the index changes, and no file."""
        assert paths  # With none, git would reset the whole index.
        given = ("--pathspec-from-file=-", "--pathspec-file-nul")
        reset = ("reset", "--quiet", *given, revision, "--")
        self.run(*NO_HOOKS, *reset, stdin=nul_separated(paths))

    def fast_forward(self, commit: str) -> None:
        self.run(*NO_HOOKS, *_FORWARD, commit)

    def land(self, commit: str) -> None:
        """A fast-forward that would rather fail than overwrite an ignored file."""
        reason = {"GIT_REFLOG_ACTION": "ticketd: land"}
        self.run(*NO_HOOKS, *_FORWARD, "--no-overwrite-ignore", commit, env=reason)

    def reset_but_for_files(self, commit: str) -> None:
        self.run(*NO_HOOKS, "reset", "--quiet", "--mixed", commit)

    def reset_but_for_edits(self, commit: str) -> None:
        self.run(*NO_HOOKS, "reset", "--quiet", "--keep", commit)

    def reset_all(self, commit: str) -> None:
        self.run(*NO_HOOKS, "reset", "--quiet", "--hard", commit)

    def rename_branch(self, name: str) -> None:
        self.run(*NO_HOOKS, "branch", "--move", "--force", name)

    def remove_worktree(self, root: Path) -> None:
        self.run("worktree", "remove", "--force", str(root))

    def configure(self, key: str, value: str) -> None:
        self.run("config", key, value)

    def unconfigure(self, key: str) -> None:
        self.run("config", "--unset-all", key)
