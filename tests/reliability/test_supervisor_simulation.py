import pytest

from tests.reliability.promises import Broken
from tests.reliability.supervisor_simulation import WEIGHTS, simulate
from ticketd.landing.dependencies import Dependencies
from ticketd.landing.ledger import Ledger
from ticketd.protocol.notices import notifications, subjects
from ticketd.protocol.runs import accounting, scheduling, supervision
from ticketd.protocol.runs.accounting import Activity, Worker
from ticketd.protocol.runs.scheduling import Step

_ELSEWHERE = (Step.END, Step.END_SPENT, Step.ASSUME, Step.TAKE_OVER)
HAPPENINGS = (
    *(f"step {step}" for step in Step if step not in _ELSEWHERE),
    *("ended lost", "ended limit", "ended silent", "failed send", "queue paused"),
    *("ended outage", "tests of the host", "stopped for crashes"),
)


def test_no_stall_is_unseen_and_every_move_is_made():
    happened = simulate(range(40))
    assert [each for each in (*WEIGHTS, *HAPPENINGS) if not happened[each]] == []


@pytest.mark.parametrize(
    "step",
    [
        *(Step.END_SILENT, Step.WATCH, Step.SETTLE, Step.CHECK, Step.PARKED),
        *(Step.GIVE_UP, Step.HELD_BACK, Step.PAUSED, Step.REDO),
    ],
)
def test_it_fails_without_a_row_of_the_scheduling_table(step, monkeypatch):
    rows = [row for row in scheduling.TABLE if row.step != step]
    monkeypatch.setattr(scheduling, "TABLE", rows)
    with pytest.raises(Broken):
        simulate(range(100))


@pytest.mark.parametrize("kind", ["question", "escalated", "no-tower", "blocked"])
def test_it_fails_without_a_kind_of_notice(kind, monkeypatch):
    rows = [row for row in notifications.TABLE if row.kind != kind]
    monkeypatch.setattr(notifications, "TABLE", rows)
    with pytest.raises(Broken):
        simulate(range(100))


@pytest.mark.parametrize(
    ("module", "name", "instead"),
    [
        # A dead run counts as running.
        (accounting, "_end_not_recorded", lambda *_: Worker(Activity.RUNNING)),
        # An answer resumes nobody.
        (supervision, "is_parked", lambda order: bool(order.questions)),
        # DONE stands unchecked.
        (supervision, "awaits_check", lambda _: False),
        # A dependency's new commits go unnoticed.
        (Dependencies, "lacks", lambda *_: False),
        # A stale result releases its dependants.
        (Ledger, "holding_back", lambda *_: []),
        # A second BLOCKED is taken for the first.
        (subjects, "status_key", lambda what, order: f"{what} {order.id}"),
    ],
)
def test_it_fails_when_a_rule_is_broken(module, name, instead, monkeypatch):
    monkeypatch.setattr(module, name, instead)
    with pytest.raises(Broken):
        simulate(range(100))
