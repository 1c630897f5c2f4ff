"""All of the user's repositories, for the commands that take `--all`."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ticketd.errors import BadInput, TicketdError
from ticketd.store import known_repositories
from ticketd.store.home.home import Home, open_home

T = TypeVar("T")

STATE_VARIABLE = known_repositories.STATE_VARIABLE
# A command in one of ticketd's own hints: at its start, or after a colon.
_COMMAND = re.compile(r"(?:^|(?<=: ))(ticketd|git) (?=[a-z])")
_NOT_COMMANDS = re.compile(r"(?:is|has|was|does|cannot|could|failed)\b")


def note(home: Home) -> None:
    known_repositories.note(home.main_root)


def forget(home: Home) -> None:
    known_repositories.forget(home.main_root)


def gather(
    directory: Path, look: Callable[[Home], T]
) -> tuple[list[tuple[Home, T]], list[str]]:
    """What `look` finds in each repository, and a warning for each that it fails in.

    They are the noted ones, and the one that `directory` is in. `home.root` is what an
    entry gives as its `repository`.
    """
    roots = set(known_repositories.roots())
    with suppress(TicketdError):
        roots.add(open_home(directory).main_root)
    found, warnings = [], []
    for root in sorted(roots):
        try:
            home = _open(root)
            found.append((home, look(home)))
        except TicketdError as error:
            warnings.append(f"{root} is left out: {hint_for(root, str(error))}")
        except OSError as error:
            warnings.append(f"{root} is left out: {error.strerror}.")
    return found, warnings


def _open(root: Path) -> Home:
    # Without this look, git would take a folder above it for the repository.
    if not (root / ".git").exists():
        hint = f"To forget it, delete {known_repositories.entry(root)}"
        raise BadInput("no-repository", "there is no repository there any more.", hint)
    environ = {name: value for name, value in os.environ.items() if name != "CT_HOME"}
    return open_home(root, environ=environ)


def hint_for(root: Path, hint: str) -> str:
    """One of ticketd's own hints, with its commands made to work from anywhere."""

    def with_directory(found: re.Match[str]) -> str:
        if _NOT_COMMANDS.match(hint, found.end()):
            return found[0]
        command = f"{found[1]} -C {shlex.quote(str(root))} "
        if found[1] == "ticketd" and os.environ.get("CT_HOME"):
            return f"CT_HOME= {command}"  # It would outrank -C.
        return command

    return _COMMAND.sub(with_directory, hint)


def warnings_of(home: Home, warnings: Iterable[str]) -> list[str]:
    """One repository's warnings, worded to stand among those of others."""
    return [f"{home.root}: {hint_for(home.root, each)}" for each in warnings]
