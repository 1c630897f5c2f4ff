import pytest

from tests.lint.scenes import (
    HEAD,
    ORDER,
    PATH,
    VIOLATIONS,
    answer,
    audited,
    commit,
    question,
    staged,
)
from ticketd.install import placing

ARCHIVE = "workorders/_archive/workorders"


@pytest.fixture
def repo(repo):
    commit(repo, ORDER)
    return repo


def merge(repo, *options, text=None):
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "--no-commit", *options, "side", check=False)
    if text:
        repo.write(PATH, text)
    repo.git("add", "-A")
    found = staged(repo)
    repo.git("commit", "-qm", "Merge")
    return found


@pytest.mark.parametrize("rule", VIOLATIONS)
def test_the_offending_commit_is_named_and_neither_the_next_nor_the_repair(repo, rule):
    bad = commit(repo, VIOLATIONS[rule])
    commit(repo, VIOLATIONS[rule] + "\n### Notes\n")
    if rule != "answered-in-advance":
        commit(repo, ORDER)
    assert audited(repo) == audited(repo, libgit2=False) == [(rule, bad)]
    assert audited(repo, f"{bad}..HEAD") == []


def test_the_command(repo, tmp_path):
    bad = commit(repo, VIOLATIONS["record-deleted"], "Tidy up")
    assert (
        f"commit {bad[:10]} Tidy up (ticketd tests)\n{PATH}:"
        in repo.run("audit", code=1).out
    )
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "bare"))
    (finding,) = repo.run(
        "audit HEAD~1..HEAD --json", cwd=tmp_path / "bare", code=1
    ).json
    assert (finding["commit"], finding["rule"]) == (bad, "record-deleted")
    assert repo.run("audit nowhere..HEAD --json", code=2).error == "bad-input"


def test_a_number_is_never_reused(repo):
    deleted = commit(repo, ORDER.replace(question(2), ""))
    repo.write(PATH, ORDER.replace(question(2), question(2, "Something else?")))
    repo.git("add", "-A")
    assert staged(repo) == ["number-reused"]
    repo.commit()
    assert audited(repo) == [
        ("record-deleted", deleted),
        ("number-reused", repo.head()),
    ]


def test_layout_may_change_and_missing_fields_be_added(repo):
    commit(repo, ORDER + "\n#### Q-3: Which name?\n- Answer Q-3: ledger\n")
    mended = (
        ORDER
        + "\n#### Q-3：Which  name?\n\n- **Blocking**: no\n- **Answer Q-3**: ledger\n"
    )
    commit(repo, mended.replace("\n", "\r\n"))
    assert audited(repo) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [("[B] No", "[B] Never"), ("; tower", "; user"), ("is used", "is not")],
)
def test_options_deciders_and_reasons_may_not(repo, old, new):
    assert [("record-reworded", commit(repo, ORDER.replace(old, new, 1)))] == audited(
        repo
    )


def test_moving_an_order_is_fine_and_deleting_it_is_not(repo):
    (repo.root / ARCHIVE).mkdir(parents=True)
    repo.git("mv", PATH, "workorders/T0001-retitled.md")
    repo.commit()
    repo.git("rm", "-q", "workorders/T0001-retitled.md")
    commit(repo, ORDER.replace("T0001", "T0002"), path="workorders/T0002-new-id.md")
    (repo.root / ARCHIVE).mkdir(parents=True, exist_ok=True)
    repo.git("mv", "workorders/T0002-new-id.md", ARCHIVE)
    assert staged(repo) == []
    repo.commit()
    commit(repo, "---\nstatus: PENDING\n---\n", path="workorders/T0003-no-questions.md")
    repo.git("rm", "-q", "workorders/T0003-no-questions.md")
    repo.commit()
    assert audited(repo) == []
    repo.git("rm", "-qr", ARCHIVE)
    repo.commit()
    assert audited(repo) == [("record-deleted", repo.head())]


def test_archiving_hides_no_edit(repo):
    repo.git("rm", "-q", PATH)
    bad = commit(
        repo, VIOLATIONS["record-reworded"], path=f"{ARCHIVE}/T0001-invoices.md"
    )
    assert audited(repo) == [("record-reworded", bad)]


def branch_asks_and_answers(repo):
    repo.git("checkout", "-qb", "side")
    commit(repo, ORDER + question(3))
    commit(repo, ORDER + question(3) + answer(3))


@pytest.mark.parametrize("options", [(), ("--ff", "--squash")])
def test_a_merge_or_a_squash_may_bring_answered_questions(repo, options):
    branch_asks_and_answers(repo)
    assert merge(repo, *options) == []
    repo.git("branch", "-D", "side")
    assert "Q-3" in repo.text()
    assert audited(repo) == []


@pytest.mark.parametrize(
    "message",
    ["Export (#12)", "Export\n\nTicketd-Event: squash", "ticketd: T0001 ask Q-3"],
)
def test_a_squash_is_known_by_its_message_where_its_commits_are_gone(repo, message):
    commit(repo, VIOLATIONS["answered-in-advance"], message)
    assert audited(repo) == []


def test_deleting_the_answer_later_does_not_excuse_writing_it_in_advance(repo):
    bad = commit(repo, VIOLATIONS["answered-in-advance"])
    worse = commit(repo, ORDER + question(3))
    assert audited(repo) == [("answered-in-advance", bad), ("record-deleted", worse)]


def test_a_merge_that_drops_one_side_is_named(repo):
    branch_asks_and_answers(repo)
    assert merge(repo, "-s", "ours") == ["record-deleted"]
    assert (
        audited(repo)
        == audited(repo, "side..main")
        == [("record-deleted", repo.head())]
    )


def test_a_fault_on_a_branch_is_that_commits_and_not_the_merges(repo):
    repo.git("checkout", "-qb", "side")
    bad = commit(repo, VIOLATIONS["record-deleted"])
    assert merge(repo) == [
        "record-deleted"
    ]  # Until a remote has it, the merge can still be stopped.
    assert audited(repo) == [("record-deleted", bad)]
    repo.git("update-ref", "refs/remotes/origin/side", bad)
    repo.git("reset", "-q", "--hard", "HEAD^")
    assert merge(repo) == []


def test_faults_that_only_the_merge_makes(repo):
    repo.git("checkout", "-qb", "side")
    repo.write("workorders/T0002-b.md", "---\nstatus: PENDING\n---\n")
    commit(repo, ORDER + answer(2, "[B] No"))
    repo.git("checkout", "-q", "main")
    repo.write("workorders/T0002-a.md", "---\nstatus: PENDING\n---\n")
    commit(repo, ORDER + answer(2))
    expected = ["conflicting-answers", "duplicate-id", "duplicate-id"]
    assert merge(repo, text=ORDER + answer(2) + answer(2, "[B] No")) == expected
    assert audited(repo) == [(rule, repo.head()) for rule in expected]


def test_a_stale_index_is_told_from_partial_staging_and_from_a_revert(repo):
    commit(repo, ORDER.replace("IN_PROGRESS", "BLOCKED"))
    repo.git("read-tree", "HEAD^")
    assert staged(repo) == ["stale-index"]
    repo.git("read-tree", "HEAD^^")
    assert staged(repo) == ["stale-index"]
    repo.write(PATH, ORDER)
    repo.git("add", "-A")
    assert staged(repo) == []
    repo.write(PATH, ORDER + question(3))
    repo.git("add", "-A")
    repo.write(PATH, ORDER + question(3) + answer(3))
    assert staged(repo) == []


def test_the_first_commit_and_a_folder_of_ones_own(make_repo):
    repo = make_repo("empty")
    repo.write("docs/tickets/T0001-a.md", HEAD + answer(1))
    repo.git("init", "-q")
    repo.config(dir="docs/tickets")
    assert audited(repo) == []
    repo.git("add", "-A")
    assert staged(repo) == ["stale-flag", "answer-without-question"]


def test_orders_may_move_to_their_own_branch_and_back(repo, tmp_path):
    repo.git("init", "-q", "--bare", str(tmp_path / "origin"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin"))
    placing.share(repo.home(), "origin", "orders")
    repo.ask()
    repo.answer(number=3)
    repo.git("rm", "-qr", "workorders")
    assert staged(repo) == []
    repo.commit()
    assert audited(repo) == []
    assert [
        each["event"] for each in repo.json("log T0001") if each["ref"] == "Q-3"
    ] == ["asked", "answered"]
    placing.stop_sharing(repo.home())
    assert audited(repo) == []
    repo.git("rm", "-qr", "workorders")
    assert staged(repo) == ["record-deleted"]
