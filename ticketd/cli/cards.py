"""Questions, chains and results, drawn for a person."""

from collections.abc import Callable, Sequence

import click

from ticketd.cli import output
from ticketd.cli.output import styled
from ticketd.protocol import chain, views
from ticketd.protocol.brief import sender
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import Order, Question, State
from ticketd.protocol.vocabulary import ZH

_COLOURS = {
    State.OPEN: "yellow",
    State.ESCALATED: "magenta",
    State.ANSWERED: "green",
    State.CONFLICT: "red",
}


def _indented(text: str, indent: str = "    ", **style: object) -> str:
    """Later lines stand further in, so that no text can pass for another line of the card."""
    first, *rest = text.split("\n")
    return "\n".join(
        [
            indent + styled(first, **style),
            *(f"{indent}  │ {styled(line, **style)}" for line in rest),
        ]
    )


def paused(order: Order) -> str:
    return styled(
        "⏸ YOLO PAUSED — "
        + (
            "提問需要你決定"
            if order.language == ZH
            else "a question needs your decision"
        ),
        fg="magenta",
        bold=True,
    )


def question(
    order: Order, each: Question, notes: Sequence[str] = (), brief: bool = False
) -> None:
    """`notes` stand beside the state. A brief card leaves out what only the decider needs."""
    asked = each.asked
    facts = [
        asked.step,
        "does not block" if asked.blocking is False else None,
        "choose any" if asked.multi else None,
        *notes,
    ]
    head = (
        styled(f"{order.id} {each.ref}", bold=True)
        + "  "
        + styled(each.state, fg=_COLOURS.get(each.state))
    )
    lines = [
        head + styled("".join(f" · {fact}" for fact in facts if fact), dim=True),
        _indented(asked.text, "  ", bold=True),
    ]
    if not brief:
        lines += (
            [
                f"    │ {styled(line, dim=True)}".rstrip()
                for line in asked.detail.split("\n")
            ]
            if asked.detail
            else []
        )
        for option in asked.options:
            mark = (
                styled("  (recommended)", fg="green")
                if option.letter == asked.recommended
                else ""
            )
            lines.append(_indented(f"[{option.letter}] {option.label}") + mark)
            lines += (
                [_indented(option.description, " " * 8, dim=True)]
                if option.description
                else []
            )
        lines += [
            _indented(f"{label}: {text}", dim=True)
            for label, text in (("Why", asked.why), ("Impact", asked.impact))
            if text
        ]
        if each.user_only and not each.settled:
            kind = each.escalation.kind if each.escalation else asked.kind
            reason = (
                f": {each.escalation.text}"
                if each.escalation and each.escalation.text
                else ""
            )
            lines.append(
                _indented(
                    f"The user decides ({kind or 'escalated'}){reason}", fg="magenta"
                )
            )
    if each.answer:
        revision = f" #{each.answer.revision}" if each.answer.revision > 1 else ""
        lines.append(
            _indented(f"→{revision} {views.sentence(each.answer)}", "  ", fg="green")
        )
    lines += [_indented(f"Note: {each.note}", "  ")] if each.note else []
    click.echo("\n".join(lines))


def chains(order: Order, hint: Callable[[str], str] = str) -> None:
    """`hint` makes a command work where the user is."""
    for state in chain.progress(order):
        click.echo(
            styled(f"{order.id} {state.chain.ref}", bold=True)
            + "  "
            + styled(state.state, fg="cyan")
        )
        click.echo(_indented(state.chain.text, "  ", bold=True))
        for item in state.chain.items:
            click.echo(
                _indented(
                    f"{state.decisions.get(item.key) or '…':8}{item.key} {item.label}"
                )
            )
        resume = hint(f"ticketd resume {order.id} {state.chain.ref}")
        if state.narrowing:
            output.say(
                f"  The user wants a smaller set. Name the items to keep: {resume}"
                " ITEM…"
            )
        elif state.state == chain.Stage.HELD:
            output.say(
                f"  The user has stopped it. When they want to go on, run: {resume}"
                " [ITEM]"
            )


def messages(order: Order, said: Sequence[Incoming]) -> None:
    for each in said:
        heading = f"{order.id} {each.ref}, {each.kind} from {sender(each)}:"
        output.say(heading, bold=True)
        for line in each.text.split("\n"):
            output.say(f"  {line}".rstrip())
