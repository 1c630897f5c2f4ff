"""`bat-notify.mjs` and `bat-terminal.mjs`: BAT's flags, output and exit codes."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

import click
from msgspec.structs import replace

from ticketd.agents.bat import calls, texts
from ticketd.agents.bat.environment import TOWER_TERMINAL
from ticketd.agents.bat.texts import failure
from ticketd.errors import TicketdError, io_failure
from ticketd.ops import process
from ticketd.ops.home import Home, open_home
from ticketd.protocol import names
from ticketd.protocol.text import printable
from ticketd.protocol.views import Json

_MODES = ("ask", "wait-answer", "cancel-question", "answer")
_EXIT_CODES = {
    "NOT_FOUND": 3,
    "LOST": 3,
    "NOT_OWNER": 4,
    "CLOSED": 9,
    "TOO_MANY_QUESTIONS": 10,
}
# BAT's nearest code for ticketd's own refusals. The rest are INVALID_ARGS.
_CODES = {
    "no-repository": "NOT_IN_BAT",
    "user-only": "FORBIDDEN",
    "version-mismatch": "UNSUPPORTED",
}
_FLAGS_FIRST = {"allow_interspersed_args": False, "help_option_names": ["-h", "--help"]}


def _home() -> Home:
    # A Control Tower that answers through this helper keeps its own logs.
    return replace(open_home(Path(), door="bat"), writes_tower_logs=False)


def _stdin() -> str:
    """A terminal counts as empty."""
    data = b"" if process.stdin_is_terminal() else process.read_stdin(texts.STDIN_BYTES)
    if data is None:
        message = f"stdin did not end within {process.STDIN_SECONDS} s."
        raise failure("INVALID_INPUT", message)
    if len(data) > texts.STDIN_BYTES:
        raise failure(
            "INVALID_INPUT", f"stdin holds more than {texts.STDIN_BYTES:,} bytes."
        )
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise failure("INVALID_INPUT", "stdin is not UTF-8.") from None


def _status(state: Json) -> None:
    click.echo(f"  status: {state['status']} {state.get('endReason', '')}".rstrip())


@click.command(context_settings=_FLAGS_FIRST)
@click.option("--source", metavar="ID", help="Who notifies.")
@click.option(
    "--target",
    metavar="TERMINAL",
    envvar="BAT_TOWER_TERMINAL_ID",
    help="The Tower's terminal.",
)
@click.option("--submit", is_flag=True, help="Wake the Tower, as no flag does too.")
@click.option("--no-pty-write", "quiet", is_flag=True, help="Do not wake the Tower.")
@click.option(
    "--ask",
    "asking",
    is_flag=True,
    help="Register the committed question that stdin gives as JSON.",
)
@click.option("--expires-min", "minutes", type=click.IntRange(1, texts.MOST_MINUTES))
@click.option("--wait-answer", "awaited", metavar="QUESTION")
@click.option(
    "--timeout-ms", "milliseconds", type=click.IntRange(0), default=texts.MOST_WAIT_MS
)
@click.option("--cancel-question", "cancelled", metavar="QUESTION")
@click.argument("words", metavar="MESSAGE", nargs=-1)
def notify(
    source: str | None,
    target: str | None,
    submit: bool,
    quiet: bool,
    asking: bool,
    minutes: int | None,
    awaited: str | None,
    milliseconds: int,
    cancelled: str | None,
    words: tuple[str, ...],
) -> None:
    """ticketd's stand-in for BAT's helper.

    Example: bat-notify.mjs --submit "T0007 完成"
    """
    if submit and quiet:
        raise click.UsageError("--submit and --no-pty-write exclude each other.")
    modes = [bool(words), awaited is not None, cancelled is not None]
    if modes.count(True) != 1 or (asking and not words):
        raise click.UsageError(
            "Give one of a message, --wait-answer and --cancel-question."
        )
    if awaited is not None:
        state = calls.wait(_home(), awaited, min(milliseconds, texts.MOST_WAIT_MS))
        line = json.dumps(state, ensure_ascii=False)
        click.echo(printable(line, lambda char: f"\\u{ord(char):04x}"))
    elif cancelled is not None:
        state = calls.cancel(_home(), cancelled)
        outcome = "cancelled" if state["changed"] else "already ended"
        click.echo(f"✓ Question {outcome}: {cancelled}")
        _status(state)
    else:
        _send(" ".join(words), source, target, asking, minutes, wake=not quiet)


def _send(
    text: str,
    source: str | None,
    target: str | None,
    asking: bool,
    minutes: int | None,
    wake: bool,
) -> None:
    if not target:
        raise failure(
            "NOT_IN_BAT",
            "There is no --target and no BAT_TOWER_TERMINAL_ID.",
            'Run: eval "$(ticketd bat-env)"',
        )
    if target not in (TOWER_TERMINAL, os.environ.get("BAT_TOWER_TERMINAL_ID")):
        raise failure(
            "NOT_FOUND",
            f"There is no terminal {target}.",
            f"The Tower's is {TOWER_TERMINAL}.",
        )
    message = texts.message(text)
    notified = printable(f"✓ Notified {target[:8]}…: {text}")
    if not asking:
        calls.send_notification(_home(), message, wake)
        return click.echo(notified)
    if message.event != "question":
        raise failure(
            "INVALID_ARGS", f"The message of --ask is `{message.order_id} 提問`."
        )
    if source and names.ORDER_ID.fullmatch(source) and source != message.order_id:
        raise failure(
            "INVALID_ARGS",
            f"--source is {source}, but the message names {message.order_id}.",
            "Give the whole ID in both.",
        )
    reply = calls.ask(_home(), message, _stdin(), minutes, wake)
    expires = datetime.fromtimestamp(reply["expiresAt"] / 1000, UTC).isoformat(
        timespec="milliseconds"
    )
    details = (
        f"question: {reply['questionId']}",
        f"expires: {expires.replace('+00:00', 'Z')}",
        "notified: yes",
    )
    return click.echo("\n  ".join([notified, *details]))


@click.command(context_settings=_FLAGS_FIRST)
@click.option(
    "--answer",
    "question_id",
    metavar="QUESTION",
    required=True,
    help="The text comes on stdin.",
)
@click.option(
    "--notify-id",
    "terminal",
    metavar="TERMINAL",
    envvar="BAT_TERMINAL_ID",
    help="The Tower's terminal.",
)
@click.option("--choice", type=click.IntRange(1), help="The option, from 1.")
def terminal(question_id: str, terminal: str | None, choice: int | None) -> None:
    """ticketd's stand-in for BAT's helper.

    It only answers: to start a worker, use `ticketd run`.
    """
    if terminal not in (TOWER_TERMINAL, os.environ.get("BAT_TERMINAL_ID")):
        raise failure("NOT_OWNER", f"The question was not sent to {terminal}.")
    state = calls.answer(_home(), question_id, choice, _stdin().rstrip("\n"))
    if not state["changed"]:
        _status(state)
        raise failure("CLOSED", "The question has ended.")
    click.echo(f"✓ Question answered: {question_id}\n  answered: {question_id}")


def run(arguments: list[str]) -> int:
    process.print_utf8()
    script, *rest = arguments or ["bat-notify.mjs"]
    name = PureWindowsPath(script).name  # It takes both kinds of slash.
    command = terminal if name == "bat-terminal.mjs" else notify
    try:
        return int(command.main(rest, prog_name=name, standalone_mode=False) or 0)
    except click.Abort:
        return 130
    except click.ClickException as usage:
        error = failure("USAGE", usage.format_message(), command.help or "")
    except OSError as trouble:
        error = io_failure(trouble)
    except TicketdError as expected:
        error = expected
    return _report(error, rest)


def _report(error: TicketdError, arguments: list[str]) -> int:
    """BAT gives a code only in the modes that deal with a question."""
    flags = {word.partition("=")[0] for word in arguments}
    modes = [mode for mode in _MODES if f"--{mode}" in flags]
    if not modes:
        click.echo(printable(f"Error: {error}"), err=True)
        return 1
    code = error.code
    if not code.isupper():
        code = _CODES.get(code, "INVALID_ARGS")
    click.echo(printable(f"{modes[0]}: {code}\n  {error}"), err=True)
    return _EXIT_CODES.get(code, 1)
