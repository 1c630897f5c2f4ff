"""The branches at one moment. A few `stat` calls say whether that has passed."""

import os
import time
from functools import cached_property
from pathlib import Path

from ticketd.store import files
from ticketd.store.git import checkouts, program, refs
from ticketd.store.repo import Repo

LOCAL = "refs/heads/"
REMOTE = "refs/remotes/"
WORK = f"{LOCAL}work/"
NEXT = f"{LOCAL}ticketd/next"
_MARKS = "refs/ticketd/next/"  # Each is followed by an order's ID, and names its tip.
WAITING = f"{_MARKS}waiting/"  # It has yet to go through `ticketd/next`.
LAST = f"{_MARKS}last/"  # The user has left it out, so it comes last there.
# Followed by an ID: a removed branch that the base has only as a squash.
LANDED = "refs/ticketd/landed/"
# Followed by ID/RESULT/COMMIT: what `land --branch` has made of a result.
_OFFERED = "refs/ticketd/offered/"
CARRIED = "refs/ticketd/carried/"
# Followed by a base's name: where it is on the remote that shares code.
REMOTE_BASES = "refs/ticketd/remote/bases/"
_TICK_NS = 20_000_000  # Two changes within a tick of the clock look like one.


def offer_ref(order_id: str, result: str, offer: str) -> str:
    return f"{_OFFERED}{order_id}/{result}/{offer}"


def may_have_work(repo: Repo) -> bool:
    """False only if no order has a branch. It starts no git."""
    common = repo.common_dir
    if (common / "reftable").is_dir() or any((common / WORK).glob("*")):
        return True
    return WORK.encode() in (files.read(common / "packed-refs") or b"")


def _signatures(common: Path) -> list[files.Signature | None]:
    """Git moves a branch by renaming a file, which changes the folder."""
    places = [common / name for name in ("HEAD", "packed-refs", "reftable")]
    for top in (LOCAL, REMOTE, _MARKS, REMOTE_BASES):
        places += [Path(folder) for folder, _, _ in os.walk(common / top)]
    return [files.signature(place) for place in places]


class Branches:
    def __init__(self, repo: Repo) -> None:
        self._root = checkouts.main_root(repo)
        self._common = repo.common_dir
        self._seen = _signatures(self._common)
        newest = max((each[0] for each in self._seen if each), default=0)
        self._settled = abs(time.time_ns() - newest) > _TICK_NS
        self._holding: dict[str, list[str]] = {}
        self._commits: dict[str, str | None] = {}

    def are_current(self) -> bool:
        return self._settled and _signatures(self._common) == self._seen

    @cached_property
    def _refs(self) -> dict[str, str]:
        return refs.below(self._root, LOCAL, REMOTE, _MARKS, REMOTE_BASES)

    @cached_property
    def marks(self) -> dict[str, str]:
        return {ref: tip for ref, tip in self._refs.items() if ref.startswith(_MARKS)}

    @cached_property
    def tips(self) -> dict[str, str]:
        """By the ref's full name: the local branches, and those fetched."""
        found = self._refs.items()
        return {ref: tip for ref, tip in found if ref.startswith((LOCAL, REMOTE))}

    def of_remote(self, base: str) -> str | None:
        return self._refs.get(REMOTE_BASES + base)

    @cached_property
    def of_orders(self) -> dict[str, str]:
        """The tip of each order's branch, by the order's ID."""
        return {
            ref.removeprefix(WORK): tip
            for ref, tip in self.tips.items()
            if ref.startswith(WORK)
        }

    @cached_property
    def users_own(self) -> str:
        """The branch that the user is on, unless they are only looking at a result."""
        asked = ("symbolic-ref", "--quiet", "HEAD")
        ref = os.fsdecode(program.query(self._root, *asked)).strip()
        if ref in self.tips and ref != NEXT and not ref.startswith(WORK):
            return ref.removeprefix(LOCAL)
        names = ("main", "master", "HEAD", *self.tips)  # HEAD may have no commit yet.
        return next(filter(self.commit_of, names), "HEAD")

    def named(self, name: str) -> str | None:
        return self.tips.get(LOCAL + name) or self.tips.get(REMOTE + name)

    def commit_of(self, name: str) -> str | None:
        """For a branch, a tag or a commit."""
        if tip := self.named(name):
            return tip
        if name not in self._commits:
            self._commits[name] = refs.commit_of(self._root, f"{name}^{{commit}}")
        return self._commits[name]

    def holding(self, commit: str) -> list[str]:
        """The refs of the branches that have the commit."""
        if commit not in self._holding:
            options = ("--format=%(refname)", f"--contains={commit}")
            listed = program.text(self._root, "for-each-ref", *options, LOCAL, REMOTE)
            self._holding[commit] = listed.splitlines()
        return self._holding[commit]

    @cached_property
    def _kept(self) -> dict[str, str]:
        return refs.below(self._root, LANDED, _OFFERED)

    def offers(self, order_id: str, commit: str) -> list[str]:
        """What was offered of the result, and the branches that go on from there."""
        prefix = offer_ref(order_id, commit, "")
        made = [tip for ref, tip in self._kept.items() if ref.startswith(prefix)]
        later = [self.tips.get(ref) for each in made for ref in self.holding(each)]
        return list(dict.fromkeys(filter(None, [*made, *later])))

    def results_holding(self, commit: str) -> list[str]:
        """The tips of the orders' branches that have the commit, removed or not."""
        options = ("--format=%(objectname)", f"--contains={commit}")
        key = f"{WORK} {commit}"
        if key not in self._holding:
            listed = program.text(self._root, "for-each-ref", *options, WORK, LANDED)
            self._holding[key] = listed.split()
        return self._holding[key]

    def began_at(self, order_id: str) -> str | None:
        """Where the order's branch was made, for as long as its reflog says so."""
        ref = WORK + order_id
        if ref not in self._commits:
            listed = program.query(self._root, "rev-list", "--walk-reflogs", ref, "--")
            self._commits[ref] = next(reversed(listed.decode().split()), None)
        return self._commits[ref]

    def keep(self, order_id: str, tip: str) -> None:
        """For a branch that is about to be made anew."""
        refs.update(self._root, {f"{CARRIED}{order_id}/{tip}": tip})
