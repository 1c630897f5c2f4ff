"""The history: settled questions, from the order that was decided last."""

import heapq
from collections.abc import Iterator

from msgspec.structs import replace

from ticketd.ops.home import Row
from ticketd.protocol.model import Answer, Order
from ticketd.web import words
from ticketd.web.views import composing, search
from ticketd.web.views.batches import batches
from ticketd.web.views.blocks import Batch, CardBlock, MessageBlock, PageBlock, section
from ticketd.web.views.scene import Scene, Wish, order_of

_PAGE = 20
_INDEXED_AHEAD = 500  # Before anything is searched for.
_MOST_LOOKS = 50  # Each look lists every order, so many orders need larger shares.
_RECEIPTS = {True: "delivered", False: "undelivered"}

# By an order's fingerprint, so that sorting and searching need not load it again.
_decided_at: dict[int, float] = {}
_words: dict[tuple[int, str], str] = {}  # And by language.


def blocks(scene: Scene, wish: Wish) -> list[PageBlock]:
    rows = [row for row in scene.everything if row.has_questions]
    _forget_all_but(rows)
    if wish.search:
        return _searched(scene, rows, wish)
    is_ready = _index_some(scene, rows, wish, _INDEXED_AHEAD)
    decided = search.paged(wish, _decided(scene, rows, wish), _PAGE)
    if blocked := composing.blocked(scene, wish):
        decided = [*blocked, *section("decided", decided)]
    again = [] if is_ready else [MessageBlock("indexing")]
    return [MessageBlock("to-rulings"), *decided, *again]


def _searched(scene: Scene, rows: list[Row], wish: Wish) -> list[PageBlock]:
    is_whole = _index_some(scene, rows, wish, len(rows))
    hits = [
        row
        for row in rows
        if (text := _words.get((row.fingerprint, wish.language)))
        and not search.missing(wish, text)
    ]
    found = search.paged(wish, _decided(scene, hits, wish), _PAGE)
    if is_whole:
        return found
    found = [each for each in found if each.key != "no-match"]
    return [*found, MessageBlock("searching")]


def _index_some(scene: Scene, rows: list[Row], wish: Wish, latest: int) -> bool:
    """True once so many of the latest orders are indexed. Till then the page asks on.

    Parsing them all in one look would hold up every other view.
    """
    wanted = heapq.nlargest(latest, rows, key=lambda row: row.quiet_since)
    unread = [row for row in wanted if (row.fingerprint, wish.language) not in _words]
    share = max(_PAGE, len(wanted) // _MOST_LOOKS)
    for row in unread[:share]:
        shown = (
            search.folded(_shown_words(batch, card, wish))
            for batch in _settled(scene, row)
            for card in batch.cards
        )
        _words[row.fingerprint, wish.language] = "\n".join(shown)
    return len(unread) <= share


def _forget_all_but(rows: list[Row]) -> None:
    present = {row.fingerprint for row in rows}
    for gone in _decided_at.keys() - present:
        del _decided_at[gone]
    for key in [key for key in _words if key[0] not in present]:
        del _words[key]


def _settled(scene: Scene, row: Row) -> list[Batch]:
    subject = scene.subject(row)
    numbers = {each.number for each in subject.order.questions if each.settled}
    return batches(subject, numbers)


def _decided(scene: Scene, rows: list[Row], wish: Wish) -> Iterator[list[Batch]]:
    """For each order, the batches that match, the latest first."""
    for row in _latest_first(rows):
        found = [
            replace(batch, cards=cards)
            for batch in reversed(_settled(scene, row))
            if (cards := tuple(_matching(batch, wish)))
        ]
        if found:
            yield found


def _matching(batch: Batch, wish: Wish) -> Iterator[CardBlock]:
    for card in batch.cards:
        parts = list(_shown_words(batch, card, wish))
        if not search.missing(wish, search.folded(parts)):
            unseen = search.missing(wish, search.folded([card.question.asked.text]))
            found = search.excerpt(unseen[0], parts) if unseen else None
            yield replace(card, found=found)


def _latest_first(rows: list[Row]) -> Iterator[Row]:
    """An order is parsed only when its latest record may put it next."""
    rows = sorted(rows, key=lambda row: row.name, reverse=True)
    heap = [
        (-_decided_at.get(row.fingerprint, row.quiet_since), place)
        for place, row in enumerate(rows)
    ]
    heapq.heapify(heap)
    while heap:
        time, place = heapq.heappop(heap)
        row = rows[place]
        if row.fingerprint not in _decided_at:
            _decided_at[row.fingerprint] = _last_decision(order_of(row))
        if -time == _decided_at[row.fingerprint]:
            yield row
        else:
            heapq.heappush(heap, (-_decided_at[row.fingerprint], place))


def _last_decision(order: Order) -> float:
    times = [
        (each.answer and each.answer.at) or each.asked.asked_at
        for each in order.questions
        if each.settled
    ]
    return max((time.timestamp() for time in times if time), default=-1)


def _shown_words(batch: Batch, card: CardBlock, wish: Wish) -> Iterator[str | None]:
    """All that the templates show of a card and its batch, but for the buttons."""
    phrases = words.phrases(wish.language)
    question, asked = card.question, card.question.asked
    yield from (batch.order.id, batch.order.title, batch.order.status)
    yield from (question.ref, question.note, asked.step, asked.branch, asked.header)
    yield from (asked.text, asked.detail, asked.why, asked.impact)
    yield from (asked.kind, phrases.get(asked.kind or ""))
    for option in asked.options:
        yield from (option.label, option.description)
    if escalation := question.escalation:
        yield from (escalation.text, phrases.get(escalation.kind or ""))
    if batch.chain:
        yield from (batch.chain.chain.ref, batch.chain.chain.text)
        for item in batch.chain.chain.items:
            yield from (item.key, item.label)
    if question.answer:
        yield from _answer_words(question.answer, phrases)
        yield phrases[_RECEIPTS[question.delivered]]
    else:
        yield from (phrases["withdrawn"], card.withdrawn_because)
    for answer in card.other_answers:
        yield from _answer_words(answer, phrases)


def _answer_words(answer: Answer, phrases: dict[str, str]) -> Iterator[str | None]:
    yield from (answer.text, answer.by, phrases[words.decider(answer)])
    if answer.revision > 1:
        yield phrases["revision"].format(answer.revision)
    if answer.at:
        yield f"{answer.at:%Y-%m-%d %Y/%m/%d %b %d, %Y %H:%M}"
