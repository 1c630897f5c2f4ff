"""The code's history in memory, under the real ledger. Commits are only ever added."""

from types import SimpleNamespace

from ticketd.landing.ledger import Ledger
from ticketd.store.git.branches import WORK
from ticketd.store.git.commits import Size
from ticketd.store.settings import Settings

BASE = "base"


class Code:
    """It stands for both `Branches` and `Commits`."""

    users_own = "main"

    def __init__(self, machine):
        self._home = SimpleNamespace(settings=Settings((("machine", machine),)))
        self.history = {BASE: {BASE}}  # Each commit, with all that it has.
        self.of_orders = {}
        self.tips = {}
        self.marks = {}

    def ledger(self, orders):
        def needs(order):
            return [orders[each] for each in order.depends_on]

        self._home.orders = orders
        return Ledger(self._home, needs, self, self)

    def commit(self, order_id, *merged):
        name = f"c{len(self.history)}"
        parents = [self.of_orders[order_id], *merged]
        self.history[name] = {name}.union(*(self.history[each] for each in parents))
        self.of_orders[order_id] = name

    def named(self, name):
        return BASE if name == "main" else None

    commit_of = named

    def holding(self, commit):
        tips = self.of_orders.items()
        return [WORK + name for name, tip in tips if self.contains(tip, commit)]

    def exists(self, commit):
        return commit in self.history

    def contains(self, commit, ancestor):
        return ancestor in self.history[commit]

    def fork(self, one, other):
        shared = self.history[one] & self.history[other]
        return max(shared, key=lambda each: (len(self.history[each]), each))

    def outside(self, base, tips):
        return set(self.history) - self.history[base]

    def last_of_code(self, commit):
        return commit

    def united(self, commits):
        return commits[0]

    def size(self, start, end):
        return Size(int(start != end), 0, 0)

    def has_trailer(self, *_):
        return False

    def possible_squashes(self, *_):
        return []

    def of_remote(self, _name):
        return None

    def conflicts(self, *_):
        return []
