"""What has come of each order: its branch, its check, its cost and its report."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, to_builtins

from ticketd.errors import TicketdError
from ticketd.overview import branch_sizes
from ticketd.overview.accounts import NOTHING, Account, Accounts
from ticketd.overview.branch_sizes import Size
from ticketd.protocol import views
from ticketd.protocol.model import SUCCEEDED, Event, Order, Status
from ticketd.protocol.moves import reports
from ticketd.protocol.runs import supervision
from ticketd.store.git import worktrees
from ticketd.store.home.home import Home
from ticketd.store.orders import Row

__all__ = ["Result", "Size", "of", "opening"]


class Result(Struct, frozen=True):
    row: Row
    order: Order
    account: Account
    archived: bool
    branch: str | None
    size: Size | None
    report: str | None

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
    def cost_usd(self) -> float | None:
        return supervision.cost_usd(self.order.events)

    @property
    def refused(self) -> list[str]:
        return supervision.refusals(self.order)

    def to_json(self) -> views.Json:
        return {
            **views.order_name(self.order.id, "id"),
            "title": self.order.title,
            "status": self.order.written_status,
            "archived": self.archived,
            "worker": self.account.worker.to_json(),
            "branch": self.branch,
            "size": self.size and to_builtins(self.size),
            "runs": self.runs,
            "cost_usd": self.cost_usd,
            "check": self.check and self.check.value,
            "report": self.report,
            "refused": self.refused,
        }


def opening(report: str | None) -> str:
    """A report's first paragraph, without the headings above it."""
    lines = (report or "").split("\n", 20)[:20]
    prose = "\n".join(line for line in lines if not line.startswith("#")).strip()
    return prose.partition("\n\n")[0] or " ".join(lines)


def of(
    home: Home, active: Sequence[Row], archived: Sequence[Row], accounts: Accounts
) -> list[Result]:
    """By ID."""
    known = [(row, row.order(), accounts.of(row), False) for row in active]
    known += [(row, row.order(), NOTHING, True) for row in archived]
    if not known:
        return []
    tips = branch_sizes.tips(home)
    sizes = _sizes(home, [order for _, order, _, _ in known], tips)
    found = []
    for row, order, account, is_archived in known:
        branch = worktrees.branch_of(order.id) if order.id in tips else None
        size, report = sizes.get(order.id), _report(row, order)
        found.append(Result(row, order, account, is_archived, branch, size, report))
    return sorted(found, key=lambda result: result.row.name)


def _report(row: Row, order: Order) -> str | None:
    """Only a report that was typed by hand needs the file to be read."""
    if order.report:
        return order.report.text
    if order.finished or order.status == Status.BLOCKED:
        with suppress(TicketdError):
            return reports.text_of(order, row.file.data()) or None
    return None


def _fact(order: Order, kind: str, name: str) -> str:
    event = supervision.latest(order, kind)
    return (event and event.fact(name)) or ""


def _sizes(home: Home, orders: list[Order], tips: dict[str, str]) -> dict[str, Size]:
    """A merged branch may have been deleted. Then the checked commit stands for it."""
    ends = {
        each.id: tips.get(each.id) or _fact(each, "check", "commit") for each in orders
    }
    bases = {each.id: _fact(each, "taken", "base") for each in orders}
    here = branch_sizes.existing(home, {*ends.values(), *bases.values()})
    ranges = {}
    for order in orders:
        end, base = ends[order.id], bases[order.id]
        if end not in here:
            continue
        start: str | None = base
        if base not in here:
            start = branch_sizes.own_start(home, end, ["HEAD"])
        elif order.depends_on:
            # Its branch has the work of its dependencies too.
            theirs = [tips.get(each) or ends.get(each) for each in order.depends_on]
            others = [
                each for each in theirs if each and each in {*here, *tips.values()}
            ]
            start = branch_sizes.own_start(home, end, [base, *others]) or end
        if order.renew_count:
            # Its first round may be merged, and its branch made anew from a later base.
            start = _unmerged_start(home, end, start) or start
        if start:
            ranges[order.id] = start, end
    return branch_sizes.between(home, ranges)


def _unmerged_start(home: Home, end: str, start: str | None) -> str | None:
    return start and branch_sizes.own_start(home, end, [start, "HEAD"])
