"""One contract for both readers of history."""

import pytest

from tests.lint.scenes import ORDER, PATH, audited, commit, question
from ticketd.store.git import objects

FOLDERS = ["workorders", "_ct-workorders"]


@pytest.mark.parametrize("in_process", [False, True])
def test_the_walk(repo, in_process):
    def blob(revision, path):
        return repo.git("rev-parse", f"{revision}:{path}")

    repo.write(PATH, ORDER)
    repo.git("add", "-A")
    repo.git("commit", "-q", "--amend", "-m", "Root\n\n題目")
    root = repo.head()
    unrelated = commit(repo, "x", path="workorders.txt")
    repo.git("checkout", "-qb", "side")
    side = commit(repo, "y", path="workorders/sub/T0002-稅 [1].md")
    repo.git("checkout", "-q", "main")
    (repo.root / PATH).unlink()
    (repo.root / PATH).symlink_to("elsewhere")
    repo.commit()
    linked = repo.head()
    repo.git("merge", "-q", "-s", "ours", "--no-edit", "side")
    merge = repo.head()

    source = objects.GitProgram(repo.root, in_process=in_process)
    commits = source.walk([merge], [], FOLDERS)
    added = {
        "workorders/sub/T0002-稅 [1].md": (
            None,
            blob(side, "workorders/sub/T0002-稅 [1].md"),
        )
    }
    removed = {PATH: (blob(root, PATH), None)}
    assert {each.id: (each.parents, each.diffs) for each in commits} == {
        root: ((), ({PATH: (None, blob(root, PATH))},)),
        side: ((unrelated,), (added,)),
        linked: ((unrelated,), (removed,)),
        merge: (
            (linked, side),
            ({}, removed | {path: pair[::-1] for path, pair in added.items()}),
        ),
    }
    assert (commits[0].id, commits[-1].id) == (root, merge)
    assert commits[0][2:5] == (
        int(repo.git("log", "-1", "--format=%ct", root)),
        "ticketd tests",
        "Root\n\n題目\n",
    )
    assert [each.id for each in source.walk([merge], [side], FOLDERS)] == [
        linked,
        merge,
    ]
    assert source.walk([], [], FOLDERS) == source.walk([root], [merge], FOLDERS) == []
    assert source.diff(root, side, FOLDERS) == added
    assert (source.names(side, "workorders"), source.names(side, "none")) == (
        ["T0001-invoices.md", "sub"],
        [],
    )
    assert source.merge_base(linked, side) == unrelated
    assert (source.head(), source.blobs([blob(root, PATH), "HEAD:none"])) == (
        merge,
        [ORDER.encode(), None],
    )


def test_audit_of_a_repository_that_libgit2_cannot_open(make_repo):
    repo = make_repo().init("--object-format=sha256")
    commit(repo, ORDER)
    bad = commit(repo, ORDER.replace(question(2), ""))
    assert audited(repo) == [("record-deleted", bad)]
