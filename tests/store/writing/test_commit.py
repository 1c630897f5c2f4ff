import json
import stat
import subprocess
import zlib

import pytest

from tests.support import QUESTION, SHARED, needs_corpus, received
from ticketd.errors import GitFailure, Refused
from ticketd.ops import orders
from ticketd.store.git import locked
from ticketd.store.writing import commit


def numbered(number):
    return {"question": f"Is {number} right?"}


@pytest.mark.slow
def test_eight_askers_get_forty_numbers_and_touch_nothing_else(repo):
    repo.new()
    repo.write("staged.txt", "staged\n")
    repo.git("add", "staged.txt")
    repo.write("staged.txt", "staged, then changed\n")
    repo.write("README.md", "unstaged\n")
    before = (
        repo.git("status", "--porcelain"),
        repo.git("diff"),
        repo.git("diff", "--cached"),
    )
    script = r"""for n in 1 2 3 4 5; do
        echo "{\"question\": \"$0, $n?\"}" | ticketd ask T0001 || exit 1
    done"""
    askers = [
        subprocess.Popen(
            ["sh", "-c", script, str(each)], cwd=repo.root, stdout=subprocess.DEVNULL
        )
        for each in range(8)
    ]
    assert [each.wait() for each in askers] == [0] * 8
    questions = repo.order().questions
    assert [each.number for each in questions] == list(range(1, 41))
    assert len({each.asked.text for each in questions}) == 40
    assert (
        repo.git("status", "--porcelain"),
        repo.git("diff"),
        repo.git("diff", "--cached"),
    ) == before


def test_of_eight_answers_one_wins_and_seven_are_shown_it(repo):
    repo.new()
    repo.ask()
    answerers = [
        repo.spawn("answer T0001 Q-1 --by user --json", f"Decision {each}")
        for each in range(8)
    ]
    results = [each.result(None) for each in answerers]
    assert sorted(each.code for each in results) == [0] + [3] * 7
    winner = repo.order().questions[0].answer.text
    for each in results:
        assert (each.json["error"] if each.code else each.json)["answer"][
            "text"
        ] == winner
    assert repo.text().count("**Answer Q-1**") == 1


def test_a_number_that_left_the_order_is_not_used_again(repo):
    repo.new()
    empty = repo.text()
    repo.ask(questions=[numbered(1), numbered(2)])
    repo.path().write_text(empty)
    repo.commit()
    assert repo.ask().questions[0].ref == "Q-3"
    repo.path().write_text(empty)
    repo.git("mv", str(repo.path()), "workorders/T0001-renamed.md")
    repo.commit()
    (repo.root / ".git" / "ticketd" / "state.db").unlink()
    assert repo.ask(questions=numbered(4)).questions[0].ref == "Q-4"


def test_the_index_of_versions_follows_a_reset(repo):
    repo.new()
    start = repo.head()
    repo.ask(questions=numbered(1))
    repo.ask(questions=numbered(2))
    repo.git("reset", "--hard", start)
    repo.git("reflog", "expire", "--expire=now", "--all")
    assert repo.ask().questions[0].ref == "Q-1"


def test_a_stray_answer_line_never_answers_a_new_question(repo):
    repo.new()
    repo.path().write_text(
        repo.text()
        + "\n### Questions for the Tower\n\n- **Answer Q-1**: [A] From an example\n"
    )
    question = repo.ask().questions[0]
    assert (question.ref, question.answer) == ("Q-2", None)


def test_new_never_uses_an_archived_or_deleted_id(repo):
    repo.write("workorders/_archive/workorders/T0007-old.md", "# T0007\n")
    assert repo.new() == "T0008"
    repo.git("rm", "-q", str(repo.path("T0008")))
    repo.commit()
    created = repo.json("new '退款：原卡／購物金?'")
    assert (created["id"], created["path"]) == (
        "T0009",
        "workorders/T0009-退款-原卡-購物金.md",
    )
    assert created["title"] == "退款：原卡／購物金?"
    assert repo.json("new '!!!'")["path"] == "workorders/T0010-order.md"


def test_new_does_not_use_an_id_from_another_branch(repo):
    repo.git("checkout", "-q", "-b", "side")
    repo.new()
    repo.git("checkout", "-q", "main")
    assert repo.new() == "T0002"


def test_the_folder_prefix_and_language_come_from_the_team(repo):
    repo.write(
        "_ct-workorders/_tower-config.yaml",
        "control-tower:\n  project-prefix: CP\nworker_question_timeout: 5\n",
    )
    created = repo.json("new Refunds")
    assert (created["id"], created["language"], created["timeout_minutes"]) == (
        "CP-T0001",
        "zh-TW",
        5,
    )
    assert repo.ask("t0001").order.id == "CP-T0001"
    assert "#### Q-1：" in repo.text("CP-T0001")
    repo.write("_ct-workorders/AB-T0001-other.md", "# Other\n")
    assert "AB-T0001 or CP-T0001" in repo.json("show T0001", code=2)["error"]["message"]


def test_the_first_order_can_be_the_repositorys_first_commit(make_repo):
    repo = make_repo()
    repo.root.mkdir()
    repo.git("init", "-q")
    assert repo.run("new First").out == "T0001\n"
    assert repo.ask().questions[0].ref == "Q-1"


def test_a_worker_in_mid_rebase_in_its_worktree_asks_into_the_main_checkout(
    repo, tmp_path
):
    repo.new()
    tree = tmp_path / "tree"
    repo.git("worktree", "add", "-q", "-b", "work", str(tree))
    repo.git("-C", str(tree), "rebase", "--root", "--exec", "false", check=False)
    assert (repo.root / ".git/worktrees/tree/rebase-merge").exists()
    repo.run("ask T0001", QUESTION, cwd=tree)
    assert "Q-1" in repo.git("show", "main:workorders/T0001-export-invoices.md")
    assert repo.git("-C", str(tree), "status", "--porcelain") == ""


def test_an_order_that_only_a_worktree_has_reaches_the_main_inbox(repo, tmp_path):
    repo.new()
    tree = tmp_path / "tree"
    repo.git("worktree", "add", "-q", "-b", "work", str(tree))
    pinned = {"CT_HOME": str(tree)}
    assert repo.run("new Side", env=pinned).out == "T0002\n"
    repo.run("ask T0002", QUESTION, cwd=tree)
    assert [each["order"] for each in repo.json("inbox")] == ["T0002"]
    repo.answer("T0002")
    assert "Answer Q-1" in repo.git("show", "work:workorders/T0002-side.md")
    repo.git("mv", "workorders/T0001-export-invoices.md", "T0001.tmp")
    (repo.root / "workorders/_archive/workorders").mkdir(parents=True)
    repo.git(
        "mv", "T0001.tmp", "workorders/_archive/workorders/T0001-export-invoices.md"
    )
    assert [each["id"] for each in repo.json("list")] == ["T0002"]


def test_a_commit_names_the_event_and_holds_no_text_and_skips_hooks(repo):
    repo.new()
    repo.write(
        ".git/hooks/pre-commit", "#!/bin/sh\necho 'The hook says no' >&2\nexit 1\n"
    )
    (repo.root / ".git/hooks/pre-commit").chmod(0o755)
    repo.path().chmod(0o640)
    repo.ask()
    assert repo.git("log", "-1", "--format=%B") == (
        "ticketd: T0001 ask Q-1 (IN_PROGRESS)\n\nTicketd-Event: ask\n"
        "Ticketd-Role: worker\nTicketd-Door: cli"
    )
    assert stat.S_IMODE(repo.path().stat().st_mode) == 0o640
    repo.config(runHooks="true")
    before = repo.text()
    for command in ("answer T0001 Q-1 A --by user", "new Second"):
        assert "The hook says no" in repo.json(command, code=6)["error"]["message"]
    assert (repo.text(), repo.git("status", "--porcelain")) == (before, "")


@pytest.mark.parametrize(
    "marker",
    ["MERGE_HEAD", "rebase-merge", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"],
)
def test_while_writes_are_refused_wait_still_hands_over(repo, marker):
    repo.new()
    repo.ask()
    repo.answer()
    repo.write(f".git/{marker}", repo.head() + "\n")
    before = repo.text()
    with pytest.raises(GitFailure, match="under way"):
        repo.ask(questions=numbered(2))
    result = received(repo.home(), "T0001")
    assert (result.status, repo.text()) == ("answered", before)
    assert "left for later" in result.warnings[0]
    (repo.root / ".git" / marker).unlink()
    received(repo.home(), "T0001")
    assert repo.order().question(1).delivered


def test_gits_lock_is_reported_and_never_deleted(repo, monkeypatch):
    repo.new()
    before = repo.text()
    repo.write(".git/index.lock", "")
    monkeypatch.setattr(locked, "BUSY_SECONDS", 0.05)
    with pytest.raises(GitFailure) as failure:
        repo.ask()
    assert (failure.value.code, repo.text()) == ("git-busy", before)
    assert (repo.root / ".git/index.lock").exists()


def test_a_hand_edit_made_during_a_write_is_kept(repo, monkeypatch):
    repo.new()
    replace, edited = commit.files.replace, []

    def edit_first(path, data, old):
        if not edited:
            edited.append(repo.edit("## Report", "A late thought.\n\n## Report"))
        return replace(path, data, old)

    monkeypatch.setattr(commit.files, "replace", edit_first)
    repo.ask()
    assert "A late thought." in repo.text()
    assert len(repo.order().questions) == 1


def test_a_tracked_order_is_committed_whatever_hides_it_but_no_ignored_one(repo):
    repo.new()
    repo.git("update-index", "--skip-worktree", str(repo.path()))
    repo.ask()
    assert "Q-1" in repo.git("show", f"HEAD:workorders/{repo.path().name}")
    repo.write(".gitignore", "workorders/\n")
    assert ".gitignore" in repo.json("new Second", code=6)["error"]["hint"]
    repo.answer()
    assert "Answer Q-1" in repo.git("show", f"HEAD:workorders/{repo.path().name}")


def test_a_write_that_release_0_1_left_unfinished_is_committed(repo):
    repo.new()
    old = repo.path().read_bytes()
    new = old + b"Half done.\n"
    repo.path().write_bytes(new)
    note = {
        "files": {f"workorders/{repo.path().name}": zlib.crc32(new)},
        "message": "ticketd: T0001 report\n",
        "old": old.decode("latin-1"),
        "new": new.decode("latin-1"),
        "removed": [],
    }
    repo.write(".git/ticketd/intent", json.dumps(note))
    repo.ask()
    assert repo.git("log", "-1", "--format=%s", "HEAD~") == "ticketd: T0001 report"
    assert "+Half done." in repo.git("show", "HEAD~")


def test_the_message_of_a_squash_in_waiting_is_kept(repo):
    repo.new()
    repo.write(".git/SQUASH_MSG", "Squashed\n")
    repo.write(".git/COMMIT_EDITMSG", "Being written\n")
    repo.ask()
    assert (repo.root / ".git/SQUASH_MSG").read_text() == "Squashed\n"
    assert (repo.root / ".git/COMMIT_EDITMSG").read_text() == "Being written\n"


def test_a_wait_is_never_handed_the_answer_to_another_question_with_its_number(repo):
    repo.new()
    repo.git("checkout", "-q", "--detach")
    repo.ask(questions=QUESTION | {"question": "Delete production?"})
    repo.answer()
    other = repo.head()
    repo.git("checkout", "-q", "main")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.ask()
    looks = []

    def switch_after_the_first_look():
        if len(looks) == 1:
            repo.git("checkout", "-q", other)
        return looks.append(1)

    with pytest.raises(Refused, match="Q-1 has left"):
        received(repo.home(), "T0001", cancelled=switch_after_the_first_look)


def test_a_wait_warns_of_a_hand_written_answer_that_no_command_would_take(repo):
    repo.new()
    repo.ask(questions=[QUESTION | {"kind": "publish"}, QUESTION])
    repo.path().write_text(
        repo.text() + "- **Answer Q-1**: [A] (tower)\n- **Answer Q-2**: [Z] (user)\n"
    )
    first, second = received(repo.home(), "T0001").warnings
    assert "the user's to decide" in first
    assert "does not offer" in second


def test_a_wait_follows_a_renamed_order(repo):
    repo.new()
    repo.ask()
    waiter = repo.spawn("wait T0001")
    repo.run("wait T0001 --for 1", code=4)
    repo.git("mv", str(repo.path()), "workorders/T0001-better.md")
    repo.commit()
    repo.answer()
    assert "Half up" in waiter.result().out


def test_a_symbolic_link_is_not_written_through(repo, tmp_path):
    repo.new()
    outside = tmp_path / "outside.md"
    outside.write_text("---\nid: T0002\nstatus: PENDING\n---\n")
    (repo.root / "workorders/T0002-link.md").symlink_to(outside)
    assert (
        "symbolic link" in repo.json("ask T0002", QUESTION, code=3)["error"]["message"]
    )
    assert outside.read_text() == "---\nid: T0002\nstatus: PENDING\n---\n"


def test_ask_warns_of_uncommitted_work_on_the_orders_files(repo):
    repo.new()
    repo.edit(
        "status: PENDING\n",
        "status: PENDING\naffects_files:\n  - src/*.py（and its tests）\n  - docs/\n",
    )
    for path in ("src/a.py", "docs/b.md", "other.txt"):
        repo.write(path, "new\n")
    assert "uncommitted changes to docs/b.md, src/a.py." in repo.ask().warnings[-1]


@needs_corpus
@pytest.mark.slow
def test_every_real_order_takes_a_question_and_keeps_its_lines(repo):
    originals = sorted((SHARED / "corpus" / "legacy").glob("*.md"))
    for original in originals:
        repo.write(f"_ct-workorders/{original.name}", original.read_bytes())
    repo.commit()
    for original in originals:
        order_id = original.name[:5]
        orders.start(repo.home(), order_id)
        repo.ask(order_id)
        repo.answer(order_id)
        assert received(repo.home(), order_id).questions[0].answer.choices == ("A",)
        now = iter(repo.path(order_id).read_bytes().splitlines(keepends=True))
        lines = original.read_bytes().splitlines(keepends=True)
        status = next(n for n, line in enumerate(lines) if "**狀態**".encode() in line)
        assert all(line in now for n, line in enumerate(lines) if n != status), (
            original.name
        )
