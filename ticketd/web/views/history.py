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
_RECEIPTS = {True: "delivered", False: "undelivered"}

# By an order's fingerprint, so that sorting and searching need not load it again.
_decided_at: dict[int, float] = {}
_words: dict[int, dict[str, str]] = {}  # In each language.


def blocks(scene: Scene, wish: Wish) -> list[PageBlock]:
    decided = search.paged(wish, _decided(scene, wish), _PAGE)
    if wish.search:
        return decided
    if blocked := composing.blocked(scene, wish):
        decided = [*blocked, *section("decided", decided)]
    return [MessageBlock("to-rulings"), *decided]


def _decided(scene: Scene, wish: Wish) -> Iterator[list[Batch]]:
    """For each order, the batches that match, the latest first."""
    phrases = words.phrases(wish.language)
    for row in _latest_first([row for row in scene.everything if row.has_questions]):
        known = _words.setdefault(row.fingerprint, {})
        if wish.language in known and search.missing(wish, known[wish.language]):
            continue
        subject = scene.subject(row)
        settled = {each.number for each in subject.order.questions if each.settled}
        found, whole = [], []
        for batch in reversed(batches(subject, settled)):
            shown = [list(_shown_words(batch, each, phrases)) for each in batch.cards]
            whole += [search.folded(each) for each in shown]
            cards = tuple(_matching(batch.cards, shown, wish))
            if cards:
                found.append(replace(batch, cards=cards))
        known[wish.language] = "\n".join(whole)
        if found:
            yield found


def _matching(
    cards: tuple[CardBlock, ...], shown: list[list[str | None]], wish: Wish
) -> Iterator[CardBlock]:
    for card, parts in zip(cards, shown, strict=True):
        if not search.missing(wish, search.folded(parts)):
            unseen = search.missing(wish, search.folded([card.question.asked.text]))
            found = search.excerpt(unseen[0], parts) if unseen else None
            yield replace(card, found=found)


def _latest_first(rows: list[Row]) -> Iterator[Row]:
    """An order is parsed only when its latest record may put it next."""
    for gone in _decided_at.keys() - {row.fingerprint for row in rows}:
        del _decided_at[gone]
        _words.pop(gone, None)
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


def _shown_words(
    batch: Batch, card: CardBlock, phrases: dict[str, str]
) -> Iterator[str | None]:
    """All that the templates show of a card and its batch, but for the buttons."""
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
