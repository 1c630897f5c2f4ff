"""The orders that stand still until somebody acts, each with its cause and its cure."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ticketd.overview.accounts import Accounts, OrderAccount
from ticketd.protocol import chain, names, views
from ticketd.protocol.model import Order, Status, standard_status
from ticketd.protocol.moves import transitions
from ticketd.protocol.printed import NOTHING_PRINTED, Printed
from ticketd.protocol.runs import results, supervision
from ticketd.protocol.runs.accounting import Activity
from ticketd.protocol.runs.results import ResultState
from ticketd.store.orders import Row

# The most urgent first.
KINDS = ("stuck", "exited", "blocked", "failed", "held", "paused")
_FAILED = (Status.FAILED, Status.PARTIAL)


class Stall(Struct, frozen=True):
    row: Row
    kind: str
    why: str
    command: str | None
    behind: Sequence[str]
    recent: bool  # The order has changed in the period.
    transcript: str | None
    output: Printed

    def to_json(self) -> views.Json:
        return {
            **views.order_name(self.row.id),
            "title": self.row.heading["title"],
            "status": self.row.heading["status"],
            "kind": self.kind,
            "why": self.why or None,
            "command": self.command,
            "behind": list(self.behind),
            "transcript": self.transcript,
            "output": self.output.reveal() or None,
        }


def find(rows: Sequence[Row], accounts: Accounts, since: float) -> list[Stall]:
    """Also those from before the period, but for failures that leave nothing open."""
    found = []
    for row in rows:
        account = accounts.of(row)
        cause = next(_causes(row, account, accounts), None)
        if cause is None:
            continue
        kind, why, command = cause
        recent, behind = row.changed_since(since), accounts.holds.behind(row.id)
        if kind == "failed" and not (recent or behind or _is_unlanded(row, accounts)):
            continue
        if kind == "failed" and accounts.holds.ledger.has_landed(row.order()):
            continue
        output = NOTHING_PRINTED
        if kind == "failed":
            why = _report(row.order())
            if _has_failed_its_check(row, accounts):
                output = accounts.output(row)
        if kind in ("exited", "blocked"):
            output = accounts.output(row)
        found.append(
            Stall(row, kind, why, command, behind, recent, account.transcript, output)
        )
    return sorted(found, key=_urgency)


def _is_unlanded(row: Row, accounts: Accounts) -> bool:
    """Whether its branch waits for the user to land, reopen or cancel it."""
    if not accounts.holds.has_branch(row):
        return False
    result = accounts.result(row)
    return result is None or result.state != ResultState.LANDED


def _has_failed_its_check(row: Row, accounts: Accounts) -> bool:
    result = accounts.result(row)
    if result is None:
        return False
    return supervision.is_fault(results.last_check(row.order(), result.commit))


def of_workers(rows: Sequence[Row], accounts: Accounts) -> list[Stall]:
    """Only the workers that have gone or are stuck."""
    return find([row for row in rows if accounts.of(row).stalled], accounts, since=0)


def _urgency(stall: Stall) -> tuple[bool, int, int]:
    return not stall.recent, KINDS.index(stall.kind), -len(stall.behind)


def _causes(
    row: Row, account: OrderAccount, accounts: Accounts
) -> Iterator[tuple[str, str, str | None]]:
    """Each is a kind, a reason and a command. The first one counts."""
    status = standard_status(row.heading["status"])
    if account.stalled and account.worker.state == Activity.EXITED:
        yield "exited", account.why, account.command
    if account.stalled:
        yield "stuck", account.why, None
    if status == Status.BLOCKED:
        renew = account.command or f"ticketd renew {row.id} --by user"
        yield "blocked", _why_blocked(row.order()) if row.pickled else "", renew
    if status in _FAILED:
        yield "failed", "", f"ticketd reopen {row.id} --by user"
    if status == Status.PAUSED:
        yield "paused", "", account.command
    if account.waits_for and accounts.holds.for_good(row):
        yield "held", f"waits for {'; '.join(account.waits_for)}", None
    if row.live:
        for each in chain.progress(row.order()):
            if each.waits_for_user:
                resume = f"ticketd resume {row.id} {each.chain.ref}"
                yield "paused", f"chain {each.chain.ref} is on hold", resume


def _why_blocked(order: Order) -> str:
    reasons = [supervision.why_blocked(order)]
    if waiting := [each.number for each in transitions.holding_up(order)]:
        reasons.append(f"answer {names.refs(waiting)} first")
    return "; ".join(filter(None, reasons)) or _report(order)


def _report(order: Order) -> str:
    return order.report.text if order.report else ""
