"""Prints the result of `ask`, `wait` and the like, and gives its exit code."""

from ticketd.cli import cards, output
from ticketd.ops.asking import session
from ticketd.ops.asking.result import PARKING, Outcome, Result
from ticketd.ops.home import Home
from ticketd.protocol.runs import supervision

EXIT_PENDING = 4
EXIT_BLOCKED = 5


def report(home: Home, result: Result, as_json: bool, waited: bool) -> int:
    if as_json:
        output.json(result.to_json())
    else:
        _print(home, result, waited)
    if result.status == Outcome.BLOCKED:
        return EXIT_BLOCKED
    if waited and result.status == Outcome.PENDING:
        return EXIT_PENDING
    return 0


def _how_to_wait(home: Home, order_id: str) -> str:
    if home.role == "worker" and session.has_hooks(home, order_id):
        return "You may end your turn: ticketd continues it when the answer comes."
    return f"Run: ticketd wait {order_id}"


def _print(home: Home, result: Result, waited: bool) -> None:
    order = result.order
    for each in result.revisions:
        cards.question(order, each, ["REVISED since you received it"], brief=True)
    for each in result.questions:
        shown_with_its_chain = each.asked.step and each.settled
        if each not in result.revisions and not shown_with_its_chain:
            cards.question(order, each, brief=each.settled or waited)
    cards.chains(order)
    cards.messages(order, result.messages)
    output.warn(result.warnings)
    if result.parks:
        output.say(PARKING)
    elif result.status == Outcome.PENDING:
        channel = f"Pending, on the {result.channel} channel."
        output.say(f"{channel} {_how_to_wait(home, order.id)}")
        if result.url:
            output.say(f"Answer page: {result.url}")
    elif result.status == Outcome.HELD and supervision.is_held(order):
        output.say(f"To hear when it goes on, run: ticketd wait {order.id} --past-hold")
    elif result.status == Outcome.BLOCKED:
        advice = "Stop working on it: the Tower answers and renews it."
        output.say(f"{order.id} is BLOCKED. {advice}", fg="red")
    elif not order.questions and not result.messages:
        output.say(f"{order.id} has no questions.")
