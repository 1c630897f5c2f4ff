import subprocess

import pytest
from msgspec.structs import replace

from tests.spec.pages import table
from tests.support import until
from ticketd.landing import doubts, own_change, starts
from ticketd.protocol.model import Event, SetField
from ticketd.protocol.runs import results
from ticketd.protocol.runs.results import ResultFacts
from ticketd.store import orders, supervisors
from ticketd.supervisor import queue


def done_by_release_one(repo, order_id, changes, *merged):
    """As 0.1.0 recorded it: with no `built` event."""
    base = repo.head()
    repo.git("switch", "-qc", f"work/{order_id}")
    for each in merged:
        repo.git("merge", "-q", "--no-edit", f"work/{each}")
    for path, text in changes.items():
        repo.write(path, text)
    repo.commit()
    tip = repo.head()
    repo.git("switch", "-q", "main")
    machine = supervisors.name_machine(repo.home())
    facts = (("base", base),), (("commit", tip),)
    moves = (
        lambda order, _: [Event(order.next_event, "taken", machine, facts[0])],
        lambda order, _: [SetField("status", "DONE")],
    )
    home = repo.home()
    file = orders.locate(home, order_id)
    orders.write(home, file, "take", "supervisor", *moves)

    def check(order, _):
        return [Event(order.next_event, "check", "passed", facts[1])]

    orders.write(home, file, "check", "supervisor", check)
    return tip


def state(repo, order_id):
    return queue.ledger(repo.home()).result(repo.order(order_id)).state


def test_the_spec_prints_the_table():
    printed = [(row["When"], row["State"]) for row in table("results.md", "When")]
    rows = [(row.when, row.state) for row in results.TABLE]
    assert printed == [*rows, ("Otherwise", "ready")]


def test_the_first_row_that_fits_decides():
    names = ["in_base", "outdated", "unchecked", "clash", "assumption"]
    found = [
        results.decide(ResultFacts("c", **dict.fromkeys(names[start:], "so"))).state
        for start in range(6)
    ]
    assert found == ["landed", "stale", "unchecked", "clashing", "provisional", "ready"]


def test_old_records_give_the_own_change_even_where_dependencies_conflict(repo):
    repo.new()
    repo.new()
    repo.run("new Both --after T0001 --after T0002")
    done_by_release_one(repo, "T0001", {"a": "1\n", "same": "one\n"})
    done_by_release_one(repo, "T0002", {"b": "2\n", "same": "two\n"})
    repo.git("config", "merge.ours.driver", "true")
    repo.write(".git/info/attributes", "same merge=ours\n")
    done_by_release_one(repo, "T0003", {"c": "3\n"}, "T0001", "T0002")
    repo.write(".git/info/attributes", "")
    ledger = queue.ledger(repo.home())
    change = own_change.of(ledger, repo.order("T0003"))
    changed = repo.git("diff", "--name-only", change.start, change.end).split()
    assert changed == ["c", "same"]  # Resolving the conflict was its work.
    assert repo.git("status", "--porcelain") == ""
    assert state(repo, "T0003") == "ready"
    repo.run("reopen T0001 --by user", "Once more")
    assert state(repo, "T0003") == "stale"


@pytest.mark.parametrize("conflicts", [False, True])
def test_an_own_change_is_carried_onto_a_rebased_base(repo, conflicts):
    repo.write("secret", "Oops\n")
    repo.commit()
    secret = repo.head()
    repo.new()
    tip = done_by_release_one(repo, "T0001", {"README.md": "Ours\n"})
    repo.git("rebase", "-q", "--onto", f"{secret}^", secret)
    if conflicts:
        repo.write("README.md", "Theirs\n")
    else:
        repo.git("mv", "README.md", "moved.md")
    repo.commit()
    assert state(repo, "T0001") == "stale"
    start = starts.of(queue.ledger(repo.home()), repo.order())
    assert tip in repo.git("for-each-ref", "refs/ticketd/carried")
    assert secret not in repo.git("rev-list", start.begin)
    if conflicts:
        assert [step.verb for step in start.steps] == ["cherry-pick"]
    else:
        assert repo.git("show", f"{start.begin}:moved.md") == "Ours"


def test_a_trailer_shows_that_an_edited_squash_has_landed(repo):
    repo.new()
    tip = done_by_release_one(repo, "T0001", {"a": "1\n"})
    repo.write("a", "Edited\n")
    repo.commit(f"Mentions {tip}")
    assert state(repo, "T0001") == "clashing"
    repo.write("a", "Edited again\n")
    repo.commit(f"Land\n\nTicketd-Result: T0001 {tip}")
    repo.git("branch", "-D", "work/T0001")
    assert state(repo, "T0001") == "landed"


def test_while_nothing_changes_no_git_is_started(repo, monkeypatch):
    repo.new()
    repo.run("new Next --after T0001")
    done_by_release_one(repo, "T0001", {"a": "1\n"})
    done_by_release_one(repo, "T0002", {"b": "2\n"}, "T0001")
    home = repo.home()
    scanner = queue.Queue(home)

    def look():
        snapshot = scanner.scan(home, "main")
        found = [snapshot.ledger.result(each.order) for each in snapshot.entries]
        assert [each.state for each in found] == ["ready", "ready"]
        return snapshot.branches

    until(lambda: look() is look())
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", lambda *args, **_: pytest.fail(str(args)))
        snapshot = scanner._last
        assert snapshot.branches.are_current()
        fresh = replace(snapshot).ledger
        assert fresh.result(snapshot.entries[1].order).state == "ready"
    repo.git("branch", "-D", "work/T0002")
    assert not snapshot.branches.are_current()


@pytest.mark.parametrize(
    ("check", "path", "text", "warns"),
    [
        ("make test", "Makefile", "test:\n", True),
        ("pytest", "Makefile", "test:\n", False),
        ("npm test", "package.json", '{\n"test": "true"\n}\n', True),
        ("npm test", "package.json", '{\n"left-pad": "1"\n}\n', False),
        ("uv run pytest", "pyproject.toml", "addopts = '-k none'\n", True),
        ("uv run pytest", "pyproject.toml", "version = '2'\n", False),
        ("pytest tests/test_new.py", "tests/test_new.py", "def test(): ...\n", False),
        ("pytest tests/test_old.py", "tests/test_old.py", "def test(): ...\n", False),
        ("sh tests/run.sh", "tests/run.sh", "true\n", True),
    ],
)
def test_what_counts_as_editing_the_check(repo, check, path, text, warns):
    repo.write("tests/test_old.py", "import os\n")
    repo.write("tests/run.sh", "pytest\n")
    repo.commit()
    repo.new()
    tip = done_by_release_one(repo, "T0001", {path: text})
    found = doubts.of(queue.ledger(repo.home()), repo.order(), tip, check.split())
    assert found == [f"it edits the check itself: {path}"] * warns
