"""Questions, chains and results, drawn for a person."""

from collections.abc import Callable, Iterator, Sequence

import click

from ticketd.cli import output
from ticketd.cli.output import styled
from ticketd.protocol import chain, views
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import USER_KINDS, Adviser, Order, Question, State
from ticketd.protocol.vocabulary import ZH

_COLOURS = {
    State.OPEN: "yellow",
    State.ESCALATED: "magenta",
    State.ANSWERED: "green",
    State.CONFLICT: "red",
}


def _indented(text: str, indent: str = "    ", **style: object) -> str:
    """Later lines stand further in, so that no text can pass for a line of the card."""
    first, *rest = text.split("\n")
    lines = [indent + styled(first, **style)]
    lines += [f"{indent}  │ {styled(line, **style)}" for line in rest]
    return "\n".join(lines)


def paused(order: Order) -> str:
    banner = "⏸ PAUSED — a question needs your decision"
    if order.language == ZH:
        banner = "⏸ YOLO PAUSED — 提問需要你決定"
    return styled(banner, fg="magenta", bold=True)


def question(
    order: Order, each: Question, notes: Sequence[str] = (), brief: bool = False
) -> None:
    """`notes` stand beside the state. A brief card omits what only a decider needs."""
    lines = [_head(order, each, notes), _indented(each.asked.text, "  ", bold=True)]
    if not brief:
        lines += _particulars(each)
        if each.user_only and not each.settled and _has_a_cause(each):
            lines.append(_indented(_why_the_user_decides(each), fg="magenta"))
    if each.assumed and (not each.settled or not brief):
        lines.append(_indented(_assumption(each), "  ", fg="yellow"))
    if each.answer:
        arrow = "→"
        if each.answer.revision > 1:
            arrow += f" #{each.answer.revision}"
        said = f"{arrow} {views.sentence(each.answer)}"
        lines.append(_indented(said, "  ", fg="green"))
    if each.note:
        lines.append(_indented(f"Note: {each.note}", "  "))
    click.echo("\n".join(lines))


def _head(order: Order, each: Question, notes: Sequence[str]) -> str:
    facts = [each.asked.step]
    if not each.blocks:
        facts.append("does not block")
    if each.asked.multi:
        facts.append("choose any")
    facts += notes
    name = styled(f"{order.id} {each.ref}", bold=True)
    state = styled(each.state, fg=_COLOURS.get(each.state))
    aside = styled("".join(f" · {fact}" for fact in facts if fact), dim=True)
    return f"{name}  {state}{aside}"


def _particulars(each: Question) -> Iterator[str]:
    asked = each.asked
    if asked.detail:
        for line in asked.detail.split("\n"):
            yield f"    │ {styled(line, dim=True)}".rstrip()
    for option in asked.options:
        line = _indented(f"[{option.letter}] {option.label}")
        if option.letter == asked.recommended:
            words = "the worker recommends" if each.advised else "recommended"
            line += styled(f"  ({words})", fg="green")
        if option.letter in each.advised:
            line += styled("  (the Tower recommends)", fg="green")
        if each.assumed and option.letter in each.assumed.choices:
            line += styled("  (assumed)", fg="yellow")
        yield line
        if option.description:
            yield _indented(option.description, " " * 8, dim=True)
    for label, text in (("Why", asked.why), ("Impact", asked.impact)):
        if text:
            yield _indented(f"{label}: {text}", dim=True)


def _assumption(each: Question) -> str:
    assert each.assumed
    why = {
        Adviser.WORKER: "as the worker recommended",
        Adviser.TOWER: "as the Tower recommended",
        Adviser.REVIEWER: "as the worker chose without asking",
    }
    return f"Assumed, {why[each.assumed.by]}: {views.assumption(each)}"


def _has_a_cause(each: Question) -> bool:
    """Whether it would be the user's without an assumption too."""
    return bool(each.escalation) or each.asked.kind in USER_KINDS


def _why_the_user_decides(each: Question) -> str:
    kind, reason = each.asked.kind, ""
    if each.escalation:
        kind, reason = each.escalation.kind, each.escalation.text
    line = f"The user decides ({kind or 'escalated'})"
    if reason:
        line += f": {reason}"
    return line


def chains(order: Order, hint: Callable[[str], str] = str) -> None:
    """`hint` makes a command work where the user is."""
    for state in chain.progress(order):
        name = styled(f"{order.id} {state.chain.ref}", bold=True)
        click.echo(f"{name}  {styled(state.state, fg='cyan')}")
        click.echo(_indented(state.chain.text, "  ", bold=True))
        for item in state.chain.items:
            verdict = state.decisions.get(item.key) or "…"
            click.echo(_indented(f"{verdict:8}{item.key} {item.label}"))
        resume = hint(f"ticketd resume {order.id} {state.chain.ref}")
        if state.narrowing:
            step = f"Name the items to keep: {resume} ITEM…"
            output.say(f"  The user wants a smaller set. {step}")
        elif state.state == chain.Stage.HELD:
            step = f"When they want to go on, run: {resume} [ITEM]"
            output.say(f"  The user has stopped it. {step}")


def messages(order: Order, said: Sequence[Incoming]) -> None:
    for each in said:
        heading = f"{order.id} {each.ref}, {each.kind} from {each.sender}:"
        output.say(heading, bold=True)
        for line in each.text.split("\n"):
            output.say(f"  {line}".rstrip())
