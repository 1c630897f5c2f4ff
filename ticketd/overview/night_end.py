"""The digest at the end of `work`, and its short form for a notice."""

from ticketd.ops import notify
from ticketd.overview.digest import Digest, digest
from ticketd.store import supervisors
from ticketd.store.home.home import Home

_IDS_IN_A_NOTICE = 5


def close(home: Home, work_left: bool = False) -> Digest:
    """The digest that `work` prints. With no work left, its period is over."""
    found = digest(home)
    supervisors.end_night(home, work_left)
    return found


def send_notice(home: Home, found: Digest, stopped: str | None) -> None:
    """The short form, at the end of `work`: IDs and counts, and no order's text."""
    if not found.orders:
        return
    asking = [each.pending.order.id for each in found.waiting]
    stalled = [each.row.id for each in found.stalled if each.recent]
    parts = [
        f"{len(found.finished)} finished",
        _count(asking, "waiting for an answer"),
        _count(stalled, "stalled or failed"),
        f"{len(found.decided)} decided for you" if found.decided else "",
        f"{len(found.left)} left" if found.left else "",
    ]
    counts = ", ".join(filter(None, parts))
    if stopped:
        counts = f"it was stopped early, with {counts}"
    quotes = [
        f"{each.pending.order.id} {each.pending.question.ref}:"
        f" {each.pending.question.asked.text}"
        for each in found.waiting
    ]
    notify.digest(home, found.orders[0].order, counts, quotes)


def _count(order_ids: list[str], what: str) -> str:
    unique = list(dict.fromkeys(order_ids))
    if not unique:
        return ""
    named = unique[:_IDS_IN_A_NOTICE]
    if len(unique) > len(named):
        named.append("…")
    return f"{len(unique)} {what} ({', '.join(named)})"
