"""The scheduling table, on orders that exist only as records."""

from datetime import datetime, timedelta

import pytest
from msgspec.structs import replace

from tests.spec.pages import table
from ticketd.protocol import inputs, messages
from ticketd.protocol.config import Config
from ticketd.protocol.model import By, Order, Status
from ticketd.protocol.moves import (
    answer_moves,
    asking_moves,
    deadlines,
    plan,
    transitions,
)
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.runs import scheduling, slots, supervision_moves
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.scheduling import Case, Rules, Step
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.protocol.situation import Situation

START = datetime.fromisoformat("2026-03-02T01:00:00+08:00")
RULES = Rules("here")


def _ask(text, **fields):
    drafts = inputs.questions({"question": text, "options": ["This", "That"], **fields})
    return lambda order, at: asking_moves.ask(order, drafts, at, {})


def _end(ending, detail="", **facts):
    return lambda order, at: supervision_moves.end_run(
        order, Exit(ending, detail, **facts), at
    )


def _answer(order, at):
    decision = Decision(("A",), "", By.USER)
    return answer_moves.answer(order, order.unsettled[0].number, decision, at)


MOVES = {
    "take": lambda order, at: supervision_moves.take(order, "here", at),
    "take-there": lambda order, at: supervision_moves.take(order, "there", at),
    "start": transitions.start,
    "release": supervision_moves.release,
    "run": lambda order, at: supervision_moves.begin_run(order, "claude", at),
    "exit": _end(Ending.UNFINISHED),
    "crash": _end(Ending.CRASHED, "exit code 1"),
    "limit": _end(Ending.LIMIT, until=START + timedelta(hours=2)),
    "lost": _end(Ending.LOST),
    "ask": _ask("Which?"),
    "ask-2": _ask("And which?"),
    "aside": _ask("By the way?", blocking=False),
    "answer": _answer,
    "revise": lambda order, at: answer_moves.revise(
        order, 1, Decision(("B",), "", By.USER), at
    ),
    "read": lambda order, _: asking_moves.receive(order, [1, 2]),
    "tell": lambda order, at: messages.tell(order, "Mind the gap", By.USER, at),
    "done": lambda order, _: transitions.finish(order, Status.DONE),
    "pass": lambda order, at: supervision_moves.pass_check(order, "abc", True, at),
    "fail": lambda order, at: supervision_moves.fail_check(
        order, "abc", "it failed", at
    ),
    "give-up": lambda order, at: supervision_moves.give_up(order, "enough", at),
    "renew": lambda order, at: transitions.renew(order, By.USER, "", at),
    "reopen": lambda order, at: transitions.reopen(order, By.USER, "More", at),
    "pause": lambda order, _: supervision_moves.pause(order),
}


def after(story, order_id="T0001", status="PENDING", now=START):
    order = Order(order_id, "An order", status, "en")
    for name in story.split():
        edits = plan.edits_of(order, [MOVES[name]], Situation(now, Config()))
        order = plan.after(order, edits)
    return order


def step_of(story, seconds=0, rules=RULES, **facts):
    now = START + timedelta(seconds=seconds)
    return scheduling.next_step(Case(after(story), **facts), rules, now).step


@pytest.mark.parametrize(
    ("story", "seconds", "step"),
    [
        ("", 0, Step.READY),
        ("start", 0, Step.LEAVE),
        ("take-there", 0, Step.LEAVE),
        ("take-there run done exit pass reopen", 0, Step.LEAVE),
        ("take run ask exit release", 0, Step.LEAVE),
        ("take", 0, Step.READY),
        ("take run", 0, Step.SETTLE),
        ("take run lost", 0, Step.READY),
        ("take run ask exit", 10**6, Step.PARKED),
        ("take run ask crash", 0, Step.PARKED),
        ("take run ask exit answer", 0, Step.READY),
        ("take run ask answer exit", 0, Step.READY),
        ("take run ask ask-2 exit answer", 0, Step.PARKED),
        ("take run ask aside exit answer", 0, Step.READY),
        ("take run aside exit", 0, Step.PARKED),
        ("take run ask exit tell", 0, Step.READY),
        ("take run ask answer read ask-2 exit revise", 0, Step.READY),
        # A worker that does not read what it was resumed for is not resumed for ever.
        ("take run ask exit tell run exit", 0, Step.PARKED),
        ("take run ask exit answer run exit", 0, Step.BACK_OFF),
        ("take run crash", 2.9, Step.BACK_OFF),
        ("take run crash", 3, Step.READY),
        ("take run crash run exit", 4.9, Step.BACK_OFF),
        ("take run crash run exit run crash", 9, Step.READY),
        ("take run crash run exit run crash run done exit fail", 0, Step.GIVE_UP),
        ("take" + " run limit" * 9, 0, Step.READY),
        ("take" + " run lost" * 100, 0, Step.GIVE_UP),
        ("take run crash give-up", 99, Step.LEAVE),
        ("take" + " run crash" * 4 + " give-up renew", 0, Step.READY),
        ("take run done", 0, Step.SETTLE),
        ("take run done exit", 0, Step.CHECK),
        ("take run done exit pass", 0, Step.LEAVE),
        ("take run done exit pass reopen take run done exit", 0, Step.CHECK),
        ("take run pause exit", 0, Step.LEAVE),
    ],
)
def test_an_order_without_a_worker(story, seconds, step):
    assert step_of(story, seconds) == step


@pytest.mark.parametrize(
    ("story", "seconds", "rules", "step"),
    [
        ("take run", 1199, RULES, Step.WATCH),
        ("take run", 1200, RULES, Step.END_SILENT),
        ("take run ask", 59, RULES, Step.WATCH),
        ("take run ask", 60, RULES, Step.PARK),
        ("take run pause", 0, RULES, Step.END),
        ("take run", 0, replace(RULES, stopping=True), Step.END),
        ("take run", 60, replace(RULES, order_time=timedelta(minutes=1)), Step.END),
        ("", 0, RULES, Step.LEAVE),
    ],
)
def test_an_order_with_a_worker(story, seconds, rules, step):
    assert step_of(story, seconds, rules, alive=True, last_heard=START) == step


@pytest.mark.parametrize("story", ["start", "take-there run", "take run pause exit"])
def test_a_named_order_is_taken_over(story):
    step = Step.TAKE_OVER if "there" in story else Step.READY
    assert step_of(story, handed_over=True) == step


def test_slots_go_to_begun_orders_then_to_urgent_ones_then_by_id():
    orders = [
        after("", "T10000"),
        after("", "T9999"),
        after("", "T10001", "URGENT"),
        after("take run ask exit answer", "T10002"),
    ]
    steps = [scheduling.next_step(Case(each), RULES, START) for each in orders]
    planned = slots.plan(steps, replace(RULES, jobs=4), slots_in_use=1)
    started = [each.case.order.id for each in planned if each.step == Step.START]
    assert started == ["T10002", "T10001", "T9999"]


def test_orders_fail_alike_only_in_this_night_and_until_one_passes():
    failed = [after("take run crash", f"T000{n}") for n in range(3)]
    assert not slots.failing_alike(failed, START).for_good
    assert slots.failing_alike(failed[:2], START) is None
    later = START + timedelta(minutes=1)
    assert slots.failing_alike(failed, later) is None
    passed = after("take run done exit pass", now=later)
    assert slots.failing_alike([*failed, passed], START) is None


def test_nothing_blocks_an_order_that_work_has():
    order = after("take run ask exit")
    at = Situation(START + timedelta(days=9), Config(timeout=0))
    assert deadlines.overdue(order, order.questions, at) == []
    assert transitions.fall_back(order, [1], "wake-failed", at) == []
    assert after("take run ask exit release").question(1).deadline == START + timedelta(
        minutes=30
    )


def test_zero_retries_is_a_bound_too():
    assert scheduling.retries(Config(max_retries=0)) == 3


def test_the_spec_prints_the_table():
    printed = [(row["When"], row["Step"]) for row in table("scheduling.md", "When")]
    assert printed == [(row.when, row.step) for row in scheduling.TABLE]
