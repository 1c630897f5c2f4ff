"""Changes to an order: the protocol's moves, carried out on the write path."""

from collections.abc import Sequence

from msgspec.structs import replace

from ticketd.protocol import names
from ticketd.protocol.effective import only
from ticketd.protocol.merging import losses
from ticketd.protocol.merging.version import Version
from ticketd.protocol.model import (
    Answered,
    Asked,
    Fallback,
    OrderRecord,
    Record,
    Report,
    SetField,
)
from ticketd.protocol.moves import plan
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.reading import read
from ticketd.protocol.runs import machines, supervision
from ticketd.protocol.situation import Situation, highest_number
from ticketd.protocol.tower_logs.log_entries import entries_of
from ticketd.protocol.writing import edit
from ticketd.store import current, phone_account, supervisors
from ticketd.store.current import Current
from ticketd.store.history.versions import History
from ticketd.store.home.home import Home
from ticketd.store.order_file import Change, OrderFile
from ticketd.store.writing import commit, kept, stranded, tower_logs, transaction
from ticketd.store.writing.commit import FileEdit, Plan


def write(
    home: Home, file: OrderFile, event: str, role: str, moves: Sequence[Move]
) -> Change:
    def decide() -> tuple[list[Plan], Change]:
        history = History(file.checkout)
        standing = current.standing(file.checkout, file.name, history)
        stranded.require_home(home, file, standing)
        if home.role == "worker" and home.environ.get("TICKETD_WORK"):
            machines.require_still_here(standing.order, supervisors.machine(home))
        change, edited = _apply(home, file, standing, history, moves)
        change = change.warned(_report_mending(file, standing))
        old, new = standing.file.data, standing.in_own_spelling(edited)
        if old == new and standing.is_committed:
            return [], change
        plans = []
        own = FileEdit(file.relative, old, new, renamed_from=standing.renamed_from)
        if numbers := _answered_but_not_committed(change, standing):
            # A question that was written by hand enters the history before its answer.
            whole = standing.in_own_spelling(standing.union.version)
            subject = f"{change.order.id} ask {names.refs(numbers)}"
            message = commit.message(subject, "ask", "worker", home.door)
            plans.append(Plan([replace(own, new=whole)], message))
            own = FileEdit(file.relative, whole, new)
        message = commit.message(_subject(change, event), event, role, home.door)
        last, warnings = _with_tower_logs(home, change, Plan([own], message))
        if role == "supervisor" and _is_shared_from_here(home, change):
            last = replace(last, with_code_of=change.order.id)
        return [*plans, last], change.warned(warnings)

    return transaction.transact(home, file.checkout, decide)


def _is_shared_from_here(home: Home, change: Change) -> bool:
    is_here = supervision.machine(change.before) == supervisors.machine(home)
    return home.settings.shares_code and is_here


def _apply(
    home: Home,
    file: OrderFile,
    standing: Current,
    history: History,
    moves: Sequence[Move],
) -> tuple[Change, Version]:
    whole = standing.union.version
    at = Situation(home.now(), file.checkout.config)
    edits = plan.edits_of(whole.order, moves, at)
    if only(Asked, edits):  # Only then is the history worth reading.
        hidden = [number for _, number in read.hidden_numbers(whole.document)]
        held = max([highest_number(whole.order), *hidden])
        ever = current.highest_ever(history, file.name, whole.order.id, held)
        edits = plan.edits_of(whole.order, moves, replace(at, highest_ever=ever))
    edited = edit.Edited(whole.data, whole.order)
    if edits:
        edited = edit.apply(whole.document, whole.order, edits, file.name, at.now)
    change = Change(file, whole.order, edited.order, edits, at.now, edited.warnings)
    return change, whole.with_data(edited.data)


def _report_mending(file: OrderFile, standing: Current) -> list[str]:
    """Keeps a draft that is about to be overwritten, and says what is put back."""
    union, order_id = standing.union, standing.order.id
    warnings = []
    if union.restored:
        warnings.append(
            f"{file.relative} lacked {losses.listed(union.restored)}, as a stale copy "
            "would. That is put back. Read the file again before you next save it."
        )
    elif union.keys:
        warnings.append(
            f"{file.relative} lacked {', '.join(union.keys)}. That is put back."
        )
    if union.reworded:
        copy = kept.keep(file.checkout, file.name, standing.file.data)
        hint = "Change an answer with ticketd revise. Withdraw a question and ask anew."
        if all(isinstance(record, Report) for record in union.reworded):
            hint = f"To change it, run: ticketd report {order_id}"
        warnings.append(
            f"{file.relative} reworded {losses.listed(union.reworded)}, but the "
            "committed text holds. "
            f"The draft is in {copy.relative_to(file.checkout.root)}. {hint}"
        )
    return warnings


def _answered_but_not_committed(change: Change, standing: Current) -> list[int]:
    committed = standing.committed_order
    answered = [each.number for each in only(Answered, change.edits)]
    return [
        number
        for number in answered
        if change.before.find(number) and not (committed and committed.find(number))
    ]


def _subject(change: Change, event: str) -> str:
    """IDs and numbers only: no text of an order enters a commit message."""
    numbers: set[int] = set()
    status = ""
    for each in change.edits:
        if isinstance(each, Record) and not isinstance(each, OrderRecord):
            numbers.add(each.number)
        elif isinstance(each, Fallback):
            numbers.update(each.numbers)
        elif isinstance(each, SetField) and each.key == "status":
            status = f"({each.value})"
    parts = [change.order.id, event, names.refs(sorted(numbers)), status]
    return " ".join(filter(None, parts))


def _with_tower_logs(home: Home, change: Change, last: Plan) -> tuple[Plan, list[str]]:
    """The plan with its entries for the Tower's logs, and any warnings about them."""
    if not home.writes_tower_logs:
        return last, []
    user_is_told = bool(home.settings.texts("notifyUrl") or phone_account.read(home))
    entries = list(entries_of(change.order, change.edits, user_is_told))
    if not entries:
        return last, []
    eol = "\r\n" if b"\r\n" in last.edits[0].new else "\n"
    entered = tower_logs.enter(change.file.checkout, entries, change.now, eol)
    warnings = list(entered.warnings)
    if not home.settings.remote:  # A push takes uncommitted changes along.
        warnings += [
            f"{path} has uncommitted changes, so its new entry is not committed either."
            for path in entered.dirty
        ]
    edits = [*last.edits, *entered.edits]
    return replace(last, edits=edits, message=last.message + entered.trailer), warnings
