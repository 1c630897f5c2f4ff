import pytest
from msgspec.structs import replace

from tests.landing import stacks
from tests.spec.pages import table
from ticketd.landing import halving, rounds, stack
from ticketd.protocol.model import Adviser, Assumption
from ticketd.protocol.runs import stacking
from ticketd.store.git import program

pytestmark = pytest.mark.slow


def settled(repo, count, fails):
    orders, blames = stacks.results(repo.root, count), {}
    checker = stacks.Checker(repo.root, fails)
    built = halving.settle(stacks.ledger(repo.home()), orders, checker, {}, blames)
    return built, blames, checker


def test_the_spec_prints_the_table():
    printed = [(row["When"], row["Step"]) for row in table("next.md", "When")]
    assert printed == [(row.when, row.step) for row in stacking.TABLE]


def test_results_that_wait_cost_one_check(repo):
    built, _, checker = settled(repo, 20, lambda _: False)
    assert (len(built.layers), len(checker.runs)) == (20, 1)


@pytest.mark.parametrize(("first", "bad"), [(1, 2), (3, 31), (31, 32)])
def test_one_bad_result_among_32_costs_at_most_12_checks(repo, first, bad):
    pair = {f"T{first:04}", f"T{bad:04}"}
    built, blames, checker = settled(repo, 32, pair.issubset)
    assert list(blames) == [max(pair)]
    others = blames[max(pair)].clash.others
    assert min(pair) in others
    assert len(others) <= 2
    assert len(built.layers) == 31
    assert checker.has_passed(built.commit)
    assert len(checker.runs) <= 12


def test_a_check_that_fails_once_on_each_commit_is_blamed_on_no_order(repo):
    seen = set()

    def is_new(names):
        found = names not in seen
        seen.add(names)
        return found

    built, blames, _ = settled(repo, 6, is_new)
    assert (len(built.layers), blames) == (6, {})


def test_a_fit_is_only_to_the_result_that_it_fails_with(repo):
    orders = stacks.results(repo.root, 5)
    checker = stacks.Checker(repo.root, {"T0002", "T0004"}.issubset)
    ledger = stacks.ledger(repo.home())
    played = rounds.play(ledger, orders, checker, {}, lambda _: True)
    [due] = [each for each in played.due if each.fit]
    assert (due.order.id, [name for name, _ in due.fit.to]) == ("T0004", ["T0002"])
    assert repo.git("diff", "--name-only", "main", due.fit.onto) == "T0002"


@pytest.mark.parametrize(
    ("by", "last"), [(Adviser.WORKER, "T0001"), (Adviser.REVIEWER, "T0003")]
)
def test_a_result_that_rests_on_a_workers_assumption_comes_last(repo, by, last):
    repo.new()
    repo.ask()
    [question] = repo.order().questions
    question = replace(question, assumed=Assumption(question.number, ("A",), by, None))
    first, *others = stacks.results(repo.root, 3)
    orders = [replace(first, questions=(question,)), *others]
    assert stack.sequence(stacks.ledger(repo.home()), orders)[-1].id == last


def test_git_that_cannot_merge_without_a_checkout_gives_the_same_tree(
    repo, monkeypatch
):
    orders = stacks.results(repo.root, 3)
    ledger, attempt = stacks.ledger(repo.home()), program.attempt
    expected = stack.build(ledger, orders, ledger.base.commit).layers[-1].tree

    def old(cwd, *args, **rest):
        known = (each.replace("--write-tree", "--unknown") for each in args)
        return attempt(cwd, *known, **rest)

    monkeypatch.setattr(program, "attempt", old)
    assert stack.build(ledger, orders, ledger.base.commit).layers[-1].tree == expected
