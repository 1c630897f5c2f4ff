"""The keys of the sent log. Two things with the same key are told only once."""

from ticketd.protocol import chain, identity, messages
from ticketd.protocol.model import Order, Question, Status


def question_key(what: str, order: Order, question: Question) -> str:
    return f"{what} {order.id} {identity.question_key(question.asked)}"


def woken_key(order: Order, question: Question) -> str:
    """A question that gets its marker is news again: its answer must go in the file."""
    if question.file_channel:
        return question_key("woken-file", order, question)
    return question_key("woken", order, question)


def status_key(what: str, order: Order) -> str:
    """The same for as long as the status stays, and new when it is set again."""
    changes = [event for event in order.events if event.kind == "status"]
    latest = f"{changes[-1].number} {changes[-1].at}" if changes else ""
    return f"{what} {order.id} {order.status} {order.renew_count} {latest}"


def news_keys(order: Order) -> list[str]:
    """One for each answer and message that a worker could go on with, and lacks."""
    if order.finished or order.status in (Status.BLOCKED, Status.PAUSED):
        return []
    # A chain's answers are of use only when it has stopped asking.
    asking = [
        each for each in chain.progress(order) if each.state == chain.Stage.ASKING
    ]
    steps = {step.number for each in asking for step in each.steps}
    keys = [f"news {order.id} {each.ref}" for each in messages.undelivered(order)]
    for question in order.questions:
        if question.answer and question.undelivered and question.number not in steps:
            what = f"news {order.renew_count} {question.answer.revision}"
            keys.append(question_key(what, order, question))
    return keys


def progress_key(order: Order) -> str:
    """New each time that the worker asks, or is sent a message, or is started."""
    return (
        f"{status_key('progress', order)} {len(order.questions)} {len(order.messages)}"
    )


def incident_key(audience: str, kind: str, order: Order, occasion: str) -> str:
    return f"{audience} {kind} {order.id} {occasion}"
