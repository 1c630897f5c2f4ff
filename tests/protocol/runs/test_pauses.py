"""Pauses, on orders that exist only as records."""

from datetime import timedelta

import pytest

from tests.protocol.runs.test_scheduling import START
from ticketd.protocol.model import Event, Order
from ticketd.protocol.runs import pauses, scheduling, slots, supervision
from ticketd.protocol.runs.scheduling import Case, Rules, Step


def at(seconds):
    return START + timedelta(seconds=seconds)


def order(*runs, name="T0001", host="claude", **facts):
    """Each run is (began, ended, how). With only its beginning, it is under way."""
    events = [("taken", "here", 0)]
    for began, *end in runs:
        events.append(("run", host, began))
        if end:
            events.append(("ended", end[1], end[0]))
    records = tuple(
        Event(number, kind, value, tuple(facts.items()), at=at(seconds))
        for number, (kind, value, seconds) in enumerate(events, 1)
    )
    return Order(name, "An order", "IN_PROGRESS", "en", records=records)


def pause(*orders, started=0, answered=()):
    return pauses.by_agent(orders, at(started), answered).get("claude")


def steps(orders, seconds):
    rules = Rules("here", 4, pauses=pauses.by_agent(orders, START))
    cases = (Case(each, agent=supervision.latest(each, "run").value) for each in orders)
    found = [scheduling.next_step(each, rules, at(seconds)) for each in cases]
    planned = slots.plan(found, rules, 0)
    return {each.case.order.id: each.step for each in planned}


def test_each_failed_test_lengthens_the_pause_up_to_a_quarter_of_an_hour():
    runs, now, lengths = [], 0, []
    for _ in range(30):
        runs.append((now, now + 60, "outage"))
        lengths.append((pause(order(*runs)).until - at(now + 60)).seconds)
        now += 60 + lengths[-1]
    assert lengths[:8] == [15, 30, 60, 60, 60, 60, 64, 76]
    assert lengths[-2:] == [900, 900]
    assert supervision.seconds_run(order(*runs), at(now)) == 0
    assert not supervision.faults(order(*runs))
    assert pause(order(*runs), started=now) == pause(order(*runs))


@pytest.mark.parametrize(("outage", "lost"), [(600, 60), (12 * 3600, 900)])
def test_the_end_of_an_outage_is_soon_seen_and_its_tests_are_few(outage, lost):
    runs, now = [], 0
    while now < outage:
        runs.append((now, now, "outage"))
        now = (pause(order(*runs)).until - START).total_seconds()
    assert now <= outage + lost
    assert len(runs) < scheduling.MOST_RUNS


def test_runs_that_fail_together_are_one_round_and_an_answer_begins_anew():
    assert pause(order((0, 5, "outage")), order((1, 90, "outage"))).rounds == 1
    assert (
        pause(order((0, 5, "outage"), (20, 90, "outage"), answered="yes")).rounds == 1
    )


def test_one_run_tests_the_host_in_turns_and_other_hosts_go_on():
    orders = [
        order((0, 5, "outage"), (20, 21, "outage")),
        order((0, 5, "outage"), name="T0002"),
        order((0, 5, "lost"), name="T0003", host="codex"),
    ]
    assert steps(orders, 50) == {"T0001": "paused", "T0002": "paused", "T0003": "start"}
    assert steps(orders, 51) == {"T0001": "paused", "T0002": "start", "T0003": "start"}


def test_the_rest_follow_once_the_model_has_answered_the_test():
    failed, testing = order((0, 5, "outage")), order((20,), name="T0002")
    assert pause(failed, testing).holds(at(9999))
    assert pause(failed, testing, answered={"T0002"}) is None
    assert pause(failed, order((20, 30, "finished"))) is None
    assert not pause(failed, order((20, 30, "lost"))).holds(at(30))
    assert pause(failed, order((1, 30, "finished"))).needs_test


def test_a_stated_reset_is_waited_for_and_needs_no_test():
    until = at(7200).isoformat()
    orders = [order((0, 5, "limit"), name=name, until=until) for name in ("T1", "T2")]
    assert set(steps(orders, 7199).values()) == {Step.PAUSED}
    assert set(steps(orders, 7200).values()) == {Step.START}
    assert pause(*orders, order((1, 9, "outage"))).until == at(7200)
    assert pause(order((0, 5, "limit"))).until == at(905)


@pytest.mark.parametrize(("started", "hopeless"), [(0, True), (10, False)])
def test_a_second_failed_sign_in_is_final_for_this_supervisor(started, hopeless):
    twice = order((0, 5, "sign-in"), (20, 25, "sign-in"))
    assert pause(twice, started=started).hopeless == hopeless


def test_a_context_that_fills_again_and_again_has_a_bound():
    for count, step in [(4, Step.START), (5, Step.GIVE_UP)]:
        assert steps([order(*[(0, 1, "overflow")] * count)], 1) == {"T0001": step}
