"""Whether a machine is there, and what taking its order over records."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.spec.pages import table
from ticketd.errors import Refused
from ticketd.protocol.config import Config
from ticketd.protocol.model import Asked, Event, Order, Question, State
from ticketd.protocol.moves import plan
from ticketd.protocol.runs import fits, machines, scheduling, supervision
from ticketd.protocol.runs.machines import MachineSigns
from ticketd.protocol.runs.scheduling import Case, Rules
from ticketd.protocol.situation import Situation

START = datetime(2026, 3, 2, 1, tzinfo=UTC)
SHARED = "taken there alive=900 quiet=3600, run claude"
ALONE = "taken there quiet=3600, run claude"
CHECKED = f"{SHARED}, ended finished, check passed"


def order(events, status="IN_PROGRESS", asking=False):
    records = []
    for number, words in enumerate(events.split(", "), 1):
        kind, value, *facts = words.split()
        stated = tuple(tuple(each.split("=")) for each in facts)
        records.append(Event(number, kind, value, stated, "", START))
    questions = (Question(Asked(1, "Which?"), State.OPEN, None),) if asking else ()
    return Order("T0001", "", status, "en", questions=questions, records=tuple(records))


def signs(fetched, **minutes):
    times = {name: START.timestamp() + 60 * each for name, each in minutes.items()}
    return MachineSigns(START.timestamp() + 60 * fetched, times)


def test_the_spec_prints_the_table():
    printed = [(row["When"], row["Presence"]) for row in table("machines.md", "When")]
    assert printed == [(row.when, row.presence) for row in machines.TABLE]


@pytest.mark.parametrize(
    ("given", "known", "minutes", "presence"),
    [
        (order(SHARED), signs(15, there=0), 15, "there"),
        (order(SHARED), signs(16, there=0), 16, "silent"),
        (order(SHARED), signs(100, there=90), 100, "there"),
        (order(SHARED), signs(5, there=0), 100, "there"),  # This one is cut off.
        (order(SHARED), signs(5, there=-60), 5, "there"),  # An event is a sign too.
        (order(SHARED), signs(1, other=0), 1, "left"),
        (order(SHARED, asking=True), signs(16, there=0), 16, "silent"),
        (order(SHARED), None, 16, "there"),
        (order(SHARED), None, 61, "silent"),
        (order(ALONE), signs(16), 16, "there"),
        (order(ALONE), None, 61, "silent"),
        (order(ALONE, asking=True), None, 61, "there"),
        (order(f"{ALONE}, ended limit until=2026-03-02T05:00"), None, 61, "there"),
        (order("taken there alive=² quiet=-1"), signs(170), 170, "there"),
        (order("taken there"), None, 181, "silent"),
    ],
)
def test_presence(given, known, minutes, presence):
    now = START + timedelta(minutes=minutes)
    assert machines.heard(given, known, now).presence == presence


@pytest.mark.parametrize(
    ("given", "facts", "step"),
    [
        (order(SHARED), {}, "leave"),
        (order(SHARED), {"abandoned": True}, "take over"),
        (order(SHARED), {"abandoned": True, "wanted": False}, "leave"),
        (order(SHARED), {"abandoned": True, "no_agent": "its agent"}, "leave"),
        (order(SHARED, "BLOCKED"), {"abandoned": True}, "leave"),
        (order(SHARED, "DONE"), {"handed_over": True}, "take over"),
        (order(CHECKED, "DONE"), {"abandoned": True}, "leave"),
        (order(CHECKED, "DONE"), {"abandoned": True, "stale": "why"}, "take over"),
        (order(f"{CHECKED}, fit begun", "DONE"), {"abandoned": True}, "take over"),
        (order(f"{CHECKED}, fit begun", "DONE", True), {"abandoned": True}, "leave"),
    ],
)
def test_what_is_taken_over(given, facts, step):
    assert scheduling.next_step(Case(given, **facts), Rules("here"), START).step == step


@pytest.mark.parametrize(
    ("events", "alive", "status"),
    [
        (f"{SHARED}, ended finished", "900", "DONE"),
        (f"{SHARED}, ended finished", "", "IN_PROGRESS"),
        (SHARED, "900", "IN_PROGRESS"),
        (f"{ALONE}, ended finished", "900", "IN_PROGRESS"),
        (f"{CHECKED}, fit begun, run claude fit=yes", "900", "DONE"),
    ],
)
def test_a_claim_stands_only_with_its_commits(events, alive, status):
    given = order(events, "DONE")
    edits = machines.take_over(given, "here", Situation(START, Config()), alive=alive)
    taken = plan.after(given, edits)
    assert (supervision.machine(taken), taken.status) == ("here", status)
    assert not fits.unfinished(taken)
    assert len({each.number for each in taken.events}) == len(taken.events)


@pytest.mark.parametrize("then", ["taken here", "released -"])
def test_a_run_that_has_lost_its_order_is_refused(then):
    machines.require_still_here(order(SHARED), "there")
    with pytest.raises(Refused, match="taken over"):
        machines.require_still_here(order(f"{SHARED}, {then}"), "there")
