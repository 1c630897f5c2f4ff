"""One round of `ticketd/next`: stack what passes, and say what each result needs."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ticketd.landing import halving, next_branch, stack
from ticketd.landing.halving import Blame, Checker
from ticketd.landing.ledger import Ledger
from ticketd.landing.stack import Clash, Stack
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits, stacking, supervision
from ticketd.protocol.runs.fits import Fit
from ticketd.protocol.runs.stacking import StackingStep, Standing


class Due(Struct, frozen=True):
    order: Order
    step: StackingStep
    why: str = ""
    fit: Fit | None = None  # The one to begin.


class StackingRound(Struct, frozen=True):
    built: Stack  # It has passed.
    due: list[Due]


def play(
    ledger: Ledger,
    orders: Sequence[Order],
    checker: Checker,
    blames: dict[str, Blame],
    may_run: Callable[[Order], bool],
    forgiven: Callable[[Order], int] = lambda _: 0,
) -> StackingRound:
    """Moves no branch and writes no order. Keep `blames`, or checks are repeated.

    An order's fits up to the event `forgiven` do not count against it.
    """
    wanted = next_branch.wanted(ledger, orders)
    tips = {(order.id, ledger.tip(order) or "") for order in wanted}
    _forget_outdated(ledger, wanted, blames)
    fitting = {
        order.id: Clash(fit.why)
        for order in wanted
        if (fit := fits.unfinished(order)) and _is_for(ledger, fit, tips)
    }
    built = halving.settle(ledger, wanted, checker, fitting, blames)
    there = set(built.named)
    wanted_ids = {order.id for order in wanted}
    turn_is_free = not any(
        fits.unfinished(order) and may_run(order) and not supervision.is_parked(order)
        for order in orders
        if not ledger.has_landed(order)
    )
    due = []
    unwanted = [order for order in orders if order.id not in wanted_ids]
    for order in [*stack.sequence(ledger, wanted), *unwanted]:
        clash, begun = built.clashes.get(order.id), fits.unfinished(order)
        past = [fit for fit in fits.of(order) if fit.number > forgiven(order)]
        failed = (fit for fit in past if fit.state == "failed")
        standing = Standing(
            wanted=order.id in wanted_ids,
            passes=clash is None,
            lacks_dependency=bool(clash and clash.waits),
            in_a_fit=begun is not None,
            fit_is_moot=order.id not in fitting and not supervision.open_run(order),
            has_failed=any(_is_for(ledger, fit, there) for fit in failed),
            fits=len(past),
            may_begin=turn_is_free and may_run(order),
        )
        found = Due(order, stacking.step(standing), clash.why if clash else "")
        if found.step == StackingStep.FIT and clash:
            found = replace(found, fit=_fit_for(ledger, built, order, clash))
            turn_is_free = False
        due.append(found)
    return StackingRound(built, due)


def _is_for(ledger: Ledger, fit: Fit, there: set[fits.Named]) -> bool:
    is_there = stack.holds(ledger, there, fit.to)
    return is_there and ledger.holds(ledger.base.code, fit.base)


def _forget_outdated(
    ledger: Ledger, wanted: Sequence[Order], blames: dict[str, Blame]
) -> None:
    """A failure stands while the same commits would meet again."""
    there = {(each.order_id, each.tip) for each in stack.in_next(ledger)}
    by_id = {order.id: order for order in wanted}
    for name, blame in list(blames.items()):
        *others, own = blame.failing.layers
        order = by_id.get(name)
        is_same = (
            order is not None
            and own.tip == ledger.tip(order)
            and _passed(own.order) == _passed(order)
            and there.issuperset((each.order.id, each.tip) for each in others)
        )
        base_is_same = blame.failing.onto == ledger.base.code
        if not (is_same and (blame.clash.others or base_is_same)):
            del blames[name]


def _passed(order: Order) -> list[Fit]:
    return [fit for fit in fits.of(order) if fit.commit]


def _fit_for(ledger: Ledger, built: Stack, order: Order, clash: Clash) -> Fit:
    """To as few results as will do, so that each of the others can be left out."""
    tip = ledger.tip(order) or ""
    earlier = stack.fit_that_applies(ledger, order, set(built.named), built.onto)
    names = {name for name, _ in earlier.to} if earlier else set()
    has_met_them = earlier and earlier.base == built.onto and names >= {*clash.others}
    names |= {*clash.others, *(each.id for each in stack.dependencies(ledger, order))}
    few = stack.with_all_below(ledger, built.layers, names)
    met = stack.in_turn(ledger, [*few, order], built.onto, like=built.layers)
    shows_it = list(met.clashes) == ([order.id] if clash.files else [])
    under = built
    if shows_it and not has_met_them:
        under = Stack(built.onto, met.layers[: len(few)])
    onto = stack.with_squashed(ledger, under.commit, order, earlier, under.ids)
    start = earlier.commit if earlier else tip
    return Fit(tip, start, onto, built.onto, under.named, why=clash.why)
