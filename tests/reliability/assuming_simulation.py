"""The supervisor's simulation with `--assume`. It adds promises 3 and 7: an assumption
is no answer, and no result that rests on one is ready.
"""

from datetime import timedelta

from tests.reliability.promises import require
from tests.reliability.supervisor_simulation import WEIGHTS, Night
from ticketd.protocol import inputs
from ticketd.protocol.model import By
from ticketd.protocol.moves import answer_moves, asking_moves, assumptions
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.scheduling import Step


def _may_be_assumed(question):
    is_the_users = question.escalation or question.asked.kind == "publish"
    return bool(question.asked.recommended) and not is_the_users


class AssumingNight(Night):
    weights = WEIGHTS | {"answer": 2, "confirm": 2}

    def __init__(self, seed):
        super().__init__(seed)
        self.world.terms = assumptions.Terms()
        self.given = set()  # The questions that the user has answered.

    def _finish(self, order_id):
        """Most workers ask before they finish."""
        order = self.world.orders[order_id]
        if len(order.questions) < 2 and not order.awaited and self.rng.random() < 0.5:
            self._ask(order_id)
        else:
            super()._finish(order_id)

    def _ask(self, order_id):
        question = {
            "question": f"Which of {self.rng.randrange(10**6)}?",
            "options": ["This", "That"],
            "blocking": self.rng.random() < 0.8,
            "recommended": self.rng.choice([*"AAABBB", None]),
            "kind": self.rng.choice([*["technical"] * 6, "preference", "publish"]),
        }
        drafts = inputs.questions(question)
        self._write(order_id, lambda order, at: asking_moves.ask(order, drafts, at, {}))
        self.rng.choice([self._quit, self._quit, self._hang, self._think])(order_id)

    def _answer(self, order, question, move=answer_moves.answer):
        super()._answer(order, question, move)
        self.given.add((order.id, question.number))
        if order.work_is_in:
            now = self.world.orders[order.id]
            require(7, not now.finished, f"{order.id} is overruled, and stays finished")
            self.world.happened["overruled"] += 1

    def do_confirm(self, order_id=None, question=None):
        order = self.world.orders.get(order_id)
        if order is None:
            order, question = self._question(lambda e: e.assumed and not e.settled)
        same = Decision(question.assumed.choices, "", By.USER)
        self._write(
            order.id, lambda o, at: answer_moves.answer(o, question.number, same, at)
        )
        self.given.add((order.id, question.number))
        now = self.world.orders[order.id]
        require(3, now.events == order.events, f"confirming has moved {order.id}")
        self.world.happened["confirmed when finished"] += order.finished

    def _step(self, move, *arguments):
        super()._step(move, *arguments)
        orders = self.world.orders
        ledger = self.world.code.ledger(orders)
        for order in orders.values():
            for each in order.questions:
                given = (order.id, each.number) in self.given
                require(
                    3, bool(each.answer) == given, f"{order.id} {each.ref} is wrong"
                )
                barred = each.asked.kind == "publish" or not each.asked.recommended
                require(3, not (each.assumed and barred), f"{each.ref} is assumed")
            result = ledger.result(order)
            if result and result.state == "ready":
                require(7, not self._doubts(order), f"{order.id} is ready, in doubt")
            if result and result.state == "provisional":
                self.world.happened["provisional"] += 1
                self.world.happened["provisional dependant"] += not order.unsettled

    def _doubts(self, order):
        own = any(not each.settled or each.undelivered for each in order.questions)
        below = (self.world.orders[each] for each in order.depends_on)
        return own or any(map(self._doubts, below))

    def _come_to_rest(self):
        super()._come_to_rest()
        world = self.world
        # Nothing is assumed for an agent that could not start.
        give_up = world.clock() + timedelta(days=30)
        while any(each.holds(world.clock()) for each in world.rules().pauses.values()):
            require(6, world.clock() < give_up, "a pause has no end")
            world.clock.advance(minutes=30)
            super()._come_to_rest()
        for planned in self.world.next_steps():
            order = planned.case.order
            if planned.step not in (Step.PARKED, Step.ASSUME):
                continue
            is_spent = len(supervision.faults(order)) > planned.case.retries
            needless = all(map(_may_be_assumed, order.awaited)) and not is_spent
            require(6, not needless, f"a question has cost {order.id} the night")
        self._confirm_some()

    def _confirm_some(self):
        before = [each.step for each in self.world.next_steps()]
        for order in list(self.world.orders.values()):
            if order.finished and self.rng.random() < 0.5:
                for question in order.assumptions:
                    self._step("confirm", order.id, question)
        steps = [each.step for each in self.world.next_steps()]
        require(3, steps == before, "confirming gives the supervisor work")
