"""Commits leave a clone as a pack, whole or not at all."""

import subprocess

import pytest

from tests.support import Repo
from ticketd.errors import GitFailure
from ticketd.store.git import clones, cloning, work_branches

BRANCH = "work/T0001"


def start(words, stdin):
    return subprocess.run(words, input=stdin, capture_output=True)


def workspace_of(repo):
    inside = Repo(repo.root.with_name("workspace"))
    inside.root.mkdir()
    clone = clones.Clone(inside.root, start)
    cloning.make(repo.home(), clone, BRANCH)
    clone.reset(repo.head())
    return inside, clone


@pytest.mark.parametrize("files", [1, 150])
@pytest.mark.parametrize("kind", ["--no-tags", "--depth=1", "--filter=blob:none"])
def test_a_whole_a_shallow_and_a_partial_repository_get_them(repo, kind, files):
    repo.write("README.md", "Second.\n")
    repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    users = Repo(repo.root.with_name("users"))
    repo.git("clone", "-q", kind, repo.root.as_uri(), str(users.root))
    inside, clone = workspace_of(users)
    for number in range(files):
        inside.write(f"{number}.txt", f"File {number}")
    inside.commit()
    tip = clones.receive_branch(users.root, clone, BRANCH)
    assert tip == inside.head()
    assert users.git("show", f"{tip}:0.txt") == "File 0"
    users.git("fsck", "--connectivity-only", tip)


def test_a_pack_that_lacks_an_object_gets_no_ref(repo):
    inside, _ = workspace_of(repo)
    inside.write("new.txt", "New")
    inside.commit()

    def leaving_one_out(words, stdin):
        if "pack-objects" in words:
            stdin = b"".join(stdin.splitlines(keepends=True)[:-1])
        return start(words, stdin)

    clone = clones.Clone(inside.root, leaving_one_out)
    with pytest.raises(GitFailure, match="missing"):
        clones.keep(repo.root, clone, [inside.head()], "T0001")
    assert repo.git("for-each-ref", "refs/ticketd") == ""


def test_a_malformed_commit_is_refused_if_the_user_has_fetches_checked(repo):
    repo.git("config", "transfer.fsckObjects", "true")
    inside, clone = workspace_of(repo)
    inside.write("commit", f"tree {repo.git('rev-parse', 'HEAD:')}\n\nNo author\n")
    bad = inside.git("hash-object", "-w", "--literally", "-t", "commit", "commit")
    with pytest.raises(GitFailure, match="missingAuthor"):
        clones.receive(repo.root, clone, [bad])


def test_only_an_id_is_taken_for_a_commit(repo):
    _, clone = workspace_of(repo)
    with pytest.raises(GitFailure, match="named no commit"):
        clones.receive(repo.root, clone, ["--all"])


def test_a_branch_that_the_user_has_checked_out_is_not_moved(repo):
    first = repo.head()
    repo.git("switch", "-qc", BRANCH)
    repo.write("mine.txt", "Mine")
    repo.commit()
    with pytest.raises(GitFailure):
        work_branches.move(repo.home(), "T0001", first)
    assert repo.head() != first
