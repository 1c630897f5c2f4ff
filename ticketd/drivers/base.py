"""What every driver takes and gives."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.drivers import prompts
from ticketd.errors import bad_input
from ticketd.system import words

Event = dict[str, Any]

# What a worker needs in order to commit, and to look at what it is committing.
GIT_COMMANDS = tuple(
    f"git {verb}"
    for verb in ("add", "commit", "diff", "log", "merge", "mv", "rm", "show", "status")
)
_ACTION_CHARS = 80
_DETAIL_CHARS = 300
_MOST_REFUSALS = 20


class Ending(StrEnum):
    FINISHED = "finished"  # The agent ended its turn. The order may be unfinished.
    CRASHED = "crashed"
    LIMIT = "limit"
    SIGN_IN = "sign-in"
    SESSION_LOST = "session-lost"


class Job(Struct, frozen=True):
    """One run of a worker."""

    order_id: str
    directory: Path  # The worktree, where the caller starts it.
    scratch: Path  # A folder outside the worktree, for `Launch.files`.
    session: str | None = None  # The session to resume.
    brief: str = ""  # Only for a driver that `needs_brief`.
    commands: Sequence[str] = ()  # More shell commands to allow, such as the check.


class Launch(Struct, frozen=True):
    """Write `files`, start `argv`, send `stdin` and close it."""

    argv: list[str]
    stdin: str
    files: Mapping[Path, str] = field(default_factory=dict)


class Reading(Struct, frozen=True):
    """What a run's output says. What it does not say is None or empty."""

    session: str | None = None
    action: str = ""  # The last one, in a few words.
    cost_usd: float | None = None  # Of the whole session, earlier runs included.
    refused: tuple[str, ...] = ()
    ending: Ending | None = None  # Always set once there is an exit code.
    detail: str = ""  # The host's words for a failure.
    resets_at: datetime | None = None  # Of a usage limit.
    reply: str = ""  # The agent's last text.

    def doing(self, action: str) -> "Reading":
        return replace(self, action=one_line(action, _ACTION_CHARS) or self.action)

    def refusing(self, action: str) -> "Reading":
        refused = dict.fromkeys([*self.refused, one_line(action, _ACTION_CHARS)])
        return replace(self, refused=tuple(refused)[:_MOST_REFUSALS])

    def failing(self, ending: Ending, detail: str) -> "Reading":
        return replace(self, ending=ending, detail=one_line(detail, _DETAIL_CHARS))


class Driver(ABC):
    name: ClassVar[str]
    reports_cost: ClassVar[bool] = False
    needs_brief: ClassVar[bool] = False  # On stdin, as it cannot be told to fetch it.

    def __init__(self, command: Sequence[str]) -> None:
        self.program = command[0]
        self.words = list(command[1:])

    @property
    def can_commit(self) -> bool:
        return True

    @property
    def environ(self) -> dict[str, str]:
        """What a worker needs in its environment."""
        return {}

    @abstractmethod
    def worker(self, job: Job) -> Launch:
        """Raises `BadInput` if the user's words cannot run a worker."""

    @abstractmethod
    def permissions(self, commands: Sequence[str] = ()) -> str:
        """What a worker may do, as a sentence for the user."""

    @abstractmethod
    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str
    ) -> Launch:
        """A Tower or a reviewer. `files` has the input, and more in the same folder."""

    @abstractmethod
    def read(
        self,
        lines: Iterable[str],
        exit_code: int | None,
        now: datetime,
        earlier: Reading | None = None,
    ) -> Reading:
        """Reads a run's stdout and stderr. `exit_code` is None while it runs.

        To follow a run, pass only the new lines, with the `earlier` reading.
        """

    def reply(
        self, role: prompts.Role, lines: Iterable[str], now: datetime
    ) -> Event | None:
        """The JSON object that a read-only agent has printed, unchecked."""
        return find_reply(role, self.read(lines, 0, now).reply)

    def interactive(self, prompt: str | None, commands: Sequence[str]) -> list[str]:
        """The command line for a terminal, with ticketd's tools and `commands`.

        One that has a prompt of the user's is left as it is.
        """
        return [self.program, *self.words]


class KnownHost(Driver):
    """A host that prints a JSON event on each line."""

    switches: ClassVar[tuple[str, ...]]  # Its flags that take no value.
    lists: ClassVar[tuple[str, ...]]  # Its flags that take many.
    own_flags: ClassVar[tuple[str, ...]]  # Those that only ticketd may set.
    permission_flags: ClassVar[tuple[str, ...]]
    plain_failures: ClassVar[Mapping[str, Ending]]  # By a pattern on stderr.

    @abstractmethod
    def read_event(self, reading: Reading, event: Event, now: datetime) -> Reading: ...

    def has(self, *flags: str) -> bool:
        return words.has_flag(self.words, *flags)

    @property
    def positionals(self) -> list[str]:
        return words.positionals(self.words, self.switches, self.lists)

    def check_headless(self) -> None:
        extra = [flag for flag in self.own_flags if self.has(flag)]
        extra += self.positionals
        if extra:
            raise bad_input(
                f"ticketd gives {self.name} its prompt, its session"
                f" and its output format, so the command cannot have {extra[0]!r}.",
                "Leave it out. Instructions belong in the order.",
            )

    def check_read_only(self) -> None:
        self.check_headless()
        for flag in self.permission_flags:
            if self.has(flag):
                raise bad_input(
                    "The Tower and the reviewer may only read,"
                    f" so their commands cannot have {flag}.",
                    "Leave it out.",
                )

    def read(
        self,
        lines: Iterable[str],
        exit_code: int | None,
        now: datetime,
        earlier: Reading | None = None,
    ) -> Reading:
        reading = earlier or Reading()
        for line in lines:
            reading = self._read_line(reading, line.strip(), now)
        if exit_code is None:
            return reading
        if exit_code == 0 and reading.ending in (None, Ending.FINISHED):
            return replace(reading, ending=Ending.FINISHED, detail="")
        if reading.ending in (None, Ending.FINISHED):
            return crashed(reading, exit_code)
        return reading

    def _read_line(self, reading: Reading, line: str, now: datetime) -> Reading:
        if line.startswith("{"):
            # A line that was cut off, or an event of an unknown shape, says nothing.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                return self.read_event(reading, json.loads(line), now)
            return reading
        if not line or reading.ending is not None:
            return reading
        for pattern, ending in self.plain_failures.items():
            if re.search(pattern, line):
                return reading.failing(ending, line)
        return replace(reading, detail=one_line(line, _DETAIL_CHARS))


def worker_prompt(job: Job) -> str:
    if job.session:
        return prompts.resumed_worker(job.order_id)
    return prompts.new_worker(job.order_id)


def crashed(reading: Reading, exit_code: int) -> Reading:
    if exit_code < 0:
        cause = f"signal {-exit_code}"
    else:
        cause = f"exit code {exit_code}"
    if reading.detail:
        cause += f": {reading.detail}"
    return reading.failing(Ending.CRASHED, cause)


def one_line(text: str, most: int) -> str:
    """Safe for a terminal: it has no colours or other control characters."""
    uncoloured = re.sub(r"\x1b\[[0-9;]*m", "", text[: most * 10])
    printable = "".join(char if char.isprintable() else " " for char in uncoloured)
    line = " ".join(printable.split())
    if len(line) <= most:
        return line
    return line[: most - 1] + "…"


def tool_action(name: str, arguments: Event) -> str:
    """Such as `Bash make test`, `Edit invoice.py` or `ticketd ask`."""
    name = re.sub(r"^mcp_+ticketd_+", "ticketd ", name)
    if "file_path" in arguments:
        return f"{name} {Path(str(arguments['file_path'])).name}"
    subject = arguments.get("command") or arguments.get("pattern") or ""
    return f"{name} {subject}"


def find_reply(role: prompts.Role, reply: str) -> Event | None:
    """Models put prose or a code fence around their JSON. The last object holds."""
    opening = rf'\{{\s*"(?:{"|".join(role.schema["properties"])})"\s*:'
    starts = [found.start() for found in re.finditer(opening, reply)]
    if not starts:
        return None
    try:
        found: Event = json.JSONDecoder().raw_decode(reply, starts[-1])[0]
    except (ValueError, RecursionError):
        return None
    return found
