"""What is said to the remote: where is the branch, fetch it, push it."""

import random
import re
import subprocess
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from msgspec import Struct

from ticketd.errors import GitFailure
from ticketd.store.git import refs, remotes
from ticketd.store.home.home import Home
from ticketd.store.remote import code
from ticketd.store.settings import Remote

T = TypeVar("T")

LOOK_SECONDS = 10
_TRANSFER_SECONDS = 60
_LARGE_FILES_SECONDS = 1800
_RATE_SECONDS = 300
_LONGEST_RATE_PAUSE = 30
_LOCK_PAUSES = (0.1, 0.3, 1.0)

_REFUSAL = re.compile(r"\[remote rejected\] (.*)")
_TIP_MOVED = re.compile(r"but expected|incorrect old value|reference already exists")
_REF_LOCKED = re.compile(r"\.lock': File exists")
_TOO_FAST = re.compile(
    r"(?:error:|HTTP) 429\b|too many (?:requests|times|pushes)|rate[ -]limit(?:ed)?\b",
    re.IGNORECASE,
)
_URL = re.compile(r"\S+://\S+|\S+@\S+:\S+")


class RateLimited(GitFailure):
    def __init__(self, remote: Remote, said: str) -> None:
        message = f"{remote.name} is limiting the rate of requests: {said}"
        super().__init__("remote-refused", message, "Try again later.")


class RatePause:
    """Waits out refusals for rate, longer each time. Hold no lock meanwhile."""

    def __init__(self) -> None:
        self._give_up = time.monotonic() + _RATE_SECONDS
        self._seconds = 1

    def is_spent(self) -> bool:
        return time.monotonic() > self._give_up

    def sleep(self) -> None:
        time.sleep(self._seconds * random.uniform(0.5, 1))
        self._seconds = min(2 * self._seconds, _LONGEST_RATE_PAUSE)


def patiently(action: Callable[[], T]) -> T:
    pause = RatePause()
    while True:
        try:
            return action()
        except RateLimited:
            if pause.is_spent():
                raise
        pause.sleep()


class Link(Struct, frozen=True):
    home: Home
    remote: Remote
    deadline: float = float("inf")  # For all calls together, by time.monotonic.

    def seconds_left(self, most: float) -> float:
        return max(0, min(most, self.deadline - time.monotonic()))

    def branches(self, *patterns: str) -> dict[str, str]:
        """The commit of each of the remote's branches, by its full ref."""
        done = self._call(remotes.list_branches, LOOK_SECONDS, *patterns)
        if done.returncode:
            raise self._unreachable(_said(done))
        lines = done.stdout.decode(errors="replace").splitlines()
        return {ref: commit for commit, ref in (line.split("\t") for line in lines)}

    def tip(self) -> str | None:
        """None if the remote has no such branch."""
        return self.branches(self.remote.ref).get(self.remote.ref)

    def fetch(self) -> str | None:
        """Call it under the write lock: two fetches could finish in the wrong order."""
        root = self.home.main_root
        tip = self._fetch(remotes.fetch)
        is_shallow = (self.home.common_dir / "shallow").exists()
        if tip and is_shallow and refs.is_cut_off(root, tip):
            # Or the missing commits would make the branch look rewritten.
            return self._fetch(remotes.fetch_whole)
        return tip

    def _fetch(self, ask: Callable[..., remotes.Reply]) -> str | None:
        home, began = self.home, self.home.clock().timestamp()
        more = code.refspecs(home) if home.settings.shares_code else []
        orders = f"+{self.remote.ref}:{refs.FETCHED}"
        done = self._call(ask, _TRANSFER_SECONDS, orders, *more)
        if b"couldn't find remote ref" in done.stderr:
            return None
        if done.returncode:
            raise self._unreachable(_said(done))
        if more:
            code.take_in(home, began, partial(self._lfs, remotes.fetch_large_files))
        return refs.commit_of(self.home.main_root, refs.FETCHED)

    def _lfs(self, ask: Callable[..., remotes.Reply], commit: str) -> None:
        """A reader's deadline does not apply. Git LFS ends a transfer that stalls."""
        if not remotes.has_lfs(self.home.main_root):
            return
        done = Link(self.home, self.remote)._call(ask, _LARGE_FILES_SECONDS, commit)
        if done.returncode:
            done.stderr += done.stdout  # It names a missing file there.
            message = f"Git LFS has failed with {self.remote.name}: {_said(done)}"
            raise GitFailure("remote-refused", message)

    def give_sign(self, machine: str) -> None:
        now = self.home.clock().timestamp()
        commit = remotes.empty_commit(self.home.main_root, f"{machine} is alive", now)
        self._push_aside(code.ALIVE, f"+{commit}:{code.ALIVE}{machine}")

    def withdraw_sign(self, machine: str) -> None:
        self._push_aside(code.ALIVE, f":{code.ALIVE}{machine}")

    def update(self, updates: Mapping[str, remotes.Update]) -> None:
        """All or none, with no record in the orders."""
        if updates:
            self._push_aside(next(iter(updates)), None, updates)
            code.note_pushed(self.home, updates)

    def _push_aside(
        self, to: str, refspec: str | None, along: Mapping[str, remotes.Update] = {}
    ) -> None:
        done = self._call(remotes.push, _TRANSFER_SECONDS, refspec, False, along)
        verdict = done.stdout.decode(errors="replace")
        if refusal := _REFUSAL.search(verdict):
            message = f"{self.remote.name} refused a push to {to} {refusal[1]}"
            raise GitFailure("remote-refused", f"{message}: {_said(done)}")
        if "[rejected]" in verdict:
            message = f"{self.remote.name} has changed since the last fetch."
            raise GitFailure("remote-refused", message, "Try again.")
        if done.returncode:
            raise self._unreachable(_said(done))

    def push(
        self, commit: str, hooks: bool = False, along: Mapping[str, remotes.Update] = {}
    ) -> bool:
        """False if another machine was first. The orders' branch is never forced."""
        for update in along.values():
            self._lfs(remotes.push_large_files, update.commit)
        refspec = f"{commit}:{self.remote.ref}"
        done = self._call(remotes.push, _TRANSFER_SECONDS, refspec, hooks, along)
        if not done.returncode:
            code.note_pushed(self.home, along)
            return True
        verdict = done.stdout.decode(errors="replace")
        if "[rejected]" in verdict:
            return False
        refusal = _REFUSAL.search(verdict)
        if refusal is None:
            raise self._unreachable(_said(done))
        if self._was_outrun(commit, verdict + done.stderr.decode(errors="replace")):
            return False
        message = f"{self.remote.name} refused the push {refusal[1]}: {_said(done)}"
        raise GitFailure("remote-refused", message)

    def _was_outrun(self, commit: str, said: str) -> bool:
        """Servers word a lost race like other refusals, so the branch is looked at."""
        if _TIP_MOVED.search(said):
            return True
        pauses = [0.0]
        if _REF_LOCKED.search(said):
            pauses += _LOCK_PAUSES  # The winner may not have finished yet.
        for pause in pauses:
            time.sleep(pause)
            tip = self.tip()
            if tip and not refs.contains(self.home.main_root, commit, tip):
                return True
        return False

    def _call(
        self, ask: Callable[..., remotes.Reply], seconds: float, *args: object
    ) -> remotes.Reply:
        seconds = self.seconds_left(seconds)
        try:
            done = ask(self.home.main_root, self.remote.name, seconds, *args)
        except subprocess.TimeoutExpired:
            raise self._unreachable(f"no reply within {seconds:.0f} s") from None
        if done.returncode and self._is_about_rate(done):
            raise RateLimited(self.remote, _said(done))
        return done

    def _is_about_rate(self, done: remotes.Reply) -> bool:
        said = (done.stderr + done.stdout).decode(errors="replace")
        # The project itself may be called rate-limit.
        without_names = _URL.sub("", said).replace(self.remote.branch, "")
        return _TOO_FAST.search(without_names) is not None

    def _unreachable(self, why: str) -> GitFailure:
        message = f"{self.remote.name} cannot be reached: {why.rstrip('.')}."
        return GitFailure("remote-unreachable", message, "Try again later.")


def _said(done: remotes.Reply) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return " ".join(
        line.removeprefix("fatal: ").strip()
        for line in lines[:8]
        if not line.startswith("hint:")
    )
