"""The inbox: open questions, the user's first, then the orders that stand still."""

import re

from ticketd.web.views import composing, entries
from ticketd.web.views.batches import batches
from ticketd.web.views.blocks import (
    Batch,
    MessageBlock,
    Orphan,
    PageBlock,
    problems,
    section,
)
from ticketd.web.views.scene import Scene, Wish

# KEY/NUMBER, KEY/NUMBER/note or KEY/PURPOSE.
_DRAFT = re.compile(r"(?P<order>[\w.-]{1,80})/(?:(?P<number>\d{1,9})(?:/note)?|[a-z]+)")


def blocks(scene: Scene, wish: Wish) -> list[PageBlock]:
    found = open_batches(scene, wish)
    stalled = entries.stalled_workers(scene, scene.active)
    shown = [
        *_orphans(scene, wish, found),
        *_section("yours", [each for each in found if each.for_user]),
        *_section("towers", [each for each in found if not each.for_user]),
    ]
    return [
        *(shown or [MessageBlock("all-clear")]),
        *section("workers", stalled, len(stalled)),
        *composing.blocked(scene, wish),
        *problems(scene.warnings),
    ]


def open_batches(scene: Scene, wish: Wish) -> list[Batch]:
    """With the settled questions that are still shown, or have a draft."""
    kept: dict[str, set[int]] = {}
    for key in (*wish.shown, *wish.drafts):
        parts = _DRAFT.fullmatch(key)
        if parts and parts["number"]:
            kept.setdefault(parts["order"], set()).add(int(parts["number"]))
    found = []
    for row in scene.active:
        if row.has_questions and (row.live or scene.key(row) in kept):
            subject = scene.subject(row)
            numbers = {*subject.pending, *kept.get(subject.head.key, ())}
            found += batches(subject, numbers, held=True)
    return sorted(found, key=lambda batch: not batch.user_only)


def _orphans(scene: Scene, wish: Wish, found: list[Batch]) -> list[PageBlock]:
    """The drafts that have no other place, on this view or on their order's."""
    questions = {
        (batch.order.key, card.question.number)
        for batch in found
        for card in batch.cards
    }
    orphans: list[PageBlock] = []
    for parts in filter(None, map(_DRAFT.fullmatch, wish.drafts)):
        if parts["number"]:
            present = (parts["order"], int(parts["number"])) in questions
        else:
            present = any(scene.key(row) == parts["order"] for row in scene.active)
        if not present:
            orphans.append(orphan(parts[0]))
    return orphans


def orphan(draft: str) -> Orphan:
    order, _, rest = draft.partition("/")
    name, number = order.partition("_")[0], rest.partition("/")[0]
    if number.isdecimal():
        name += f" Q-{number}"
    return Orphan(f"orphan-{draft}", draft, name)


def _section(name: str, group: list[Batch]) -> list[PageBlock]:
    return section(name, list(group), sum(each.waiting for each in group))
