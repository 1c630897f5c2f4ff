"""Who asked and answered what, when, and in which commit."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ticketd.errors import BadInput, bad_input
from ticketd.ops.checks.audit import loaded
from ticketd.protocol import names, views
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Escalation,
    Note,
    Order,
    Receipt,
    Record,
    Resumption,
    Source,
    Withdrawal,
)
from ticketd.protocol.text import aware
from ticketd.store import both_histories
from ticketd.store.changes import Changes, id_of
from ticketd.store.history import Commit
from ticketd.store.home import Home
from ticketd.store.listing import Listing, with_committed
from ticketd.store.repository import open_repository

_UNITS = {
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hr": 3600,
    "hour": 3600,
}
_UNITS |= {"d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800}


@dataclass(frozen=True)
class Event:
    """`event` is asked, answered, revised, escalated, withdrawn, noted, resumed or received."""

    order: str
    number: int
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
        return self.event in ("answered", "revised")

    @property
    def identity(self) -> object:
        return (
            self.order,
            self.number,
            self.event,
            self.text,
            self.answer and (self.answer.choices, self.answer.revision),
        )

    def to_json(self) -> views.Json:
        answer = self.answer
        return {
            "order": self.order,
            "ref": f"Q-{self.number}",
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


def parse_since(text: str, now: datetime) -> datetime:
    words = " ".join(text.lower().split())
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if words in ("today", "yesterday"):
        return midnight - timedelta(days=words == "yesterday")
    with suppress(ValueError, OverflowError):
        if span := re.fullmatch(
            rf"(\d+(?:\.\d+)?)[ .]?({'|'.join(_UNITS)})(?:(?<=[a-z]{{2}})s)?(?:["
            r" .]ago)?",
            words,
        ):
            return now - timedelta(seconds=float(span[1]) * _UNITS[span[2]])
        if clock := re.fullmatch(r"(\d\d?):(\d\d)", words):
            time = midnight.replace(hour=int(clock[1]), minute=int(clock[2]))
            return time - timedelta(days=time > now)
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
) -> list[Event]:
    """Oldest commit first. With `by`, only that party's answers and revisions."""
    stated = _stated_id(home, order_id) if order_id else None
    wanted = stated and names.without_suffix(stated)
    now = home.now()
    repository = open_repository(home.main.root, {}, libgit2=True)
    heads = [open_repository(each.root, {}).history.head() for each in home.checkouts()]
    rows = [
        row
        for row in Listing(home).rows()
        if stated in (None, row.id) or wanted == row.file.id
    ]
    living = {row.checkout for row in rows} | {home.main}
    tips = [
        head
        for head, each in zip(heads, home.checkouts(), strict=True)
        if head and each in living
    ]
    commits = both_histories.walk(repository, tips)
    changes = Changes(repository, tips, now)
    if wanted:
        wanted = rows[0].file.id if rows else _archived_id(wanted, commits)
        narrowed = (
            each._replace(
                diffs=tuple(
                    {p: v for p, v in diff.items() if id_of(p) == wanted}
                    for diff in each.diffs
                )
            )
            for each in commits
        )
        commits = [each for each in narrowed if any(each.diffs)]
    recent = [
        each for each in commits if since is None or each.time >= since.timestamp()
    ]
    if any(both_histories.is_import(each) for each in recent):
        recent = commits  # Else all that the import brought along would look new.
    seen: set[object] = set()
    found = []

    def news(order: Order) -> Iterator[Event]:
        for event in _events(order):
            if event.identity not in seen:
                seen.add(event.identity)
                yield event

    for commit in loaded(changes, recent):
        for change in changes.of(commit.id, commit.parents, commit.diffs):
            if change.after and change.after.has_records:
                for parent in filter(None, change.parents):
                    seen.update(
                        replace(each, order=change.after.order.id).identity
                        for each in _events(parent.order)
                    )
                made = datetime.fromtimestamp(commit.time, now.tzinfo)
                found += [
                    replace(
                        each, at=each.at or made, commit=commit.id, author=commit.author
                    )
                    for each in news(change.after.order)
                ]
    for _, order, in_head in with_committed(row for row in rows if row.has_questions):
        seen.update(each.identity for each in (_events(in_head) if in_head else ()))
        found += news(order)
    return [
        each
        for each in found
        if (by is None or (each.decides and each.by == by))
        and not (stated and _is_sibling(each.order, stated))
        and not (since and each.at and aware(each.at, now) < since)
    ]


def _stated_id(home: Home, text: str) -> str:
    try:
        file = home.locate(text)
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
    ids = set(
        filter(None, (id_of(path) for commit in commits for path in commit.diffs[0]))
    )
    matches = (
        [wanted]
        if wanted in ids
        else sorted(each for each in ids if names.unprefixed(each) == wanted)
    )
    if len(matches) > 1:
        raise BadInput(
            "no-such-order",
            f"{wanted} could be {' or '.join(matches)}.",
            "Give the full ID.",
        )
    if not matches:
        raise BadInput(
            "no-such-order",
            f"There is no order {wanted}, nor was one ever committed.",
            "Run: ticketd list",
        )
    return matches[0]


def _events(order: Order) -> list[Event]:
    """A Renew section stands above the questions, but its answers come after them."""
    questions = {question.number: question for question in order.questions}
    found = []
    for record in order.question_records:
        question = questions.get(record.number)
        logged = bool(
            question and question.answer and question.answer.source == Source.LOG
        )
        if question and (facts := _facts(record, logged)):
            event, by, text, at = facts
            answer = record.answer if isinstance(record, Answered | Receipt) else None
            found.append(
                Event(
                    order.id,
                    record.number,
                    event,
                    by,
                    text,
                    question.asked.text,
                    at,
                    answer,
                )
            )
    return sorted(
        found,
        key=lambda each: (each.number, each.event != "asked", each.event == "received"),
    )


def _facts(
    record: Record, logged: bool
) -> tuple[str, str | None, str, datetime | None] | None:
    """`logged` says that a receipt is all that tells of the question's answer."""
    match record:
        case Asked():
            return "asked", "worker", record.text, record.asked_at
        case Receipt() if not logged:
            return "received", "worker", record.answer.text, None
        case Answered(answer=answer) | Receipt(answer=answer):
            return (
                "revised" if answer.revision > 1 else "answered",
                answer.by,
                answer.text,
                answer.at,
            )
        case Escalation():
            return (
                "escalated",
                By.TOWER,
                ": ".join(filter(None, [record.kind, record.text])),
                record.at,
            )
        case Withdrawal():
            return "withdrawn", record.by or "worker", record.text, record.at
        case Note():
            return "noted", By.USER, record.text, record.at
        case Resumption():
            return "resumed", "worker", ", ".join(record.items), record.at
    return None
