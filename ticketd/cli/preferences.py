"""`pref`."""

import click

from ticketd.cli import output
from ticketd.cli.arguments import (
    by_option,
    current_home,
    json_option,
    on_terminal,
    read_text,
)
from ticketd.ops import roles
from ticketd.ops.deciding import preferences
from ticketd.protocol import inputs


@click.group()
def pref() -> None:
    """Say which questions need not be asked again.

    \b
    Example:
      ticketd pref set changelog-style never-ask --by user
    """


def _write(key: str, value: str | None, by: str | None, as_json: bool) -> None:
    home = current_home()
    preferences.set_preference(
        home, key, value, roles.decider(home, "set a preference", by, on_terminal())
    )
    note = preferences.check(home, key).note
    if as_json:
        output.json({"key": key, "preference": value and value.lower(), "note": note})
    else:
        output.say(f"{key}: {value.lower() if value else 'no preference'}")
        output.warn(filter(None, [note]))


@pref.command("set")
@click.argument("key")
@click.argument("value")
@by_option
@json_option
def set_preference(key: str, value: str, by: str | None, as_json: bool) -> None:
    """Set never-ask, ask-only-for-one-way or always-ask for a question key.

    \b
    Example:
      ticketd pref set changelog-style never-ask --by user
    """
    _write(key, value, by, as_json)


@pref.command()
@click.argument("key")
@by_option
@json_option
def clear(key: str, by: str | None, as_json: bool) -> None:
    """Remove the preference for a key.

    \b
    Example:
      ticketd pref clear changelog-style --by user
    """
    _write(key, None, by, as_json)


@pref.command("list")
@json_option
def list_preferences(as_json: bool) -> None:
    """List the preferences.

    \b
    Example:
      ticketd pref list
    """
    found = sorted(preferences.list_preferences(current_home()).items())
    if as_json:
        output.json([{"key": key, "preference": value} for key, value in found])
    else:
        output.say(
            "\n".join(f"{key}: {value}" for key, value in found) or "No preferences."
        )


@pref.command()
@click.argument("key")
@click.option(
    "--file",
    "source",
    metavar="PATH",
    type=click.Path(allow_dash=True),
    help="A question to judge too, as JSON or as plain text.",
)
@json_option
def check(key: str, source: str | None, as_json: bool) -> None:
    """Print AUTO_DECIDE or ASK_NORMALLY for a key, and any note.

    A question on stdin or in --file is judged too, as `ask` would.

    \b
    Example:
      echo "Drop the users table?" | ticketd pref check db-cleanup
    """
    home = current_home()
    text = (
        read_text(source, "Question", required=False).strip()
        if source or not on_terminal()
        else ""
    )
    plain = {"question": text, "options": ["Yes"], "recommended": "A"}
    asked = (
        inputs.question(
            inputs.load_json(text) if text.startswith("{") else plain, "The question"
        )
        if text
        else None
    )
    ruling = preferences.check(home, key, asked)
    verdict = "AUTO_DECIDE" if ruling.auto else "ASK_NORMALLY"
    if as_json:
        output.json({"key": key, "decision": verdict, "note": ruling.note})
    else:
        output.say(verdict + (f"\nNOTE: {ruling.note}" if ruling.note else ""))
