"""An order whose file is renamed, or copied, by hand."""

import subprocess

import pytest

from tests.support import posix_only
from ticketd.install import git_hooks
from ticketd.ops import repair
from ticketd.store.writing.commit import Writer

OLD = "workorders/T0001-export-invoices.md"
NEW = "workorders/T0001-better.md"


@pytest.fixture
def repo(repo):
    repo.new()
    return repo


def orders_in(repo, revision="HEAD"):
    paths = repo.git("ls-tree", "--name-only", revision, "workorders/").split("\n")
    return [path for path in paths if "/T0" in path]


def push(repo, tmp_path):
    repo.git("init", "-q", "--bare", str(tmp_path / "origin.git"))
    command = ["git", "push", "-q", str(tmp_path / "origin.git"), "main"]
    return subprocess.run(command, cwd=repo.root, capture_output=True, text=True)


@pytest.mark.parametrize("how", ["by git", "by hand", "removed from the index"])
def test_the_next_write_commits_the_rename_and_what_a_stale_copy_lacks(repo, how):
    copy = repo.text()
    repo.ask()
    if how == "by git":
        repo.git("mv", OLD, NEW)
    elif how == "by hand":
        (repo.root / OLD).unlink()
    else:
        repo.git("rm", "-q", OLD)
    repo.write(NEW, copy)
    assert "Q-1" in repo.run("inbox").out
    repo.answer()
    assert orders_in(repo) == [NEW]
    assert repo.git("status", "--porcelain") == ""
    assert repo.json("audit") == []


def test_repair_commits_the_rename_too(repo):
    copy = repo.text()
    repo.ask()
    repo.git("mv", OLD, NEW)
    repo.write(NEW, copy)
    repair.repair(repo.home())
    assert orders_in(repo) == [NEW]
    assert repo.order().question(1)


def test_a_writer_that_is_killed_leaves_no_half_of_the_rename(repo, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    repo.ask()
    repo.git("mv", OLD, NEW)
    with monkeypatch.context() as patch:
        patch.setattr(Writer, "commit", killed)
        with pytest.raises(KeyboardInterrupt):
            repo.answer()
    repo.new("Another")
    assert orders_in(repo) == [NEW, "workorders/T0002-another.md"]


def test_the_rename_is_pushed_to_the_shared_branch(repo, tmp_path):
    repo.ask()
    repo.git("init", "-q", "--bare", str(tmp_path / "origin.git"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    repo.run("remote setup")
    repo.path().rename(repo.root / ".ticketd" / NEW)
    repo.answer()
    assert orders_in(repo, "ticketd/orders") == [NEW]
    assert repo.git("-C", ".ticketd", "status", "--porcelain") == ""


def test_an_order_with_another_suffix_is_no_rename(repo):
    repo.edit("id: T0001", "id: T0001-A")
    repo.ask()
    repo.path().unlink()
    repo.write(NEW, "---\nid: T0001-B\nstatus: PENDING\n---\n")
    assert not repo.order().questions


@posix_only("git runs hooks through sh")
def test_a_committed_copy_can_be_deleted_and_then_pushed(repo, tmp_path):
    repo.ask()
    repo.write(NEW, repo.text())
    repo.commit()
    git_hooks.install(repo.home())
    assert "duplicate-id" in push(repo, tmp_path).stderr
    repo.git("rm", "-q", NEW)
    repo.commit()
    assert push(repo, tmp_path).returncode == 0


def test_a_copy_with_a_record_of_its_own_is_not_deleted_in_silence(repo):
    copy = repo.text()
    repo.ask()
    repo.write(NEW, copy)
    repo.commit()
    repo.git("rm", "-q", OLD)
    assert "record-deleted" in repo.run("lint --staged", code=1).out
