"""How many checks one bad result among 32 costs, wherever it and its partner stand."""

from bench.common import ENV, repository
from tests.landing import stacks
from ticketd.landing import halving
from ticketd.store.home.home import open_home

_RESULTS = 32
_MOST_CHECKS = 12


def main():
    counts = []
    with repository() as root:
        orders = stacks.results(root, _RESULTS)
        ledger = stacks.ledger(open_home(root, ENV))
        for bad in range(1, _RESULTS):
            pair = {orders[bad // 3].id, orders[bad].id}
            checker, blames = stacks.Checker(root, pair.issubset), {}
            halving.settle(ledger, orders, checker, {}, blames)
            assert list(blames) == [orders[bad].id]
            counts.append(len(checker.runs))
    print(
        f"one bad result among {_RESULTS}, at each of {len(counts)} places:"
        f" {min(counts)} to {max(counts)} checks (target: at most {_MOST_CHECKS})"
    )
    assert max(counts) <= _MOST_CHECKS
