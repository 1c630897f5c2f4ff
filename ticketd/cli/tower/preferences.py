"""`pref`: the user's standing answers, by question key."""

import click

from ticketd.cli import output
from ticketd.cli.arguments import (
    by_option,
    current_home,
    file_option_for,
    json_option,
    on_terminal,
    read_text,
)
from ticketd.ops import roles
from ticketd.ops.answering import preferences
from ticketd.protocol import inputs
from ticketd.protocol.model import Asked


@click.group()
def pref() -> None:
    """Say which questions need not be asked again.

    \b
    Example:
      ticketd pref set changelog-style never-ask --by user
    """


def _write(key: str, value: str | None, by: str | None, as_json: bool) -> None:
    home = current_home()
    decider = roles.decider(home, "set a preference", by, on_terminal())
    preferences.set_preference(home, key, value, decider)
    note = preferences.check(home, key).note
    if value:
        value = value.lower()
    if as_json:
        output.json({"key": key, "preference": value, "note": note})
        return
    output.say(f"{key}: {value or 'no preference'}")
    if note:
        output.warn([note])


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
        lines = [f"{key}: {value}" for key, value in found]
        output.say("\n".join(lines) or "No preferences.")


@pref.command()
@click.argument("key")
@file_option_for("A question to judge too, as JSON or as plain text.")
@json_option
def check(key: str, source: str | None, as_json: bool) -> None:
    """Print AUTO_DECIDE or ASK_NORMALLY for a key, and any note.

    A question on stdin or in --file is judged too, as `ask` would.

    \b
    Example:
      echo "Drop the users table?" | ticketd pref check db-cleanup
    """
    home = current_home()
    judged = preferences.check(home, key, _question_to_judge(source))
    verdict = "AUTO_DECIDE" if judged.auto else "ASK_NORMALLY"
    if as_json:
        output.json({"key": key, "decision": verdict, "note": judged.note})
    else:
        output.say(verdict)
        if judged.note:
            output.say(f"NOTE: {judged.note}")


def _question_to_judge(source: str | None) -> Asked | None:
    if not source and on_terminal():
        return None
    text = read_text(source, "Question", required=False).strip()
    if not text:
        return None
    if text.startswith("{"):
        return inputs.question(inputs.load_json(text), "The question")
    # Only a question with a recommendation can be decided by a preference.
    plain = {"question": text, "options": ["Yes"], "recommended": "A"}
    return inputs.question(plain, "The question")
