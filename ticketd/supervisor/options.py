"""What one `work` is to do: its options, each of which can also be a setting."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.drivers import Driver, driver_for
from ticketd.drivers.base import KnownHost
from ticketd.errors import TicketdError, bad_input
from ticketd.protocol.moves import proposals
from ticketd.store import nights
from ticketd.store.git import work_branches, worktrees
from ticketd.store.home.home import Home
from ticketd.store.nights import SavedNight
from ticketd.store.orders import locate
from ticketd.system import processes
from ticketd.workspace import leaks

MOST_JOBS = 200
_TOWER_TIME = timedelta(minutes=10)
_REVIEW_TIME = timedelta(minutes=15)
CHORE_TIME = timedelta(minutes=30)
_SILENCE = timedelta(minutes=20)
_ORDER_TIME = timedelta(hours=2)
_JOBS = 2
_A_YEAR = 365 * 86_400
_EXAMPLE = "For example: ticketd work -- claude"


class Options(Struct, frozen=True):
    agent: Driver
    base: str
    record: SavedNight  # Of the night that this `work` begins, or goes on with.
    orders: tuple[str, ...] = ()
    handed_over: tuple[str, ...] = ()  # Taken even if paused, or on another machine.
    jobs: int = _JOBS
    setup: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    tower: Driver | None = None
    review: Driver | None = None
    advise: bool = False
    assume: bool = False
    assume_scope: bool = False
    stop_at: datetime | None = None
    budget_usd: float | None = None
    order_time: timedelta = _ORDER_TIME
    follow: bool = False
    next: bool = False  # Whether `ticketd/next` is kept.
    unconfined: bool = False
    silence: timedelta = _SILENCE
    chore_time: timedelta = CHORE_TIME
    tower_time: timedelta = _TOWER_TIME
    review_time: timedelta = _REVIEW_TIME
    fallback: Driver | None = None
    named: Mapping[str, Driver] = field(default_factory=dict)  # For `agent: NAME`.
    missing: Mapping[str, str] = field(default_factory=dict)  # Programs, by NAME.

    @property
    def agents(self) -> list[Driver]:
        """All that may run a worker."""
        return list(filter(None, (self.agent, self.fallback, *self.named.values())))

    def confines(self, agent: Driver) -> bool:
        """Only a known host has a sandbox that ticketd can set."""
        return isinstance(agent, KnownHost) and not self.unconfined


def read(
    home: Home,
    order_ids: Sequence[str],
    command: Sequence[str],
    flags: Mapping[str, Any],
) -> Options:
    """`flags` are by the names of the settings, and None where one was not given.

    With no command, the latest night's command and flags stand under those given.
    """
    chosen = [locate(home, each).read() for each in order_ids]
    for order in filter(proposals.is_unapproved, chosen):
        raise proposals.refusal(order)
    named = tuple(dict.fromkeys(order.id for order in chosen))
    record = _night(home, named, command, flags)
    home = replace(home, workdir=Path(record.folder))
    given = Given(home, record.flags)
    tower, fallback = given.words("tower"), given.words("fallback")
    review = given.words("review")
    named_agents, missing = _named_agents(home, given)
    options = Options(
        agent=_driver(home, record.command),
        base=record.base,
        record=record,
        orders=record.orders,
        handed_over=named or tuple(_never_taken(home, record.orders)),
        jobs=int(given.number("jobs", 1, MOST_JOBS) or _JOBS),
        setup=record.setup,
        check=record.check,
        review=_driver(home, review) if review else None,
        tower=_driver(home, tower) if tower else None,
        advise=given.switch("advise"),
        assume=given.switch("assume") or given.switch("assumeScope"),
        assume_scope=given.switch("assumeScope"),
        stop_at=record.stop_at,
        budget_usd=record.budget_usd,
        order_time=given.minutes("orderMinutes") or _ORDER_TIME,
        follow=given.switch("follow"),
        next=given.switch("next", True) and _may_keep_next(record),
        unconfined=given.switch("unconfined"),
        silence=given.minutes("quietMinutes") or _SILENCE,
        chore_time=given.minutes("checkMinutes") or CHORE_TIME,
        review_time=given.minutes("reviewMinutes") or _REVIEW_TIME,
        tower_time=given.minutes("towerMinutes") or _TOWER_TIME,
        fallback=_driver(home, fallback) if fallback else None,
        named=named_agents,
        missing=missing,
    )
    worktrees.base_commit(home, options.base)
    leaks.require_apart(home, options.setup)
    _require_consistent(options)
    return options


def _may_keep_next(record: SavedNight) -> bool:
    """A check that names the order says nothing of several results together."""
    is_per_order = any("TICKETD_ORDER" in word for word in record.check)
    return not is_per_order and record.base != "ticketd/next"


def _night(
    home: Home, named: tuple[str, ...], command: Sequence[str], flags: Mapping[str, Any]
) -> SavedNight:
    typed: dict[str, str | bool] = {
        name: value if isinstance(value, bool) else str(value)
        for name, value in flags.items()
        if value is not None
    }
    before = nights.latest(home)
    if not command:
        if before is None:
            raise bad_input("Give the agent's command, after --.", _EXAMPLE)
        return _going_on(home, before, named, typed)
    new = SavedNight(home.now(), tuple(command), typed, str(home.workdir), named, named)
    new = _in_effect(home, new)
    if before is None or not before.is_unfinished(home.clock()):
        return new
    # After a kill or a Ctrl-C, the whole command line does not renew the limits either.
    new = replace(new, started=before.started)
    if all(typed.get(name) == before.flags.get(name) for name in nights.TIMES):
        new = replace(new, stop_at=new.stop_at and (before.stop_at or new.stop_at))
    if not before.queue and not any(_never_taken(home, named)):
        new = replace(new, queue=())  # Going on with one order drops no other.
    return new


def _going_on(
    home: Home, before: SavedNight, named: tuple[str, ...], typed: dict[str, str | bool]
) -> SavedNight:
    has_new_time = any(name in typed for name in nights.TIMES)
    flags = dict(before.flags)
    if has_new_time:
        flags = {name: flags[name] for name in flags if name not in nights.TIMES}
    queue = tuple(dict.fromkeys([*before.queue, *named])) if before.queue else ()
    new = SavedNight(
        before.started,
        before.command,
        flags | typed,
        before.folder,
        queue,
        named or queue,
        base="" if "base" in typed else before.base,
    )
    new = _in_effect(home, new)
    if not has_new_time:
        new = replace(new, stop_at=before.stop_at)
    if before.budget_usd is None and before.is_old(home.clock()):
        new = replace(new, started=home.now())  # Or the digest's period never ends.
    is_limited_alike = (new.stop_at, new.budget_usd) == (
        before.stop_at,
        before.budget_usd,
    )
    if is_limited_alike and before.work_left:
        new = replace(new, spent=before.spent)
    return new


def _in_effect(home: Home, record: SavedNight) -> SavedNight:
    given = Given(home, record.flags)
    base = record.base or given.text("base")
    return replace(
        record,
        base=base or work_branches.current(_code_checkout(home)),
        setup=given.words("setup"),
        check=given.words("check"),
        budget_usd=given.number("budget", 0, 1e9),
        stop_at=_stop_at(home.clock(), given),
    )


def _never_taken(home: Home, order_ids: Sequence[str]) -> Iterator[str]:
    for order_id in order_ids:
        with suppress(TicketdError):  # It may have been archived since.
            if not locate(home, order_id).read().supervised:
                yield order_id


def _named_agents(
    home: Home, given: "Given"
) -> tuple[dict[str, Driver], dict[str, str]]:
    """Those that can be run, and the programs that the others lack."""
    keys = (key for key, _ in home.settings.pairs if key.startswith("agent."))
    commands = {key.removeprefix("agent."): given.words(key) for key in keys}
    found, missing = {}, {}
    for name, words in commands.items():
        if words and processes.find_program(words[0], home.workdir):
            found[name] = _driver(home, words)
        elif words:
            missing[name] = words[0]
    return found, missing


def _code_checkout(home: Home) -> Path:
    """The orders' own checkout holds no code."""
    return home.main_root if home.root == home.main.root else home.root


def _require_consistent(options: Options) -> None:
    if options.advise and not options.tower:
        raise bad_input("--advise is for a Tower.", "Add --tower COMMAND.")
    paid = (options.agent, options.fallback, options.tower, options.review)
    for driver in filter(None, paid):
        if options.budget_usd is not None and not driver.reports_cost:
            program = os.path.basename(driver.program)
            raise bad_input(
                f"{program} reports no cost, so --budget could not be kept.",
                "Set a time instead: --until HH:MM or --for SECONDS.",
            )


def _driver(home: Home, command: Sequence[str]) -> Driver:
    """The program's path is made absolute, since it will run in other folders."""
    named = driver_for(command)
    is_missing = processes.find_program(command[0], home.workdir) is None
    if is_missing and isinstance(named, KnownHost):
        return named
    return driver_for([require_program(home, command[0]), *command[1:]])


def require_program(home: Home, name: str) -> str:
    program = processes.find_program(name, home.workdir)
    if program is None:
        raise bad_input(f"The program {name} cannot be found or run.", _EXAMPLE)
    return program


def _stop_at(now: datetime, given: "Given") -> datetime | None:
    times = []
    seconds = given.number("for", 0, _A_YEAR)
    if seconds is not None:
        times.append(now + timedelta(seconds=seconds))
    if until := given.text("until"):
        times.append(next_time_of_day(until, now))
    return min(times, default=None)


def next_time_of_day(text: str, now: datetime) -> datetime:
    found = re.fullmatch(r"([01]?\d|2[0-3])[:：]([0-5]\d)", text.strip())
    if not found:
        raise bad_input(f"{text!r} is not a time of day.", "Give one like 07:00.")
    # Without its zone, so that a change of the clocks in the night is followed.
    local = now.astimezone().replace(tzinfo=None)
    time = local.replace(
        hour=int(found[1]), minute=int(found[2]), second=0, microsecond=0
    )
    if time <= local:
        time += timedelta(days=1)
    return time.astimezone()


class Given(Struct, frozen=True):
    """A flag, else its setting.

    A bad limit is refused: ignoring it could cost money.
    """

    home: Home
    flags: Mapping[str, Any]

    def text(self, name: str) -> str | None:
        flag = self.flags.get(name)
        return self.home.settings.text(name) if flag is None else str(flag)

    def switch(self, name: str, default: bool = False) -> bool:
        flag = self.flags.get(name)
        return self.home.settings.flag(name, default) if flag is None else bool(flag)

    def words(self, name: str) -> tuple[str, ...]:
        try:
            words = tuple(processes.split(self.text(name) or ""))
        except ValueError as error:
            message = f"The {name} command cannot be split into words: {error}."
            raise bad_input(message) from None
        if operators := {"&&", "||", "|", ";", ">"}.intersection(words):
            raise bad_input(
                f"The {name} command runs without a shell, so it cannot have"
                f" {min(operators)}.",
                f"Put it in a script, or use: --{name} \"sh -c 'ONE && TWO'\"",
            )
        return words

    def number(self, name: str, low: float, high: float) -> float | None:
        text = self.text(name)
        if text is None:
            return None
        try:
            if low <= float(text) <= high:
                return float(text)
        except ValueError:
            pass
        raise bad_input(
            f"`{name}` must be a number from {low:g} to {high:g}: {text!r}."
        )

    def minutes(self, name: str) -> timedelta | None:
        minutes = self.number(name, 0.001, _A_YEAR / 60)
        return timedelta(minutes=minutes) if minutes else None
