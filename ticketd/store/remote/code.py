"""What `remote setup --code` shares: the orders' branches, and signs of life."""

from contextlib import suppress

from ticketd.errors import GitFailure, Refused
from ticketd.protocol import names
from ticketd.protocol.runs import fits
from ticketd.protocol.runs.machines import MachineSigns
from ticketd.store.git import checkouts, refs, remotes
from ticketd.store.git.branches import CARRIED, WORK
from ticketd.store.home.home import Home
from ticketd.store.state import Table

ALIVE = "refs/ticketd/alive/"  # On the remote. A machine's name follows.
_FETCHED_ALIVE = "refs/ticketd/remote/alive/"
_FETCHED = "refs/ticketd/remote/work/"
# Where each branch was on the remote when the local one last followed it.
_FOLLOWED = "refs/ticketd/remote/followed/"
REFSPECS = (f"+{WORK}*:{_FETCHED}*", f"+{ALIVE}*:{_FETCHED_ALIVE}*")
_POLLS_A_FETCH = 15

_SIGNS = Table("remote-signs", MachineSigns)


def signs(home: Home) -> MachineSigns | None:
    return _SIGNS.get(home) if home.settings.shares_code else None


def is_due(home: Home) -> bool:
    """A poll sees only the orders' branch, which a sign of life does not move."""
    if not home.settings.shares_code:
        return False
    known = signs(home)
    age = home.clock().timestamp() - (known.fetched_at if known else 0)
    return not 0 <= age < _POLLS_A_FETCH * home.settings.fetch_seconds


def take_in(home: Home, fetched_at: float) -> None:
    """After a fetch, under the write lock."""
    times = remotes.listed(home.main_root, _FETCHED_ALIVE, "committerdate:unix")
    by_machine = {name: float(time or 0) for name, time in times.items()}
    _SIGNS.put(home, MachineSigns(fetched_at, by_machine))
    followed = remotes.listed(home.main_root, _FOLLOWED)
    for topic, tip in remotes.listed(home.main_root, _FETCHED).items():
        if tip != followed.get(topic) and names.is_id(topic.partition(".")[0]):
            with suppress(GitFailure):  # The next fetch tries again.
                _follow(home, topic, tip, followed.get(topic))


def _follow(home: Home, topic: str, tip: str, followed: str | None) -> None:
    """A branch that has changed both here and there is left as it is."""
    root = home.main_root
    local = refs.commit_of(root, WORK + topic)
    if local is None or local == followed or refs.contains(root, tip, local):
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


def _topics(order_id: str) -> tuple[str, str]:
    return order_id, fits.topic(order_id)


def abandon(home: Home, order_id: str) -> None:
    """Puts an order's branches back to what the remote has."""
    for topic in _topics(order_id):
        if tip := refs.commit_of(home.main_root, _FETCHED + topic):
            _move(home, topic, tip, refs.commit_of(home.main_root, WORK + topic))


def unpushed(home: Home, order_id: str) -> dict[str, remotes.Update]:
    """Those of an order's branches that the remote has otherwise, by their refs."""
    found = {}
    for topic in _topics(order_id):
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


def note_pushed(home: Home, ref: str, tip: str) -> None:
    topic = ref.removeprefix(WORK)
    refs.update(home.main_root, {_FETCHED + topic: tip, _FOLLOWED + topic: tip})
