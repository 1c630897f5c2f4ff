"""The forms for a text about a whole order: renew, tell and reopen."""

from ticketd.protocol.model import Status
from ticketd.protocol.moves import offers
from ticketd.protocol.runs import supervision
from ticketd.web.views.blocks import Compose, MessageBlock, PageBlock, section
from ticketd.web.views.scene import Scene, SceneOrder, Wish

_BLOCKED_SHOWN = 50


def _allowed(subject: SceneOrder) -> list[str]:
    """The purposes that the protocol allows now, the most fitting first."""
    if subject.head.archived:
        return []
    allowed = []
    # A FAILED order could be renewed or reopened, and one form is enough.
    if offers.renew(subject.order, subject.at):
        allowed.append("renew")
    elif offers.reopen(subject.order, subject.at):
        allowed.append("reopen")
    if offers.tell(subject.order, subject.at):
        allowed.append("tell")
    return allowed


def _form(subject: SceneOrder, purpose: str, wish: Wish) -> Compose | None:
    """A text that has been begun keeps its form, whatever has become of the order."""
    head, allowed = subject.head, _allowed(subject)
    key = f"{purpose}-{head.key}"
    why, report = "", ""
    if purpose == "renew":
        why = supervision.why_blocked(subject.order) or ""
        if not why and subject.order.report:
            report = subject.order.report.text
    if purpose in allowed:
        return Compose(key, head, purpose, move=purpose, why=why, report=report)
    waiting: tuple[int, ...] = ()
    if purpose == "renew" and not head.archived:
        questions = offers.renew_awaits(subject.order, subject.at)
        waiting = tuple(each.number for each in questions)
    begun = f"{head.key}/{purpose}" in wish.drafts
    if not (begun or waiting):
        return None
    move = next(iter(allowed), None)
    return Compose(key, head, purpose, move, begun, waiting, why, report)


def forms(subject: SceneOrder, purposes: tuple[str, ...], wish: Wish) -> list[Compose]:
    found = (_form(subject, purpose, wish) for purpose in purposes)
    return [form for form in found if form]


def blocked(scene: Scene, wish: Wish) -> list[PageBlock]:
    """The BLOCKED orders, and those for which the user has begun a Renew."""
    rows = [row for row in scene.active if row.heading.get("status") == Status.BLOCKED]
    latest = {row.name for row in rows[-_BLOCKED_SHOWN:]}
    shown: list[PageBlock] = []
    for row in scene.active:
        begun = f"{scene.key(row)}/renew" in wish.drafts
        if row.name in latest or (begun and row.heading):
            shown += forms(scene.subject(row), ("renew",), wish)
    if not rows:
        return shown
    if len(rows) > len(latest):
        shown.append(MessageBlock("more-blocked"))
    return section("blocked", shown, len(rows))
