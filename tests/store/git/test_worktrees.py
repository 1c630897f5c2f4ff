import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from ticketd.errors import TicketdError
from ticketd.store.git import worktrees


def ensure(repo):
    return worktrees.ensure(repo.home(), "T0001")


def inside(repo, tree, *args, **options):
    return repo.git("-C", str(tree), *args, **options)


@pytest.fixture
def tree(repo):
    """A worktree with a commit of its own, and a draft."""
    made = ensure(repo)
    (made / "README.md").write_text("The worker's.\n")
    inside(repo, made, "commit", "-am", "Work")
    (made / "draft").touch()
    return made


def is_intact(repo, tree):
    status = inside(repo, tree, "status", "--porcelain", "--branch")
    return status == "## work/T0001\n?? draft"


def test_it_starts_at_head_once(repo):
    repo.new()
    base = repo.head()
    assert worktrees.find(repo.home(), "T0001") is None
    assert ensure(repo) == repo.root / ".worktrees/T0001"
    repo.new()
    assert ensure(repo) == worktrees.find(repo.home(), "T0001")
    assert worktrees.tip(repo.home(), "T0001") == base


def test_a_stopped_rebase_is_handed_over_as_it_is(repo, tree):
    repo.write("README.md", "The user's.\n")
    repo.commit()
    inside(repo, tree, "rebase", "main", check=False)
    assert ensure(repo) == tree
    assert "<<<<<<<" in (tree / "README.md").read_text()


@pytest.mark.parametrize("then", [("list",), ("prune",), ("lock", "T0001")])
def test_a_deleted_one_comes_back_from_its_branch(repo, tree, then):
    shutil.rmtree(tree)
    repo.git("worktree", *then)
    ensure(repo)
    assert (tree / "README.md").read_text() == "The worker's.\n"


@pytest.mark.parametrize("then", ["list", "prune"])
def test_it_survives_a_move_of_the_repository(repo, tree, make_repo, then):
    moved = make_repo("moved")
    repo.root.rename(moved.root)
    moved.git("worktree", then)
    assert is_intact(moved, ensure(moved))
    assert "prunable" not in moved.git("worktree", "list")


def test_a_copy_of_the_repository_leaves_the_original_alone(repo, tree, make_repo):
    copy = make_repo("copy")
    shutil.copytree(repo.root, copy.root)
    theirs = ensure(copy)
    assert is_intact(copy, theirs)
    before = worktrees.tip(repo.home(), "T0001")
    inside(copy, theirs, "commit", "--allow-empty", "-m", "In the copy")
    assert inside(repo, tree, "rev-parse", "HEAD") == before


def test_one_that_the_user_moved_is_followed(repo, tree, tmp_path):
    repo.git("worktree", "move", str(tree), str(tmp_path / "elsewhere"))
    assert ensure(repo) == tmp_path / "elsewhere"


def test_a_checkout_that_was_cut_short_is_finished(repo):
    made = ensure(repo)
    (made / "README.md").unlink()
    repo.write(".git/worktrees/T0001/locked", "initializing\n")
    ensure(repo)
    assert inside(repo, made, "status", "--porcelain") == ""


def test_it_stays_ignored_after_a_clean(repo, tree):
    repo.git("clean", "-fdx")
    repo.git("add", "-A")
    assert repo.git("status", "--porcelain") == ""
    assert is_intact(repo, ensure(repo))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("branch work", "beside the branch work\\."),
        ("branch work/T0001/old", "beside the branch work/T0001/old"),
        ("switch -c work/T0001", "is checked out in"),
        ("switch --orphan fresh", "no commit yet"),
        ("init .worktrees/T0001", "not a worktree of this repository"),
    ],
)
def test_what_is_in_the_way_is_named(repo, command, cause):
    repo.git(*command.split())
    branches = repo.git("branch")
    with pytest.raises(TicketdError, match=cause):
        ensure(repo)
    assert repo.git("branch") == branches


def test_fifty_are_made_at_once(repo):
    home = repo.home()
    ids = [f"T{number:04}" for number in range(50)] * 2
    with ThreadPoolExecutor(len(ids)) as pool:
        made = list(pool.map(lambda each: worktrees.ensure(home, each), ids))
    assert len(set(made)) == 50
    assert all((each / "README.md").exists() for each in made)


def test_a_command_waits_out_an_entry_that_is_half_written(repo, tree, monkeypatch):
    name = ".git/worktrees/T0001/commondir"
    repo.write(name, "")
    monkeypatch.setattr("time.sleep", lambda _: repo.write(name, "../..\n"))
    assert tree in dict(repo.home().worktrees)
