"""Which agent runs an order: the night's own, its fallback, or one that it names."""

import os
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from ticketd.drivers import Driver
from ticketd.drivers.events.reading import one_line
from ticketd.protocol.model import Order
from ticketd.protocol.moves import assumptions, policy
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.pauses import Pause
from ticketd.supervisor.options import Options

# No setting can have these names.
_FALLBACK = "--fallback"
_TOWER = "--tower"
_REVIEW = "--review"


class Agent(Struct, frozen=True):
    driver: Driver
    name: str = ""  # The fact `agent` of its runs. The night's own agent has none.

    @property
    def key(self) -> str:
        """Each has sessions and pauses of its own: it may be another account."""
        return supervision.key_of(self.driver.name, self.name)


def _all(options: Options) -> list[Agent]:
    named = [Agent(driver, name) for name, driver in options.named.items()]
    fallback = [Agent(options.fallback, _FALLBACK)] if options.fallback else []
    return [Agent(options.agent), *fallback, *named]


def _by_command(options: Options, driver: Driver, name: str) -> Agent:
    """The same command is the same agent."""
    command = driver.program, driver.words
    same = (a for a in _all(options) if (a.driver.program, a.driver.words) == command)
    return next(same, Agent(driver, name))


def for_next_run(
    options: Options, order: Order, pauses: Mapping[str, Pause], now: datetime
) -> Agent:
    """An order that names its agent waits for that one."""
    name = (order.agent or "").lower()
    if name in options.named:
        return _by_command(options, options.named[name], name)
    own = Agent(options.agent)
    pause = pauses.get(own.key)
    limited = pause and pause.ending == Ending.LIMIT and pause.holds(now)
    if limited and options.fallback and not name:
        return _by_command(options, options.fallback, _FALLBACK)
    return own


def of_tower(options: Options) -> Agent | None:
    return _by_command(options, options.tower, _TOWER) if options.tower else None


def of_reviewer(options: Options) -> Agent | None:
    return _by_command(options, options.review, _REVIEW) if options.review else None


def readers(options: Options) -> list[Agent]:
    return list(filter(None, (of_tower(options), of_reviewer(options))))


def keys(options: Options) -> set[str]:
    return {each.key for each in (*_all(options), *readers(options))}


def lacking(options: Options, order: Order) -> str:
    """What an order waits for, if its agent cannot or may not run it."""
    name = (order.agent or "").lower()
    if not options.confines(options.named.get(name, options.agent)):
        # An earlier night, which was confined, may have assumed it.
        for question in assumptions.of_the_worker(order):
            if policy.one_way_words(question.asked):
                return f"a confined worker, or your answer to {question.ref}"
    own = (options.agent.name, os.path.basename(options.agent.program).lower())
    if driver := options.named.get(name):
        unbounded = options.budget_usd is not None and not driver.reports_cost
        return f"a night without --budget: {name} reports no cost" if unbounded else ""
    if program := options.missing.get(name):
        return f"its agent {name}, whose program {program} cannot be found or run"
    if not name or name in own:
        return ""
    return f"its agent, which needs the setting ticketd.agent.{one_line(name, 80)}"
