"""What has happened while the user was away.

It reads the orders' records, which carry their times, and not the history. An order
that has not changed costs what it costs `list`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from ticketd.channel import notices
from ticketd.errors import GitFailure
from ticketd.landing import next_branch, stack
from ticketd.landing.ledger import Ledger
from ticketd.ops import notify, remote
from ticketd.ops.reading import inbox
from ticketd.ops.reading.inbox import Pending
from ticketd.ops.sessions import going_on
from ticketd.overview import recaps, stalls
from ticketd.overview.accounts import Accounts, OrderAccount
from ticketd.overview.recaps import Recap
from ticketd.overview.stalls import Stall
from ticketd.protocol import views
from ticketd.protocol.model import By, Order, Question, Status
from ticketd.protocol.moves.cancelling import is_cancelled
from ticketd.protocol.runs import reviews, spending
from ticketd.protocol.runs.accounting import Activity
from ticketd.protocol.runs.dependencies import reachable
from ticketd.protocol.runs.results import ResultState
from ticketd.protocol.runs.spending import Spending
from ticketd.protocol.text import aware
from ticketd.store import nights, supervisors
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, Row
from ticketd.workspace import check
from ticketd.workspace.check import Recipe

DEFAULT_PERIOD = timedelta(hours=12)
_AT_REST = (Status.PAUSED, Status.BLOCKED)  # Each has a command of its own.
_OF_A_PROPOSAL = ("id", "title", "proposed_by", "depends_on")


class Waiting(Struct, frozen=True):
    pending: Pending
    for_user: bool
    behind: Sequence[str]  # The orders that cannot start, or land, until it is settled.
    not_assumed: str | None = None  # Why its order is parked in spite of `--assume`.

    @property
    def rank(self) -> tuple[bool, int, bool]:
        """The user's first, and of those the ones that hold up the most work."""
        return not self.for_user, -len(self.behind), bool(self.pending.question.assumed)

    def to_json(self) -> views.Json:
        more = {"waits_for": "user" if self.for_user else "tower"}
        held = {"behind": list(self.behind), "not_assumed": self.not_assumed}
        return self.pending.to_json() | more | held


class DecidedForYou(Struct, frozen=True):
    """A question that the Tower or a preference has answered in the user's place."""

    row: Row
    order: Order
    question: Question

    @property
    def source(self) -> tuple[str, str] | None:
        """The place and the quote that an unattended Tower's answer rests on."""
        if self.question.answer is None or self.question.answer.revision > 1:
            return None
        for event in self.order.events:
            if (event.kind, event.value) == ("decided", self.question.ref):
                place, _, quote = event.text.partition("\n")
                return place, quote
        return None

    def to_json(self) -> views.Json:
        source = self.source and {"path": self.source[0], "quote": self.source[1]}
        pending = Pending(self.row.file, self.order, self.question, None)
        return pending.to_json() | {"source": source}


class Left(Struct, frozen=True):
    """An unfinished order that is neither stalled nor waiting for an answer."""

    row: Row
    account: OrderAccount

    @property
    def is_ready(self) -> bool:
        queued = self.account.worker.state == Activity.QUEUED
        return queued and not self.account.waits_for

    def to_json(self) -> views.Json:
        return {
            **views.order_name(self.row.id),
            "worker": self.account.worker_json(),
            "waits_for": list(self.account.waits_for),
            "command": self.account.command,
        }


class Digest(Struct, frozen=True):
    since: datetime
    now: datetime
    orders: list[Recap]  # All that have changed in the period, or have yet to land.
    waiting: list[Waiting]
    stalled: list[Stall]
    decided: list[DecidedForYou]
    left: list[Left]
    go_on: str | None  # The command that starts `work` again, if none is running.
    warnings: list[str]
    cancelled: Sequence[Recap] = ()  # Only what they have cost is shown.
    proposed: Sequence[Row] = ()  # Whenever they were made.
    pass_together: bool = False  # Exactly the ready results have, on today's base.
    need_fits: bool = False  # `land` would leave a ready result for want of a fit.
    has_a_night: bool = True  # Here, so `work` knows the agent.
    flags_to_land: Sequence[str] = ()  # The commands that this clone has yet to learn.

    @property
    def ready(self) -> list[Recap]:
        """Those that `land` takes unasked."""
        dependants = defaultdict(list)
        for each in self.orders:
            for name in each.needs:
                dependants[name].append(each.row.id)
        unreviewed = (each.row.id for each in self.unreviewed)
        held = reachable(unreviewed, lambda name: dependants[name])
        return [e for e in self.orders if e.is_ready and e.row.id not in held]

    @property
    def unreviewed(self) -> list[Recap]:
        ready = (each for each in self.orders if each.is_ready)
        return [each for each in ready if reviews.unreviewed(each.order)]

    @property
    def provisional(self) -> list[Recap]:
        state = ResultState.PROVISIONAL
        return [
            each for each in self.orders if each.result and each.result.state == state
        ]

    @property
    def finished(self) -> list[Recap]:
        return [each for each in self.orders if each.finished]

    @property
    def stale(self) -> list[Recap]:
        return [each for each in self.finished if each.verdict == ResultState.STALE]

    @property
    def spent(self) -> Spending:
        """By the runs that have ended in the period."""
        orders = (each.order for each in (*self.orders, *self.cancelled))
        runs = (run for order in orders for run in spending.runs(order))
        return spending.of(
            run for run in runs if run.ended and _is_since(run.ended.at, self.since)
        )

    @property
    def is_empty(self) -> bool:
        waits = self.waiting or self.stalled or self.proposed
        return not (self.orders or waits or self.left)

    def to_json(self) -> views.Json:
        return {
            "since": views.time(self.since),
            **self.spent.to_json(),
            "orders": [each.to_json() for each in self.orders],
            "waiting": [each.to_json() for each in self.waiting],
            "stalled": [each.to_json() for each in self.stalled],
            "decided": [each.to_json() for each in self.decided],
            "left": [each.to_json() for each in self.left],
            "proposed": [
                {key: row.heading[key] for key in _OF_A_PROPOSAL}
                for row in self.proposed
            ],
        }


def digest(
    home: Home, since: datetime | None = None, listing: Listing | None = None
) -> Digest:
    """By default since the latest `work` began. To repeat it, keep `listing`."""
    warnings = remote.refresh(home, now=listing is None)
    listing = listing or Listing(home)
    rows = listing.rows(home)
    questions = inbox.of_rows(home, listing, rows)
    since = since or _default_since(home)
    start = since.timestamp()
    accounts = Accounts(home, listing, rows)
    rows = [row for row in rows if row.heading]

    def is_news(row: Row) -> bool:
        return row.changed_since(start) or _is_unlanded(row, accounts)

    changed, archived = filter(is_news, rows), filter(is_news, listing.archived())
    found = recaps.of(list(changed), list(archived), accounts)
    orders = [each for each in found if not is_cancelled(each.order)]
    cancelled = [each for each in found if is_cancelled(each.order)]
    waiting = _waiting(questions.pending, accounts)
    stalled = stalls.find(rows, accounts, start)
    named = {each.row.id for each in stalled}
    named |= {each.pending.order.id for each in waiting}
    left = list(_left([row for row in rows if row.id not in named], accounts))
    decided = [each for recap in orders for each in _decided(recap, since)]
    trouble = notices.trouble(home, expects_replies=bool(waiting))
    warnings += [*questions.warnings, *trouble, *home.settings.warnings]
    go_on = _go_on(home, rows, left, orders)
    now = home.now()
    proposed = [row for row in rows if row.heading["status"] == Status.PROPOSED]
    made = Digest(
        since,
        now,
        orders,
        waiting,
        stalled,
        decided,
        left,
        go_on,
        warnings,
        cancelled,
        proposed,
    )
    return _with_advice(home, accounts, made) if made.ready else made


def _with_advice(home: Home, accounts: Accounts, made: Digest) -> Digest:
    ledger, ready, last = accounts.holds.ledger, made.ready, nights.latest(home)
    several = len(ready) > 1
    return replace(
        made,
        pass_together=several and _have_passed(home, ledger, ready),
        need_fits=several and _need_fits(ledger, ready),
        has_a_night=last is not None,
        flags_to_land=_flags_to_land(home, last, ready),
    )


def _need_fits(ledger: Ledger, ready: Sequence[Recap]) -> bool:
    """They are merged as `land` would, but only if `ticketd/next` cannot tell."""
    if not any(each.may_need_a_new_fit for each in ready):
        return False
    base = ledger.base_of(ready[0].order)
    orders = [each.order for each in ready if ledger.base_of(each.order) is base]
    try:
        return bool(stack.build(ledger, orders, base.commit).clashes)
    except GitFailure:  # A reader may be unable to write to the repository.
        return True


def _flags_to_land(
    home: Home, last: nights.SavedNight | None, ready: Sequence[Recap]
) -> list[str]:
    knows_check = (last and last.check) or home.settings.text("check")
    if knows_check or not any(each.had_check_command for each in ready):
        return []
    knows_setup = (last and last.setup) or home.settings.text("setup")
    return ["--check"] if knows_setup else ["--setup", "--check"]


def _have_passed(home: Home, ledger: Ledger, ready: Sequence[Recap]) -> bool:
    """A pass with more results, on an older base or of another check does not count."""
    last = nights.latest(home)
    commit = next_branch.holding_only(ledger, [each.order for each in ready])
    if not (last and last.check and commit):
        return False
    recipe = Recipe(last.setup, last.check, {}, timedelta(), logs=home.root)
    return check.has_passed(home, commit, recipe)


def _is_unlanded(row: Row, accounts: Accounts) -> bool:
    if not (row.heading and accounts.holds.has_branch(row)):
        return False
    return recaps.awaits_landing(row.order(), accounts.result(row))


def _default_since(home: Home) -> datetime:
    last = nights.latest(home)
    return last.started if last else home.now() - DEFAULT_PERIOD


def _is_since(time: datetime | None, since: datetime) -> bool:
    return time is not None and aware(time, since) >= since


def _waiting(pending: list[Pending], accounts: Accounts) -> list[Waiting]:
    found = [
        Waiting(
            each,
            accounts.is_for_the_user(each.order, each.question),
            sorted({*accounts.holds.behind(each.order.id), *each.resting[1:]}),
            accounts.not_assumed(each.order, each.question),
        )
        for each in pending
    ]
    return sorted(found, key=lambda each: each.rank)


def _decided(recap: Recap, since: datetime) -> Iterator[DecidedForYou]:
    for question in recap.order.questions:
        answer = question.answer
        if answer is None or answer.by not in (By.TOWER, By.AUTO):
            continue
        if recap.is_unlanded or _is_since(answer.at, since):
            yield DecidedForYou(recap.row, recap.order, question)


def _left(rows: list[Row], accounts: Accounts) -> Iterator[Left]:
    for row in rows:
        account = accounts.of(row)
        if account.worker.state != Activity.NONE:
            yield Left(row, account)


def _go_on(
    home: Home, rows: list[Row], left: list[Left], orders: list[Recap]
) -> str | None:
    """None if the command would find nothing to do."""
    last = nights.latest(home)
    if last is None or supervisors.any_running(home) or going_on.other_machines(home):
        return None
    begun = [
        row.id for row in rows if row.in_hand and row.heading["status"] not in _AT_REST
    ]
    landed = {each.row.id for each in orders if each.verdict == ResultState.LANDED}
    begun = [each for each in begun if each not in landed]
    ready = [each.row.id for each in left if each.is_ready]
    ready += [
        each.row.id
        for each in orders
        if each.order.supervised and each.verdict in ("stale", "unchecked")
    ]
    now = home.clock()
    if not last.queue:
        return last.hint(now) if begun or ready else None
    if set(last.queue) & {*begun, *ready}:
        return last.hint(now)
    return last.hint(now, begun) if begun else None


_IDS_IN_A_NOTICE = 5


def close(home: Home, work_left: bool = False, spent: str = "") -> Digest:
    """The digest that `work` prints. With no work left, its period is over."""
    last = nights.latest(home)
    if last and not supervisors.any_running(home):
        ended = replace(last, ended=home.now(), work_left=work_left, spent=spent)
        with suppress(GitFailure):  # It then counts as killed, which keeps its limits.
            nights.save(home, ended)
    return digest(home)


def send_notice(home: Home, found: Digest, stopped: str | None) -> None:
    """The short form, at the end of `work`: IDs and counts, and no order's text."""
    if not found.orders:
        return
    asking = [e.pending.order.id for e in found.waiting if not e.pending.resting]
    assuming = [e.pending.order.id for e in found.waiting if e.pending.resting]
    stalled = [each.row.id for each in found.stalled if each.recent]
    parts = [
        f"{len(found.finished)} finished",
        _count(asking, "waiting for an answer"),
        _count(assuming, "with an assumption to confirm"),
        _count(stalled, "stalled or failed"),
        f"{len(found.decided)} decided for you" if found.decided else "",
        f"{len(found.proposed)} proposed" if found.proposed else "",
        f"{len(found.left)} left" if found.left else "",
    ]
    counts = ", ".join(filter(None, parts))
    if stopped:
        counts = f"it was stopped early, with {counts}"
    quotes = [
        f"{each.pending.order.id} {each.pending.question.ref}:"
        f" {each.pending.question.asked.text}"
        for each in found.waiting
    ]
    notify.digest(home, found.orders[0].order, counts, quotes)


def _count(order_ids: list[str], what: str) -> str:
    unique = list(dict.fromkeys(order_ids))
    if not unique:
        return ""
    named = unique[:_IDS_IN_A_NOTICE]
    if len(unique) > len(named):
        named.append("…")
    return f"{len(unique)} {what} ({', '.join(named)})"
