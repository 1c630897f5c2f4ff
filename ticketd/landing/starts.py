"""Which commits an order is built from: the base, and its dependencies' work."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import Refused
from ticketd.landing import own_change
from ticketd.landing.base import Base
from ticketd.landing.ledger import Ledger
from ticketd.protocol import messages
from ticketd.protocol.model import Order
from ticketd.protocol.runs import results, supervision
from ticketd.protocol.runs.dependencies import Node
from ticketd.protocol.runs.results import Footing
from ticketd.store.git import merges


class GitStep(NamedTuple):
    verb: Literal["merge", "cherry-pick"]
    commit: str
    label: str


class Start(Struct, frozen=True):
    begin: str  # The branch is put here, and then the steps are taken in order.
    steps: tuple[GitStep, ...]
    footing: Footing


def of(ledger: Ledger, order: Order) -> Start:
    """Repeating it is harmless. An order that has begun goes on while others change."""
    tip = ledger.tip(order)
    if reasons := _held_back(ledger, order):
        footings = results.footings(order)
        if tip and footings and supervision.has_begun(order):
            return Start(tip, (), footings[-1])
        raise Refused("not-ready", f"{order.id} waits for {'; '.join(reasons)}.")
    if tip is None:
        return _afresh(ledger, order, ledger.base)
    base = ledger.base_of(order)
    if base.contains(tip):
        if supervision.has_begun(order):
            return _going_on(ledger, order, base, tip)
        return _afresh(ledger, order, base)
    if base.evidence(order.id, tip):
        ledger.branches.keep(order.id, tip)
        return _afresh(ledger, order, base)
    if any(ledger.dependencies.dropped(order, tip)):
        ledger.branches.keep(order.id, tip)
        return _carried(ledger, order, base)
    return _going_on(ledger, order, base, tip)


def _held_back(ledger: Ledger, order: Order) -> list[str]:
    unfinished = [
        each.id
        for each in ledger.needs(order)
        if not (Node.of(each).released or ledger.releases(each))
    ]
    return [*unfinished, *ledger.holding_back(order)]


def _dependencies(ledger: Ledger, order: Order) -> tuple[tuple[str, str], ...]:
    work = ledger.dependencies.work
    found = ((each.id, work(each).commit) for each in ledger.needs(order))
    return tuple((name, commit) for name, commit in found if commit)


def _afresh(ledger: Ledger, order: Order, base: Base) -> Start:
    dependencies = _dependencies(ledger, order)
    steps = tuple(
        GitStep("merge", commit, name)
        for name, commit in dependencies
        if not base.evidence(name, commit)
    )
    joined = ""
    if squashed := list(_squashed_below(ledger, order, base, steps)):
        # As parents they become the merge base, so their change is not made again.
        message = f"Note that {base.name} has the work that {order.id} builds on"
        parents = [base.commit, *squashed]
        joined = merges.commit(ledger.commits.root, base.commit, parents, message)
    footing = Footing(base.commit, base.name, dependencies, joined)
    return Start(joined or base.commit, steps, footing)


def _squashed_below(
    ledger: Ledger, order: Order, base: Base, steps: Sequence[GitStep]
) -> Iterator[str]:
    """The commits that the merges bring, and that the base has only as a squash."""
    to_visit, seen = list(ledger.needs(order)), set()
    while steps and to_visit:
        each = to_visit.pop()
        work = ledger.dependencies.work(each).commit
        if each.id in seen or not work or base.contains(work):
            continue
        seen.add(each.id)
        if not base.evidence(each.id, work):
            to_visit += ledger.needs(each)
        elif any(ledger.holds(step.commit, work) for step in steps):
            yield work


def _carried(ledger: Ledger, order: Order, base: Base) -> Start:
    start = _afresh(ledger, order, base)
    change = own_change.of(ledger, order)
    if change is None or not change.size.files:
        return start
    carried = not start.steps and own_change.carry(ledger, order, change, start.begin)
    if carried:
        return replace(start, begin=carried)
    commit = own_change.as_commit(ledger, order, change)
    pick = GitStep("cherry-pick", commit, f"the earlier work of {order.id}")
    return replace(start, steps=(*start.steps, pick))


def _going_on(ledger: Ledger, order: Order, base: Base, tip: str) -> Start:
    """The base is merged in only for a dependency whose new work has landed."""
    steps = {}
    for each in ledger.needs(order):
        work = ledger.dependencies.work(each).commit
        if not work or not ledger.dependencies.lacks(tip, each):
            continue
        if base.evidence(each.id, work):
            steps[base.commit] = GitStep("merge", base.commit, base.name)
        else:
            steps[work] = GitStep("merge", work, each.id)
    held = [each for each in results.footings(order) if ledger.holds(tip, each.base)]
    if base.commit in steps:
        begun_at = base.commit
    elif held:
        begun_at = held[-1].base
    else:
        begun_at = ledger.commits.fork(tip, base.commit) or base.commit
    joined = held[-1].joined if held else ""
    footing = Footing(begun_at, base.name, _dependencies(ledger, order), joined)
    return Start(tip, tuple(steps.values()), footing)


def lacking(ledger: Ledger, order: Order, commit: str) -> list[tuple[str, str]]:
    """The dependencies that it was given, and whose work `commit` does not hold."""
    given = [each.dependencies for each in results.footings(order)[-1:]]
    base = ledger.base_of(order)
    return [
        (name, work)
        for dependencies in given
        for name, work in dependencies
        if ledger.commits.exists(work) and not ledger.has_work(commit, name, work, base)
    ]


def what_has_changed(ledger: Ledger, order: Order) -> list[str]:
    """For the worker of a stale order: a paragraph for each dependency that is new."""
    tip = ledger.tip(order)
    if tip is None:
        return []
    paragraphs = []
    for each in ledger.needs(order):
        work = ledger.dependencies.work(each).commit
        if not work or not ledger.dependencies.lacks(tip, each):
            continue
        lines = [f"{each.id} ({each.title}) has changed.", *_reasons(each)]
        if old := ledger.commits.fork(tip, work):
            lines.append(f"See it with: git diff {old[:12]} {work[:12]}")
            lines.append(ledger.commits.stat(old, work))
        paragraphs.append("\n".join(lines))
    return paragraphs


def _reasons(dependency: Order) -> Iterator[str]:
    for question in dependency.questions:
        if question.answer and question.answer.revision > 1:
            yield f"Revised: {question.asked.text} Now: {question.answer.text}"
        elif question.answer and question.assumed and not question.confirmed:
            yield f"Not as assumed: {question.asked.text} Now: {question.answer.text}"
    for told in list(messages.for_worker(dependency))[-1:]:
        yield f"Its worker was told: {told.text[:500]}"
    if dependency.report:
        yield f"Its report: {dependency.report.text[:1000]}"
