"""Settling questions: answer, revise, escalate, withdraw; holding a chain."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import TicketdError
from ticketd.ops import notify, roles, writes
from ticketd.ops.answering import dependants, rulings
from ticketd.ops.sessions import going_on
from ticketd.protocol import views
from ticketd.protocol.effective import only
from ticketd.protocol.model import Asked, By, Edit, Kind, Order, Question, Status
from ticketd.protocol.moves import answer_moves, asking_moves, chain_moves, transitions
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.moves.plan import Move, after
from ticketd.protocol.rulings import Ruling
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import trim
from ticketd.store import orders, run_locks
from ticketd.store.home.home import Home
from ticketd.store.orders import locate


class Decided(Struct, frozen=True):
    order: Order
    questions: Sequence[Question]
    next_steps: Sequence[Question]  # What a chain asks now.
    renewable: bool  # The order is BLOCKED, and nothing holds it up any more.
    warnings: Sequence[str]
    reopened: str = ""  # If the order was finished and is PENDING again: who goes on.
    rulings: Sequence[Ruling] = ()  # Those that the answers have become.

    @property
    def renew_command(self) -> str:
        answer = self.questions[0].answer
        by = By.TOWER if answer and answer.by == By.TOWER else By.USER
        return f"ticketd renew {self.order.id} --by {by}"

    def to_json(self) -> views.Json:
        """The first question, with its order."""
        hint = None
        if self.renewable:
            hint = f"Run: {self.renew_command}"
        extra = {
            "next": [views.question(each) for each in self.next_steps],
            "ruling": self.rulings[0].number if self.rulings else None,
            "hint": hint,
            "warnings": list(self.warnings),
        }
        return {
            **views.order_name(self.order.id),
            "reopened": bool(self.reopened),
            **views.question(self.questions[0]),
            **extra,
        }


def decision(home: Home, letters: Sequence[str], text: str, by: By) -> Decision:
    return Decision(
        tuple(letters), text, by, relayed=home.role == "tower" and by == By.USER
    )


def answer(
    home: Home,
    order_id: str,
    decisions: Mapping[int, Decision],
    note: tuple[int, str] | None = None,
) -> Decided:
    """Records the first answer to each question: all in one commit, or none.

    `note` is the user's note on a round, with the number of its last question.
    """
    roles.refuse_worker(home, "answer")
    rulings.require_possible(home, decisions.values())

    def move(order: Order, at: Situation) -> list[Edit]:
        edits = answer_moves.note(order, *note, at) if note else []
        for number, each in decisions.items():
            edits += answer_moves.answer(after(order, edits), number, each, at)
        return edits

    role = next((each.by for each in decisions.values()), By.USER)
    numbers = list(decisions)
    if note and not numbers:
        numbers = [note[0]]
    done = _settle(home, order_id, "answer", role, numbers, move)
    return _with_rulings(home, done, [n for n in decisions if decisions[n].always])


def revise(
    home: Home,
    order_id: str,
    number: int,
    new: Decision,
    seen: int | None = None,
    reopen: bool = False,
) -> Decided:
    """With `reopen`, a finished order is sent back in the same commit."""
    roles.refuse_worker(home, "revise an answer")
    rulings.require_possible(home, [new])

    def send_back(order: Order, at: Situation) -> list[Edit]:
        if not (reopen and order.finished):
            return []
        instruction = (
            f"The answer to Q-{number} has been revised."
            " Change the finished work to follow the new answer."
        )
        return transitions.reopen(order, new.by, instruction, at)

    def change(order: Order, at: Situation) -> list[Edit]:
        # One move: between two, a chain would go on from the answer being replaced.
        sent_back = send_back(order, at)
        revised = answer_moves.revise(after(order, sent_back), number, new, at, seen)
        return [*sent_back, *revised]

    done = _settle(home, order_id, "revise", new.by, [number], change)
    if new.always:
        return _with_rulings(home, done, [number])
    outdated = rulings.outdated_by(home, done.order, done.questions[0])
    return replace(done, warnings=[*done.warnings, *outdated])


def _with_rulings(home: Home, done: Decided, numbers: Sequence[int]) -> Decided:
    """The answers are committed by now, so a failure here is only a warning."""
    made, warnings = [], list(done.warnings)
    for question in map(done.order.question, numbers):
        try:
            ruled = rulings.add_answer(home, done.order, question)
        except TicketdError as error:
            warnings.append(f"{question.ref} is answered, but is no ruling: {error}")
        else:
            made.append(ruled.ruling)
            warnings += ruled.warnings
    return replace(done, rulings=made, warnings=warnings)


def escalate(
    home: Home, order_id: str, number: int, kind: Kind, reason: str = ""
) -> Decided:
    roles.refuse_worker(home, "escalate")
    done = _settle(
        home,
        order_id,
        "escalate",
        By.TOWER,
        [number],
        lambda order, at: answer_moves.escalate(order, number, kind, reason, at),
    )
    standing = done.questions[0].escalation
    if standing and (standing.kind != kind or trim(reason) not in ("", standing.text)):
        return replace(
            done,
            warnings=[
                *done.warnings,
                "It was escalated already, so this kind and reason were not added.",
            ],
        )
    return done


def withdraw(
    home: Home, order_id: str, number: int, reason: str = "", by: str | None = None
) -> Decided:
    """It is the worker who withdraws, unless `by` or the role says otherwise."""
    who = None
    if by or home.role == "tower":
        who = roles.decider(home, "withdraw in another's name", by)
    return _settle(
        home,
        order_id,
        "withdraw",
        who or "worker",
        [number],
        lambda order, at: asking_moves.withdraw(order, number, reason, at, who),
    )


def _settle(
    home: Home, order_id: str, event: str, role: str, numbers: list[int], *moves: Move
) -> Decided:
    change = orders.write(home, locate(home, order_id), event, role, *moves)
    order = change.order
    if role == By.TOWER:
        run_locks.of_tower(home).supersede()
    warnings = notify.changed(home, change)
    warnings += going_on.unattended(home, change.file, order)
    reopened = ""
    if change.before.finished and order.status == Status.PENDING:
        advice = going_on.advice(home, change.file, order)
        reopened = f"{order.id} is PENDING. {advice}"
        warnings += dependants.warnings(home, order)
    renewable = order.status == Status.BLOCKED and not transitions.holding_up(order)
    steps = [order.question(each.number) for each in only(Asked, change.edits)]
    return Decided(
        order,
        [order.question(number) for number in numbers],
        steps,
        renewable,
        warnings,
        reopened,
    )


def hold_chain(home: Home, order_id: str, chain: int) -> list[str]:
    """Returns the warnings."""
    roles.refuse_worker(home, "hold a chain")
    return _move_chain(
        home, order_id, "answer", lambda order, at: chain_moves.hold(order, chain, at)
    )


def resume_chain(
    home: Home, order_id: str, chain: int, items: Sequence[str]
) -> list[str]:
    """Returns the warnings. It writes no receipt, as no worker is handed anything."""
    return _move_chain(
        home,
        order_id,
        "resume",
        lambda order, at: chain_moves.resume(order, chain, items, at),
    )


def _move_chain(home: Home, order_id: str, event: str, move: Move) -> list[str]:
    change = writes.write(home, locate(home, order_id), event, By.USER, move)
    return list(change.warnings)
