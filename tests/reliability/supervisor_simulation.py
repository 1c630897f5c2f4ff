"""A seeded simulation of nights under the supervisor, on a fake clock. Promise 6 is
checked after every step, and again once the night has come to rest.

To replay a failure: python -m tests.reliability.supervisor_simulation SEED
"""

import random
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import timedelta
from unittest.mock import patch

from tests.reliability import supervisor_checks
from tests.reliability.promises import Broken, require
from tests.reliability.supervisor_world import World
from ticketd.errors import Refused
from ticketd.protocol import inputs, messages
from ticketd.protocol.model import By, Kind, Order, Status
from ticketd.protocol.moves import answer_moves, asking_moves, transitions
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.notices.notifications import Audience
from ticketd.protocol.runs import fits, results, supervision, supervision_moves
from ticketd.protocol.runs.dependencies import Node
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.scheduling import Step
from ticketd.protocol.runs.supervision_moves import Exit

STEPS = 120  # Of one night, before it comes to rest.
_ROUNDS_TO_REST = 80
_AT_REST = {Step.LEAVE, Step.PARKED, Step.HELD_BACK}

WEIGHTS = {
    "round": 22,
    "task": 26,
    "worker": 20,
    "time": 10,
    "answer": 4,
    "revise": 1,
    "escalate": 1,
    "tell": 1,
    "renew": 1,
    "reopen": 2,
    "commit_by_hand": 1.5,
    "stop": 0.3,
    "timers": 3,
    "kill_supervisor": 1.5,
    "start_supervisor": 8,
    "reboot": 0.5,
    "forget": 0.5,
    "route": 2,
    "outage": 3,
}
ACTS = {"ask": 5, "finish": 4, "crash": 3, "quit": 1, "limit": 1, "hang": 1, "think": 1}


class Night:
    weights = WEIGHTS

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        orders, linked = [], rng.choice([0, 0.15, 0.5])
        for number in range(1, rng.randint(3, 5) + 1):
            needs = tuple(each.id for each in orders if rng.random() < linked)
            status = rng.choice([Status.PENDING, Status.PENDING, Status.URGENT])
            orders.append(Order(f"T{number:04}", "Do", status, "en", depends_on=needs))
        self.world = World(orders, jobs=rng.randint(1, 3))
        self.world.has_tower = rng.random() < 0.7
        share = rng.choice([0, 0, 0.2, 0.9])
        self.hopeless = {each.id for each in orders if rng.random() < share}
        self.moves = []

    def play(self):
        self.world.start_supervisor()
        moves, weights = zip(*self.weights.items(), strict=True)
        for move in self.rng.choices(moves, weights, k=STEPS):
            self._step(move)
        self._come_to_rest()
        self.hopeless.clear()
        for move in ["answer", "renew"] * len(self.world.orders):
            self._step(move)
        self._come_to_rest()
        self._step("reopen")
        self._come_to_rest()

    def _step(self, move, *arguments):
        self.moves.append(move)
        with suppress(Refused):
            getattr(self, f"do_{move}")(*arguments)
            self.world.happened[move] += 1
        self.world.happened["steps"] += 1
        supervisor_checks.after_a_step(self.world)

    def _come_to_rest(self):
        """Nothing breaks any more, and nobody answers. What is stuck stays stuck."""
        world = self.world
        world.broken_routes.clear()
        world.api_is_down = False
        self._step("start_supervisor")
        for _ in range(_ROUNDS_TO_REST):
            plan = world.round()
            if world.has_stopped:  # The user mends the agent, and starts it again.
                self.hopeless.clear()
                world.clock.advance(minutes=1)
                world.start_supervisor()
                world.happened["stopped for crashes"] += 1
                continue
            if all(each.step in _AT_REST for each in plan):
                self._step("timers")
                supervisor_checks.in_the_morning(world, plan)
                return
            while world.under_way:
                self._step("task")
            for order_id in self._working():
                self._step("worker", order_id, "finish")
            world.clock.advance(minutes=30 if self._only_time_helps(plan) else 0)
        require(6, False, f"the night never ends: {[str(each.step) for each in plan]}")

    def _only_time_helps(self, plan):
        waiting = {*_AT_REST, Step.WATCH, Step.BACK_OFF, Step.PAUSED, Step.READY}
        return all(each.step in waiting for each in plan)

    def _write(self, order_id, *moves):
        self.world.write(order_id, *moves, notify=self.rng.random() < 0.8)

    def _any_order(self):
        return self.rng.choice(list(self.world.orders.values()))

    # The supervisor, the daemon and the machine

    def do_round(self):
        if self.world.supervisor_since:
            self.world.round()

    def do_task(self):
        if self.world.under_way:
            self.world.advance(self.rng.choice(list(self.world.under_way)))

    def do_kill_supervisor(self):
        self.world.kill_supervisor()

    def do_start_supervisor(self):
        if not self.world.supervisor_since:
            self.world.start_supervisor()

    def do_reboot(self):
        self.world.kill_supervisor()
        for order_id in filter(self.world.is_alive, self.world.orders):
            self.world.end(order_id, None)

    def do_timers(self):
        for order_id in self.world.orders:
            self.world.send_due(order_id)

    def do_time(self):
        self.world.clock.advance(seconds=self.rng.choice([1, 3, 10, 70, 700, 4000]))

    def do_outage(self):
        self.world.api_is_down = self.rng.random() < 0.3

    def do_forget(self):
        self.world.sent_log.clear()

    def do_route(self):
        self.world.broken_routes ^= {self.rng.choice([Audience.TOWER, Audience.USER])}

    # Workers

    def _working(self):
        processes = self.world.processes.items()
        return [name for name, each in processes if each.alive and not each.stuck]

    def do_worker(self, order_id=None, act=None):
        if not self._working():
            return
        order_id = order_id or self.rng.choice(self._working())
        act = act or self.rng.choices(list(ACTS), list(ACTS.values()))[0]
        self.world.processes[order_id].last_heard = self.world.clock()
        if self.world.api_is_down:
            act = "outage"
        elif order_id in self.hopeless:
            act = "crash"
        else:
            self.world.processes[order_id].answered = True
            self._write(order_id, _read_the_brief)
        self.world.happened[f"worker {act}"] += 1
        getattr(self, f"_{act}")(order_id)

    def _exit(self, order_id, ending, detail="", until=None):
        over = Exit(ending, detail, until=until, at=self.world.clock())
        self.world.end(order_id, over)

    def _ask(self, order_id):
        question = {
            "question": f"Which of {self.rng.randrange(10**6)}?",
            "options": ["This", "That"],
            "blocking": self.rng.random() < 0.8,
        }
        drafts = inputs.questions(question)
        self._write(order_id, lambda order, at: asking_moves.ask(order, drafts, at, {}))
        self.rng.choice([self._quit, self._quit, self._hang, self._think])(order_id)

    def _finish(self, order_id):
        """With a question open that is refused, and the worker ends its turn."""
        self.world.code.commit(order_id)
        self.world.bad_work.discard(order_id)
        if self.rng.random() < 0.3:
            self.world.bad_work.add(order_id)
        with suppress(Refused):
            self._write(
                order_id, lambda order, _: transitions.finish(order, Status.DONE)
            )
        self._quit(order_id)

    def _quit(self, order_id):
        self._exit(order_id, Ending.UNFINISHED)

    def _crash(self, order_id):
        self._exit(order_id, Ending.CRASHED, "exit code 1")

    def _outage(self, order_id):
        self._exit(order_id, Ending.OUTAGE)

    def _limit(self, order_id):
        until = self.world.clock() + timedelta(minutes=self.rng.choice([1, 90]))
        self._exit(order_id, Ending.LIMIT, until=until)

    def _hang(self, order_id):
        self.world.processes[order_id].stuck = True

    def _think(self, order_id):
        pass

    # The Tower and the user

    def _question(self, wanted):
        orders = self.world.orders.values()
        found = [(order, each) for order in orders for each in order.questions]
        found = [(order, each) for order, each in found if wanted(each)]
        if not found:
            raise Refused("no-question", "There is none.")
        return self.rng.choice(found)

    def _answer(self, order, question, move=answer_moves.answer):
        decision = Decision(("A",), f"As {self.rng.randrange(10**6)}", By.USER)
        self._write(order.id, lambda now, at: move(now, question.number, decision, at))

    def do_answer(self):
        self._answer(*self._question(lambda each: not each.settled))

    def do_revise(self):
        order, question = self._question(lambda each: each.answer)
        if not order.finished:
            self._answer(order, question, answer_moves.revise)

    def do_escalate(self):
        order, question = self._question(lambda each: not each.settled)

        def escalate(order, at):
            return answer_moves.escalate(
                order, question.number, Kind.SCOPE, "Yours", at
            )

        self._write(order.id, escalate)

    def do_tell(self):
        order_id = self._any_order().id
        self._write(order_id, lambda order, at: messages.tell(order, "Hm", By.USER, at))

    def do_renew(self):
        def renew(order, at):
            return transitions.renew(order, By.USER, "", at)

        orders = self.world.orders.values()
        if blocked := [each.id for each in orders if each.status == Status.BLOCKED]:
            self._write(self.rng.choice(blocked), renew)

    def _done(self):
        orders = self.world.orders.values()
        done = [each.id for each in orders if Node.of(each).released]
        if not done:
            raise Refused("no-result", "There is none.")
        return self.rng.choice(done)

    def do_reopen(self):
        self._write(
            self._done(),
            lambda order, at: transitions.reopen(order, By.USER, "Not so", at),
        )

    def do_commit_by_hand(self):
        order_id = self._done()
        if order_id not in self.world.under_way:
            self.world.code.commit(order_id)

    def do_stop(self):
        self._write(
            self._any_order().id, lambda order, _: supervision_moves.pause(order)
        )


def _read_the_brief(order, at):
    numbers = [question.number for question in order.questions]
    refs = [each.ref for each in messages.undelivered(order)]
    return [*asking_moves.receive(order, numbers), *messages.deliver(order, refs, at)]


# Pure, and asked of the same order again and again: most steps change none.
_REMEMBERED = {
    supervision: (
        *("latest", "machine", "open_run", "current_attempt", "last_outcome"),
        *("faults", "awaits_check", "standing_pass", "has_a_claim", "is_parked"),
    ),
    results: ("footings", "passes", "checked_commit"),
    fits: ("of", "unfinished"),
}


def _remembering(function):
    def remembered(order, *rest):
        known, key = vars(order), (function, rest)
        if key not in known:
            known[key] = function(order, *rest)
        return known[key]

    return remembered


def simulate(seeds, kind=Night):
    with ExitStack() as patches:
        for module, names in _REMEMBERED.items():
            for name in names:
                remembered = _remembering(getattr(module, name))
                patches.enter_context(patch.object(module, name, remembered))
        return _play(seeds, kind)


def _play(seeds, kind):
    happened = Counter()
    for seed in seeds:
        night = kind(seed)
        try:
            night.play()
        except Broken as broken:
            broken.add_note(f"seed {seed}, after: {' '.join(night.moves)}")
            raise
        happened += night.world.happened
    return happened


if __name__ == "__main__":
    print(dict(simulate([int(sys.argv[1])])))
