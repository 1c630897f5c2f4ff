"""The check: from a commit to a verdict.

It runs after the set-up, in a clone that is made for it and removed afterwards, so
nothing but the commit gets in. A pass belongs to the commit's tree without the orders'
folder, and to the set-up and the check that gave it.
"""

import hashlib
import json
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from itertools import count
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.confinement import survey
from ticketd.confinement.bounds import Bounds
from ticketd.protocol.printed import NOTHING_PRINTED
from ticketd.protocol.text import few_names
from ticketd.store import lock, run_locks
from ticketd.store.git import cloning, submodules
from ticketd.store.git.commits import Commits
from ticketd.store.home.home import Home
from ticketd.store.state import Table
from ticketd.workspace import caches, leaks, leftovers, places, runner
from ticketd.workspace.runner import Chore, Failure, Interrupted, Runner

_LOOK_SECONDS = 0.1
_FILES_IN_DIFFERENCE = 20


class Recipe(Struct, frozen=True):
    """How a clone is set up and checked, and what the programs in it get."""

    setup: tuple[str, ...]
    check: tuple[str, ...]
    environ: Mapping[str, str]
    limit: timedelta  # For the set-up, and again for the check.
    logs: Path  # The folder for what they print.
    interrupt: threading.Event = field(default_factory=threading.Event)
    confined: bool = False

    def runner(self, home: Home, directory: Path) -> Runner:
        environ = leaks.environment(home, self.environ, directory, bool(self.setup))
        if not self.confined:
            return Runner(directory, environ, self.limit, self.interrupt)
        bounds = self._bounds(home, directory)
        variables = {**bounds.variables, **leaks.search_paths(environ)}
        bounds = replace(bounds, variables=variables)
        environ = bounds.environment(environ)
        return Runner(directory, environ, self.limit, self.interrupt, bounds)

    def _bounds(self, home: Home, directory: Path) -> Bounds:
        own = caches.of(home, directory)
        own.mkdir(parents=True, exist_ok=True)
        programs = map(Path, [*self.setup[:1], *self.check[:1]])
        named = [*programs, cloning.users_hooks(home)]
        borrowed = [
            *(each for each in named if each.is_absolute()),
            places.keeping(home, directory.name),
            stores(home).spare / "modules",
        ]
        others = [places.root(home)]
        return survey.bounds_of(home, directory, own, self.environ, others, borrowed)


class CheckVerdict(Struct, frozen=True):
    failure: Failure | None = None
    made: list[bytes] = []  # The files that the check itself has written.


_PASSES = Table("pass", CheckVerdict)
_FAILURES = Table("failed-runs", int)
_MADE = Table("made-by-check", list[bytes])


def run(home: Home, commit: str, recipe: Recipe) -> CheckVerdict:
    """A tree that has passed is not checked again. A failure is tried again, alone.

    Raises `Interrupted`.
    """
    verdict = _PASSES.get(home, _key(home, commit, recipe)) or once(
        home, commit, recipe
    )
    return once(home, commit, recipe, alone=True) if verdict.failure else verdict


def has_passed(home: Home, commit: str, recipe: Recipe) -> bool:
    return _PASSES.get(home, _key(home, commit, recipe)) is not None


def flakiness(home: Home, commit: str, recipe: Recipe) -> list[str]:
    """For a commit that has passed: a warning, if the same files have failed before."""
    failures = _FAILURES.get(home, _key(home, commit, recipe))
    if not failures:
        return []
    when = "on its second run" if failures == 1 else f"after {failures} failed runs"
    return [f"the check passed {when}, so it may be flaky"]


def usually_made(home: Home) -> list[bytes]:
    """The files that the latest check has written."""
    return _MADE.get(home) or []


def stores(home: Home) -> submodules.Stores:
    return submodules.Stores(home.main_root, home.common_dir, places.records(home))


def _key(home: Home, commit: str, recipe: Recipe) -> str:
    commands = json.dumps([recipe.setup, recipe.check])
    if "TICKETD_ORDER" in commands:  # Then each order has a check of its own.
        commands += recipe.environ.get("TICKETD_ORDER", "")
    code = Commits(home, home.main.folder).fingerprint(commit)
    return hashlib.sha256(f"{commands}{code}".encode()).hexdigest()


def once(
    home: Home, commit: str, recipe: Recipe, alone: bool = False, is_base: bool = False
) -> CheckVerdict:
    """Runs it whatever is known, and does not try a failure again.

    `is_base` is only for the user's own code: later clones get what it has downloaded.
    """
    key = _key(home, commit, recipe)
    with _slot(home, recipe.interrupt, alone) as number:
        folder = _folder(home, number)
        _clear(home, number)
        try:
            verdict = _run_in(home, commit, recipe, folder, number)
            if is_base and recipe.confined:
                caches.keep_as_base(home, folder)
        finally:
            leftovers.remove(folder)
            caches.remove(home, folder)
    _MADE.put(home, verdict.made)
    if verdict.failure:
        _PASSES.delete(home, key)
        _FAILURES.put(home, (_FAILURES.get(home, key) or 0) + 1, key)
    else:
        _PASSES.put(home, verdict, key)
    return verdict


def _run_in(
    home: Home, commit: str, recipe: Recipe, folder: Path, number: int
) -> CheckVerdict:
    if recipe.confined:
        caches.begin(home, folder)
    inside = recipe.runner(home, folder)
    folder.mkdir(parents=True)
    cloning.make(home, inside.clone, "checked")
    inside.clone.reset(commit)
    unfilled = submodules.fill(inside.clone, stores(home))
    with ExitStack() as stack:
        failure = None
        if recipe.setup:
            held = _lock(home, "setup", number)
            chore = Chore("the set-up", recipe.setup, held, recipe.logs / "setup.log")
            failure = stack.enter_context(inside.lasting(chore))
        verdict = (
            CheckVerdict(failure) if failure else _judge(home, inside, recipe, number)
        )
    if verdict.failure and unfilled:
        cause = (
            f"{verdict.failure.cause}; no commit was found for {few_names(unfilled)}"
        )
        return CheckVerdict(Failure(cause, verdict.failure.output))
    return verdict


def _judge(home: Home, inside: Runner, recipe: Recipe, number: int) -> CheckVerdict:
    sealed = leaks.closed(home, inside, recipe.check, bool(recipe.setup))
    if isinstance(sealed, Failure):
        return CheckVerdict(sealed)
    checker, words = sealed
    clone = inside.clone
    before = clone.status()
    stamped = leftovers.stamps(clone.path, before)
    held = _lock(home, "check", number)
    failure = checker.run(Chore("the check", words, held, recipe.logs / "check.log"))
    if not clone.git_dir.is_dir():
        return CheckVerdict(Failure("the check has removed its repository"))
    after = clone.status()
    written = leftovers.new_in(leftovers.stamps(clone.path, after), stamped)
    changed = [name for name in after.changed if os.fsencode(name) in written]
    if after.head != before.head:
        failure = failure or Failure("the check has made a commit")
    if changed:
        difference = clone.difference(changed[:_FILES_IN_DIFFERENCE])
        output = failure.output if failure else NOTHING_PRINTED
        cause = f"the check has changed tracked files: {few_names(changed)}"
        failure = Failure(cause, output.then(runner.tail(difference.encode())))
    tracked = set(map(os.fsencode, after.changed))
    return CheckVerdict(failure, [name for name in written if name not in tracked])


# Checks run side by side, each in a numbered slot. One that must be alone keeps the
# gate shut, and waits for the others to end.


@contextmanager
def _slot(home: Home, interrupt: threading.Event, alone: bool) -> Iterator[int]:
    with ExitStack() as stack:
        with ExitStack() as gate:
            gate.enter_context(wait_for(home.lock_path("check-gate"), interrupt))
            if alone:
                stack.enter_context(gate.pop_all())
                _wait_for_the_others(home, interrupt)
            for number in count(1):
                if held := lock.acquire(_slot_lock(home, number)):
                    stack.enter_context(held)
                    break
        yield number


def _wait_for_the_others(home: Home, interrupt: threading.Event) -> None:
    number = 1
    while _slot_lock(home, number).exists():
        with wait_for(_slot_lock(home, number), interrupt):
            _clear(home, number)
        number += 1


def wait_for(path: Path, interrupt: threading.Event) -> lock.Lock:
    """Raises `Interrupted`."""
    while True:
        if held := lock.acquire(path):
            return held
        if interrupt.wait(_LOOK_SECONDS):
            raise Interrupted


def _clear(home: Home, number: int) -> None:
    """Of what a caller that was killed has left."""
    for kind in ("check", "setup"):
        runner.end(_lock(home, kind, number))
    leftovers.remove(_folder(home, number))


def _slot_lock(home: Home, number: int) -> Path:
    return home.lock_path(f"check-{number}")


def _folder(home: Home, number: int) -> Path:
    return places.root(home) / f"check-{number}"


def _lock(home: Home, kind: str, number: int) -> run_locks.WorkerLock:
    return run_locks.named(home, f"chore-{kind}-{number}", f"The {kind}")
