"""The pieces that a view is made of. They are values, so equal ones are drawn once."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from urllib.parse import quote

from ticketd.ops.deciding import forms
from ticketd.ops.overview.results import Size
from ticketd.protocol.chain import Stage
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import Answer, Chain, Question, Verdict

_SCALE_LABEL_CHARS = 3
_SCALE_OPTIONS = 11


@dataclass(frozen=True)
class Block:
    """Drawn by the template that is named after its class."""

    key: str  # Tells the page which element it replaces.


@dataclass(frozen=True)
class Head:
    """What names an order. Orders can share an ID, so links and writes use the path."""

    id: str
    title: str | None
    status: str | None
    path: str
    key: str  # For element IDs and drafts. No other order has it.
    archived: bool

    @property
    def link(self) -> str:
        return "#order/" + quote(self.path, errors="replace")


@dataclass(frozen=True)
class Heading(Block):
    count: int = 0


@dataclass(frozen=True)
class Message(Block):
    """A remark of the page's own. Its key names the phrase."""

    text: str = ""


@dataclass(frozen=True)
class Orphan(Block):
    """A place for a draft whose question or order is no longer there."""

    draft: str
    name: str


@dataclass(frozen=True)
class Compose(Block):
    """A text about a whole order. Its purpose is renew, tell or reopen."""

    order: Head
    purpose: str
    move: str | None  # What sending does. Not the purpose, if that came too late.
    has_field: bool = True
    waiting: tuple[int, ...] = ()  # The questions that hold a Renew up.
    why: str = ""  # The reason for which `work` set the order BLOCKED.


@dataclass(frozen=True)
class Messages(Block):
    """What people have told the worker, and whether it has arrived."""

    messages: tuple[Incoming, ...]


@dataclass(frozen=True)
class Line(Block):
    order: Head
    open_questions: int
    shares_id: bool
    worker: str | None  # The phrase for its worker's state.
    remark: str = ""


@dataclass(frozen=True)
class Title(Block):
    order: Head
    worker: str | None


@dataclass(frozen=True)
class Document(Block):
    path: str
    text: str


@dataclass(frozen=True)
class More(Block):
    """The end of a list that has been cut short."""

    count: int


@dataclass(frozen=True)
class Summary(Block):
    """The top of the digest."""

    since: datetime
    period: str
    periods: tuple[str, ...]
    counts: tuple[tuple[str, int], ...]  # By the key of each section.
    cost_usd: float | None
    command: str | None  # It starts the supervisor again.


@dataclass(frozen=True)
class Entry(Block):
    """What has become of an order, and the form that hands it out again."""

    order: Head
    text: str
    form: Compose | None = None
    begun: bool = False  # The form has a draft.
    stall: str | None = None  # The phrase for why it stands still.
    why: str = ""  # ticketd's own reason, which is translated. `text` is not.
    behind: tuple[str, ...] = ()
    command: str | None = None
    transcript: str | None = None
    branch: str | None = None
    size: Size | None = None
    check: str | None = None
    cost_usd: float | None = None
    refused: tuple[str, ...] = ()


@dataclass(frozen=True)
class Bar:
    state: str
    left: float  # Both in percent of the axis.
    width: float
    failed: bool


@dataclass(frozen=True)
class Lane:
    order: Head
    bars: tuple[Bar, ...]

    @property
    def states(self) -> list[str]:
        return list(dict.fromkeys(bar.state for bar in self.bars))


@dataclass(frozen=True)
class Timeline(Block):
    ticks: tuple[datetime, ...]  # Evenly spaced, from one end of the axis to the other.
    unit: str  # The smallest that a tick has to show: second, minute or day.
    lanes: tuple[Lane, ...]


class Mode(StrEnum):
    OPEN = "open"
    REVISABLE = "revisable"
    CLOSED = "closed"


@dataclass(frozen=True)
class Card:
    question: Question
    mode: Mode
    revision: int  # 0 until it has an answer.
    other_answers: tuple[Answer, ...]  # The revised ones, or a conflict's rivals.
    due: datetime | None
    lapsed: bool
    earlier: tuple[tuple[str, Question], ...]
    withdrawn_because: str
    hold: str | None  # The letter of a step's Hold option.
    reopens_chain: bool  # A revision would undo the shipping of its chain.
    reopens_order: bool  # The order is finished, so a revision sends it back.

    @property
    def stamp(self) -> str:
        return forms.stamp(self.question.asked)

    @property
    def scale(self) -> bool:
        """Yes or no, or a rating: the options fit side by side."""
        asked = self.question.asked
        if asked.step or len(asked.options) > _SCALE_OPTIONS:
            return False
        return all(
            len(each.label) <= _SCALE_LABEL_CHARS and not each.description
            for each in asked.options
        )

    @property
    def rating(self) -> bool:
        options = self.question.asked.options
        return self.scale and all(each.label.isdecimal() for each in options)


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
    no_tower: bool = False
    behind: tuple[str, ...] = ()  # The orders that wait for its order.

    @property
    def for_user(self) -> bool:
        if self.chain or self.no_tower:
            return True
        return any(card.question.user_only for card in self.cards)


def section(name: str, content: list[Block], count: int = 0) -> list[Block]:
    if not content:
        return []
    return [Heading(name, count), *content]


def problems(warnings: list[str]) -> list[Block]:
    if not warnings:
        return []
    return [Message("problem", "\n".join(warnings))]
