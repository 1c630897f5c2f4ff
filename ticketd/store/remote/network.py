"""What is said to the remote: where is the branch, fetch it, push it.

Git never gets to prompt.
"""

import random
import re
import subprocess
import time
from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct

from ticketd.errors import GitFailure
from ticketd.store.git import program, refs
from ticketd.store.home.home import Home
from ticketd.store.settings import Remote

T = TypeVar("T")

LOOK_SECONDS = 10
_TRANSFER_SECONDS = 60
_RATE_SECONDS = 300
_LONGEST_RATE_PAUSE = 30
_LOCK_PAUSES = (0.1, 0.3, 1.0)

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


def patiently(action: Callable[[], T]) -> T:
    """Waits out a refusal for rate. `action` must not keep a lock when it fails."""
    give_up = time.monotonic() + _RATE_SECONDS
    pause = 1
    while True:
        try:
            return action()
        except RateLimited:
            if time.monotonic() > give_up:
                raise
        time.sleep(pause * random.uniform(0.5, 1))
        pause = min(2 * pause, _LONGEST_RATE_PAUSE)


class Link(Struct, frozen=True):
    home: Home
    remote: Remote
    deadline: float = float("inf")  # For all calls together, by time.monotonic.

    def seconds_left(self, most: float) -> float:
        return max(0, min(most, self.deadline - time.monotonic()))

    def branches(self, *patterns: str) -> dict[str, str]:
        """The commit of each of the remote's branches, by its full ref."""
        asked = ("ls-remote", "--heads", self.remote.name, *patterns)
        done = self._call(LOOK_SECONDS, *asked)
        if done.returncode:
            raise self._unreachable(_said(done))
        lines = done.stdout.decode(errors="replace").splitlines()
        return {ref: commit for commit, ref in (line.split("\t") for line in lines)}

    def tip(self) -> str | None:
        """None if the remote has no such branch."""
        return self.branches(self.remote.ref).get(self.remote.ref)

    def fetch(self) -> str | None:
        """Call it under the write lock: two fetches could finish in the wrong order."""
        refspec = f"+{self.remote.ref}:{refs.FETCHED}"
        done = self._call(_TRANSFER_SECONDS, *_FETCH, self.remote.name, refspec)
        if b"couldn't find remote ref" in done.stderr:
            return None
        if done.returncode:
            raise self._unreachable(_said(done))
        return program.text(self.home.main_root, "rev-parse", refs.FETCHED)

    def push(self, commit: str, hooks: bool = False) -> bool:
        """False if another machine was first. It is never by force."""
        command = [*_PUSH, self.remote.name, f"{commit}:{self.remote.ref}"]
        if not hooks:
            command.insert(1, "--no-verify")
        done = self._call(_TRANSFER_SECONDS, *command)
        if not done.returncode:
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

    def _call(self, seconds: float, *args: str) -> subprocess.CompletedProcess[bytes]:
        seconds = self.seconds_left(seconds)
        options = ["-c", "credential.interactive=false"]
        options += ["-c", f"remote.{self.remote.name}.mirror=false"]
        try:
            # From the main checkout, because that is where a relative URL starts.
            done = program.attempt(
                self.home.main_root, *options, *args, env=_NO_PROMPTS, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise self._unreachable(f"no reply within {seconds:.0f} s") from None
        if done.returncode and self._is_about_rate(done):
            raise RateLimited(self.remote, _said(done))
        return done

    def _is_about_rate(self, done: subprocess.CompletedProcess[bytes]) -> bool:
        said = (done.stderr + done.stdout).decode(errors="replace")
        # The project itself may be called rate-limit.
        without_names = _URL.sub("", said).replace(self.remote.branch, "")
        return _TOO_FAST.search(without_names) is not None

    def _unreachable(self, why: str) -> GitFailure:
        message = f"{self.remote.name} cannot be reached: {why.rstrip('.')}."
        return GitFailure("remote-unreachable", message, "Try again later.")


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return " ".join(
        line.removeprefix("fatal: ").strip()
        for line in lines[:8]
        if not line.startswith("hint:")
    )
