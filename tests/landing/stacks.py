"""Checked results, made without running a night, and a check that costs nothing."""

import subprocess
from datetime import UTC, datetime

from msgspec.structs import replace

from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import Event, Order, Status
from ticketd.store.git.branches import Branches
from ticketd.store.git.commits import Commits
from ticketd.workspace.runner import Failure

_AT = datetime(2026, 3, 2, tzinfo=UTC)


def git(root, *args, stdin=""):
    done = subprocess.run(
        ["git", *args], cwd=root, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def results(root, count):
    """Each adds a file that is named after its order."""
    base = git(root, "rev-parse", "main")
    ids = [f"T{number:04}" for number in range(1, count + 1)]
    commits = (
        f"commit refs/heads/work/{name}\ncommitter A <a@example.invalid> 1 +0000\n"
        f"data 0\nfrom {base}\nM 644 inline {name}\ndata 0\n\n"
        for name in ids
    )
    git(root, "fast-import", "--quiet", stdin="".join(commits))
    tips = git(root, "rev-parse", *(f"work/{name}" for name in ids)).split()
    return [_checked(name, base, tip) for name, tip in zip(ids, tips, strict=True)]


def _checked(name, base, tip):
    events = (
        Event(1, "taken", "here", at=_AT),
        Event(2, "built", base, text="main", at=_AT),
        Event(3, "check", "passed", (("commit", tip),), at=_AT),
    )
    return replace(Order(name, "Do", Status.DONE, "en"), records=events)


def ledger(home):
    commits = Commits(home, home.main.folder)
    return Ledger(home, lambda _: [], Branches(home), commits, "main")


class Checker:
    """`fails` gets the names of the results in a commit. Each has passed alone."""

    def __init__(self, root, fails):
        self.runs = []
        self._root = root
        self._fails = fails
        self._passed = set()

    def _names(self, commit):
        listed = git(self._root, "ls-tree", "--name-only", commit).split()
        return frozenset(name for name in listed if name.startswith("T0"))

    def has_passed(self, commit):
        names = self._names(commit)
        return len(names) < 2 or names in self._passed

    def once(self, commit, alone):
        names = self._names(commit)
        self.runs.append(names)
        if self._fails(names):
            return Failure("the check exited with 1")
        self._passed.add(names)
        return None
