"""Linting 300 orders with no cache, and reading the whole of a long history."""

from bench import _histories
from bench._costs import cost, in_turns
from bench.common import TICKETD, clone, repository, run

ORDERS = 300
ORDERS_WITH_HISTORY = 100  # Each has ten commits.


def main():
    with repository(ORDERS) as root:
        assert run(root, TICKETD, "lint").startswith(f"{ORDERS} orders: no findings")
        in_turns({f"lint, {ORDERS} orders": lambda _: cost(root, TICKETD, "lint")}, 7)
    with clone(_histories.year(ORDERS_WITH_HISTORY)) as root:
        assert "no findings" in run(root, TICKETD, "audit")
        commits = run(root, "git", "rev-list", "--count", "HEAD").strip()
        actions = {
            f"audit, {commits} commits": lambda _: cost(root, TICKETD, "audit"),
            "audit of the last 10": lambda _: cost(root, TICKETD, "audit", "@~10..@"),
            f"log, {commits} commits": lambda _: cost(root, TICKETD, "log"),
        }
        in_turns(actions, 3)
