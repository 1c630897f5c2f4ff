"""`inbox` on a terminal: the user answers one question after another."""

import re
from collections.abc import Callable
from contextlib import suppress

import click

from ticketd.cli import cards, output
from ticketd.errors import BadInput, GitFailure, Refused
from ticketd.ops.deciding import decide
from ticketd.ops.home import Home
from ticketd.ops.reading.inbox import Pending, inbox
from ticketd.protocol.model import Asked, By, State
from ticketd.protocol.transitions import Decision
from ticketd.store.listing import Listing

_OWN_WORDS = "/"
_BACK = "-"
_ESCAPE = "\x1b"


def run(home: Home, to: str | None, card: Callable[[Pending], None]) -> None:
    with suppress(ImportError):  # Gives the prompts line editing.
        import readline  # noqa: F401
    listing = Listing(home)
    seen: set[tuple[str, int]] = set()
    next_steps: set[tuple[str, int]] = set()
    with suppress(click.Abort, KeyboardInterrupt, EOFError):
        while waiting := [
            each for each in inbox(home, to, listing).pending if _name(each) not in seen
        ]:
            each = next(
                (each for each in waiting if _name(each) in next_steps), waiting[0]
            )
            seen.add(_name(each))
            output.say(f"{len(seen)} of {len(seen) + len(waiting) - 1}", dim=True)
            card(each)
            if done := _settle(home, each):
                _report(done)
                next_steps |= {(done.order.id, step.number) for step in done.next_steps}
            output.say()
    left = len(inbox(home, to, listing).pending)
    output.say(f"{left} still waiting." if left else "No question is waiting.")


def _name(each: Pending) -> tuple[str, int]:
    return each.order.id, each.question.number


def _settle(home: Home, each: Pending) -> decide.Decided | None:
    """None if the user skips it, or the protocol refuses."""
    while decision := _decision(each.question.asked):
        try:
            return _record(home, each, decision)
        except BadInput as error:
            output.error(error)
        except Refused as error:  # If someone else was first, this names their answer.
            output.error(error)
            break
    return None


def _record(home: Home, each: Pending, decision: Decision) -> decide.Decided:
    order_id, number = _name(each)
    while True:
        try:
            if each.question.state == State.CONFLICT:
                return decide.revise(home, order_id, number, decision)
            return decide.answer(home, order_id, {number: decision})
        except GitFailure as error:
            output.error(error)
            _line("Enter sends your answer again, Ctrl-C quits")


def _report(done: decide.Decided) -> None:
    cards.question(done.order, done.questions[0], brief=True)
    if done.questions[0].asked.step and not done.next_steps:
        cards.chains(done.order)
    if done.renewable:
        output.say(
            f"Nothing holds {done.order.id} up now. Run: ticketd renew {done.order.id}"
            " --by user"
        )
    output.warn(done.warnings)


def _line(prompt: str) -> str:
    return str(click.prompt(f"  {prompt}", default="", show_default=False)).strip()


def _decision(asked: Asked) -> Decision | None:
    if not asked.options:
        text = _line("Your answer (Enter skips, Ctrl-C quits)")
        return Decision((), text, By.USER) if text else None
    while chosen := _choose(asked):
        letters = tuple(each for each in chosen if each != _OWN_WORDS)
        if _OWN_WORDS in chosen:
            text = _line("Your answer (Enter goes back)") or _BACK
        else:
            text = _line(
                f"Reason, if any (Enter sends {' '.join(letters)}, {_BACK} goes back)"
            )
        if text != _BACK:
            return Decision(letters, text, By.USER)
    return None


def _choose(asked: Asked) -> list[str]:
    """Letters, and `/` for the user's own words. None of either to skip."""
    letters = [option.letter for option in asked.options]
    short = all(len(letter) == 1 for letter in letters)
    by_key = short and not asked.multi
    leave = "Ctrl-C" if "Q" in letters else "q"
    span = "-".join(dict.fromkeys([letters[0], letters[-1]]))
    how = (
        f"Press {span}"
        if by_key
        else f"Type {'any' if asked.multi else 'one'} of {span}"
    )
    prompt = f"{how} ({_OWN_WORDS} own words, Enter skips, {leave} quits)"
    while True:
        typed = (_key(prompt) if by_key else _line(prompt)).upper()
        if typed in (_ESCAPE, leave.upper()):
            raise click.Abort
        words = re.findall(r"[^\s,，\[\]]" if short else r"/|[^\s,，\[\]/]+", typed)
        chosen = list(
            dict.fromkeys(_OWN_WORDS if word == asked.other else word for word in words)
        )
        if set(chosen) <= {*letters, _OWN_WORDS} and (asked.multi or len(chosen) < 2):
            return chosen
        output.say("  That is not one of the choices.", fg="yellow")


def _key(prompt: str) -> str:
    click.echo(f"  {prompt}: ", nl=False)
    key = ""
    try:
        # An arrow key is an escape sequence.
        while (key := click.getchar()).startswith(_ESCAPE) and key != _ESCAPE:
            pass
    finally:
        output.say(key.strip().upper() if key.strip().isprintable() else "")
    if not key:  # The terminal has gone.
        raise EOFError
    return key.strip()
