import shlex
import shutil

import pytest

from tests.support import QUESTION
from ticketd.errors import Refused
from ticketd.install import placing
from ticketd.store.writing import commit


@pytest.fixture
def repo(repo):
    placing.to_own_branch(repo.home(), None, dry_run=False)
    repo.new()
    return repo


@pytest.mark.parametrize("pruned", [False, True])
def test_it_comes_back_after_a_clean(repo, pruned):
    repo.ask()
    before = repo.text()
    repo.git("clean", "-qffdx")
    if pruned:
        repo.git("worktree", "prune")
    assert not (repo.root / ".ticketd").exists()
    assert repo.text() == before
    assert repo.git("-C", ".ticketd", "status", "--porcelain") == ""
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_worker_and_its_wait_outlast_a_clean(either):
    pinned = {"CT_HOME": str(either.root / ".ticketd")}
    either.ask()
    waiter = either.spawn("wait T0001 Q-1 --json", env=pinned)
    either.run("wait T0001 --for 1", code=4)
    either.git("clean", "-qffdx")
    either.run("ask T0001", QUESTION | {"question": "And?"}, env=pinned)
    either.git("clean", "-qffdx")
    either.answer()
    assert waiter.result().json["status"] == "answered"


@pytest.mark.parametrize("doomed", [".ticketd", ".ticketd/workorders"])
def test_a_clean_in_the_middle_of_a_write_loses_nothing(repo, monkeypatch, doomed):
    """With the folder gone but not yet the rest, git commits a deletion."""
    real, head = commit.Writer.commit, repo.head()

    def cleaned_first(writer, *args):
        monkeypatch.setattr(commit.Writer, "commit", real)
        shutil.rmtree(repo.root / doomed)
        try:
            real(writer, *args)
        finally:
            repo.git("clean", "-qffdx")

    monkeypatch.setattr(commit.Writer, "commit", cleaned_first)
    repo.ask()
    assert [each.ref for each in repo.order().questions] == ["Q-1"]
    assert repo.git("log", "--diff-filter=D", "ticketd/orders") == ""
    assert repo.head() == head


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_repository_may_be_moved_or_copied(repo, make_repo, transfer):
    repo.edit("## Report", "Not committed yet.\n\n## Report")
    there = make_repo("there")
    transfer(repo.root, there.root)
    there.run("ask T0001", QUESTION, cwd=there.root / ".ticketd")
    assert "Not committed yet." in there.text()
    assert "ask Q-1" in there.git("log", "-1", "ticketd/orders")
    if repo.root.exists():
        assert not repo.order().questions


def test_on_another_branch_it_is_no_home(repo):
    repo.git("-C", ".ticketd", "switch", "-q", "--detach")
    with pytest.raises(Refused, match="switch ticketd/orders"):
        repo.ask()


def test_without_its_branch_it_is_no_home_until_init(repo):
    repo.git("worktree", "remove", ".ticketd")
    repo.git("branch", "-D", "ticketd/orders")
    with pytest.raises(Refused, match="is gone"):
        repo.new()
    placing.to_own_branch(repo.home(), None, dry_run=False)
    assert repo.new() == "T0001"


def test_the_hint_for_a_question_written_by_hand_works_from_the_code(repo):
    repo.edit("status: PENDING\n", "status: IN_PROGRESS\ntower_question: open\n")
    section = "\n### Questions for the Tower\n\n#### Q-1: Tabs?\n"
    repo.path().write_text(repo.text() + section)
    hint = repo.json("notify T0001", code=3)["error"]["hint"]
    repo.git(*shlex.split(hint.removeprefix("Run: git ")), "-m", "Ask")
    repo.run("notify T0001")
