"""Who asked and answered what, when, and in which commit."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import BadInput, bad_input
from ticketd.lint.change import LintChange
from ticketd.protocol import messages, names, views
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    Assumption,
    By,
    Delivery,
    Escalation,
    Note,
    Order,
    Question,
    Receipt,
    Record,
    Resumption,
    Source,
    Withdrawal,
)
from ticketd.protocol.text import aware
from ticketd.store.git.objects import Commit, GitProgram
from ticketd.store.git.repository import Repository, open_repository
from ticketd.store.history import both_histories, versions
from ticketd.store.history.changes import Changes
from ticketd.store.history.first_spellings import FirstSpellings, looks_formatted
from ticketd.store.history.order_blobs import id_of
from ticketd.store.home.home import Home
from ticketd.store.listing import with_committed
from ticketd.store.orders import Listing, Row, locate

_WORKER = "worker"


class LogLine(Struct, frozen=True):
    """For a question, `event` is asked, answered, revised, escalated, withdrawn, noted,
    resumed or received. For a message, it is told, instructed or delivered.
    """

    order: str
    ref: str
    event: str
    by: str | None
    text: str
    question: str | None
    at: datetime | None
    answer: Answer | None = None
    commit: str | None = None  # None for a line that is only in the working file.
    author: str | None = None

    @property
    def decides(self) -> bool:
        return self.event in ("answered", "revised", "told", "instructed")

    @property
    def identity(self) -> object:
        chosen = self.answer and (self.answer.choices, self.answer.revision)
        return self.ref, self.event, self.text, chosen

    def to_json(self) -> views.Json:
        answer = self.answer
        return {
            **views.order_name(self.order),
            "ref": self.ref,
            "event": self.event,
            "by": self.by,
            "relayed": bool(answer and answer.relayed),
            "at": views.time(self.at),
            "question": self.question,
            "choices": list(answer.choices) if answer else [],
            "text": self.text,
            "revision": answer.revision if answer else None,
            "commit": self.commit,
            "author": self.author,
        }


def of_questions(order: Order) -> list[LogLine]:
    questions = {question.number: question for question in order.questions}
    found = []
    for record in order.question_records:
        question = questions.get(record.number)
        if question and (event := _event(order, question, record)):
            found.append((record.number, event))
    # A Renew section stands above the questions, but its answers come after them.
    found.sort(key=lambda each: (each[0], _turn(each[1])))
    return [event for _, event in found]


def _turn(event: LogLine) -> int:
    return {"asked": 0, "received": 2}.get(event.event, 1)


def _event(order: Order, question: Question, record: Record) -> LogLine | None:
    def event(
        name: str,
        by: str | None,
        text: str,
        at: datetime | None,
        answer: Answer | None = None,
    ) -> LogLine:
        asked = question.asked.text
        return LogLine(order.id, question.ref, name, by, text, asked, at, answer)

    only_a_receipt = question.answer and question.answer.source == Source.LOG
    match record:
        case Asked():
            return event("asked", _WORKER, record.text, record.asked_at)
        case Receipt(answer=answer) if not only_a_receipt:
            return event("received", _WORKER, answer.text, None, answer)
        case Answered(answer=answer) | Receipt(answer=answer):
            name = "revised" if answer.revision > 1 else "answered"
            return event(name, answer.by, answer.text, answer.at, answer)
        case Escalation():
            why = ": ".join(filter(None, [record.kind, record.text]))
            return event("escalated", By.TOWER, why, record.at)
        case Assumption():
            return event("assumed", record.by, views.assumption(question), record.at)
        case Withdrawal():
            return event("withdrawn", record.by or _WORKER, record.text, record.at)
        case Note():
            return event("noted", By.USER, record.text, record.at)
        case Resumption():
            return event("resumed", _WORKER, ", ".join(record.items), record.at)
    return None


def of_messages(order: Order) -> Iterator[LogLine]:
    """A note is among its question's events already, so only its delivery is here."""
    deliveries = {each.ref: each for each in only(Delivery, order.records)}
    for each in messages.for_worker(order):
        if each.kind != "note":
            name = "told" if each.kind == "message" else "instructed"
            yield LogLine(order.id, each.ref, name, each.by, each.text, None, each.at)
        if delivery := deliveries.get(each.ref):
            at = delivery.at
            yield LogLine(order.id, each.ref, "delivered", _WORKER, each.text, None, at)


_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86_400),
    **dict.fromkeys(("w", "week"), 604_800),
}
_PLURAL = r"(?:(?<=[a-z]{2})s)?"  # Not after a single letter: 5ms are no minutes.
_SPAN = rf"(\d+(?:\.\d+)?)[ .]?({'|'.join(_SECONDS)}){_PLURAL}(?:[ .]ago)?"


def parse_since(text: str, now: datetime) -> datetime:
    words = " ".join(text.lower().split())
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if words == "today":
        return midnight
    if words == "yesterday":
        return midnight - timedelta(days=1)
    with suppress(ValueError, OverflowError):
        if span := re.fullmatch(_SPAN, words):
            return now - timedelta(seconds=float(span[1]) * _SECONDS[span[2]])
        if clock := re.fullmatch(r"(\d\d?):(\d\d)", words):
            time = midnight.replace(hour=int(clock[1]), minute=int(clock[2]))
            return time if time <= now else time - timedelta(days=1)
        return aware(datetime.fromisoformat(words.upper()), now)
    hint = (
        "Give one like 2026-03-02, 2026-03-02T09:00+08:00, 09:00, 2h, 3 days ago, today"
        " or yesterday."
    )
    raise bad_input(f"{text!r} is not a time.", hint)


def log(
    home: Home,
    order_id: str | None = None,
    by: By | None = None,
    since: datetime | None = None,
    messages: bool = False,
) -> list[LogLine]:
    """Oldest commit first. With `by`, only that party's decisions and messages."""
    stated = _stated_id(home, order_id) if order_id else None
    rows = Listing(home).rows()
    if stated:
        file_id = names.without_suffix(stated)
        rows = [row for row in rows if row.id == stated or row.file.id == file_id]
    repository = open_repository(home.main.root, {})
    tips = _tips(home, rows)
    if stated:
        commits = _commits_of(home, repository, tips, stated, rows)
    else:
        commits = _commits_since(repository, tips, since)
    now = home.now()
    changes = Changes(repository, tips, now, finds_twins=False)
    news = _News(messages, FirstSpellings(repository, tips, changes.past))
    found = [
        *news.in_commits(changes, commits, now),
        *news.in_working_files(rows),
    ]
    if by:
        found = [each for each in found if each.decides and each.by == by]
    if stated:
        found = [each for each in found if not _is_sibling(each.order, stated)]
    if since:
        found = [each for each in found if not each.at or aware(each.at, now) >= since]
    return found


class _News:
    """Gives each event once, where it is first met."""

    def __init__(self, messages: bool, spellings: FirstSpellings) -> None:
        self._spellings = spellings
        self._messages = messages
        self._seen: set[object] = set()

    def in_commits(
        self, changes: Changes, commits: Sequence[Commit], now: datetime
    ) -> Iterator[LogLine]:
        for commit in changes.blobs.loading(commits):
            made = datetime.fromtimestamp(commit.time, now.tzinfo)
            for change in changes.of(commit, narrowed=True):
                if not change.after or not change.after.has_records:
                    continue
                for event in self._added_by(change):
                    at = event.at or made
                    yield replace(event, at=at, commit=commit.id, author=commit.author)

    def in_working_files(self, rows: list[Row]) -> Iterator[LogLine]:
        edited = [row for row in rows if row.pickled and not row.is_committed]
        for _, order, in_head in with_committed(edited):
            yield from self._added(order, [in_head] if in_head else [])

    def _added_by(self, change: LintChange) -> Iterator[LogLine]:
        """What a formatter has respelled is no new event."""
        if self._may_respell(change):
            change = self._spellings.of_change(change)
        assert change.after
        earlier = [parent.order for parent in change.parents if parent]
        return self._added(change.after.order, earlier)

    def _may_respell(self, change: LintChange) -> bool:
        assert change.after
        if any(map(looks_formatted, [change.after, *change.parents])):
            return True
        kept = {each.identity for each in self._events(change.after.order)}
        earlier = [self._events(parent.order) for parent in change.parents if parent]
        return any(each.identity not in kept for events in earlier for each in events)

    def _added(self, order: Order, earlier: list[Order]) -> Iterator[LogLine]:
        for old in earlier:
            self._seen.update((order.id, each.identity) for each in self._events(old))
        for event in self._events(order):
            if (order.id, event.identity) not in self._seen:
                self._seen.add((order.id, event.identity))
                yield event

    def _events(self, order: Order) -> list[LogLine]:
        found = of_questions(order)
        if self._messages:
            found += of_messages(order)
        return found


def _tips(home: Home, rows: list[Row]) -> list[str]:
    """The heads of the main checkout, and of any other in which an order lives."""
    living = {home.main.root, *(row.checkout.root for row in rows)}
    roots = [each.root for each in home.checkouts() if each.root in living]
    heads = [GitProgram(root).head() for root in roots]
    return [head for head in heads if head]


def _commits_since(
    repository: Repository, tips: list[str], since: datetime | None
) -> list[Commit]:
    if since:
        recent = both_histories.walk(repository, tips, since=since.timestamp())
        # Without the history before it, all that an import brought would look new.
        if not any(map(both_histories.is_import, recent)):
            return recent
    return both_histories.walk(repository, tips)


def _commits_of(
    home: Home, repository: Repository, tips: list[str], stated: str, rows: list[Row]
) -> list[Commit]:
    """Those that changed the order, each with that order's files alone."""
    file_id = rows[0].file.id if rows else names.without_suffix(stated)
    others = versions.History(home.main).commits_without(file_id)
    commits = both_histories.walk(
        repository, tips, lambda commit: versions.short(commit) not in others
    )
    if not rows:
        file_id = _archived_id(file_id, commits)
    found = []
    for commit in commits:
        diffs = tuple(
            {path: blobs for path, blobs in diff.items() if id_of(path) == file_id}
            for diff in commit.diffs
        )
        if any(diffs):
            found.append(commit._replace(diffs=diffs))
    return found


def _stated_id(home: Home, text: str) -> str:
    try:
        file = locate(home, text)
    except BadInput:  # It may be archived.
        return names.parse_id(text)
    try:
        return file.read().id
    except BadInput:
        return file.id


def _is_sibling(one: str, other: str) -> bool:
    """T0033-A and T0033-B are two orders, though their files' names have one ID."""
    return one != other and names.without_suffix(one) == names.without_suffix(other)


def _archived_id(wanted: str, commits: list[Commit]) -> str:
    ids = {id_of(path) for commit in commits for path in commit.diffs[0]}
    if wanted in ids:
        return wanted
    matches = sorted(each for each in ids if each and names.unprefixed(each) == wanted)
    if len(matches) > 1:
        message = f"{wanted} could be {' or '.join(matches)}."
        raise BadInput("no-such-order", message, "Give the full ID.")
    if not matches:
        message = f"There is no order {wanted}, nor was one ever committed."
        raise BadInput("no-such-order", message, "Run: ticketd list")
    return matches[0]
