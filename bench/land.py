"""Stacking and landing a large night, beside the same `git merge` commands."""

import json
import shutil

from bench.common import TICKETD, report, repository, run, timed
from ticketd.ops import orders as new_orders
from ticketd.protocol.model import Report, SetField
from ticketd.protocol.runs import results, supervision_moves
from ticketd.store import orders, supervisors
from ticketd.store.home.home import open_home

_RESULTS = 200


def checked_result(home, machine, base, number, files=None):
    """An order and its branch, as `work` leaves them before they are stacked."""
    made = new_orders.new(home, f"Order {number}")
    branch = f"work/{made.order.id}"
    files = files or {f"module_{number}.py": f"N = {number}\n"}
    stream = (
        f"commit refs/heads/{branch}\ncommitter bench <bench@example.invalid> now\n"
        f"data 4\nWork\nfrom {base}\n"
    )
    for name, text in files.items():
        stream += f"M 644 inline {name}\ndata <<E\n{text}E\n"
    run(home.root, "git", "fast-import", "--quiet", "--date-format=now", stdin=stream)
    commit = run(home.root, "git", "rev-parse", branch).strip()
    finish = (
        lambda order, at: supervision_moves.take(order, machine, at),
        lambda order, at: results.build_on(order, results.Footing(base, "main"), at),
        lambda _, at: [Report(1, "It is done.", at.now), SetField("status", "DONE")],
    )
    orders.write(home, made.file, "finish", "worker", *finish)

    def check(order, at):
        return supervision_moves.pass_check(order, commit, True, at)

    orders.write(home, made.file, "check", "supervisor", check)
    return branch


def main():
    with repository() as root:
        machine = supervisors.name_machine(open_home(root, environ={}))
        home = open_home(root, environ={})
        base = run(root, "git", "rev-parse", "HEAD").strip()
        branches = [checked_result(home, machine, base, n) for n in range(_RESULTS)]
        run(root, "git", "repack", "-adq")
        copy = shutil.copytree(root, root.with_name("by-hand"))
        run(copy, "git", "status")
        merge = ("git", "merge", "--quiet", "--no-edit")
        by_hand = timed(lambda: [run(copy, *merge, each) for each in branches])

        night = (TICKETD, "work", "--check", "true", "--", "true")
        stacking = timed(lambda: run(root, *night))
        listed = json.loads(run(root, TICKETD, "list", "--json"))
        assert all(each["result"]["in_next"] for each in listed)
        landing = timed(lambda: run(root, TICKETD, "land"))
        assert len(list(root.glob("module_*.py"))) == _RESULTS

        report(f"{_RESULTS} git merge commands", by_hand)
        report("work, which stacks them", stacking)
        report("land", landing)
        report(
            "both, against git", (stacking + landing) / by_hand, "times", "target 10"
        )
