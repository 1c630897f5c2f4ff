"""One order: what can be done with it, its change, its questions and its whole text."""

from ticketd.errors import TicketdError
from ticketd.ops.home import Row
from ticketd.ops.reading import listing
from ticketd.protocol import messages, names
from ticketd.protocol.model import Status
from ticketd.web.views import composing, entries, orders, review
from ticketd.web.views.batches import batches
from ticketd.web.views.blocks import (
    DocumentBlock,
    MessageBlock,
    Messages,
    PageBlock,
    Title,
    problems,
    section,
)
from ticketd.web.views.checklists import Approvable
from ticketd.web.views.scene import Scene, SceneOrder, Wish

_NAME_SHOWN = 200


def blocks(scene: Scene, wish: Wish) -> list[PageBlock]:
    found = _find(scene, wish.order)
    if not found:
        return [MessageBlock("no-order", wish.order[:_NAME_SHOWN])]
    if len(found) > 1:
        return section("same-id", [orders.line(scene, row, True) for row in found])
    try:
        return _whole(scene, found[0], wish)
    except TicketdError as error:
        return problems([str(error)])


def _whole(scene: Scene, row: Row, wish: Wish) -> list[PageBlock]:
    subject = scene.subject(row)
    head = subject.head
    change, comments = review.change(scene, row, wish), review.comments(subject, wish)
    sending_back = comments or composing.forms(subject, ("reopen",), wish)
    questions = [
        *batches(subject, {each.number for each in subject.order.questions}),
        *_messages(subject),
    ]
    if change and subject.order.finished:
        middle = [*change, *sending_back, *questions]
    else:
        middle = [*questions, *change, *sending_back]
    return [
        Title(f"title-{head.key}", head, entries.worker_phrase(scene.account(row))),
        *entries.stalled_workers(scene, [row]),
        *composing.forms(subject, ("renew",), wish),
        *middle,
        *composing.forms(subject, ("tell",), wish),
        DocumentBlock(f"document-{head.key}", head.path, listing.source(row)),
        *_approval(subject),
    ]


def _approval(subject: SceneOrder) -> list[PageBlock]:
    head = subject.head
    if subject.order.status != Status.PROPOSED or head.archived:
        return []
    return [Approvable(f"approve-{head.key}", ((head, "", ""),), ticked=True)]


def _messages(subject: SceneOrder) -> list[PageBlock]:
    """A note is left out: it is shown with its batch."""
    told = [each for each in messages.for_worker(subject.order) if each.kind != "note"]
    if not told:
        return []
    return [Messages(f"messages-{subject.head.key}", tuple(told))]


def _find(scene: Scene, wanted: str) -> list[Row]:
    """By path. Else by the file's name, as it may have been archived. Else by ID."""
    if active := [row for row in scene.active if row.file.relative == wanted]:
        return active
    rows, order_id = scene.everything, wanted.upper()
    return (
        [row for row in rows if row.file.relative == wanted]
        or [row for row in rows if row.name == wanted.rpartition("/")[2]]
        or [row for row in rows if row.id == order_id]
        or [row for row in rows if names.unprefixed(row.id) == order_id]
    )
