"""Which tasks are orders already, which become new ones, and what each depends on."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct, field

from ticketd.errors import bad_input
from ticketd.protocol import limits, names, views
from ticketd.protocol.backlog.tasks import Index, Prerequisite, Task, is_reference
from ticketd.protocol.model import Status
from ticketd.protocol.statuses import FINISHED, SUCCEEDED
from ticketd.protocol.text import first_few, is_blank, summary
from ticketd.protocol.writing.new_order import Draft

SOURCE_KEY = "imported_from"
VERSION_KEY = "imported_version"


class Known(Struct, frozen=True):
    """An order that an earlier task has become."""

    id: str
    key: str
    fingerprint: str
    status: str | None
    depends_on: Sequence[str]


class Taken(Struct, frozen=True):
    id: str
    task: Task
    depends_on: Sequence[str]
    new: bool
    changed: bool = False  # Its source says something else by now.

    def to_json(self) -> views.Json:
        return {
            "id": self.id,
            "title": self.task.order_title,
            "depends_on": list(self.depends_on),
            "new": self.new,
            "changed": self.changed,
        }

    def draft(self) -> Draft:
        task = self.task
        keys = {
            "proposed_by": task.proposed_by,
            "closes": task.closes,
            SOURCE_KEY: task.key,
            VERSION_KEY: task.fingerprint,
        }
        origin = {key: value for key, value in keys.items() if value}
        status = Status.PROPOSED if task.proposed_by else Status.PENDING
        after = tuple(self.depends_on)
        return Draft(task.order_title, task.text, task.timeout, after, status, origin)


class Intake(Struct):
    orders: list[Taken] = field(default_factory=list)
    skipped: int = 0  # Finished in their source.
    warnings: list[str] = field(default_factory=list)

    @property
    def new(self) -> list[Taken]:
        return [each for each in self.orders if each.new]

    def to_json(self) -> views.Json:
        orders = [each.to_json() for each in self.orders]
        return {"orders": orders, "skipped": self.skipped, "warnings": self.warnings}


def take(
    tasks: Sequence[Task],
    known: Sequence[Known],
    order_ids: Collection[str],
    free_ids: Iterator[str],
) -> Intake:
    """`order_ids` are those of all the orders that there are."""
    before = _matched(tasks, known)
    ids = {key: each.id for key, each in before.items()}
    unfinished = [task for task in tasks if not task.finished]
    limits.check("The import", len(unfinished), limits.IMPORTED_ORDERS, "tasks")
    ids |= {task.key: next(free_ids) for task in unfinished if task.key not in ids}
    by_source: dict[str, list[Task]] = {}
    for task in tasks:
        by_source.setdefault(task.source, []).append(task)
    earlier = {each.key: each.id for each in known}
    indexes = {source: Index(own) for source, own in by_source.items()}
    intake = Intake(skipped=len(tasks) - len(unfinished))
    by_key: dict[str, str | None] = {**earlier, **ids}
    for task in tasks:
        # If its order did the work, that may not have landed yet.
        old = before.get(task.key)
        if task.finished and not (old and old.status in SUCCEEDED):
            by_key[task.key] = None
    resolver = _Resolver(indexes, by_key, order_ids, intake.warnings)
    for task in unfinished:
        if is_blank(task.title):
            raise bad_input(f"A task in {task.source} has no title.", "Give it one.")
        found = (each for need in task.needs for each in resolver.ids(task, need))
        needs = list(dict.fromkeys(found))
        if old := before.get(task.key):
            changed = old.fingerprint != task.fingerprint
            changed |= not set(needs) <= set(old.depends_on)
            intake.orders.append(Taken(old.id, task, old.depends_on, False, changed))
        else:
            intake.orders.append(Taken(ids[task.key], task, needs, new=True))
    _refuse_cycles(intake.new)
    intake.warnings += _left_behind(tasks, known, before)
    return intake


def _matched(tasks: Sequence[Task], known: Sequence[Known]) -> dict[str, Known]:
    """By key, or else by content: a plan may have been moved or renamed."""
    by_key = {each.key: each for each in known}
    found = {task.key: by_key.pop(task.key) for task in tasks if task.key in by_key}
    by_content = {each.fingerprint: each for each in by_key.values()}
    for task in tasks:
        may_have_moved = task.text and not task.proposed_by and task.key not in found
        if may_have_moved and task.fingerprint in by_content:
            found[task.key] = by_content.pop(task.fingerprint)
    return found


class _Resolver(Struct, frozen=True):
    indexes: Mapping[str, Index]
    by_key: Mapping[str, str | None]  # None where there is nothing to wait for.
    order_ids: Collection[str]
    warnings: list[str]

    def ids(self, task: Task, need: Prerequisite) -> Iterator[str]:
        index = self.indexes[task.source]
        for name in index.split(need.words):
            named, said = index.named(name), f'{need.where}: "{summary(name)}"'
            if len(named) > 1:
                hint = "Name one by a title or a number that no other has."
                raise bad_input(f"{said} may be any of {len(named)} tasks.", hint)
            if named:
                if order_id := self.by_key[named[0].key]:
                    yield order_id
            elif earlier := self.by_key.get(f"{task.source}#{name}"):
                yield earlier
            elif names.without_suffix(name.upper()) in self.order_ids:
                yield name.upper()
            elif need.strict or (is_reference(name) and not task.own_id):
                hint = "Name a task by its number or title, or an order by its ID."
                raise bad_input(f"{said} is no task here, and no order.", hint)
            else:
                self.warnings.append(
                    f"{said} is no task here, so nothing waits for it."
                )


def _refuse_cycles(new: Sequence[Taken]) -> None:
    try:
        TopologicalSorter({each.id: each.depends_on for each in new}).prepare()
    except CycleError as error:
        titles = {each.id: f'"{summary(each.task.title, 40)}"' for each in new}
        way = first_few([titles[each] for each in error.args[1]], 8)
        message = f"These tasks wait for each other in a circle: {way}."
        raise bad_input(message, "Take out one of the dependencies.") from None


def _left_behind(
    tasks: Sequence[Task], known: Sequence[Known], before: Mapping[str, Known]
) -> Iterator[str]:
    """Only a plan is given whole: issues and task files may be a selection."""
    wanted = {before[e.key].id for e in tasks if e.key in before and not e.finished}
    matched = {each.id for each in before.values()}
    plans = tuple({f"{e.source}#" for e in tasks if not (e.own_id or e.proposed_by)})
    for each in known:
        if each.status in FINISHED or each.id in wanted:
            continue
        cure = f"To drop it, run: ticketd cancel {each.id}"
        if each.id in matched:
            yield f"{each.id} is finished in its source. {cure}"
        elif each.key.startswith(plans):
            yield f"{each.id} is no longer in the plan, or has another title. {cure}"
