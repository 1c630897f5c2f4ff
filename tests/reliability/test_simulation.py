import pytest

from tests.reliability.promises import Broken
from tests.reliability.simulation import WEIGHTS, simulate
from ticketd.channel import tower_routes
from ticketd.channel.tower_routes import Notification
from ticketd.ops.asking import wait_duties
from ticketd.protocol import effective
from ticketd.protocol.merging import damage, spelling, union
from ticketd.protocol.model import Answer, Answered, Assumption, By
from ticketd.protocol.reading import answers
from ticketd.store import files, intent
from ticketd.store.git import walks
from ticketd.store.writing import commit, stranded

HAPPENINGS = (
    *("woken", "wait blocked", "wait answered", "stale save", "loss repaired"),
    *("formatted", "damaged", "rebased", "switched", "failed late"),
    *("assumed", "confirmed", "sent back", "wait assumed"),
)


def test_the_promises_hold_and_every_move_is_made():
    happened = simulate(range(60))
    wanted = (*WEIGHTS, *HAPPENINGS)
    assert [each for each in wanted if not happened[each]] == []


def test_the_promises_hold_on_real_git():
    assert simulate(range(100, 102), real_git=True)["answer"] > 0


def answers_stay_uncommitted(patch):
    real = commit.Writer.commit
    patch.setattr(
        commit.Writer,
        "commit",
        lambda self, paths, text: "Event: answer" in text or real(self, paths, text),
    )


def the_tower_is_woken_first(patch):
    real = commit.Writer.commit

    def wake_then_commit(self, paths, text):
        if "Event: ask" in text:
            tower_routes.wake(self.home, Notification("T0001", "question", "en"))
        real(self, paths, text)

    patch.setattr(commit.Writer, "commit", wake_then_commit)


def a_placeholder_is_an_answer(patch):
    patch.setattr(answers, "is_no_decision", lambda _: False)


def only_the_daemon_keeps_deadlines(patch):
    patch.setattr(wait_duties.Duties, "_apply_deadline", lambda _: None)


def line_ends_are_tidied(patch):
    real = files.replace
    patch.setattr(
        files,
        "replace",
        lambda path, data, old: real(path, data.replace(b"\r\n", b"\n"), old),
    )


SABOTAGE = {
    1: answers_stay_uncommitted,
    2: the_tower_is_woken_first,
    3: a_placeholder_is_an_answer,
    4: only_the_daemon_keeps_deadlines,
    5: line_ends_are_tidied,
}


@pytest.mark.parametrize("promise", SABOTAGE)
@pytest.mark.slow
def test_the_simulation_notices_each_promise_being_broken(promise, monkeypatch):
    SABOTAGE[promise](monkeypatch)
    with pytest.raises(Broken) as broken:
        simulate(range(80))
    assert broken.value.promise == promise


def test_it_notices_an_assumption_being_taken_for_an_answer(monkeypatch):
    real = effective.contenders

    def with_assumptions(records):
        return real(records) or [
            Answered(each.number, Answer(each.choices, "", By.AUTO, each.at))
            for each in effective.only(Assumption, records)
        ]

    monkeypatch.setattr(effective, "contenders", with_assumptions)
    with pytest.raises(Broken):
        simulate(range(80))


# Each takes away one rule, and so behaves as a ticketd that trusts the working file.
TRUSTING = {
    "a stale saver": (union, "unite", lambda draft, *_, **__: union.Union(draft)),
    "a formatter": (spelling, "as_first_written", lambda draft, known: draft),
    "a conflict": (damage, "conflict_lines", lambda data: []),
    "an open fence": (damage, "require_nothing_hidden", lambda *_: None),
    "a rebase": (walks, "_INTERRUPTED", ()),
    "another branch": (stranded, "require_home", lambda *_: None),
    "a failing commit": (intent.Intent, "taken_back", lambda self, path, data: data),
}


@pytest.mark.parametrize("actor", TRUSTING)
def test_each_actor_breaks_a_ticketd_that_trusts_the_file(actor, monkeypatch):
    monkeypatch.setattr(*TRUSTING[actor])
    with pytest.raises(Broken):
        simulate(range(80))
