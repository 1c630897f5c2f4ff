"""What `land` would do. Making the plan checks nothing, and moves no branch."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import Refused, bad_input
from ticketd.landing import lag, own_change, stack
from ticketd.landing.base import Base
from ticketd.landing.ledger import Ledger
from ticketd.landing.stack import Stack
from ticketd.morning import branches, confirming
from ticketd.protocol import views
from ticketd.protocol.model import Order
from ticketd.protocol.runs import landing
from ticketd.protocol.runs.dependencies import reachable
from ticketd.protocol.runs.landing import Candidate
from ticketd.protocol.runs.results import NO_CHANGE, Result, ResultState
from ticketd.store.git import checkouts
from ticketd.store.git.branches import LOCAL
from ticketd.store.home.home import Home
from ticketd.store.orders import locate
from ticketd.supervisor.queue import Queue, Snapshot

_OURS = ("work", "ticketd")  # Folders of branches.


class Request(Struct, frozen=True):
    ids: Sequence[str] = ()  # With none, all that can land.
    excepted: Sequence[str] = ()
    squash: bool = False
    branch: str | None = None  # A new branch to land on, in place of the base.
    setup: str | None = None  # With none, the night's.
    check: str | None = None
    unconfined: bool = False
    hooks: bool = True
    confirm: bool = False  # What the results assume is to be answered so.


class LandingPlan(Struct, frozen=True):
    request: Request
    base: str
    stack: Stack
    left: Mapping[str, str]  # Why, by the order's ID.
    named: Collection[str]  # The full IDs of those that were asked for.
    warnings: Sequence[str] = ()
    to_confirm: Sequence[confirming.Assumed] = ()

    @property
    def target(self) -> str:
        return self.request.branch or self.base

    @property
    def orders(self) -> list[Order]:
        return [layer.order for layer in self.stack.layers]

    def to_json(self) -> views.Json:
        return {
            "landed": self.stack.ids,
            "commit": None,
            "branch": self.target,
            "left": [{"id": name, "why": why} for name, why in self.left.items()],
            "confirmed": [
                {"id": each.order.id, "ref": each.question.ref}
                for each in self.to_confirm
            ],
            "removed": [],
            "warnings": list(self.warnings),
        }


def make(
    home: Home,
    request: Request,
    snapshot: Snapshot | None = None,
    only: Collection[str] | None = None,
) -> LandingPlan:
    """With `only`, a result that has become ready since an earlier plan stays out."""
    snapshot = snapshot or Queue(home).scan(home)
    ledger = snapshot.ledger
    owners = branches.owners(snapshot)
    waiting = {o.id: (o, r) for o in owners if (r := _unlanded(ledger, o))}
    named = _still_to_land(home, ledger, request.ids, waiting)
    excepted = {locate(home, each).read().id for each in request.excepted}
    base = _base(ledger, named or [order for order, _ in waiting.values()])
    if base is not ledger.base:
        ledger = replace(snapshot, base=base.name).ledger
    named_ids, wanted = {order.id for order in named}, set(waiting)
    if only is not None:
        wanted = set(only)
    elif request.ids:
        wanted = reachable(named_ids, snapshot.needs_of)

    def why_left(order_id: str, without: Sequence[str] = ()) -> str:
        order, result = waiting[order_id]
        its_base = ledger.base_of(order).name
        return landing.why_left(
            Candidate(
                order,
                result,
                excepted=order_id in excepted,
                named=order_id in named_ids,
                unwanted=order_id not in wanted,
                other_base="" if its_base == base.name else its_base,
                without=without,
                assumes="" if request.confirm else ledger.what_it_assumes(order),
            )
        )

    taken = [waiting[each][0] for each in waiting if not why_left(each)]
    held = _work_of_others(ledger, base, taken, owners)
    left = {
        each: why for each in waiting if (why := why_left(each, held.get(each, ())))
    }
    built = stack.build(ledger, [o for o in taken if o.id not in left], base.commit)
    for order_id, clash in built.clashes.items():
        cure = "" if clash.waits else ". It needs a fit, which `ticketd work` makes"
        left[order_id] = clash.why + cure
    left = dict(sorted(left.items()))
    plan = LandingPlan(request, base.name, built, left, named_ids, _behind(home, base))
    plan = replace(plan, to_confirm=confirming.under(ledger, plan.orders))
    if built.layers:
        _require_target(ledger, plan)
    return plan


def require_the_named(plan: LandingPlan) -> None:
    """All of them land, or none. One that changes nothing holds up no other."""
    left_out = ((name, why) for name, why in plan.left.items() if name in plan.named)
    stuck = {name: why for name, why in left_out if why != NO_CHANGE}
    if stuck:
        causes = " ".join(f"{name} cannot land: {why}." for name, why in stuck.items())
        left = plan.to_json()["left"]
        if all(why.startswith(ResultState.PROVISIONAL) for why in stuck.values()):
            hint = (
                "Nothing has landed. Answer in `ticketd inbox`, or add --confirm to"
                " answer as was assumed."
            )
            raise Refused("unconfirmed", causes, hint, left=left)
        raise Refused("not-ready", causes, "Nothing has landed.", left=left)


def _unlanded(ledger: Ledger, order: Order) -> Result | None:
    result = ledger.result(order)
    return result if result and result.state != ResultState.LANDED else None


def _still_to_land(
    home: Home, ledger: Ledger, order_ids: Sequence[str], waiting: Collection[str]
) -> list[Order]:
    """Naming one that has landed is no fault, so the command can be repeated."""
    orders = [locate(home, each).read() for each in order_ids]
    for order in orders:
        if order.id not in waiting and ledger.result(order) is None:
            message = f"{order.id} is {order.status}, and has no result to land."
            raise Refused("not-ready", message, f"Run: ticketd show {order.id}")
    return [order for order in orders if order.id in waiting]


def _base(ledger: Ledger, orders: Sequence[Order]) -> Base:
    """The branch that the user is on, if any of the results is for that."""
    bases = [ledger.base_of(order) for order in orders]
    return bases[0] if bases and ledger.base not in bases else ledger.base


def _work_of_others(
    ledger: Ledger, base: Base, taken: Sequence[Order], owners: Sequence[Order]
) -> dict[str, list[str]]:
    """By each taken order's ID, the orders that stay and whose work its branch holds.

    Git says which, since a branch may hold more than its order depends on.
    """
    tips = {order.id: ledger.tip(order) or "" for order in taken}
    brought = ledger.commits.outside(base.commit, list(tips.values()))
    found: dict[str, list[str]] = {}
    for other in owners:
        tip = ledger.tip(other) or ""
        if other.id in tips or tip not in brought or base.evidence(other.id, tip):
            continue
        change = own_change.of(ledger, other)
        if change is None or not change.size.files:
            continue
        for name in tips:
            if ledger.holds(tips[name], tip):
                found.setdefault(name, []).append(other.id)
    return found


def _require_target(ledger: Ledger, plan: LandingPlan) -> None:
    name, tips = plan.request.branch, ledger.branches.tips
    if name is None:
        if LOCAL + plan.base not in tips:
            message = f"The base {plan.base} is no local branch, so it cannot be moved."
            raise Refused("conflict", message, "Add --branch NAME.")
        return
    is_ours = name.partition("/")[0] in _OURS
    if is_ours or not checkouts.can_name_a_branch(ledger.commits.root, name):
        hint = "Choose another, outside work/ and ticketd/."
        raise bad_input(f"{name!r} cannot be the name of the new branch.", hint)
    if LOCAL + name in tips:
        message = f"The branch {name} exists already."
        raise Refused("conflict", message, "Choose another name, or delete it.")


def _behind(home: Home, base: Base) -> list[str]:
    warning = lag.warning(home, base.name, "and may lack what has landed there")
    return [warning] if warning else []
