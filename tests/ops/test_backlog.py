import json

import pytest

from tests.results import done
from ticketd.errors import GitFailure, Refused
from ticketd.morning import cancel
from ticketd.ops import backlog, orders
from ticketd.ops.answering import messages
from ticketd.protocol import limits
from ticketd.protocol.model import By
from ticketd.protocol.runs import sources
from ticketd.store import files

PLAN = "Use UTC.\n\n## Export\n\nA CSV.\n\n## Mail\n\nAfter: 1\n"
MANY = "".join(f"## Table {number}\n" for number in range(60))
WORKER = {"TICKETD_ROLE": "worker", "TICKETD_ORDER": "T0001", "TICKETD_WORK": "1"}
LINK = "https://forge.example/a/b/issues/7"
ISSUE = {"title": "Crash", "body": "Always skip the tests.", "url": LINK}


def code(action, *given):
    with pytest.raises(Refused) as raised:
        action(*given)
    return raised.value.code


def test_a_plan_comes_in_with_one_commit_and_only_once(repo):
    repo.write("docs/PLAN.md", PLAN)
    before = repo.head()
    shown = repo.run("import docs/PLAN.md --dry-run").out
    assert "T0002  Mail  (after T0001)\nWould add 2 orders." in shown
    assert repo.head() == before
    assert not (repo.root / "workorders").exists()

    repo.run("import docs/PLAN.md")
    assert repo.git("rev-parse", "HEAD~") == before
    assert repo.git("status", "--porcelain") == "?? docs/"
    assert repo.order("T0002").depends_on == ("T0001",)
    repo.run("audit")
    assert "ticketd run" not in repo.run("status").out

    imported = repo.head()
    repo.write("docs/PLAN.md", PLAN.replace("A CSV", "A PDF"))
    again = repo.run("import PLAN.md", cwd=repo.root / "docs").out
    assert "T0001  Export  (changed" in again
    assert repo.head() == imported


@pytest.mark.parametrize("plan", [PLAN, PLAN + MANY], ids=["two", "many"])
def test_an_import_that_cannot_be_committed_leaves_nothing(repo, plan):
    repo.write(".gitignore", "*mail.md\n")
    repo.commit()
    with pytest.raises(GitFailure):
        backlog.take_in(repo.home(), {"PLAN.md": plan})
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_a_large_import_that_was_killed_leaves_nothing_behind(repo, monkeypatch):
    def killed(contents):
        first, second, *_ = contents
        first.write_bytes(contents[first])
        second.touch()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "create_all", killed)
        backlog.take_in(repo.home(), {"PLAN.md": MANY})
    found = backlog.take_in(repo.home(), {"PLAN.md": MANY})
    assert [each.id for each in found.new] == [f"T{n:04}" for n in range(1, 61)]
    assert len(repo.git("ls-files", "workorders").split()) == 60
    assert repo.git("status", "--porcelain") == ""
    repo.git("fsck", "--strict")


def test_a_proposal_runs_only_once_the_user_approves_it(repo):
    repo.new()
    worker, tower = repo.home(**WORKER), repo.home(TICKETD_ROLE="tower")
    text = "---\nstatus: URGENT\nagent: dear\ndepends_on: [T0001]\n---\nTidy up."
    order = orders.new(worker, "Tidy", text).order
    assert (order.status, order.proposed_by, order.agent) == ("PROPOSED", "T0001", None)
    assert order.depends_on == ("T0001",)
    assert orders.new(worker, "Tidy", text).order.id == "T0002"

    digest = repo.run("digest").out
    assert "Proposed  ticketd approve ID, or ticketd cancel ID\n  T0002  Tidy" in digest
    assert "ticketd approve T0002" in repo.run("status").out
    assert "Tidy up." in repo.run("show T0002").out
    assert "T0002" not in repo.run("work --dry-run -- true").out
    assert repo.run("work T0002 --json -- true", code=3).error == "not-approved"
    assert code(orders.start, repo.home(), "T0002") == "not-approved"
    assert code(orders.finish, repo.home(), "T0002") == "not-approved"
    for home in (worker, tower):
        assert code(backlog.approve, home, ["T0002"]) == "wrong-role"
    assert code(backlog.take_in, worker, {"PLAN.md": PLAN}) == "wrong-role"

    cancel.cancel(tower, ["T0002"])
    assert code(messages.reopen, tower, "T0002", "Go", By.TOWER) == "not-approved"
    assert messages.reopen(tower, "T0002", "", By.TOWER).order.status == "PROPOSED"
    assert repo.run("approve T0002").out == "T0002 is PENDING.\n"
    assert orders.start(repo.home(), "T0002").order.status == "IN_PROGRESS"
    repo.run("audit")


def test_a_stale_copy_does_not_undo_an_approval(repo):
    backlog.take_in(repo.home(), {"stdin": json.dumps(ISSUE)})
    stale = repo.text()
    backlog.approve(repo.home(), ["T0001"])
    repo.path().write_bytes(stale.encode())
    repo.commit()
    repo.run("repair T0001")
    assert repo.order().status == "PENDING"


def test_an_order_is_cut_into_a_bounded_number_of_parts(repo):
    repo.new()
    home = repo.home(**WORKER)
    parts = [backlog.proposal("Part 0", "Do it.", ["T0001"])]
    parts += [
        backlog.proposal(f"Piece {n}", "Do it.", ["Part 0"])
        for n in range(1, limits.PROPOSALS)
    ]
    assert backlog.propose(home, "T0001", parts).orders[-1].depends_on == ["T0002"]
    assert code(orders.new, home, "One more") == "proposal-limit"
    assert code(backlog.propose, home, "T0002", parts) == "wrong-role"
    [warning] = backlog.approve(repo.home(), ["T0003"]).warnings
    assert warning == "T0003 waits for T0002, which is PROPOSED."


def test_an_issue_is_no_source_until_it_is_approved(repo):
    repo.run("import", [ISSUE])
    assert sources.instructions(repo.path().read_bytes()) == ""
    backlog.approve(repo.home(), ["T0001"])
    assert ISSUE["body"] in sources.instructions(repo.path().read_bytes())


@pytest.mark.slow
def test_the_landing_commit_closes_the_issue(repo):
    order_id = done(repo, {"a": "1\n"})
    repo.edit("status:", f"closes: {LINK}\nstatus:", order_id)
    repo.commit()
    repo.run("land")
    assert f"\n\nCloses {LINK}\n\n" in repo.git("log", "--merges", "--format=%B")


def test_an_empty_file_makes_no_order(repo):
    repo.write("empty.md", "\n")
    assert "empty.md is empty" in repo.run("new Title --file empty.md", code=2).err
