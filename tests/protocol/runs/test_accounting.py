"""Where a worker is, and the timeline, for orders that are made of events."""

from datetime import UTC, datetime, timedelta

import pytest

from ticketd.protocol.model import Asked, Event, Order, Question, State
from ticketd.protocol.runs import accounting, timeline
from ticketd.protocol.runs.accounting import Process, Seen

START = datetime(2026, 3, 2, 1, tzinfo=UTC)
NOW = START + timedelta(minutes=100)
BEGUN = "taken here, status IN_PROGRESS, run claude"
ALIVE = Process(True, START, event=3)
LOST = Process(False, START, last_heard=START + timedelta(minutes=35), event=3)


def order(events, status="IN_PROGRESS", asking=False):
    """The events are ten minutes apart."""
    records = []
    for number, words in enumerate(filter(None, events.split(", ")), 1):
        kind, value, *until = words.split()
        facts = tuple(("until", f"2026-03-02T{each}:00+00:00") for each in until)
        at = START + timedelta(minutes=10 * (number - 1))
        records.append(Event(number, kind, value, facts, "", at))
    questions = (Question(Asked(1, "Which?"), State.OPEN, None),) if asking else ()
    return Order("T0001", "", status, "en", questions=questions, records=tuple(records))


@pytest.mark.parametrize(
    ("given", "process", "attended", "state"),
    [
        (order("", "PENDING"), None, False, "queued"),
        (order(""), None, False, "none"),
        (order(""), Process(True, START), False, "running"),
        (order(""), Process(False, START), False, "exited"),
        (order("status PENDING"), Process(False, START), False, "none"),
        (order("", "DONE"), Process(False, START), False, "none"),
        (order(BEGUN), ALIVE, False, "running"),
        (order(BEGUN), LOST, False, "exited"),
        (order(BEGUN), None, True, "queued"),
        (order(BEGUN), None, False, "exited"),
        (order(BEGUN, asking=True), LOST, False, "parked"),
        (order(f"{BEGUN}, ended parked", asking=True), LOST, False, "parked"),
        (order(f"{BEGUN}, ended parked"), LOST, False, "queued"),
        (order(f"{BEGUN}, ended crashed"), LOST, True, "queued"),
        (order(f"{BEGUN}, ended crashed"), LOST, False, "exited"),
        (order(f"{BEGUN}, ended limit 05:00"), LOST, True, "paused"),
        (order(f"{BEGUN}, ended limit 02:00"), LOST, True, "queued"),
        (order(f"{BEGUN}, status PAUSED", "PAUSED"), LOST, False, "paused"),
        (order(f"{BEGUN}, status BLOCKED", "BLOCKED"), LOST, False, "none"),
        (order(f"{BEGUN}, status DONE", "DONE"), LOST, False, "queued"),
        (order(f"{BEGUN}, status DONE", "DONE"), LOST, True, "running"),
        (order(f"{BEGUN}, status DONE, check passed", "DONE"), LOST, True, "none"),
        (order("taken there, run claude"), None, False, "elsewhere"),
    ],
)
def test_the_state(given, process, attended, state):
    assert accounting.worker(given, Seen(NOW, "here", process, attended)).state == state


def spans(given, process=LOST, since=START):
    """Each as its state, and its first and last minute."""
    worker = accounting.worker(given, Seen(NOW, "here", process))
    return [
        (
            each.state + ("!" if each.failed else ""),
            (each.start - START).seconds // 60,
            (each.end - START).seconds // 60,
        )
        for each in timeline.spans(given, worker, since, NOW)
    ]


def test_a_run_that_has_ended_with_no_question_open_leaves_no_wait():
    assert ("parked", 30, 30) in spans(order(f"{BEGUN}, ended parked, run claude"))


def test_a_night_with_a_question_a_limit_and_a_check():
    events = (
        f"{BEGUN}, ended parked, run claude, ended limit, run claude, status DONE,"
        " ended finished, check passed"
    )
    assert spans(order(events, "DONE", asking=True)) == [
        ("running", 20, 30),
        ("parked", 30, 40),
        ("running", 40, 50),
        ("paused", 50, 60),
        ("running", 60, 90),
    ]
    later = START + timedelta(minutes=55)
    assert spans(order(events, "DONE"), since=later)[0] == ("paused", 55, 60)


def test_a_run_ends_when_its_worker_was_last_heard():
    assert spans(order(BEGUN), ALIVE) == [("running", 20, 100)]
    assert spans(order(BEGUN)) == [("running", 20, 35), ("exited", 35, 100)]


def test_crashes_are_marked():
    blocked = order(f"{BEGUN}, ended crashed, status BLOCKED", "BLOCKED")
    assert spans(blocked) == [("running!", 20, 30), ("blocked", 40, 100)]


def test_a_lost_worker_is_gone_until_the_next_begins():
    again = order(f"{BEGUN}, ended lost, run claude")
    drawn = [("running", 20, 30), ("exited", 30, 40), ("running", 40, 100)]
    assert [(state.rstrip("!"), *rest) for state, *rest in spans(again, ALIVE)] == drawn


def test_an_order_that_has_failed_stands_still():
    failed = order(f"{BEGUN}, status FAILED, ended finished", "FAILED")
    assert spans(failed) == [("running", 20, 30), ("failed", 30, 100)]
