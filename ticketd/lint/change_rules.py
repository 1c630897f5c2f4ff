"""Rules over a change: what is committed stays, and asking comes before answering."""

import re
import shlex
from collections.abc import Iterator
from functools import partial

from ticketd.lint.change import LintChange
from ticketd.lint.rule import Hit, Hits, RuleSet
from ticketd.lint.subject import LintSubject
from ticketd.protocol import identity
from ticketd.protocol.effective import only
from ticketd.protocol.merging import losses
from ticketd.protocol.model import (
    Answered,
    Asked,
    By,
    Order,
    OrderRecord,
    Receipt,
    Record,
)
from ticketd.protocol.text import summary, unescape

RULES = RuleSet[LintChange]()

_SQUASH = (
    r"(?m)^(?:Squashed commit of the following|(?:# )?This is a combination of \d+"
    r" commits)"
    r"|^Ticketd-Event: (?:squash|import)"
    r"|\A.*\(#\d+\)$"  # The subject that GitHub gives a squashed pull request.
)


def _named(record: Record) -> str:
    if isinstance(record, Receipt):  # It was all that told of the answer.
        return f"The answer to Q-{record.number}"
    name = losses.name(record)
    return name[0].upper() + name[1:]


def _order_id(change: LintChange) -> str:
    known = change.after or next(filter(None, change.parents))
    return known.stated_id


def _command_to_archive(change: LintChange) -> str:
    path = next(filter(None, change.parents)).path
    folder = path.rpartition("/")[0].partition("/_archive/")[0]
    archive = shlex.quote(f"{folder}/_archive/workorders")
    return f"mkdir -p {archive} && git mv {shlex.quote(path)} {archive}"


def _holds(record: Record, order: Order) -> bool:
    return any(identity.stands_for(each, record) for each in order.records)


def _moved(change: LintChange) -> dict[int, Asked]:
    """By their old numbers, the questions that have a new one."""
    added = {(each.text, each.options): each for each in only(Asked, change.added)}
    moved = {}
    for old in only(Asked, change.lost):
        new = added.get((old.text, old.options))
        if new and new.number != old.number:
            moved[old.number] = new
    return moved


def _restored(change: LintChange, record: Record) -> bool:
    """Undoing an earlier fault is no new one."""
    return change.earlier(record.number, partial(_holds, record))


def _losses(change: LintChange) -> Iterator[tuple[Record, Record | None]]:
    """Each lost record and what took its place, unless it moved with its question."""
    moved = _moved(change)
    successors = {losses.place(each): each for each in change.added}
    for record in change.lost:
        if isinstance(record, OrderRecord) or record.number not in moved:
            yield record, successors.get(losses.place(record))


@RULES.error
def record_deleted(change: LintChange) -> Hits:
    """A committed question, answer, revision, escalation or message is gone.

    The order is the only record of who decided what. Withdraw a question, revise an
    answer, and archive an order with `git mv` into the `_archive/workorders/` of its
    folder. `ticketd repair` puts a record back, and `ticketd repair --accept` says that
    it had to go.
    """
    gone = [record for record, successor in _losses(change) if successor is None]
    questions = {record.number for record in only(Asked, gone)}
    if change.after is None:
        asked = [record for record in gone if not isinstance(record, OrderRecord)]
        if not all(change.shared(each.number, partial(_holds, each)) for each in asked):
            yield Hit(
                1,
                "The order is deleted with its questions."
                f" Put it back with: ticketd repair {_order_id(change)}."
                f" To be rid of it, then run: {_command_to_archive(change)}",
            )
        return
    for record in gone:
        deleted = f"{_named(record)} is deleted. Put it back"
        repair = f"with: ticketd repair {change.after.order.id}"
        if isinstance(record, OrderRecord):
            yield Hit(record.line, f"{deleted} {repair}")
        elif isinstance(record, Asked):
            hint = "If it is not needed, withdraw it."
            yield Hit(record.line, f"{deleted} {repair}. {hint}")
        elif record.number not in questions:
            near = change.records.get(record.number, [record])
            hint = "To change an answer, revise it."
            yield Hit(near[0].line, f"{deleted} {repair}. {hint}")


@RULES.error
def record_reworded(change: LintChange) -> Hits:
    """A committed question, answer or revision says something else now.

    Someone may have acted on the old words. Layout and times may change, and a missing
    field may be added.
    """
    for record, successor in _losses(change):
        if successor and not _restored(change, successor):
            then = "revise it"
            if isinstance(record, Asked):
                then = "withdraw it and ask anew"
            elif isinstance(record, OrderRecord):
                then = "send a new message"
            repair = f"ticketd repair {_order_id(change)}"
            hint = f"Put the committed text back with: {repair}. Then {then}."
            yield Hit(successor.line, f"{_named(record)} is reworded. {hint}")


@RULES.error
def question_renumbered(change: LintChange) -> Hits:
    """A committed question has another number now.

    Notifications, answers and receipts name it by its number.
    """
    for number, asked in _moved(change).items():
        if not _restored(change, asked):
            yield Hit(
                asked.line,
                f"Q-{number} has become Q-{asked.number}. Give it its number back.",
            )


def _new_questions(change: LintChange) -> list[Asked]:
    parents = [parent.order for parent in change.given if parent and parent.has_records]
    known = {question.number for order in parents for question in order.questions}
    moved = {asked.number for asked in _moved(change).values()}
    return [
        asked
        for asked in only(Asked, change.added)
        if asked.number not in known and asked.number not in moved
    ]


@RULES.error
def number_reused(change: LintChange) -> Hits:
    """A new question takes a number that another question had in an earlier commit.

    An answer that was meant for the old question would count for the new one.
    """
    if not any(change.parents):
        return
    for asked in _new_questions(change):
        used = change.earlier(asked.number, partial(_has_question, asked.number))
        if used and not _restored(change, asked):
            yield Hit(
                asked.line,
                f"Q-{asked.number} was once another question."
                " Take a number that was never used.",
            )


def _has_question(number: int, order: Order) -> bool:
    return order.find(number) is not None


@RULES.error
def answered_in_advance(change: LintChange) -> Hits:
    """A question arrives with its answer already written.

    Nobody can have been asked, since a question is committed before anyone is told of
    it. Auto-decisions, merges, squashes and orders that are added whole are exempt.
    """
    before = change.parents[0] if change.parents else None
    if (
        change.merge
        or before is None
        or before.failure
        or re.search(_SQUASH, change.message)
    ):
        return
    for asked in _new_questions(change):
        given = [
            each
            for each in change.records[asked.number]
            if isinstance(each, Answered | Receipt)
        ]
        if (
            given
            and given[0].answer.by != By.AUTO
            and not _was_asked(change, before, asked)
        ):
            yield Hit(
                given[0].line,
                f"Q-{asked.number} arrives with its answer."
                " Commit the question alone first.",
            )


def _was_asked(change: LintChange, before: LintSubject, asked: Asked) -> bool:
    """Signs that the question was once committed alone, or was there but unreadable."""

    def waits(order: Order) -> bool:
        return _holds(asked, order) and not order.question(asked.number).settled

    ref = rf"Q-{asked.number}\b"
    headings = re.findall(rf"(?m)^#{{1,6}} ?\**{ref}.*", before.document.text)
    return (
        re.search(
            rf"ticketd: {re.escape(before.order.id)} (?:ask|split|resume) (?:Q-\d+,"
            rf" )*{ref}",
            change.message,
        )
        is not None
        or any(asked.text in unescape(heading) for heading in headings)
        or _restored(change, asked)
        or change.elsewhere(asked.number, waits)
    )


@RULES.error
def chain_item_removed(change: LintChange) -> Hits:
    """An item of a committed chain is gone.

    Only the user takes an item out, by answering Cut, and it stays in the list.
    """

    def items(subject: LintSubject | None) -> set[tuple[str, str]]:
        chains = []
        if subject and subject.has_records:
            chains = subject.order.chains
        return {(each.ref, item.key) for each in chains for item in each.items}

    if change.after is None or change.accepts_loss:
        return
    sides = [items(parent) for parent in change.parents]
    excused = {
        each for each in items(change.base) if not all(each in side for side in sides)
    }
    if change.vets_other_side:
        excused -= sides[0]
    lines = {}
    if change.after.has_records:
        lines = {each.ref: each.line for each in change.after.order.chains}
    for ref, key in sorted(set().union(*sides) - items(change.after) - excused):
        yield Hit(
            lines.get(ref, 1),
            f"{summary(key)} is gone from {ref}."
            " Put it back; only the user cuts an item.",
        )


@RULES.error
def stale_index(change: LintChange) -> Hits:
    """The index holds an older version of an order than HEAD and the working file.

    `git commit` reads the index before it locks it, so a commit that races with
    ticketd's would silently revert the order. Only `lint --staged` and the hooks can
    see this.
    """
    if change.stale:
        yield Hit(
            1,
            "The index is stale, and this commit would revert the order."
            " Run git add on it, then commit again.",
        )
