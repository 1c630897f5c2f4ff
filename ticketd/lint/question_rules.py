"""Rules about what an order's records say."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from ticketd.lint.rule import Hit, Hits, RuleSet
from ticketd.lint.subject import LintSubject
from ticketd.protocol import config, effective
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    SUCCEEDED,
    Answered,
    By,
    Kind,
    Order,
    Question,
    Record,
    SetField,
    State,
    Status,
)
from ticketd.protocol.moves import deadlines, transitions
from ticketd.protocol.reading import fields, metadata, read
from ticketd.protocol.text import aware, find_time
from ticketd.protocol.vocabulary import word

RULES = RuleSet[LintSubject]()

_CLOCK_SKEW = timedelta(minutes=5)
_ANY_ZONE = timedelta(hours=26)


def by_number(order: Order) -> dict[int, list[Record]]:
    found: dict[int, list[Record]] = defaultdict(list)
    for record in order.question_records:
        found[record.number].append(record)
    return found


def _answer_lines(order: Order) -> Iterator[tuple[Question, Answered, list[Answered]]]:
    """Each question that a line answers, that line, and all of its answer lines."""
    records = by_number(order)
    for question in order.questions:
        lines = only(Answered, records[question.number])
        if question.answer and lines:
            standing = next(each for each in lines if each.answer == question.answer)
            yield question, standing, lines


@RULES.error
def duplicate_question(subject: LintSubject) -> Hits:
    """Two questions have the same number.

    An answer names its question by number, so neither can be answered. Once both are
    committed, withdraw the number and ask them again.
    """
    seen = set()
    for question in subject.order.questions:
        if question.number in seen and question.state != State.WITHDRAWN:
            hint = (
                "Give the new one the next number;"
                f" if both are committed, withdraw {question.ref} and ask again."
            )
            yield Hit(question.asked.line, f"{question.ref} is used twice. {hint}")
        seen.add(question.number)


@RULES.error
def decreasing_question(subject: LintSubject) -> Hits:
    """A question's number is lower than that of the question above it.

    Questions are appended and their numbers rise. A worker that takes the last number
    plus one would reuse one.
    """
    for above, question in pairwise(subject.order.questions):
        if question.number < above.number and not question.duplicate:
            yield Hit(
                question.asked.line,
                f"{question.ref} stands below {above.ref}. Keep them in rising order.",
            )


@RULES.error
def missing_flag(subject: LintSubject) -> Hits:
    """A question is open, but the frontmatter lacks `tower_question: open`.

    A Tower finds waiting orders by this flag, and `notify` refuses without it. `--fix`
    sets it.
    """
    order = subject.order
    if SetField(transitions.FLAG, "open") in transitions.flag(order):
        yield Hit(
            order.unsettled[0].asked.line,
            "A question is open. Add `tower_question: open` to the frontmatter.",
        )


@RULES.error
def conflicting_answers(subject: LintSubject) -> Hits:
    """Two answers of the same rank differ.

    Neither is effective, and the worker goes on waiting. A revision settles it.
    """
    order = subject.order
    records = by_number(order)
    for question in order.questions:
        if question.state == State.CONFLICT and not question.duplicate:
            hint = (
                f"Drop the new line, or run: ticketd revise {order.id} {question.ref}"
            )
            last = effective.contenders(records[question.number])[-1]
            yield Hit(last.line, f"{question.ref} has answers that differ. {hint}")


@RULES.error
def answer_without_question(subject: LintSubject) -> Hits:
    """An answer or a revision names a question that the order does not have.

    Either it was meant for another question, which still waits, or it would answer one
    that nobody has asked yet.
    """
    asked = {question.number for question in subject.order.questions}
    for line in only(Answered, subject.order.records):
        if line.number not in asked:
            yield Hit(
                line.line,
                f"There is no Q-{line.number} to answer."
                " Correct the number, or delete the line.",
            )


@RULES.error
def done_with_open_question(subject: LintSubject) -> Hits:
    """A DONE or FIXED order has a question that is neither answered nor withdrawn.

    The worker guessed, or no longer needs the answer. The order should say which. A
    question with an assumption may stay open.
    """
    order = subject.order
    if order.status not in SUCCEEDED or order.fitting:
        return
    for question in order.awaited:
        hint = f"Reopen the order, or run: ticketd withdraw {order.id} {question.ref}"
        yield Hit(
            question.asked.line,
            f"The order is done, but {question.ref} is unsettled. {hint}",
        )


@RULES.error
def unknown_choice(subject: LintSubject) -> Hits:
    """The effective answer chooses a letter that is not one of the question's options.

    The worker would have to guess what was meant.
    """
    for question, line, _ in _answer_lines(subject.order):
        offered = [option.letter for option in question.asked.options]
        if unknown := [
            letter for letter in line.answer.choices if letter not in offered
        ]:
            hint = (
                f"Choose from {', '.join(offered)}, or answer in words;"
                " once it is committed, revise it."
            )
            yield Hit(line.line, f"{question.ref} has no option {unknown[0]}. {hint}")


@RULES.error
def user_only(subject: LintSubject) -> Hits:
    """The Tower decided what is the user's to decide.

    Only the user answers a question that is escalated or whose kind is scope,
    irreversible, publish or preference, and only the user revises the user's answer. A
    standing preference may answer the last kind.
    """
    for question, line, lines in _answer_lines(subject.order):
        by = line.answer.by
        preferred = by == By.AUTO and question.asked.kind == Kind.PREFERENCE
        overrules = any(
            each.answer.by == By.USER and each.answer.choices != line.answer.choices
            for each in lines
        )
        revises = any(
            each.answer.by == By.USER and each.answer.revision < line.answer.revision
            for each in lines
        )
        reserved = question.user_only and not preferred
        if by in (By.TOWER, By.AUTO) and (reserved or overrules or revises):
            hint = (
                "Ask the user; once it is committed:"
                f" ticketd revise {subject.order.id} {question.ref} --by user"
            )
            yield Hit(
                line.line, f"{question.ref} is the user's to decide, not {by}'s. {hint}"
            )


def _fields(
    subject: LintSubject,
) -> Iterator[tuple[int, int, dict[str | None, tuple[int, fields.Field]]]]:
    """Each question's number and line, and its fields by name with their lines."""
    document = subject.document
    for entry in read.entries(document):
        if entry.number is None:
            continue
        written: dict[str | None, tuple[int, fields.Field]] = {}
        for block in entry.blocks:
            if lines := document.bullet(block):
                field = fields.read_field(lines)
                written.setdefault(field.name, (block.start + 1, field))
        yield entry.number, entry.heading.start + 1, written


@RULES.warning
def missing_field(subject: LintSubject) -> Hits:
    """A question does not say when it was asked or whether it blocks, or an answer when
    and by whom it was given.

    A question without a time never times out, and one that does not say is taken to
    block. An answer without a decider cannot be told from a worker's guess.
    """
    language = subject.order.language
    for number, line, written in _fields(subject):
        if missing := [
            f"`{word(name, language)}`"
            for name in ("asked_at", "blocking")
            if name not in written
        ]:
            yield Hit(
                line,
                f"Q-{number} has no {' or '.join(missing)} field."
                " Add it below the heading.",
            )
    for question, record, _ in _answer_lines(subject.order):
        given = {"time": record.answer.at, "decider": record.answer.by}
        missing = [name for name, value in given.items() if not value]
        if missing:
            ending = "{}<time>{}{}{}".format(
                *(word(part, language) for part in ("(", ";", By.TOWER, ")"))
            )
            message = (
                f"The answer to {question.ref} has no {' or '.join(missing)}."
                f" End it like `{ending.strip()}`."
            )
            yield Hit(record.line, message)


@RULES.warning
def bad_time(subject: LintSubject) -> Hits:
    """A time cannot be read, or lies in the future.

    Deadlines are counted from it. A future time was estimated, not read from the clock.
    """

    def future(time: datetime | None) -> bool:
        if time is None:
            return False
        margin = _CLOCK_SKEW if time.tzinfo else _ANY_ZONE
        return aware(time, subject.now) > subject.now + margin

    hint = "Paste the output of: date +%Y-%m-%dT%H:%M:%S%z"
    for number, _, written in _fields(subject):
        for line, field in filter(None, map(written.get, ("asked_at", "deadline"))):
            time = find_time(field.text)
            if time is None:
                yield Hit(
                    line, f"The `{field.label}` of Q-{number} is not a time. {hint}"
                )
            elif field.name == "asked_at" and future(time):
                yield Hit(line, f"Q-{number} was asked in the future. {hint}")
    for record in only(Answered, subject.order.records):
        if future(record.answer.at):
            yield Hit(
                record.line, f"Q-{record.number} was answered in the future. {hint}"
            )


@RULES.warning
def renew_mismatch(subject: LintSubject) -> Hits:
    """The latest Renew section's number is not `renew_count`.

    The count limits retries and numbers the next section. One ahead is right while late
    answers wait there for a Renew: in a BLOCKED or FAILED order, or with a timeout of
    0.
    """
    order, document = subject.order, subject.document
    if not order.renews or not (
        document.header.end or metadata.find(document, "renew_count")
    ):
        return
    latest = max(document.sections_of("renew"), key=lambda section: section.number)
    never_renewed = order.finished and all(
        block.kind in ("item", "rule") for block in latest.blocks
    )
    stopped = order.status in (Status.BLOCKED, Status.FAILED)
    never_waits = not config.timeout_minutes(order.timeout, subject.config)
    may_be_ahead = stopped or never_waits or never_renewed
    ahead = latest.number - order.renew_count
    if ahead != 0 and not (ahead == 1 and may_be_ahead):
        message = (
            f"This is Renew #{latest.number}, but renew_count is {order.renew_count}."
            " Correct one of them."
        )
        yield Hit(latest.heading.start + 1, message)


@RULES.warning
def too_many_questions(subject: LintSubject) -> Hits:
    """A research order has more open questions in a round than
    `research_max_questions`.

    The later ones usually depend on the answers to the first. Questions with a deadline
    were counted by `ask`.
    """
    order, most = subject.order, subject.config.research_questions
    counted = deadlines.untimed_round(order)
    if order.research and len(counted) > most:
        message = (
            f"{len(counted)} questions are open; a research round takes {most}."
            " Keep the rest for the next."
        )
        yield Hit(counted[most].asked.line, message)
