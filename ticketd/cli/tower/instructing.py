"""The commands that instruct an order's worker: `renew`, `tell` and `reopen`."""

import click

from ticketd.cli import output
from ticketd.cli.arguments import (
    by_option,
    current_home,
    file_option,
    id_argument,
    json_option,
    on_terminal,
    read_text,
)
from ticketd.cli.orders import orders
from ticketd.ops import roles
from ticketd.ops.answering import messages
from ticketd.ops.orders import renew as renew_order
from ticketd.ops.sessions import going_on


@click.command()
@id_argument
@by_option
@file_option
@json_option
def renew(order_id: str, by: str | None, source: str | None, as_json: bool) -> None:
    """Make a BLOCKED order PENDING again. The text, if any, instructs the next worker.

    \b
    Example:
      ticketd renew T0007 --by tower
    """
    home = current_home()
    decider = roles.decider(home, "renew an order", by, on_terminal())
    instruction = read_text(source, "Instruction (optional)", required=False)
    done = renew_order(home, order_id, decider, instruction)
    advice = going_on.advice(home, done.file, done.order)
    orders.report(done, as_json, f"Renew #{done.order.renew_count}. {advice}")


@click.command()
@id_argument
@by_option
@file_option
@json_option
def tell(order_id: str, by: str | None, source: str | None, as_json: bool) -> None:
    """Send a message to an order's worker.

    It arrives once, and the worker cannot finish before it has.

    \b
    Example:
      echo "Leave the PDF export alone" | ticketd tell T0007 --by user
    """
    home = current_home()
    sender = roles.decider(home, "send a message", by, on_terminal())
    text = read_text(source, "Message", required=True)
    told = messages.tell(home, order_id, text, sender)
    if as_json:
        output.json(told.to_json())
        return
    output.say(f"{told.order.id} {told.message.ref} is committed for its worker.")
    output.warn(told.warnings)


@click.command()
@id_argument
@by_option
@file_option
@json_option
def reopen(order_id: str, by: str | None, source: str | None, as_json: bool) -> None:
    """Send a finished order back, with a reason.

    It becomes PENDING, and its next worker gets the text as an instruction. A cancelled
    order needs no text, and then keeps the result that it had.

    \b
    Example:
      echo "The header row is missing" | ticketd reopen T0007 --by user
    """
    home = current_home()
    sender = roles.decider(home, "reopen an order", by, on_terminal())
    required = not messages.is_cancelled(home, order_id)
    reason = read_text(source, "What is still to be done", required)
    done = messages.reopen(home, order_id, reason, sender)
    advice = "" if done.order.finished else going_on.advice(home, done.file, done.order)
    orders.report(done, as_json, advice)
