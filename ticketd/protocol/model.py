"""An order, the records in its text, and the questions that they add up to."""

from datetime import datetime
from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from msgspec.structs import astuple

from ticketd.errors import BadInput
from ticketd.protocol.statuses import FINISHED as FINISHED
from ticketd.protocol.statuses import STATUS_WORDS as STATUS_WORDS
from ticketd.protocol.statuses import SUCCEEDED as SUCCEEDED
from ticketd.protocol.statuses import SYNONYMS as SYNONYMS
from ticketd.protocol.statuses import Status as Status
from ticketd.protocol.statuses import standard_status as standard_status


class State(StrEnum):
    OPEN = "open"
    ESCALATED = "escalated"
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"
    CONFLICT = "conflict"


class By(StrEnum):
    TOWER = "tower"
    USER = "user"
    AUTO = "auto"


class Adviser(StrEnum):
    """Whose word an assumption follows."""

    WORKER = "worker"
    TOWER = "tower"
    REVIEWER = "reviewer"  # It has found a choice that the worker made unasked.


class Kind(StrEnum):
    TECHNICAL = "technical"
    SCOPE = "scope"
    IRREVERSIBLE = "irreversible"
    PUBLISH = "publish"
    PREFERENCE = "preference"


USER_KINDS = (Kind.SCOPE, Kind.IRREVERSIBLE, Kind.PUBLISH, Kind.PREFERENCE)


class Source(StrEnum):
    LINE = "line"
    RENEW = "renew"
    LOG = "log"


class Option(Struct, frozen=True):
    letter: str
    label: str
    description: str | None = None


class Answer(Struct, frozen=True):
    choices: tuple[str, ...]
    text: str
    by: By | None
    at: datetime | None
    source: Source = Source.LINE
    revision: int = 1
    relayed: bool = False
    bulk: bool = False  # One of the assumptions that `land` confirmed all at once.


PLACE = ("line", "after")  # The fields that say where a record stands.


class _Placed(Struct, frozen=True, kw_only=True):
    line: int = 0


class Record(_Placed, frozen=True):
    """What an order says about question `number`. Its place is not compared."""

    number: int

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._content() == other._content()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[object, ...]:
        return astuple(self)[:-1]  # `line` is last, as it is keyword-only.


class Asked(Record, frozen=True):
    """A question as it was written. What the file does not say is None."""

    text: str
    options: tuple[Option, ...] = ()
    other: str | None = None  # The letter of the free-text slot.
    recommended: str | None = None
    why: str | None = None
    impact: str | None = None
    detail: str | None = None
    blocking: bool | None = None
    multi: bool = False
    kind: Kind | None = None
    key: str | None = None
    asked_at: datetime | None = None
    deadline: datetime | None = None
    step: str | None = None
    about: tuple[str, ...] = ()  # The keys of the chain items that a step decides.
    # A question of an interview has the next six.
    round: str | None = None
    branch: str | None = None
    name: str | None = None
    header: str | None = None
    placeholder: str | None = None
    max_length: int | None = None

    def option(self, letter: str) -> Option | None:
        found = (option for option in self.options if option.letter == letter)
        return next(found, None)


class Marker(Record, frozen=True):
    """The question is to be answered in the file."""


class Answered(Record, frozen=True):
    """An answer line or, from revision 2 on, a revision."""

    answer: Answer
    renew: int = 0  # The Renew section that it stands in, if any.
    after: int = 0  # The last question above it.

    def _content(self) -> tuple[object, ...]:
        return self.number, self.answer, self.renew


class Escalation(Record, frozen=True):
    kind: Kind | None
    text: str
    at: datetime | None


class Assumption(Record, frozen=True):
    """Work goes on as if these options were chosen. It is no answer."""

    choices: tuple[str, ...]
    by: Adviser
    at: datetime | None


class Withdrawal(Record, frozen=True):
    text: str
    at: datetime | None
    by: By | None = None  # None for the worker, whose question it is.


class Receipt(Record, frozen=True):
    answer: Answer


class Extension(Record, frozen=True):
    """A new deadline, for a question that a new worker takes over."""

    deadline: datetime


class Note(Record, frozen=True):
    """What the user adds to a round of answers. It stands under the last question."""

    text: str
    at: datetime | None


class Resumption(Record, frozen=True):
    """The chain goes on, after this revision of this step's answer had stopped it."""

    revision: int
    items: tuple[str, ...]
    at: datetime | None


class OrderRecord(Record, frozen=True):
    """A record about the order itself. Its `number` is its own, not a question's."""


class Event(OrderRecord, frozen=True):
    """Something that ticketd did to the order, such as `status DONE`."""

    kind: str
    value: str = ""
    facts: tuple[tuple[str, str], ...] = ()  # Single words, without commas.
    text: str = ""
    at: datetime | None = None

    def fact(self, name: str) -> str | None:
        return dict(self.facts).get(name)


class Message(OrderRecord, frozen=True):
    text: str
    by: By | None
    at: datetime | None

    @property
    def ref(self) -> str:
        return f"M-{self.number}"


class Delivery(OrderRecord, frozen=True):
    """The receipt for a message, a Renew's instruction or a note."""

    ref: str
    at: datetime | None


class Report(OrderRecord, frozen=True):
    """The worker's report. It is the one record that a later one replaces."""

    text: str
    at: datetime | None


class Renewal(OrderRecord, frozen=True):
    by: By
    instruction: str
    at: datetime


class Verdict(StrEnum):
    INCLUDE = "include"
    DEFER = "defer"
    CUT = "cut"


class Item(Struct, frozen=True):
    key: str
    label: str
    detail: str | None = None
    recommended: Verdict | None = None
    why: str | None = None
    needs: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()


class Chain(OrderRecord, frozen=True):
    """A split chain with all of its items. Its `number` is the N of D<N>."""

    text: str
    topic: str
    items: tuple[Item, ...]

    @property
    def ref(self) -> str:
        return f"D{self.number}"


class Citation(Struct, frozen=True):
    """What the unattended Tower has decided by. `path` may be a question's ref."""

    path: str
    quote: str


class Question(Struct, frozen=True):
    asked: Asked
    state: State
    answer: Answer | None
    deadline: datetime | None = None
    file_channel: bool = False
    escalation: Escalation | None = None
    delivered: bool = False
    revised: bool = False  # The answer has changed since the worker's last receipt.
    duplicate: bool = False  # Two questions have this number.
    note: str | None = None
    cited: Citation | None = None  # The source that ticketd has found for the answer.
    advised: tuple[str, ...] = ()  # What the unattended Tower recommends.
    assumed: Assumption | None = None  # It stays when the question is settled.
    confirmed: bool = False  # The answer is what was assumed, and no more.

    @property
    def number(self) -> int:
        return self.asked.number

    @property
    def ref(self) -> str:
        return f"Q-{self.number}"

    @property
    def settled(self) -> bool:
        return self.state in (State.ANSWERED, State.WITHDRAWN)

    @property
    def undelivered(self) -> bool:
        return self.answer is not None and not self.delivered

    @property
    def user_only(self) -> bool:
        return bool(self.escalation or self.assumed) or self.asked.kind in USER_KINDS

    @property
    def blocks(self) -> bool:
        """A question that does not say is taken to block, so that it is seen."""
        return self.asked.blocking is not False


class Order(Struct, frozen=True, dict=True):
    id: str  # With any suffix that it states, as in T0033-A.
    title: str | None
    status: str | None  # A Status, unless the file says something else.
    language: str
    flagged: bool = False
    renew_count: int = 0
    timeout: str | None = None  # As written. See `config.timeout_minutes`.
    research: bool = False
    affects_files: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    records: tuple[Record, ...] = ()
    renews: tuple[int, ...] = ()  # The numbers of its Renew sections.
    depends_on: tuple[str, ...] = ()
    synonym: str | None = None  # The word that the file had for its status, if any.
    agent: str | None = None  # A name in this machine's settings, never a command.
    proposed_by: str | None = None  # An order's ID, or an issue's link.
    closes: str | None = None  # The link of an issue.

    @property
    def written_status(self) -> str | None:
        """The file's own word, such as TODO where `status` is PENDING."""
        if self.synonym and SYNONYMS[self.synonym] == self.status:
            return self.synonym
        return self.status

    @property
    def finished(self) -> bool:
        return self.status in FINISHED and not self.fitting

    @cached_property
    def fitting(self) -> bool:
        """Whether a worker has to fit its result to others. Its status stays."""
        turns = [e for e in self.events if e.kind in ("fit", "status", "check")]
        if not (turns and self.supervised and self.status in SUCCEEDED):
            return False
        return turns[-1].kind == "fit" and turns[-1].value in ("begun", "refused")

    @property
    def is_renewed(self) -> bool:
        """Whether it is handed out anew, and has not been started since."""
        return self.status == Status.PENDING and self.renew_count in self.renews

    @property
    def under_way(self) -> bool:
        return self.status == Status.IN_PROGRESS or self.fitting

    @property
    def awaits_answers(self) -> bool:
        """Whether a question is awaited, or has an answer that the worker lacks."""
        return bool(self.awaited) or any(each.undelivered for each in self.questions)

    @property
    def stopped(self) -> bool:
        """Finished or BLOCKED: no worker goes on until it is handed out anew."""
        return self.finished or self.status == Status.BLOCKED

    @property
    def unsettled(self) -> list[Question]:
        return [question for question in self.questions if not question.settled]

    @property
    def awaited(self) -> list[Question]:
        """The unsettled questions that a worker has to wait for."""
        return [question for question in self.unsettled if not question.assumed]

    @property
    def assumptions(self) -> list[Question]:
        """The unsettled questions that the work has gone past."""
        return [question for question in self.unsettled if question.assumed]

    @property
    def work_is_in(self) -> bool:
        """Whether it has finished with work that could land."""
        return self.status in SUCCEEDED or self.status == Status.PARTIAL

    @property
    def inbox(self) -> list[Question]:
        """The questions that somebody is asked to answer."""
        if self.work_is_in and not self.fitting:
            return self.assumptions
        return [] if self.finished else self.unsettled

    def committed_inbox(self, in_head: "Order | None") -> list[Question]:
        """A question counts once it is committed. An answer takes it out at once."""
        return [each for each in self.inbox if in_head and in_head.find(each.number)]

    @property
    def chains(self) -> list[Chain]:
        return [record for record in self.records if isinstance(record, Chain)]

    @cached_property
    def events(self) -> list[Event]:
        """By number, wherever they stand in the text."""
        found = [record for record in self.records if isinstance(record, Event)]
        return sorted(found, key=lambda event: event.number)

    @property
    def life(self) -> list[Event]:
        """Its statuses, runs and checks, without those of its fits."""
        kinds = ("status", "run", "check")
        return [e for e in self.events if e.kind in kinds and not e.fact("fit")]

    @cached_property
    def supervised(self) -> bool:
        """Whether `ticketd work` has it. Then its questions wait without a deadline."""
        turns = [e.kind for e in self.events if e.kind in ("taken", "released")]
        return turns[-1:] == ["taken"]

    @property
    def next_event(self) -> int:
        return 1 + max((event.number for event in self.events), default=0)

    def new_event(
        self, kind: str, value: str, at: datetime, text: str = "", /, **facts: str
    ) -> Event:
        """Its next one. A fact that is empty is left out."""
        stated = tuple((name, fact) for name, fact in facts.items() if fact)
        return Event(self.next_event, kind, value, stated, text, at)

    @property
    def messages(self) -> list[Message]:
        return [record for record in self.records if isinstance(record, Message)]

    @property
    def report(self) -> Report | None:
        reports = [record for record in self.records if isinstance(record, Report)]
        return max(reports, key=lambda report: report.number, default=None)

    @property
    def question_records(self) -> list[Record]:
        return [each for each in self.records if not isinstance(each, OrderRecord)]

    @cached_property
    def _by_number(self) -> dict[int, Question]:
        return {question.number: question for question in reversed(self.questions)}

    def find(self, number: int) -> Question | None:
        return self._by_number.get(number)

    def question(self, number: int) -> Question:
        if found := self.find(number):
            return found
        raise BadInput(
            "no-such-question",
            f"{self.id} has no Q-{number}.",
            f"Run: ticketd show {self.id}",
        )


class SetField(Struct, frozen=True):
    """Set a frontmatter key or, with None, remove it."""

    key: str
    value: str | None


class Fallback(Struct, frozen=True):
    """Why the order became BLOCKED. `cause` names a phrase in `vocabulary`."""

    cause: str
    numbers: tuple[int, ...]
    at: datetime


Edit = Record | SetField | Fallback
