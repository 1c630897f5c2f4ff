"""The digest: what waits, what has stalled, what was decided and what is finished."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import groupby
from typing import TypeVar

from msgspec.structs import replace

from ticketd.overview.digest import DecidedForYou, Digest, Left
from ticketd.web.views import checklists, composing, entries, inbox, orders, timeline
from ticketd.web.views.batches import batches
from ticketd.web.views.blocks import (
    EntryBlock,
    Heading,
    MessageBlock,
    More,
    PageBlock,
    SummaryBlock,
    problems,
    section,
)
from ticketd.web.views.scene import Scene, Wish

T = TypeVar("T")

_PERIODS = {
    "12h": timedelta(hours=12),
    "24h": timedelta(hours=24),
    "7d": timedelta(days=7),
}
_PAGE = 20


def blocks(scene: Scene, wish: Wish) -> list[PageBlock]:
    period, since = "", None
    if wish.order in _PERIODS:
        period = wish.order
        since = scene.home.now() - _PERIODS[period]
    found = scene.digest(since)
    sections = _sections(scene, found, wish)
    counts = tuple(
        (each.key, each.count)
        for each in sections
        if isinstance(each, Heading) and each.key != "night"
    )
    summary = SummaryBlock(
        "summary",
        found.since.replace(second=0, microsecond=0),
        period,
        ("", *_PERIODS),
        counts,
        found.spent,
        found.go_on,
    )
    return [
        summary,
        *_overtaken(scene, wish, sections),
        *(sections or [MessageBlock("no-digest")]),
        *problems(found.warnings),
    ]


def _sections(scene: Scene, found: Digest, wish: Wish) -> list[PageBlock]:
    def paged(
        name: str, items: Sequence[T], draw: Callable[[T], Sequence[PageBlock]]
    ) -> list[PageBlock]:
        most = _PAGE * wish.pages
        shown = [block for item in items[:most] for block in draw(item)]
        if len(items) > most:
            shown.append(More(f"more-{name}", len(items) - most))
        return shown

    def listed(
        name: str, items: Sequence[T], draw: Callable[[T], Sequence[PageBlock]]
    ) -> list[PageBlock]:
        return section(name, paged(name, items, draw), len(items))

    refused = [each for each in found.orders if each.refused]
    by_order = [list(own) for _, own in groupby(found.decided, lambda it: it.row.name)]
    decided = paged("for-you", by_order, lambda own: _decided(scene, own))
    return [
        *section("waiting", _waiting(scene, found, wish), scene.waiting),
        *checklists.to_confirm(scene, found),
        *listed(
            "stalled", found.stalled, lambda it: [entries.of_stall(scene, it, wish)]
        ),
        *listed("refused", refused, lambda it: [entries.of_refusals(scene, it)]),
        *section("night", timeline.blocks(scene, found)),
        *section("for-you", decided, len(found.decided)),
        *listed(
            "done", found.finished, lambda it: [entries.of_result(scene, it, wish)]
        ),
        *checklists.to_land(scene, found),
        *checklists.to_approve(scene, found),
        *listed("remaining", found.left, lambda it: [_left(scene, it)]),
    ]


def _waiting(scene: Scene, found: Digest, wish: Wish) -> list[PageBlock]:
    """The inbox's batches. A draft on a decision stays with that decision."""
    decided = {f"{scene.key(it.row)}/{it.question.number}" for it in found.decided}
    drafts = tuple(key for key in wish.drafts if key not in decided)
    waiting = {
        (each.pending.file.relative, each.pending.question.number): each
        for each in found.waiting
    }
    ranked = []
    for batch in inbox.open_batches(scene, replace(wish, drafts=drafts)):
        keys = [(batch.order.path, card.question.number) for card in batch.cards]
        own = [waiting[key] for key in keys if key in waiting]
        if first := min(own, key=lambda each: each.rank, default=None):
            ranked.append((first.rank, replace(batch, behind=tuple(first.behind))))
        else:
            ranked.append(((not batch.for_user, 0, False), batch))
    return [batch for _, batch in sorted(ranked, key=lambda pair: pair[0])]


def _decided(scene: Scene, own: list[DecidedForYou]) -> list[PageBlock]:
    """The rest of such a batch may be open, and is then among what waits."""
    numbers = {each.question.number for each in own}
    return [
        replace(batch, key=f"decided-{batch.key}", chain=None, rounds=(), note_on=None)
        for batch in batches(scene.subject(own[0].row), numbers)
    ]


def _left(scene: Scene, left: Left) -> PageBlock:
    remark = "; ".join(left.account.waits_for)
    return replace(orders.line(scene, left.row, False), remark=remark)


def _overtaken(scene: Scene, wish: Wish, shown: list[PageBlock]) -> list[PageBlock]:
    """A text that has been begun stays in sight when its order leaves its section."""
    begun = {
        key.partition("/")[0]
        for key in wish.drafts
        if key.endswith(("/renew", "/reopen"))
    }
    begun -= {
        each.order.key for each in shown if isinstance(each, EntryBlock) and each.form
    }
    if not begun:
        return []
    return [
        form
        for row in scene.active
        if row.heading and scene.key(row) in begun
        for form in composing.forms(scene.subject(row), ("renew", "reopen"), wish)
    ]
