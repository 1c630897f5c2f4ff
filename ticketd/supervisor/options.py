"""What one `work` is to do: its options, each of which can also be a setting."""

import os
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct

from ticketd.drivers import Driver, driver_for
from ticketd.drivers.base import KnownHost
from ticketd.errors import bad_input
from ticketd.store.git import work_branches
from ticketd.store.home.home import Home
from ticketd.store.orders import locate
from ticketd.system import processes
from ticketd.workspace import leaks

MOST_JOBS = 200
_TOWER_TIME = timedelta(minutes=10)
_CHORE_TIME = timedelta(minutes=30)
_SILENCE = timedelta(minutes=20)
_JOBS = 2
_A_YEAR = 365 * 86_400
_EXAMPLE = "For example: ticketd work -- claude"


class Options(Struct, frozen=True):
    agent: Driver
    base: str
    orders: tuple[str, ...] = ()
    jobs: int = _JOBS
    setup: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    tower: Driver | None = None
    advise: bool = False
    stop_at: datetime | None = None
    budget_usd: float | None = None
    order_time: timedelta | None = None
    follow: bool = False
    unconfined: bool = False
    silence: timedelta = _SILENCE
    chore_time: timedelta = _CHORE_TIME
    tower_time: timedelta = _TOWER_TIME

    def confines(self, agent: Driver) -> bool:
        """Only a known host has a sandbox that ticketd can set."""
        return isinstance(agent, KnownHost) and not self.unconfined


def read(
    home: Home,
    order_ids: Sequence[str],
    command: Sequence[str],
    flags: Mapping[str, Any],
) -> Options:
    """`flags` are by the names of the settings, and None where one was not given."""
    if not command:
        raise bad_input("Give the agent's command, after --.", _EXAMPLE)
    given = _Given(home, flags)
    tower = given.words("tower")
    options = Options(
        agent=_driver(home, command),
        base=given.text("base") or work_branches.current(_code_checkout(home)),
        orders=tuple(dict.fromkeys(locate(home, each).read().id for each in order_ids)),
        jobs=int(given.number("jobs", 1, MOST_JOBS) or _JOBS),
        setup=given.words("setup"),
        check=given.words("check"),
        tower=_driver(home, tower) if tower else None,
        advise=given.switch("advise"),
        stop_at=_stop_at(home.clock(), given),
        budget_usd=given.number("budget", 0, 1e9),
        order_time=given.minutes("orderMinutes"),
        follow=given.switch("follow"),
        unconfined=given.switch("unconfined"),
        silence=given.minutes("quietMinutes") or _SILENCE,
        chore_time=given.minutes("checkMinutes") or _CHORE_TIME,
        tower_time=given.minutes("towerMinutes") or _TOWER_TIME,
    )
    work_branches.resolve(home, options.base)
    leaks.require_apart(home, options.setup)
    _require_consistent(options)
    return options


def _code_checkout(home: Home) -> Path:
    """The orders' own checkout holds no code."""
    return home.main_root if home.root == home.main.root else home.root


def _require_consistent(options: Options) -> None:
    if options.advise and not options.tower:
        raise bad_input("--advise is for a Tower.", "Add --tower COMMAND.")
    for driver in filter(None, (options.agent, options.tower)):
        if options.budget_usd is not None and not driver.reports_cost:
            program = os.path.basename(driver.program)
            raise bad_input(
                f"{program} reports no cost, so --budget could not be kept.",
                "Set a time instead: --until HH:MM or --for SECONDS.",
            )


def _driver(home: Home, command: Sequence[str]) -> Driver:
    """The program's path is made absolute, since it will run in other folders."""
    program = processes.find_program(command[0], home.workdir)
    if program is None:
        raise bad_input(f"The program {command[0]} cannot be found or run.", _EXAMPLE)
    return driver_for([program, *command[1:]])


def _stop_at(now: datetime, given: "_Given") -> datetime | None:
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


class _Given(Struct, frozen=True):
    """A flag, else its setting.

    A bad limit is refused: ignoring it could cost money.
    """

    home: Home
    flags: Mapping[str, Any]

    def text(self, name: str) -> str | None:
        flag = self.flags.get(name)
        return self.home.settings.text(name) if flag is None else str(flag)

    def switch(self, name: str) -> bool:
        flag = self.flags.get(name)
        return self.home.settings.flag(name, False) if flag is None else bool(flag)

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
