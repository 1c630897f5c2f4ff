"""The set-up and the check that hold outside a night: the latest night's."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from ticketd.confinement import sandbox
from ticketd.errors import Refused
from ticketd.guardian import transcript
from ticketd.morning.plan import LandingPlan
from ticketd.protocol.model import Order
from ticketd.protocol.runs import results, supervision
from ticketd.store import nights
from ticketd.store.home.home import Home
from ticketd.supervisor import options, sessions, workers
from ticketd.workspace import holder, leaks, runner
from ticketd.workspace.check import Recipe

NO_SETUP = "No set-up is known: if a clean checkout needs one, add --setup COMMAND."
_ORDER = "TICKETD_ORDER"
_LOGS = "land"
_LINES_SHOWN = 4


def for_work_of(
    home: Home, orders: Sequence[Order], flags: Mapping[str, object] = {}
) -> Recipe:
    """A flag comes first, then the night, and then a setting."""
    night = nights.latest(home)
    stated = {name: flag for name, flag in flags.items() if flag is not None}
    given = options.Given(home, {**(night.flags if night else {}), **stated})
    setup, check = given.words("setup"), given.words("check")
    if night and night.setup and "setup" not in stated:
        setup = night.setup
    if night and night.check and "check" not in stated:
        check = night.check
    environ = workers.environment(home, None, under_work=True)
    environ["TICKETD_ROLE"] = "worker"
    confined = any(map(supervision.was_confined, orders))
    return Recipe(
        setup,
        check,
        environ,
        given.minutes("checkMinutes") or options.CHORE_TIME,
        sessions.folder(home, _LOGS),
        confined=confined and not given.switch("unconfined"),
    )


def for_landing(home: Home, plan: LandingPlan, interrupt: threading.Event) -> Recipe:
    request = plan.request
    flags = {
        "setup": request.setup,
        "check": request.check,
        "unconfined": request.unconfined or None,
    }
    recipe = for_work_of(home, plan.orders, flags)
    if not recipe.check and any(map(_had_a_check, plan.orders)):
        message = "These results were checked, but this clone knows no check."
        hint = "Give it: ticketd land --check COMMAND"
        if not recipe.setup:
            hint = f"{NO_SETUP} Give the check: ticketd land --check COMMAND"
        raise Refused("not-ready", message, hint)
    leaks.require_apart(home, recipe.setup)
    if recipe.check and recipe.confined:
        sandbox.require()
    return replace(recipe, interrupt=interrupt)


def _had_a_check(order: Order) -> bool:
    return any(each.fact("command") != "none" for each in results.passes(order)[-1:])


def for_each(orders: Sequence[Order], recipe: Recipe) -> list[Recipe]:
    """A check that names the order judges only that one, so each order needs a run."""
    if not any(_ORDER in word for word in recipe.check):
        return [recipe]
    return [
        replace(recipe, environ={**recipe.environ, _ORDER: order.id})
        for order in orders
    ]


def printed_since(home: Home, since: datetime) -> str:
    """The last lines of a landing's check, or of its set-up before that."""
    for name in ("check.log", "setup.log"):
        log = sessions.folder(home, _LOGS) / name
        with suppress(OSError):
            if log.stat().st_mtime >= since.timestamp():
                printed = holder.EXITED.sub(b"", transcript.read(log)[0])
                lines = runner.tail(printed).reveal().strip().split("\n")
                return "\n".join(lines[-_LINES_SHOWN:])
    return ""
