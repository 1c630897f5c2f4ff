import weakref

import pytest

from ticketd.store.git import libgit2


@pytest.mark.parametrize("packed", [False, True])
def test_a_linked_worktree_sees_the_refs_that_git_lists(repo, packed):
    repo.new()
    linked = repo.root.with_name("linked")
    repo.git("worktree", "add", "-q", "-b", "work/訂單/T1", str(linked))
    repo.git("branch", "workshop")
    repo.git("branch", "work/T2")
    if packed:
        repo.git("pack-refs", "--all")
    repo.git("branch", "work/T3")
    repo.write(".git/refs/heads/work/T4.lock", "")
    prefix = "refs/heads/work/"
    listed = repo.git("for-each-ref", "--format=%(refname)", prefix).split()
    assert len(listed) == 3
    found = libgit2.targets(libgit2.opened(linked), (prefix,))
    assert list(found.items()) == [(each, repo.head()) for each in listed]

    repo.git("update-ref", f"refs/replace/{repo.head()}", repo.head())
    if packed:
        repo.git("--no-replace-objects", "pack-refs", "--all")
    assert libgit2.opened(linked) is None


def test_a_repository_is_freed_without_a_collection(repo):
    """The daemon opens several for each commit, and collects seldom."""
    repo.new()
    opened = libgit2.opened(repo.root)
    assert libgit2.has_ref(opened, "refs/heads/main")
    assert not libgit2.has_ref(opened, "refs/heads/gone")
    left = weakref.ref(opened)
    del opened
    assert left() is None
