"""`inbox` on a terminal: the user answers one question after another."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from ticketd.cli import cards, output
from ticketd.cli.tower import deciding, rulings
from ticketd.errors import BadInput, GitFailure, Refused
from ticketd.ops.answering import decide
from ticketd.ops.home import Home
from ticketd.ops.reading.inbox import Pending, Waiting
from ticketd.protocol import identity
from ticketd.protocol.model import Asked, By, State
from ticketd.protocol.moves.decisions import Decision

_OWN_WORDS = "/"
_BACK = "-"
_RULINGS = "#"
_ALWAYS = re.compile(r"[!！](?:\s+|$)")
_ABOUT_RULINGS = (
    'Begin a reason or an answer with "! " to make it a ruling for every order.'
    f" {_RULINGS} shows the rulings, to add or remove one."
)
_ESCAPE = "\x1b"

Hint = Callable[[Home, str], str]  # Makes a hint work where the user is.
_Name = tuple[Path, int]  # The order's file and the question's number.


def run(
    look: Callable[[], list[Waiting]],
    card: Callable[[Home, Pending], None],
    hint: Hint,
) -> None:
    with suppress(ImportError):  # Gives the prompts line editing.
        import readline  # noqa: F401
    output.say(_ABOUT_RULINGS, dim=True)
    seen: set[_Name] = set()
    first: set[_Name] = set()  # These come before the others.
    with suppress(click.Abort, KeyboardInterrupt, EOFError):
        while True:
            waiting = [(home, each) for home, each in look() if _name(each) not in seen]
            if not waiting:
                break
            home, each = min(waiting, key=lambda one: _name(one[1]) not in first)
            output.say(f"{len(seen) + 1} of {len(seen) + len(waiting)}", dim=True)
            card(home, each)
            seen.add(_name(each))
            try:
                next_steps = _settle(home, each, partial(hint, home))
                first.update(next_steps)
            except Refused as error:  # It names any answer that came first.
                error.hint = hint(home, error.hint)
                output.error(error)
                if error.code == "question-changed":
                    seen.remove(_name(each))
                    first.add(_name(each))
            output.say()
    if left := len(look()):
        output.say(f"{left} still waiting.")
    else:
        output.say("No question is waiting.")


def _name(each: Pending) -> _Name:
    return each.file.path, each.question.number


def _settle(home: Home, each: Pending, hint: Callable[[str], str]) -> set[_Name]:
    """Asks until the user answers or skips. Returns a chain's next steps."""
    asked = each.question.asked
    while True:
        decision = _decision(home, asked)
        if decision is None:
            return set()
        try:
            done = _record(home, each, replace(decision, shown=identity.stamp(asked)))
        except BadInput as error:
            error.hint = hint(error.hint)
            output.error(error)
        else:
            cards.question(done.order, done.questions[0], brief=True)
            deciding.report_consequences(done, hint)
            return {(each.file.path, step.number) for step in done.next_steps}


def _record(home: Home, each: Pending, decision: Decision) -> decide.Decided:
    name, number = each.file.name, each.question.number
    while True:
        try:
            if each.question.state == State.CONFLICT:
                return decide.revise(home, name, number, decision)
            return decide.answer(home, name, {number: decision})
        except GitFailure as error:
            output.error(error)
            _line("Enter sends your answer again, Ctrl-C quits")


def _line(prompt: str) -> str:
    return str(click.prompt(f"  {prompt}", default="", show_default=False)).strip()


def _decision(home: Home, asked: Asked) -> Decision | None:
    while not asked.options:
        text = _line("Your answer (Enter skips, Ctrl-C quits)")
        if not text:
            return None
        if text != _RULINGS:
            return _as_typed((), text)
        rulings.amend_at_a_prompt(home)
    while True:
        chosen = _choose(home, asked)
        if not chosen:
            return None
        letters = tuple(each for each in chosen if each != _OWN_WORDS)
        if _OWN_WORDS in chosen:
            text = _line("Your answer (Enter goes back)")
            back = not text
        else:
            sends = " ".join(letters)
            text = _line(f"Reason, if any (Enter sends {sends}, {_BACK} goes back)")
            back = text == _BACK
        if not back:
            return _as_typed(letters, text)


def _as_typed(letters: tuple[str, ...], text: str) -> Decision:
    if mark := _ALWAYS.match(text):
        return Decision(letters, text[mark.end() :], By.USER, always=True)
    return Decision(letters, text, By.USER)


def _choose(home: Home, asked: Asked) -> list[str]:
    """Letters, and `/` for the user's own words. None of either to skip."""
    letters = [option.letter for option in asked.options]
    short = all(len(letter) == 1 for letter in letters)
    leave = "Ctrl-C" if "Q" in letters else "q"
    if asked.multi:
        how, read = "Type any of", _line
    elif short:
        how, read = "Press", _key
    else:
        how, read = "Type one of", _line
    span = "-".join(dict.fromkeys([letters[0], letters[-1]]))
    prompt = f"{how} {span} ({_OWN_WORDS} own words, Enter skips, {leave} quits)"
    if short:
        word_pattern = r"[^\s,，\[\]]"
    else:
        word_pattern = r"/|[^\s,，\[\]/]+"
    while True:
        typed = read(prompt).upper()
        if typed in (_ESCAPE, leave.upper()):
            raise click.Abort
        if typed == _RULINGS:
            rulings.amend_at_a_prompt(home)
            continue
        words = re.findall(word_pattern, typed)
        words = [_OWN_WORDS if word == asked.other else word for word in words]
        chosen = list(dict.fromkeys(words))
        if set(chosen) <= {*letters, _OWN_WORDS} and (asked.multi or len(chosen) < 2):
            return chosen
        output.say("  That is not one of the choices.", fg="yellow")


def _key(prompt: str) -> str:
    click.echo(f"  {prompt}: ", nl=False)
    key = ""
    try:
        key = _next_key()
    finally:
        shown = key.strip().upper()
        output.say(shown if shown.isprintable() else "")
    if not key:  # The terminal has gone.
        raise EOFError
    return key.strip()


def _next_key() -> str:
    """Passes over escape sequences, such as those of the arrow keys."""
    while True:
        key = click.getchar()
        if key == _ESCAPE or not key.startswith(_ESCAPE):
            return key
