"""What every driver takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from msgspec import Struct, field

from ticketd.confinement.bounds import Bounds
from ticketd.drivers import prompts
from ticketd.drivers.confined import common
from ticketd.drivers.confined.common import Cell, Settings
from ticketd.errors import bad_input
from ticketd.system import words


class Job(Struct, frozen=True):
    """One run of a worker, or the surroundings of a call that may only read."""

    order_id: str
    directory: Path  # The worktree, where the caller starts it.
    scratch: Path  # A folder outside the worktree, for `Launch.files`.
    session: str | None = None  # The session to resume.
    brief: str = ""  # Only for a driver that `needs_brief`.
    bounds: Bounds | None = None  # None if it is not confined.
    environ: Mapping[str, str] = {}  # The host's.
    checkout: Path = Path()  # The user's.
    project: Mapping[str, str] = {}  # The base's `project_settings`, by name.

    @property
    def cell(self) -> Cell | None:
        if self.bounds is None:
            return None
        return Cell(self.directory, self.bounds, self.environ)

    def settings(self, name: str) -> Settings:
        return common.parse(name, self.project.get(name))


class Launch(Struct, frozen=True):
    """Write `files`, start `argv`, send `stdin` and close it."""

    argv: list[str]
    stdin: str
    files: Mapping[Path, str] = field(default_factory=dict)
    environ: Mapping[str, str] = {}  # To be added.


class Driver(ABC):
    name: ClassVar[str]
    reports_cost: ClassVar[bool] = False
    needs_brief: ClassVar[bool] = False  # On stdin, as it cannot be told to fetch it.
    project_settings: ClassVar[tuple[str, ...]] = ()  # The files that it reads.

    def __init__(self, command: Sequence[str]) -> None:
        self.program = command[0]
        self.words = list(command[1:])

    def with_cap(self, usd: float) -> "Driver | None":
        """The same agent, which stops once its run has cost that much, if it can."""
        return None

    @abstractmethod
    def worker(self, job: Job) -> Launch:
        """Raises `BadInput` if the user's words cannot run or confine a worker."""

    @abstractmethod
    def permissions(self, job: Job) -> str:
        """What a worker may do, as a sentence for the user."""

    @abstractmethod
    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str, job: Job
    ) -> Launch:
        """A Tower or a reviewer. `files` has the input, and more in the same folder."""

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


def in_sandbox(bounds: Bounds, may: str = "write its workspace") -> str:
    domains = ", ".join(bounds.domains) or "no domain"
    return (
        f"run any command in a sandbox, where it may {may} and reach {domains}."
        " Your checkout and your home folder are closed, but for your tools and what"
        " ticketd.allowRead or ticketd.allowWrite names"
    )


def worker_prompt(job: Job) -> str:
    if job.session:
        return prompts.resumed_worker(job.order_id)
    return prompts.new_worker(job.order_id)
