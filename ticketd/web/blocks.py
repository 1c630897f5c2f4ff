"""The pieces that a view is made of. Each is a plain value, so equal pieces are drawn only once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from ticketd.ops.deciding import forms
from ticketd.ops.reading.inbox import Pending
from ticketd.protocol import chain, chain_steps, config, transitions
from ticketd.protocol.chain import Stage
from ticketd.protocol.effective import contenders, only
from ticketd.protocol.model import (
    Answer,
    Answered,
    Chain,
    Order,
    Question,
    Record,
    State,
    Status,
    Verdict,
    Withdrawal,
)

_SCALE_LABEL_CHARS = 3
_SCALE_OPTIONS = 11


@dataclass(frozen=True)
class Block:
    """Drawn by the template that is named after its class. `key` tells the page which element it replaces."""

    key: str


@dataclass(frozen=True)
class Head:
    id: str
    title: str | None
    status: str | None


@dataclass(frozen=True)
class Heading(Block):
    count: int


@dataclass(frozen=True)
class Message(Block):
    text: str = ""


@dataclass(frozen=True)
class Orphan(Block):
    """A place for the draft of a question that is no longer there."""

    draft: str


@dataclass(frozen=True)
class Stalled(Block):
    order: Head
    waiting: tuple[int, ...]


@dataclass(frozen=True)
class Line(Block):
    order: Head
    open_questions: int


@dataclass(frozen=True)
class Document(Block):
    order: Head
    path: str
    text: str


@dataclass(frozen=True)
class Card:
    question: Question
    mode: str  # open, revisable or closed.
    revision: int  # 0 until it has an answer.
    other_answers: tuple[
        Answer, ...
    ]  # Those that were revised or, in a conflict, those that contend.
    due: datetime | None
    lapsed: bool
    earlier: tuple[tuple[str, Question], ...]
    withdrawn_because: str
    hold: str | None  # The letter of a step's Hold option.

    @property
    def stamp(self) -> str:
        return forms.stamp(self.question.asked)

    @property
    def scale(self) -> bool:
        """Yes or no, or a rating: the options fit side by side."""
        options = self.question.asked.options
        short = all(
            len(each.label) <= _SCALE_LABEL_CHARS and not each.description
            for each in options
        )
        return short and len(options) <= _SCALE_OPTIONS and not self.question.asked.step

    @property
    def rating(self) -> bool:
        return self.scale and all(
            each.label.isdecimal() for each in self.question.asked.options
        )


@dataclass(frozen=True)
class ChainPanel:
    chain: Chain
    state: Stage
    narrowing: bool
    decisions: tuple[Verdict | None, ...]
    current: tuple[str, ...]
    resumable: bool


@dataclass(frozen=True)
class Round:
    first: int  # Its first question.
    name: str
    done: bool
    current: bool


@dataclass(frozen=True)
class Batch(Block):
    order: Head
    cards: tuple[Card, ...]
    chain: ChainPanel | None
    rounds: tuple[Round, ...]
    note_on: int | None  # The question that keeps a note on the whole batch.

    @property
    def for_user(self) -> bool:
        return self.chain is not None or any(
            card.question.user_only for card in self.cards
        )


def head(order: Order) -> Head:
    return Head(order.id, order.title, order.status)


def stalled(order: Order) -> Stalled:
    return Stalled(
        f"stalled-{order.id}",
        head(order),
        tuple(each.number for each in transitions.holding_up(order)),
    )


def _group(question: Question) -> str:
    asked = question.asked
    if asked.step:
        return asked.step.partition(".")[0]
    if asked.round:
        return f"round-{asked.round}"
    return asked.asked_at.isoformat() if asked.asked_at else question.ref


def batches(
    order: Order,
    numbers: Iterable[int],
    pending: Mapping[int, Pending],
    held: bool = False,
) -> list[Batch]:
    """These questions, as they were asked together. With `held`, also the chains that wait to be resumed."""
    wanted = set(numbers)
    groups: dict[str, dict[int, Question]] = {}
    for question in order.questions:
        groups.setdefault(_group(question), {}).setdefault(question.number, question)
    by_number = groupby(
        sorted(order.question_records, key=lambda each: each.number),
        lambda each: each.number,
    )
    records = {number: list(own) for number, own in by_number}
    chains = {state.chain.ref: state for state in chain.progress(order)}
    rounds = {
        name: list(own.values())
        for name, own in groups.items()
        if name.startswith("round-")
    }
    found = []
    for name, own in groups.items():
        shown = sorted(
            (each for each in own.values() if each.number in wanted),
            key=lambda each: not each.user_only,
        )
        state = chains.get(name)
        if not shown and not (
            held and state and state.state == Stage.HELD and not order.finished
        ):
            continue
        steps = tuple(
            Round(
                each[0].number,
                each[0].asked.branch or "",
                all(one.settled for one in each),
                other == name,
            )
            for other, each in (rounds.items() if name in rounds else ())
        )
        found.append(
            Batch(
                f"batch-{order.id}-{min(own)}",
                head(order),
                tuple(
                    _card(order, each, records[each.number], pending.get(each.number))
                    for each in shown
                ),
                _panel(order, state) if state else None,
                steps,
                max(own) if steps or (len(own) > 1 and not state) else None,
            )
        )
    return found


def _card(
    order: Order, question: Question, records: list[Record], pending: Pending | None
) -> Card:
    rivals = [each.answer for each in contenders(records)]
    if question.state == State.CONFLICT:
        others = rivals
    else:
        others = [
            each.answer for each in only(Answered, records) if each.answer not in rivals
        ]
    if question.state == State.WITHDRAWN or question.duplicate:
        mode = "closed"
    elif rivals:
        mode = "closed" if order.finished else "revisable"
    else:
        mode = "closed" if order.finished and order.status != Status.FAILED else "open"
    hold = chain_steps.phrase("item-options", order.language).rpartition("|")[2]
    return Card(
        question,
        mode,
        max((each.revision for each in rivals), default=0),
        tuple(others),
        (
            pending.due
            if pending and order.status == Status.IN_PROGRESS and _has_time(pending)
            else None
        ),
        bool(pending and pending.lapsed),
        pending.earlier if pending else (),
        next((each.text for each in only(Withdrawal, records)), ""),
        next(
            (
                each.letter
                for each in question.asked.options
                if question.asked.step and each.label == hold
            ),
            None,
        ),
    )


def _has_time(pending: Pending) -> bool:
    """With a timeout of 0, the deadline is always now."""
    own = config.timeout_minutes(pending.order.timeout, pending.file.checkout.config)
    return bool(pending.question.deadline or own)


def _panel(order: Order, state: chain.Progress) -> ChainPanel:
    asking = (
        each for each in state.steps if not each.settled and chain.step_of(each).on_item
    )
    return ChainPanel(
        state.chain,
        state.state,
        state.narrowing,
        tuple(state.decisions.get(key) for key in state.keys),
        tuple(key for each in asking for key in each.asked.about),
        state.state == Stage.HELD
        and not order.finished
        and order.status != Status.BLOCKED,
    )
