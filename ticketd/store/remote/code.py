"""What `remote setup --code` shares: the orders' branches, and signs of life."""

from collections.abc import Callable, Mapping

from ticketd.errors import GitFailure, Refused
from ticketd.protocol import names
from ticketd.protocol.runs import fits
from ticketd.protocol.runs.machines import MachineSigns
from ticketd.store.git import checkouts, refs, remotes
from ticketd.store.git.branches import (
    CARRIED,
    LANDED,
    LOCAL,
    REMOTE_BASES,
    WORK,
    Branches,
)
from ticketd.store.home.home import Home
from ticketd.store.state import Table

ALIVE = "refs/ticketd/alive/"  # On the remote. A machine's name follows.
_FETCHED_ALIVE = "refs/ticketd/remote/alive/"
_FETCHED = "refs/ticketd/remote/work/"
# Where each branch was on the remote when the local one last followed it.
_FOLLOWED = "refs/ticketd/remote/followed/"
_FETCHED_LANDED = f"{LANDED}remote/"
_REFSPECS = (
    f"+{WORK}*:{_FETCHED}*",
    f"+{ALIVE}*:{_FETCHED_ALIVE}*",
    f"+{LANDED}*:{_FETCHED_LANDED}*",
)
_POLLS_A_FETCH = 15
_DEAD_SECONDS = 2 * 86_400  # Longer than any machine may state that it is silent.

Download = Callable[[str], None]  # Brings a commit's files from Git LFS.

_SIGNS = Table("remote-signs", MachineSigns)
_UNFOLLOWED = Table("remote-unfollowed", list[str])
_NIGHTS_BASE = Table("remote-base", str)


def refspecs(home: Home) -> list[str]:
    """A base is asked for by a pattern, which is no error if the remote lacks it."""
    bases = (f"+{LOCAL}{name}*:{REMOTE_BASES}{name}*" for name in _bases(home))
    return [*_REFSPECS, *bases]


def _bases(home: Home) -> list[str]:
    branches = Branches(home)
    likely = {branches.users_own, _NIGHTS_BASE.get(home) or "", "main", "master"}
    return sorted(name for name in likely if LOCAL + name in branches.tips)


def watch_base(home: Home, name: str) -> bool:
    """Fetches bring it from now on. True if they have not so far."""
    before = _bases(home)
    _NIGHTS_BASE.put(home, name)
    return name not in before


def signs(home: Home) -> MachineSigns | None:
    return _SIGNS.get(home) if home.settings.shares_code else None


def is_due(home: Home) -> bool:
    """A poll sees only the orders' branch, which a sign of life does not move."""
    if not home.settings.shares_code:
        return False
    known = signs(home)
    age = home.clock().timestamp() - (known.fetched_at if known else 0)
    return not 0 <= age < _POLLS_A_FETCH * home.settings.fetch_seconds


def dead_signs(home: Home) -> dict[str, remotes.Update]:
    """Deletes those of machines that are long gone, unless one is renewed meanwhile."""
    commits = _below(home, _FETCHED_ALIVE)  # First, so that none has an older's time.
    times, now = _times_of_signs(home), home.clock().timestamp()
    return {
        ALIVE + name: remotes.Update("", commit)
        for name, commit in commits.items()
        if now - times.get(name, now) > _DEAD_SECONDS
    }


def _times_of_signs(home: Home) -> dict[str, float]:
    times = remotes.listed(home.main_root, _FETCHED_ALIVE, "committerdate:unix")
    return {name: float(time or 0) for name, time in times.items()}


def take_in(home: Home, fetched_at: float, download: Download) -> None:
    """After a fetch, under the write lock."""
    _SIGNS.put(home, MachineSigns(fetched_at, _times_of_signs(home)))
    followed, failures = _below(home, _FOLLOWED), []
    for topic, tip in fetched(home).items():
        if tip != followed.get(topic) and names.is_id(topic.partition(".")[0]):
            try:
                _follow(home, topic, tip, followed.get(topic), download)
            except GitFailure as error:  # The next fetch tries again.
                failures.append(f"work/{topic} is not up to date here. {error}")
    _UNFOLLOWED.put(home, failures)


def warnings(home: Home) -> list[str]:
    return (_UNFOLLOWED.get(home) or []) if home.settings.shares_code else []


def fetched(home: Home) -> dict[str, str]:
    """The tips of the remote's `work/*`, by the rest of their names."""
    return _below(home, _FETCHED)


def _below(home: Home, prefix: str) -> dict[str, str]:
    found = refs.below(home.main_root, prefix)
    return {ref.removeprefix(prefix): commit for ref, commit in found.items()}


def _follow(
    home: Home, topic: str, tip: str, followed: str | None, download: Download
) -> None:
    """A branch that has changed both here and there is left as it is."""
    root = home.main_root
    local = refs.commit_of(root, WORK + topic)
    if local is None or local == followed or refs.contains(root, tip, local):
        download(tip)
        _move(home, topic, tip, local)
    elif refs.contains(root, local, tip):
        refs.update(root, {_FOLLOWED + topic: tip})


def _move(home: Home, topic: str, tip: str, local: str | None) -> None:
    """Commits that only the local branch has are kept under another ref."""
    root = home.main_root
    moved = {WORK + topic: tip, _FOLLOWED + topic: tip}
    if local not in (None, tip) and checkouts.is_checked_out(root, WORK + topic):
        return
    if local and not refs.contains(root, tip, local):
        moved[f"{CARRIED}{topic}/{local}"] = local
    refs.update(root, moved)


def topics(order_id: str) -> tuple[str, str]:
    return order_id, fits.topic(order_id)


def abandon(home: Home, order_id: str) -> None:
    """Puts an order's branches back to what the remote has."""
    for topic in topics(order_id):
        if tip := refs.commit_of(home.main_root, _FETCHED + topic):
            _move(home, topic, tip, refs.commit_of(home.main_root, WORK + topic))


def unpushed(home: Home, order_id: str) -> dict[str, remotes.Update]:
    """Those of an order's branches that the remote has otherwise, by their refs."""
    found = {}
    for topic in topics(order_id):
        if tip := refs.commit_of(home.main_root, WORK + topic):
            there = refs.commit_of(home.main_root, _FETCHED + topic)
            if there and there != refs.commit_of(home.main_root, _FOLLOWED + topic):
                raise Refused(
                    "conflict",
                    f"work/{topic} has commits on the remote that it lacks here.",
                    f"Merge {_FETCHED}{topic} into it, and switch away from it.",
                )
            if tip != there:
                found[WORK + topic] = remotes.Update(tip, there)
    return found


def keeping_landed(home: Home, order_id: str, tip: str) -> dict[str, remotes.Update]:
    """A new clone needs the checked commit, to tell that the base has its squash."""
    there = refs.commit_of(home.main_root, _FETCHED_LANDED + order_id)
    return {LANDED + order_id: remotes.Update(tip, there)}


def note_pushed(home: Home, updates: Mapping[str, remotes.Update]) -> None:
    moved = {
        prefix + ref.removeprefix(WORK): update.commit or None
        for ref, update in updates.items()
        if ref.startswith(WORK)
        for prefix in (_FETCHED, _FOLLOWED)
    }
    refs.update(home.main_root, moved)
