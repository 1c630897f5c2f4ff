"""The moves of a split chain. `chain_steps` words its questions.

`advance` runs in every write, so an answer and the next step share a commit.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from ticketd.errors import BadInput, Refused, bad_input
from ticketd.protocol import chain
from ticketd.protocol.chain import Progress, Stage
from ticketd.protocol.model import (
    By,
    Chain,
    Edit,
    Marker,
    Order,
    Question,
    Resumption,
    Withdrawal,
)
from ticketd.protocol.moves import answer_moves, asking_moves
from ticketd.protocol.moves.chain_steps import phrase, step_question
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.situation import Situation

_HOLD = "D"


def split(order: Order, draft: Chain, at: Situation) -> list[Edit]:
    edits = asking_moves.begin(order, at)
    if standing := running(order, draft):
        proposal = [item.key for item in draft.items]
        narrows = standing.narrowing and len(proposal) < len(standing.keys)
        if narrows:
            edits += resume(order, standing.chain.number, proposal, at)
        return edits
    if len(draft.items) <= chain.PLAIN_ASK_ITEMS:
        message = (
            f"{len(draft.items)} items need no chain;"
            f" a split starts at {chain.PLAIN_ASK_ITEMS + 1}."
        )
        raise bad_input(message, f"Use a plain ask: ticketd ask {order.id}")
    highest = max((each.number for each in order.chains), default=0)
    return [*edits, replace(draft, number=highest + 1)]


def running(order: Order, draft: Chain) -> Progress | None:
    """The unfinished chain that a split repeats or, at the user's wish, narrows."""
    for state in chain.progress(order):
        repeats = replace(draft, number=state.chain.number) == state.chain
        proposed = {item.key for item in draft.items}
        narrows = (
            draft.topic == state.chain.topic
            and bool(proposed)
            and proposed < set(state.keys)
        )
        narrowed = state.narrowing or (
            state.follow_up is not None and state.follow_up.name == "narrow"
        )
        if state.state != Stage.DONE and (repeats or (narrows and narrowed)):
            return state
    return None


def find(order: Order, number: int) -> Progress:
    found = next(
        (state for state in chain.progress(order) if state.chain.number == number), None
    )
    if found is None:
        raise BadInput(
            "no-such-question",
            f"{order.id} has no chain D{number}.",
            f"Run: ticketd show {order.id}",
        )
    return found


def resume(
    order: Order, number: int, items: Sequence[str], at: Situation
) -> list[Edit]:
    """`items` is the item to go on from or, after Narrow, the items to keep.

    The status stays as it is: whoever resumes a chain need not be a worker.
    """
    state = find(order, number)
    known = {key.lower(): key for key in state.keys} | {key: key for key in state.keys}
    if unknown := [
        each for each in items if each not in known and each.lower() not in known
    ]:
        raise bad_input(
            f"Chain D{number} has no item {unknown[0]!r}.",
            f"Its items are: {', '.join(state.keys)}.",
        )
    if state.state == Stage.DONE:
        hint = f"The user can change a step with: ticketd revise {order.id} Q-n"
        raise Refused("not-held", f"Chain D{number} of {order.id} is done.", hint)
    if len(items) > 1 and state.holds and not state.narrowing:
        raise bad_input("Name one item to go on from.")
    keys = tuple(known.get(each) or known[each.lower()] for each in items)
    asking = [
        key for each in state.steps if not each.settled for key in each.asked.about
    ]
    if not state.holds and len(keys) == 1 and keys[0] not in asking:
        raise Refused(
            "not-held",
            f"Chain D{number} of {order.id} is not held.",
            f"Run: ticketd wait {order.id}",
        )
    asking_moves.require_running(order)
    return [
        Resumption(each.number, each.answer.revision, keys, at.now)
        for each in state.holds.values()
        if each.answer
    ]


def hold_letter(question: Question) -> str | None:
    """The letter of a step's Hold option, if it has one."""
    step = chain.step_of(question)
    if step.on_item or step.name == "narrow":
        return _HOLD
    return None


def hold(order: Order, number: int, at: Situation) -> list[Edit]:
    """The user stops the chain at its open step. What is decided stays decided."""
    steps = [each for each in find(order, number).steps if not each.settled]
    if not steps:
        return []
    if letter := hold_letter(steps[0]):
        decision = Decision((letter,), "", By.USER)
    else:  # Any words of the user's own stop a chain.
        decision = Decision((), phrase("hold", order.language), By.USER)
    return answer_moves.answer(order, steps[0].number, decision, at)


def advance(order: Order, at: Situation) -> list[Edit]:
    """Withdraws the steps that an answer has overtaken, and asks the next."""
    edits: list[Edit] = []
    if order.finished:
        return edits
    number = None
    for state in chain.progress(order):
        waiting = [question for question in state.steps if not question.settled]
        overtaken = [
            question for question in waiting if not _still_wanted(state, question)
        ]
        edits += [
            Withdrawal(each.number, phrase("superseded", order.language), at.now)
            for each in overtaken
        ]
        if len(overtaken) < len(waiting):
            continue  # A step is still open.
        for step in state.due():
            if number is None:
                number = at.next_number(order)
            else:
                number = number + 1
            deadline = None
            if at.timeout(order) and not order.supervised:
                deadline = at.now + at.timeout(order)
            draft = step_question(state, step, order.language)
            edits.append(
                replace(draft, number=number, asked_at=at.now, deadline=deadline)
            )
            if state.steps and state.steps[-1].file_channel:
                edits.append(Marker(number))
    return edits


def _still_wanted(state: Progress, question: Question) -> bool:
    step = chain.step_of(question)
    if state.state != Stage.ASKING:
        return False
    if step.on_item:
        return step == state.follow_up or any(
            key in state.undecided for key in step.about
        )
    # A summary that was written before a revision shows a set that no longer holds.
    return step in state.due() and question.number > state.revised_at
