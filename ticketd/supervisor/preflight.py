"""What `work` finds out before any money is spent."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from heapq import heappop, heappush
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import asdict, replace

from ticketd.confinement import sandbox
from ticketd.drivers import prompts
from ticketd.drivers.base import KnownHost
from ticketd.drivers.events.reading import one_line
from ticketd.errors import BadInput, GitFailure, bad_input
from ticketd.landing import lag
from ticketd.ops import remote
from ticketd.protocol.runs import scheduling, slots, supervision
from ticketd.protocol.runs.scheduling import Case, Rules, Step
from ticketd.protocol.views import Json
from ticketd.store import nights, supervisors
from ticketd.store.git import work_branches, worktrees
from ticketd.store.home.home import Home
from ticketd.store.remote import code
from ticketd.supervisor import agents, jobs, sessions
from ticketd.supervisor.night import Night
from ticketd.supervisor.options import Options, require_program
from ticketd.supervisor.queue import Entry, Queue, Snapshot
from ticketd.supervisor.steps import stale
from ticketd.workspace import check, leaks
from ticketd.workspace.runner import Failure, Runner

_SIGNING_TIME = timedelta(seconds=20)


class Planned(Struct, frozen=True):
    id: str
    title: str | None
    status: str | None
    after: list[str]
    held_back: tuple[str, ...]  # What it waits for that this night will not bring.

    def to_json(self) -> Json:
        return {**asdict(self), "held_back": list(self.held_back)}


def require_usable(home: Home, options: Options) -> None:
    """The drivers refuse words that would spoil an unattended run."""
    for agent in options.agents:
        agent.worker(jobs.trial(home, options, agent))
    readers = ((prompts.TOWER, options.tower), (prompts.REVIEWER, options.review))
    for role, reader in readers:
        if reader:
            job = jobs.of_call(home, options.base, reader)
            reader.read_only(role, Path(role.input_name), "", job)


def require_installed(home: Home, options: Options) -> None:
    """A dry run does without the hosts, so `options` has not refused these."""
    for agent in filter(None, [*options.agents, options.tower, options.review]):
        require_program(home, agent.program)


def settle_confinement(night: Night) -> None:
    """Refuses a night that needs a sandbox and has none. Says who runs without one."""
    home, options = night.home, night.options
    if options.unconfined:
        return
    orders = (entry.order for entry in Queue(home).scan(home).entries)
    confined = filter(supervision.was_confined, orders)
    night.has_confined_work = any(worktrees.tip(home, each.id) for each in confined)
    if night.confines_chores(None):
        sandbox.require()
    others = (each for each in options.agents if not isinstance(each, KnownHost))
    for name in dict.fromkeys(Path(each.program).name for each in others):
        night.say("", f"{name} is no known host, so it runs as you do, with no sandbox")


def needs_trial(night: Night) -> bool:
    """Not for the same command after a kill: its workers must not wait for a trial."""
    home, options = night.home, night.options
    if not options.check:
        return False
    last, snapshot = nights.latest(home), Queue(home).scan(home, options.base)
    if last and (last.setup, last.check) == (options.setup, options.check):
        orders = (entry.order for entry in snapshot.entries)
        ours = (each for each in orders if supervision.machine(each) == night.machine)
        if any(map(supervision.open_run, ours)):
            return False
    return options.follow or bool(_queued(snapshot, options))


def look_around(night: Night) -> None:
    """Refuses a key that cannot sign, and says what the user may not expect."""
    home = night.home
    has_commands = night.options.setup or night.options.check
    if has_commands and home.root in home.workdir.resolve().parents:
        where = f"in the project's root, not in {home.workdir.name}/"
        night.warn("", f"the set-up and the check run {where}")
    _warn_if_behind(night)
    signs = not all(map(night.options.confines, night.options.agents))
    if signs and home.settings_now().signs:
        _require_signing(night)


def _warn_if_behind(night: Night) -> None:
    home, base = night.home, night.options.base
    if home.settings.shares_code:
        is_new = code.watch_base(home, base)
        remote.refresh(home, now=is_new)
    if warning := lag.warning(home, base, "and orders start from it"):
        night.warn("", warning)


def _require_signing(night: Night) -> None:
    home = night.home
    runner = Runner(home.main_root, home.environ, _SIGNING_TIME, night.interrupt)
    commit = worktrees.base_commit(home, night.options.base)
    try:
        cause = work_branches.try_signing(runner.clone, commit)
    except GitFailure:
        cause = "it waits, perhaps for a passphrase"
    if cause is not None:
        raise bad_input(
            f"git cannot sign a commit: {one_line(cause, 300)}",
            "Unlock your signing key for the night, or turn commit.gpgSign off.",
        )


def try_on_base(night: Night) -> None:
    """A check that cannot run stops the night. One that fails there is a warning."""
    home, base = night.home, night.options.base
    night.say("", f"trying the check on {base}")
    commit = worktrees.base_commit(home, base)
    failure = _trial(night, commit)
    if failure is None:
        return
    if failure.could_not_run:
        raise _cannot_run(failure)
    hint = "" if night.options.setup else ". A clean checkout may need --setup"
    logs = sessions.folder(home, "base")
    night.warn("", f"on {base} already, {failure.cause}{hint}. See {logs}")


def _trial(night: Night, commit: str) -> Failure | None:
    """Refuses a check that only the sandbox fails: every order would fail it too."""
    home, recipe = night.home, night.recipe(None)
    try_out = partial(check.once, home, commit, is_base=True)
    failure = try_out(recipe).failure
    if failure is None or not recipe.confined:
        return failure
    if night.has_confined_work and commit != work_branches.head(home.main_root):
        return failure  # It may hold a result, which must not run unconfined.
    if try_out(replace(recipe, confined=False)).failure:
        return failure
    failure = try_out(recipe).failure  # It may just be flaky.
    if failure is None:
        return None
    raise BadInput(
        "no-sandbox",
        f"The check passes only unconfined. In the sandbox, {failure.cause}.",
        "Give it what it lacks: git config --add ticketd.allowRead PATH,"
        " ticketd.allowWrite PATH or ticketd.allowEnv NAME. If it needs Docker,"
        f" {sandbox.UNCONFINED}\n{failure.output.reveal()}",
    )


def dry_run(home: Home, options: Options) -> list[Planned]:
    """It runs no set-up and no check, but refuses a check that `work` would."""
    if options.check and not options.setup:
        with TemporaryDirectory() as empty:
            limit, never = options.chore_time, threading.Event()
            runner = Runner(Path(empty), home.environ, limit, never)
            found = leaks.closed(home, runner, options.check, has_setup=False)
        if isinstance(found, Failure):
            raise _cannot_run(found)
    return _planned(home, options)


def _cannot_run(failure: Failure) -> BadInput:
    return bad_input(f"The check cannot run: {failure.cause}.", failure.output.reveal())


def _queued(snapshot: Snapshot, options: Options) -> list[Entry]:
    """The orders that have a part in the night, by priority."""
    home = snapshot.home
    rules = Rules(supervisors.machine(home) or "")
    entries = {entry.order.id: entry for entry in snapshot.entries}
    steps = []
    for order_id, entry in entries.items():
        # One that lacks a commit is listed as held back, so that it is not missed.
        wanted = order_id in options.orders or not options.orders
        case = Case(
            entry.order, wanted=wanted, handed_over=order_id in options.handed_over
        )
        if wanted and supervision.machine(entry.order) == rules.machine:
            case = stale.with_result(case, entry, snapshot)
        steps.append(scheduling.next_step(case, rules, home.now()))
    planned = slots.plan(steps, rules, slots_in_use=0)
    return [entries[each.case.order.id] for each in planned if each.step != Step.LEAVE]


def _planned(home: Home, options: Options) -> list[Planned]:
    """The queue in the order in which one worker would take it, if all went well."""
    snapshot = Queue(home).scan(home, options.base)
    queue: list[Planned] = []
    done: set[str] = set()
    for entry in _in_turn(_queued(snapshot, options), snapshot, done):
        order, reasons = entry.order, snapshot.waits_for(entry, done)
        if no_agent := agents.lacking(options, order):
            reasons += (no_agent,)
        if not reasons:
            done.add(order.id)
        needs = snapshot.needs(order)
        queue.append(Planned(order.id, order.title, order.status, needs, reasons))
    return queue


def _in_turn(
    entries: list[Entry], snapshot: Snapshot, done: set[str]
) -> Iterator[Entry]:
    """Always the first that can start, as the caller adds to `done`. Then the rest."""
    left = {entry.order.id: place for place, entry in enumerate(entries)}
    to_try = list(range(len(entries)))  # A heap.
    behind: dict[str, list[int]] = defaultdict(list)
    while to_try:
        place = heappop(to_try)
        entry = entries[place]
        if not snapshot.waits_for(entry, done):
            del left[entry.order.id]
            yield entry
            for each in behind.pop(entry.order.id, ()):
                heappush(to_try, each)
        elif awaited := [each for each in snapshot.needs(entry.order) if each in left]:
            behind[max(awaited, key=left.__getitem__)].append(place)
    yield from (entries[place] for place in left.values())
