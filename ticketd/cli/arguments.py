"""What commands share: options, the repository, and text from a file or stdin."""

import math
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

import click

from ticketd.cli import output
from ticketd.cli.completion import order_ids
from ticketd.errors import BadInput, Unreadable, bad_input
from ticketd.ops import process
from ticketd.ops.home import Home, open_home
from ticketd.protocol import limits, text

T = TypeVar("T", bound=Callable[..., Any])


class _Amount(click.FloatRange):
    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = float(super().convert(value, param, ctx))
        if math.isnan(number):
            self.fail("it is not a number.", param, ctx)
        return number


class WithCommand(click.Command):
    """Click drops the `--`, and could not tell an ID from the command's first word."""

    def __init__(self, *args: Any, usage: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._usage = usage

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [self._usage]


def amount(most: float | None = None) -> click.FloatRange:
    return _Amount(0, most)


def file_option_for(what: str, metavar: str = "PATH") -> Callable[[T], T]:
    kind = click.Path(allow_dash=True)
    return click.option("--file", "source", metavar=metavar, type=kind, help=what)


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON value."
)
file_option = file_option_for("Read the text from PATH, not from stdin.")
all_option = click.option(
    "--all", "everywhere", is_flag=True, help="In all your repositories."
)
for_option = click.option(
    "--for",
    "seconds",
    metavar="SECONDS",
    type=amount(),
    help="Stop waiting after this long, with exit code 4.",
)
by_option = click.option(
    "--by",
    type=click.Choice(["tower", "user"], case_sensitive=False),
    help="Who decided.",
)
id_argument = click.argument("order_id", metavar="ID", shell_complete=order_ids)
ids_argument = click.argument(
    "ids", metavar="ID...", nargs=-1, required=True, shell_complete=order_ids
)
ref_argument = click.argument("ref", metavar="Q-n")


def directory() -> Path:
    found: Path = click.get_current_context().find_root().obj
    return found


def current_home() -> Home:
    return open_home(directory())


def on_terminal() -> bool:
    return process.stdin_is_terminal()


def read_text(source: str | None, prompt: str, required: bool) -> str:
    if source is not None and source != "-":
        data = _read_file(source)
    elif on_terminal():
        return _prompt(prompt, required)
    else:
        data = _read_stdin(required or source == "-")
    if len(data) > limits.REQUEST_BYTES:
        mebibytes = limits.REQUEST_BYTES >> 20
        message = f"The input is larger than {mebibytes} MiB, the limit."
        raise BadInput("too-large", message)
    return text.decode(data).removeprefix(text.BOM).replace("\r\n", "\n")


def read_backlog(path: Path | None) -> str:
    """It may be large, and a forge may take long to send it down a pipe."""
    with path.open("rb") if path else nullcontext(sys.stdin.buffer) as stream:
        data = stream.read(limits.IMPORT_BYTES + 1)
    name = str(path or "stdin")
    if len(data) > limits.IMPORT_BYTES:
        message = f"{name} is larger than {limits.IMPORT_BYTES >> 20} MiB, the limit."
        raise BadInput("too-large", message, "Import it in parts.")
    try:
        return text.decode(data).removeprefix(text.BOM)
    except Unreadable as error:
        raise error.within(name) from None


def _prompt(prompt: str, required: bool) -> str:
    if required:
        return str(click.prompt(prompt, err=True))
    return str(click.prompt(prompt, default="", show_default=False, err=True))


def _read_file(source: str) -> bytes:
    # Stdin is left unread, since it may belong to the script that runs this command.
    if not on_terminal() and process.stdin_has_data():
        output.warn([f"The text is taken from {source}. What is on stdin is not read."])
    try:
        with (directory() / source).open("rb") as file:
            return file.read(limits.REQUEST_BYTES + 1)
    except OSError as error:
        raise bad_input(f"{source} cannot be read: {error.strerror}.") from None


def _read_stdin(required: bool) -> bytes:
    data = process.read_stdin(limits.REQUEST_BYTES, required)
    if data is None:
        message = f"stdin did not end within {process.STDIN_SECONDS} s."
        raise bad_input(message, "Pipe the text in, or use --file PATH.")
    return data
