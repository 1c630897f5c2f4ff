"""What has come of each order: its branch, its check, its cost and its report."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, to_builtins

from ticketd.errors import TicketdError
from ticketd.landing import own_change
from ticketd.overview.accounts import NOTHING, Accounts, OrderAccount
from ticketd.protocol import views
from ticketd.protocol.model import SUCCEEDED, Event, Order, Status
from ticketd.protocol.moves import reports
from ticketd.protocol.runs import fits, results, spending, supervision
from ticketd.protocol.runs.results import Result, ResultState
from ticketd.protocol.runs.spending import Spending
from ticketd.protocol.runs.stacking import MOST_FITS
from ticketd.store.git import worktrees
from ticketd.store.git.commits import Size
from ticketd.store.orders import Row

__all__ = ["Recap", "Size", "of", "opening"]

_EXPLAINED = set(ResultState) - {ResultState.READY, ResultState.LANDED}


class Recap(Struct, frozen=True):
    row: Row
    order: Order
    account: OrderAccount
    archived: bool
    branch: str | None
    size: Size | None
    report: str | None
    result: Result | None
    refused: list[str]
    needs: list[str]  # The full IDs of those that it depends on.

    @property
    def finished(self) -> bool:
        """FAILED and PARTIAL are not: they need somebody, unless they are archived."""
        if self.archived or self.order.status == Status.ABANDONED:
            return True
        unchecked = supervision.awaits_check(self.order)
        return self.order.status in SUCCEEDED and not unchecked

    @property
    def check(self) -> Event | None:
        """The latest, unless the order has been handed out again since."""
        if passed := supervision.standing_pass(self.order):
            return passed
        attempt = supervision.current_attempt(self.order)
        checks = [event for event in attempt if event.kind == "check"]
        if not checks or supervision.awaits_check(self.order):
            return None
        return checks[-1]

    @property
    def had_check_command(self) -> bool:
        return self.check is not None and self.check.fact("command") != "none"

    @property
    def runs(self) -> int | None:
        """Only `work` counts them."""
        if supervision.latest(self.order, "taken") is None:
            return None
        return supervision.runs(self.order.events)

    @property
    def spent(self) -> Spending:
        return spending.of(spending.runs(self.order))

    @property
    def warnings(self) -> list[str]:
        return results.warnings(self.order)

    @property
    def verdict(self) -> str:
        """One of passed, failed, none, no-change, or a result's state."""
        result = self.result
        if result and result.state not in (ResultState.READY, ResultState.UNCHECKED):
            return result.state
        if result and result.changes_nothing:
            return "no-change"
        if not (self.check and self.had_check_command):
            return "none"
        if result and supervision.is_fault(
            results.last_check(self.order, result.commit)
        ):
            return "failed"
        if result and result.state != ResultState.READY:
            return result.state
        return self.check.value

    @property
    def is_unlanded(self) -> bool:
        return bool(self.branch) and awaits_landing(self.order, self.result)

    @property
    def is_ready(self) -> bool:
        """Whether `land` takes it unasked."""
        if not (self.result and self.order.status in SUCCEEDED):
            return False
        return self.result.word == ResultState.READY

    @property
    def may_need_a_new_fit(self) -> bool:
        """It has needed a fit, and `ticketd/next` has been given up since."""
        return bool(self.result and not self.result.in_next and fits.of(self.order))

    @property
    def remarks(self) -> list[str]:
        """What the user should know before landing it."""
        found = [f"warning: {each}" for each in self.warnings]
        if self.result and self.verdict in _EXPLAINED:
            found = [self.result.why, *self._of_a_clash(), *found]
        if self.order.status == Status.PARTIAL and self.is_unlanded:
            found += self._of_a_partial_result()
        if self.account.kept:
            found.append(f"leftover files are kept in {self.account.kept}")
        return found

    def _of_a_clash(self) -> list[str]:
        order = self.order
        if not (self.verdict == ResultState.CLASHING and fits.clash(order)):
            return []
        if fits.unfinished(order):
            return ["a fit has begun: its worker mends that, under `ticketd work`"]
        made = fits.of(order)
        has_failed = any(each.state == "failed" for each in made[-1:])
        if has_failed or len(made) >= MOST_FITS or not order.supervised:
            return [f"no fit is coming. For a new one: ticketd work {order.id}"]
        return ["a fit is coming: `ticketd work` has its worker mend that"]

    def _of_a_partial_result(self) -> list[str]:
        if self.check and self.verdict == "failed":
            return [f"it cannot land: {supervision.cause(self.check)}"]
        if self.result and self.result.word == ResultState.READY:
            return [f"to land it as it is: ticketd land {self.order.id}"]
        return []

    def to_json(self) -> views.Json:
        return {
            **views.order_name(self.order.id, "id"),
            "title": self.order.title,
            "status": self.order.written_status,
            "archived": self.archived,
            "worker": self.account.worker_json(),
            "branch": self.branch,
            "size": self.size and to_builtins(self.size),
            "runs": self.runs,
            **self.spent.to_json(),
            "check": self.check and self.check.value,
            "report": self.report,
            "refused": self.refused,
            "result": self.result.to_json() if self.result else None,
            "warnings": self.warnings,
            "kept": self.account.kept,
        }


def awaits_landing(order: Order, result: Result | None) -> bool:
    """`land` also removes a branch that has no change, if that was checked."""
    if result is None or result.state == ResultState.LANDED:
        return False
    return not result.changes_nothing or bool(results.passes(order))


def opening(report: str | None) -> str:
    """A report's first paragraph, without the headings above it."""
    lines = (report or "").split("\n", 20)[:20]
    prose = "\n".join(line for line in lines if not line.startswith("#")).strip()
    return prose.partition("\n\n")[0] or " ".join(lines)


def of(
    active: Sequence[Row], archived: Sequence[Row], accounts: Accounts
) -> list[Recap]:
    """By ID."""
    known = [(row, row.order(), accounts.of(row), False) for row in active]
    known += [(row, row.order(), NOTHING, True) for row in archived]
    return sorted(
        (_recap(accounts, *each) for each in known),
        key=lambda recap: recap.row.name,
    )


def _recap(
    accounts: Accounts, row: Row, order: Order, account: OrderAccount, archived: bool
) -> Recap:
    ledger = accounts.holds.ledger
    branch = worktrees.branch_of(order.id) if ledger.tip(order) else None
    change = own_change.of(ledger, order)
    size = change.size if change else None
    result = ledger.result(order)
    return Recap(
        row,
        order,
        account,
        archived,
        branch,
        size,
        _report(row, order),
        result,
        accounts.refusals(order),
        [each.id for each in ledger.needs(order)] if branch else [],
    )


def _report(row: Row, order: Order) -> str | None:
    """Only a report that was typed by hand needs the file to be read."""
    if order.report:
        return order.report.text
    if order.finished or order.status == Status.BLOCKED:
        with suppress(TicketdError):
            return reports.text_of(order, row.file.data()) or None
    return None
