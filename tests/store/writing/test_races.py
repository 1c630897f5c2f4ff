"""The user runs git at each step of a write."""

import shutil

import pytest

from ticketd.errors import GitFailure
from ticketd.ops import orders
from ticketd.store import lock
from ticketd.store.git import program, walks

ORDER = "workorders/T0001-export-invoices.md"
LOG = "workorders/_decision-log.md"
STEPS = ["read-tree", "commit-tree", "reset", "update-ref"]


@pytest.fixture
def before(repo, monkeypatch):
    """Has the user act once, just before ticketd runs that git command."""
    repo.new()
    repo.ask()
    attempt = program.attempt

    def arm(step, action):
        def interrupted(cwd, *args, **options):
            if step in args:
                monkeypatch.setattr(program, "attempt", attempt)
                action()
            return attempt(cwd, *args, **options)

        monkeypatch.setattr(program, "attempt", interrupted)

    return arm


@pytest.mark.parametrize("step", STEPS)
def test_an_answer_is_never_lost_to_a_rebase_that_begins_meanwhile(repo, before, step):
    head = repo.head()
    rebase = ("rebase", "--autostash", "--exec", "false", "HEAD~")
    before(step, lambda: repo.git(*rebase, check=False))
    with pytest.raises(GitFailure, match="rebase is under way"):
        repo.answer()
    assert repo.git("rev-parse", "main") == head
    repo.git("rebase", "--abort")
    assert repo.head() == head
    assert repo.json("wait T0001 --for 0", code=4)["questions"][0]["answer"] is None
    assert repo.git("status", "--porcelain") == ""
    repo.run("answer T0001 Q-1 B --by user")
    assert "As the ledger does" not in repo.text()


def commit_from_an_older_index(repo):
    """As `git commit` does if ticketd's lands after it has read the index."""
    repo.git("read-tree", "HEAD~")
    repo.git("commit", "-qm", "Mine")


@pytest.mark.parametrize("tidies_up", [False, True])
def test_a_commit_that_undoes_an_answer_loses_nothing(repo, tidies_up):
    repo.new()
    repo.ask()
    repo.answer()
    commit_from_an_older_index(repo)
    if tidies_up:
        repo.git("reset", "-q", "--hard")
    assert repo.json("inbox") == []
    assert "As the ledger does" in repo.run("wait T0001").out
    assert repo.git("show", f"HEAD:{ORDER}").count("**Answer Q-1**") == 1
    assert "has lost" not in repo.run("status").err


def test_a_question_that_a_commit_undoes_is_still_put_and_answered(repo):
    repo.new()
    repo.ask()
    commit_from_an_older_index(repo)
    repo.git("reset", "-q", "--hard")
    assert [each["ref"] for each in repo.json("inbox")] == ["Q-1"]
    assert "not committed" not in repo.run("wait T0001 --for 0", code=4).out
    repo.run("answer T0001 Q-1 A --by user")
    assert "Round half up" in repo.git("show", f"HEAD:{ORDER}")


def test_a_new_order_that_a_commit_undoes_is_still_queued(repo):
    repo.new()
    commit_from_an_older_index(repo)
    assert "to be committed" not in repo.run("work --dry-run -- git version").out
    repo.run("start T0001")
    assert "IN_PROGRESS" in repo.git("show", f"HEAD:{ORDER}")


def test_a_number_that_a_reset_takes_away_is_not_used_again(repo):
    repo.new()
    repo.ask()
    repo.new("Second")
    repo.git("reset", "-q", "--hard", "HEAD~2")
    shutil.rmtree(repo.root / ".git/ticketd")
    asked = repo.json("ask T0001", {"question": "Drop the table?"})
    assert asked["questions"][0]["ref"] == "Q-2"
    assert repo.run("answer T0001 Q-1 --by user", "Yes", code=None).code
    assert repo.order().question(2).answer is None
    assert repo.new("Third") == "T0003"


@pytest.mark.parametrize("step", STEPS)
def test_a_commit_of_the_users_meanwhile_keeps_its_message_and_work(repo, before, step):
    repo.write("mine.txt", "mine\n")
    repo.git("add", "mine.txt")
    before(step, lambda: repo.git("commit", "-qm", "Mine"))
    repo.answer()
    assert repo.git("log", "--format=%s", "--", "mine.txt") == "Mine"
    assert (repo.root / ".git/COMMIT_EDITMSG").read_text() == "Mine\n"
    assert repo.git("show", f"HEAD:{ORDER}").count("**Answer Q-1**") == 1
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("taken", ["--all", ORDER])
def test_a_commit_that_takes_the_answer_along_leaves_no_log_behind(
    repo, before, step, taken
):
    before(step, lambda: repo.git("commit", "-qm", "Mine", taken))
    repo.answer()
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("show", f"HEAD:{ORDER}").count("**Answer Q-1**") == 1
    assert repo.git("show", f"HEAD:{LOG}").count("### D001") == 1
    assert "no findings" in repo.run("audit").out


def test_a_branch_that_is_reset_meanwhile_is_not_moved_forward_again(repo, before):
    repo.git("commit", "-q", "--allow-empty", "-m", "Unwanted")
    before("update-ref", lambda: repo.git("reset", "-q", "--soft", "HEAD~"))
    repo.answer()
    assert "Unwanted" not in repo.git("log", "--format=%s")
    assert "Answer Q-1" in repo.git("show", f"HEAD:{ORDER}")


def test_with_hooks_on_each_runs_and_may_change_the_file_and_the_message(repo):
    repo.new()
    hooks = {
        "pre-commit": f"echo Formatted. >> {ORDER} && git add {ORDER}",
        "commit-msg": 'echo "Change-Id: 1" >> "$1"',
        "post-commit": "git rev-parse HEAD > .git/seen",
    }
    for name, script in hooks.items():
        repo.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
        (repo.root / ".git/hooks" / name).chmod(0o755)
    repo.config(runHooks="true")
    repo.ask()
    assert repo.git("show", f"HEAD:{ORDER}").endswith("Formatted.")
    assert repo.git("log", "-1", "--format=%B").endswith("Change-Id: 1")
    assert (repo.root / ".git/seen").read_text().strip() == repo.head()
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("order", ["T0001", ""])
def test_a_run_that_can_have_no_worktree_changes_nothing(repo, order):
    repo.new()
    repo.git("branch", "work")
    head = repo.head()
    refused = repo.run(f"run {order} --worktree -- git version", code=3)
    assert "beside the branch work" in refused.err
    assert (repo.head(), repo.git("status", "--porcelain")) == (head, "")


@pytest.mark.parametrize("command", ["cancel T0001", "finish T0001 --status BLOCKED"])
def test_a_run_that_cannot_start_its_order_makes_no_worktree(repo, command):
    repo.new()
    repo.ask()
    repo.run(command)
    repo.run("run T0001 --worktree -- git version", code=3)
    assert repo.git("branch", "--list", "work/*") == ""
    assert not (repo.root / ".worktrees").exists()


def test_an_order_is_not_started_if_git_cannot_make_its_worktree(repo):
    repo.new()
    repo.write(".git/refs/heads/work/T0001.lock", "")
    assert repo.run("run T0001 --worktree -- git version", code=None).code
    assert repo.order().status == "PENDING"


def test_a_fresh_clone_reads_its_history_before_it_takes_the_lock(repo, monkeypatch):
    repo.new()
    repo.ask()
    shutil.rmtree(repo.root / ".git/ticketd")
    write_lock, steps, was_locked = repo.home().lock_path("write"), walks.steps, []

    def watched(*args):
        was_locked.append(lock.is_held(write_lock))
        return steps(*args)

    monkeypatch.setattr(walks, "steps", watched)
    orders.new(repo.home(), "Second")
    assert was_locked
    assert not any(was_locked)
