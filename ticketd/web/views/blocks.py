"""The pieces that a view is made of. They are values, so equal ones are drawn once."""

from datetime import datetime
from enum import StrEnum
from urllib.parse import quote

from msgspec import Struct

from ticketd.ops.answering import forms
from ticketd.overview.recaps import Size
from ticketd.protocol.chain import Stage
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import Answer, Chain, Question, Verdict
from ticketd.protocol.rulings import MOST_CHARS, Ruling
from ticketd.protocol.runs.spending import Spending

_SCALE_LABEL_CHARS = 3
_SCALE_OPTIONS = 11

Excerpt = tuple[str, str, str]  # A word that was searched for, between its neighbours.


class PageBlock(Struct, frozen=True):
    """Drawn by the template that is named after its class."""

    key: str  # Tells the page which element it replaces.


class HeadBlock(Struct, frozen=True):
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


class Heading(PageBlock, frozen=True):
    count: int = 0


class MessageBlock(PageBlock, frozen=True):
    """A remark of the page's own. Its key names the phrase."""

    text: str = ""


class Orphan(PageBlock, frozen=True):
    """A place for a draft whose question or order is no longer there."""

    draft: str
    name: str


class Compose(PageBlock, frozen=True):
    """A text about a whole order. Its purpose is renew, tell or reopen."""

    order: HeadBlock
    purpose: str
    move: str | None  # What sending does. Not the purpose, if that came too late.
    has_field: bool = True
    waiting: tuple[int, ...] = ()  # The questions that hold a Renew up.
    why: str = ""  # The reason for which `work` set the order BLOCKED.
    report: str = ""  # The worker's own, where `work` has none.


class Messages(PageBlock, frozen=True):
    """What people have told the worker, and whether it has arrived."""

    messages: tuple[Incoming, ...]


class Rulings(PageBlock, frozen=True):
    rulings: tuple[Ruling, ...]
    longest: int = MOST_CHARS


class LineBlock(PageBlock, frozen=True):
    order: HeadBlock
    open_questions: int
    shares_id: bool
    worker: str | None  # The phrase for its worker's state.
    remark: str = ""
    found: Excerpt | None = None


class Title(PageBlock, frozen=True):
    order: HeadBlock
    worker: str | None


class DocumentBlock(PageBlock, frozen=True):
    path: str
    text: str


class More(PageBlock, frozen=True):
    """The end of a list that has been cut short."""

    count: int


class SummaryBlock(PageBlock, frozen=True):
    """The top of the digest."""

    since: datetime
    period: str
    periods: tuple[str, ...]
    counts: tuple[tuple[str, int], ...]  # By the key of each section.
    spent: Spending
    command: str | None  # It starts the supervisor again.


class EntryBlock(PageBlock, frozen=True):
    """What has become of an order, and the form that hands it out again."""

    order: HeadBlock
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
    remarks: tuple[str, ...] = ()  # What the user should know before landing it.
    spent: Spending | None = None
    refused: tuple[str, ...] = ()
    output: str = ""


class Mode(StrEnum):
    OPEN = "open"
    REVISABLE = "revisable"
    CLOSED = "closed"


class CardBlock(Struct, frozen=True):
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
    resting: tuple[str, ...] = ()  # The orders that rest on its assumption.
    not_assumed: str | None = None  # Why its order is parked in spite of `--assume`.
    found: Excerpt | None = None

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


class ChainPanel(Struct, frozen=True):
    chain: Chain
    state: Stage
    narrowing: bool
    decisions: tuple[Verdict | None, ...]
    current: tuple[str, ...]
    resumable: bool


class RoundBlock(Struct, frozen=True):
    first: int  # Its first question.
    name: str
    done: bool
    current: bool


class Batch(PageBlock, frozen=True):
    order: HeadBlock
    cards: tuple[CardBlock, ...]
    chain: ChainPanel | None
    rounds: tuple[RoundBlock, ...]
    note_on: int | None  # The question that keeps a note on the whole batch.
    no_tower: bool = False
    behind: tuple[str, ...] = ()  # The orders that wait for its order.

    @property
    def waiting(self) -> int:
        """A chain that the user has held waits as a question does."""
        chain = self.chain
        held = bool(chain and chain.state == Stage.HELD and not chain.narrowing)
        return held + sum(not each.question.settled for each in self.cards)

    @property
    def for_user(self) -> bool:
        return self.no_tower or self.user_only

    @property
    def user_only(self) -> bool:
        return bool(self.chain) or any(card.question.user_only for card in self.cards)


def section(name: str, content: list[PageBlock], count: int = 0) -> list[PageBlock]:
    if not content:
        return []
    return [Heading(name, count), *content]


def problems(warnings: list[str]) -> list[PageBlock]:
    if not warnings:
        return []
    return [MessageBlock("problem", "\n".join(warnings))]
