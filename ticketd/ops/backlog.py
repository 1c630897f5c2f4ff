"""`import`, a worker's proposals, and `approve`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import BadInput, Refused, Unreadable, bad_input
from ticketd.ops import remote, roles, writes
from ticketd.protocol import inputs, limits, views
from ticketd.protocol.backlog import intake, sources
from ticketd.protocol.backlog.intake import SOURCE_KEY, VERSION_KEY, Intake, Known
from ticketd.protocol.backlog.tasks import Prerequisite, Task, told_apart
from ticketd.protocol.model import By, Status
from ticketd.protocol.moves import proposals
from ticketd.protocol.reading import read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.writing.new_order import Draft
from ticketd.store import files, orders
from ticketd.store.home.home import Home
from ticketd.store.orders import locate
from ticketd.store.writing import new_order


def name_of(home: Home, path: Path) -> str:
    """The same from any folder or clone, and with nothing of this machine in it."""
    path = path.resolve()
    if path.is_relative_to(home.root):
        return path.relative_to(home.root).as_posix()
    return f"{path.parent.name}/{path.name}"


def take_in(
    home: Home, texts: Mapping[str, str], by: str | None = None, dry_run: bool = False
) -> Intake:
    """`texts` are plans, task files or a forge's JSON, by their names."""
    roles.refuse_worker(home, "import orders")

    @cache
    def imported() -> set[str]:
        return {each.key for each in _known(new_order.present(home))}

    tasks, warnings = sources.read(texts, by, imported)
    size = sum(len(task.text) for task in tasks)
    limits.check("The import", size, limits.IMPORT_BYTES)
    if dry_run:
        warnings += remote.refresh(home, now=True)
    found = _add(home, list(told_apart(tasks)), dry_run)
    return replace(found, warnings=[*warnings, *found.warnings])


def proposal(
    title: object, text: object, after: Sequence[str], timeout: int | None = None
) -> Task:
    name = inputs.required(title, "The title", limits.TITLE_CHARS)
    body = inputs.clean(text, "The text", limits.REPORT_CHARS)
    needs = [Prerequisite(each, name) for each in after]
    return Task("", name, body, needs, timeout=timeout)


def propose(home: Home, order_id: str | None, parts: Sequence[Task]) -> Intake:
    """Makes PROPOSED orders in that order's name. A repeat makes none."""
    proposer = "worker"
    if order_id:
        file = locate(home, order_id)
        orders.require_own(home, file)
        proposer = file.read().id
    if not parts:
        raise bad_input("Nothing is proposed.", "Give each part a title and a text.")
    tasks = [replace(each, source=proposer, proposed_by=proposer) for each in parts]
    found = _add(home, list(told_apart(tasks)), proposer=proposer)
    for each in found.orders:
        if each.changed:
            found.warnings.append(
                f"{each.id} has this title already, and stays as it is."
            )
    return found


def _add(
    home: Home, tasks: list[Task], dry_run: bool = False, proposer: str = ""
) -> Intake:
    def decide(free_ids: Iterator[str]) -> tuple[dict[str, Draft], Intake]:
        paths = new_order.present(home)
        known = list(_known(paths))
        found = intake.take(tasks, known, set(paths.values()), free_ids)
        if proposer and found.new:
            _require_room(proposer, known, len(found.new))
        return {each.id: each.draft() for each in found.new}, found

    return new_order.create_all(home, decide, dry_run)


def _known(paths: Mapping[Path, str]) -> Iterator[Known]:
    """From the files, and not the listing: a write trusts no cache."""
    for path in paths:
        data = files.read(path) or b""
        if SOURCE_KEY.encode() not in data:
            continue
        try:
            document = Document(data)
        except Unreadable as error:  # Passed over, its task would come in twice.
            raise error.within(str(path)) from None
        if key := document.header.text(SOURCE_KEY):
            order = read.order_of(document, path.name, with_records=False)
            version = document.header.text(VERSION_KEY) or ""
            yield Known(order.id, key, version, order.status, order.depends_on)


def _require_room(proposer: str, known: Sequence[Known], more: int) -> None:
    own = [each for each in known if each.key.startswith(f"{proposer}#")]
    if proposer == "worker":  # Workers that name no order share one bound.
        own = [each for each in own if each.status == Status.PROPOSED]
    if len(own) + more > limits.PROPOSALS:
        raise Refused(
            "proposal-limit",
            f"{proposer} may propose {limits.PROPOSALS} orders, and has {len(own)}.",
            "Propose fewer and larger ones, and name the rest in your report.",
        )


class Approved(Struct, frozen=True):
    ids: list[str]
    warnings: list[str]

    def to_json(self) -> views.Json:
        return {"approved": self.ids, "warnings": self.warnings}


def approve(home: Home, order_ids: Sequence[str]) -> Approved:
    roles.require_user(home, "approve an order")
    warnings = remote.refresh(home, now=True)
    named = {file: file.read() for file in (locate(home, each) for each in order_ids)}
    for file, order in named.items():  # A refusal must change nothing.
        if order.status != Status.PROPOSED and not orders.has_written(home, file):
            proposals.approve(order, orders.situation(home, file))
    for file in named:
        change = writes.write(home, file, "approve", By.USER, proposals.approve)
        warnings += change.warnings
    for order in named.values():
        for needed in order.depends_on:
            with suppress(BadInput):
                if locate(home, needed).read().status == Status.PROPOSED:
                    warnings.append(
                        f"{order.id} waits for {needed}, which is PROPOSED."
                    )
    return Approved([order.id for order in named.values()], warnings)
