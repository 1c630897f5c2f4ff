import pytest

from tests.reliability.promises import Broken
from tests.reliability.stacking_simulation import WEIGHTS, simulate
from ticketd.landing import halving, stack
from ticketd.protocol.runs import stacking
from ticketd.protocol.runs.stacking import StackingStep

pytestmark = pytest.mark.slow


def test_the_promises_hold_and_every_step_is_taken():
    happened = simulate(range(15))
    steps = (f"next {step}" for step in StackingStep)
    expected = (*WEIGHTS, *steps, "fit passed", "fit failed", "kill_supervisor")
    assert [each for each in expected if not happened[each]] == []


def test_a_branch_that_passes_again_after_a_round_has_seen_it_is_stacked():
    assert simulate([416])["next stack"]


@pytest.mark.parametrize(
    "step", [StackingStep.DROP_FIT, StackingStep.GO_ON, StackingStep.CLASH]
)
def test_it_fails_without_a_row_of_the_table(step, monkeypatch):
    rows = [row for row in stacking.TABLE if row.step != step]
    monkeypatch.setattr(stacking, "TABLE", rows)
    with pytest.raises(Broken):
        simulate(range(60))


@pytest.mark.parametrize(
    ("owner", "name", "instead"),
    [
        # A fit applies whatever it was fitted to.
        (stack, "holds", lambda *_: True),
        # A result is stacked without its dependencies.
        (stack, "dependencies", lambda *_: []),
        # Results are not checked together.
        (halving._Search, "fails", lambda *_: None),
    ],
)
def test_it_fails_when_a_rule_is_broken(owner, name, instead, monkeypatch):
    monkeypatch.setattr(owner, name, instead)
    with pytest.raises(Broken):
        simulate(range(60))
