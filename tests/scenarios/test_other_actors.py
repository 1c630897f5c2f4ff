"""Committed records are the truth, whatever agents, editors and git do to the file."""

import shlex

import pytest

from tests.support import QUESTION, posix_only, received, until
from ticketd.ops import orders
from ticketd.ops.answering import decide, messages
from ticketd.protocol.model import By, Status
from ticketd.store.writing.commit import Writer

pytestmark = pytest.mark.installed

FILE = "workorders/T0001-export-invoices.md"


@pytest.fixture
def repo(repo):
    repo.new()
    return repo


def in_head(repo):
    return repo.git("show", f"HEAD:{FILE}")


def revise(repo):
    home = repo.home()
    decide.revise(home, "T0001", 1, decide.decision(home, ["B"], "After all", By.USER))


def test_a_stale_copy_loses_no_question(either):
    repo, copy = either, either.text()
    repo.ask()
    repo.write(FILE, copy + "Exported half of them.\n")
    result = repo.json("wait T0001 --for 0", code=4)
    assert [each["ref"] for each in result["questions"]] == ["Q-1"]
    assert "Q-1" in repo.run("inbox").out
    assert repo.json("show T0001")["status"] == "IN_PROGRESS"
    assert "stale copy" in repo.run("answer T0001 Q-1 A --by user").err
    assert "Exported half of them." in in_head(repo)
    assert in_head(repo).count("Round half up, or truncate?") == 1
    assert repo.git("status", "--porcelain") == ""
    assert repo.json("wait T0001 --for 0")["questions"][0]["answer"]["choices"] == ["A"]


def test_a_stale_copy_loses_no_revision(repo):
    repo.ask()
    repo.answer()
    received(repo.home(), "T0001")
    copy = repo.text()
    revise(repo)
    repo.write(FILE, copy.replace("status: IN_PROGRESS", "status: DONE"))
    assert repo.run("finish T0001 --json", code=3).error == "unseen-revision"
    assert "After all" in repo.run("wait T0001").out
    repo.run("finish T0001")


def test_a_stale_copy_loses_no_status_instruction_message_or_report(repo):
    orders.start(repo.home(), "T0001")
    repo.run("report T0001", "First try")
    copy = repo.text()
    repo.run("report T0001", "Second try")
    orders.finish(repo.home(), "T0001", Status.FAILED)
    orders.renew(repo.home(), "T0001", By.USER, "Use the ledger")
    messages.tell(repo.home(), "T0001", "Mind the cents", By.USER)
    before, text = repo.order(), repo.text()
    repo.write(FILE, copy)
    assert repo.order() == before
    assert (before.status, before.renew_count) == ("PENDING", 1)
    repo.run("repair T0001")
    assert repo.text().split() == text.split()
    assert not (repo.root / "workorders/_kept").exists()


def test_a_stale_copy_saved_just_as_git_commits_is_not_committed(repo, monkeypatch):
    copies = [repo.text() + "Just now.\n"]
    repo.ask()
    head, commit = repo.head(), Writer.commit

    def overtaken(*args):
        if copies:
            repo.write(FILE, copies.pop())
        commit(*args)

    monkeypatch.setattr(Writer, "commit", overtaken)
    monkeypatch.setenv("GIT_EDITOR", "true")
    repo.answer()
    assert repo.git("log", "--format=%B", f"{head}..").startswith(
        "ticketd: T0001 answer"
    )
    assert repo.git("rev-parse", "HEAD~") == head
    assert "#" not in repo.git("log", "-1", "--format=%B")
    assert "Just now." in in_head(repo)
    assert "Answer Q-1" in in_head(repo)


def test_a_line_appended_right_below_a_record_does_not_reword_it(repo):
    repo.ask(questions=[QUESTION, {"question": "Why?"}])
    decide.withdraw(repo.home(), "T0001", 2, "Moot")
    before = repo.order()
    repo.write(FILE, repo.text() + "Exported half of them.\n")
    assert repo.order() == before
    assert not repo.answer().warnings
    assert in_head(repo).endswith("\n\nExported half of them.")


def test_what_is_new_in_the_file_counts_at_once(repo):
    copy = repo.text()
    repo.ask()
    repo.edit("status: IN_PROGRESS", "status: PAUSED")
    assert repo.order().status == "PAUSED"
    question = "### Questions for the Tower\n\n#### Q-2: Which zone?\n"
    repo.write(FILE, copy + question)
    assert [each.number for each in repo.order().questions] == [1, 2]


def test_a_reworded_record_holds_and_the_draft_is_kept(repo):
    repo.ask()
    repo.answer()
    repo.edit("[A] Half up — As", "[B] Truncate — As")
    ran = repo.run("wait T0001 --json")
    assert ran.json["questions"][0]["answer"]["choices"] == ["A"]
    assert "ticketd revise" in " ".join(ran.json["warnings"])
    [kept] = (repo.root / "workorders/_kept").iterdir()
    assert "[B] Truncate — As" in kept.read_text("utf-8")
    assert "[B] Truncate — As" not in in_head(repo)


def test_an_answer_typed_for_a_drafts_own_question_is_not_the_committed_ones(repo):
    copy = repo.text()
    repo.ask()
    own = "#### Q-1: Drop the table?\n- **Answer Q-1**: Yes (user)\n"
    repo.write(FILE, f"{copy}### Questions for the Tower\n\n{own}")
    [question] = repo.order().questions
    assert (question.asked.text, question.answer) == (QUESTION["question"], None)


def test_a_fence_left_open_is_damage_with_its_line(repo):
    repo.ask()
    repo.edit("## Report\n", "## Report\n```sh\nmake\n")
    line = repo.text().split("\n").index("```sh") + 1
    for command in ("wait T0001", "answer T0001 Q-1 A --by user", "show T0001"):
        error = repo.json(command, code=3)["error"]
        assert error["code"] == "damaged-order"
        assert f".md:{line}: The code fence" in error["message"]
        assert "ticketd repair T0001" in error["hint"]
    assert "ticketd repair T0001" in repo.run("status").err
    repo.edit("make\n", "make\n```\n")
    repo.run("wait T0001 --for 0", code=4)


def test_a_rebase_hides_no_question_and_its_conflict_is_damage(repo):
    repo.git("branch", "upstream")
    repo.edit("# T0001", "Ours.\n\n# T0001")
    repo.commit()
    repo.ask()
    repo.git("switch", "-q", "upstream")
    repo.edit("# T0001", "Theirs.\n\n# T0001")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("rebase", "upstream", check=False)
    error = repo.json("wait T0001 --for 0", code=3)["error"]
    assert error["code"] == "damaged-order"
    assert "rebase" in error["hint"]
    repo.git("checkout", "--theirs", FILE)
    repo.git("add", FILE)
    assert "Q-1" not in repo.text()
    assert repo.json("wait T0001 --for 0", code=4)["questions"][0]["ref"] == "Q-1"


def test_the_conflict_of_a_stash_is_never_committed(repo):
    repo.edit("status: PENDING", "status: PAUSED")
    repo.git("stash", "-q")
    repo.ask()
    repo.git("stash", "pop", check=False)
    head = repo.head()
    error = repo.json("answer T0001 Q-1 A --by user", code=3)["error"]
    assert (error["code"], repo.head()) == ("damaged-order", head)
    assert "conflict markers" in error["message"]
    [repaired] = repo.json("repair T0001")["orders"]
    assert "<<<<<<<" in (repo.root / repaired["kept"]).read_text("utf-8")
    assert repo.git("status", "--porcelain", "--untracked-files=no") == ""
    repo.run("answer T0001 Q-1 A --by user")


@posix_only("the hook is a shell script")
@pytest.mark.parametrize("succeeds", [False, True])
def test_an_answer_counts_only_once_its_commit_is_in(either, succeeds, tmp_path):
    repo, entered, go = either, tmp_path / "entered", tmp_path / "go"
    repo.ask()
    waiter = repo.spawn("wait T0001 --json")
    repo.run("wait T0001 --for 0", code=4)
    script = f"touch {shlex.quote(str(entered))}\nuntil [ -e {shlex.quote(str(go))} ]"
    script += f"; do sleep 0.05; done\nexit {0 if succeeds else 1}\n"
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\n" + script)
    (repo.root / ".git/hooks/pre-commit").chmod(0o755)
    repo.config(runHooks="true")
    answering = repo.spawn("answer T0001 Q-1 B --by user")
    try:
        until(entered.exists)
        assert "Answer Q-1" in repo.text()
        assert repo.json("show T0001")["questions"][0]["answer"] is None
        assert "Q-1" in repo.run("inbox").out
        repo.edit("## Report\n", "## Report\nTyped meanwhile.\n")
        assert repo.order().question(1).answer is None
    finally:
        go.touch()
    answering.result(0 if succeeds else 6)
    assert "Typed meanwhile." in repo.text()
    if not succeeds:
        assert "Answer Q-1" not in repo.text()
        repo.config(runHooks="false")
        repo.answer()
    assert "Q-1" not in repo.run("inbox").out
    choices = waiter.result().json["questions"][0]["answer"]["choices"]
    assert choices == ["B" if succeeds else "A"]


@pytest.mark.parametrize("asked", [True, False])
def test_a_worktrees_copy_is_no_home(repo, tmp_path, asked):
    repo.git("worktree", "add", "-q", "-b", "work", str(tmp_path / "linked"))
    if asked:
        repo.ask()
    repo.git(
        "switch", "-q", "-c", "old", repo.git("rev-list", "--max-parents=0", "HEAD")
    )
    for command in ("ask T0001", "wait T0001 --for 0"):
        error = repo.json(command, QUESTION, 3, cwd=tmp_path / "linked")["error"]
        assert error["code"] == "no-home"
        assert "git switch main" in error["hint"]
    repo.git("switch", "-q", "main")
    repo.run("ask T0001", QUESTION, cwd=tmp_path / "linked")


def test_an_older_branch_is_no_home_until_it_has_the_records(repo):
    repo.git("branch", "older")
    repo.ask()
    repo.git("switch", "-q", "older")
    assert repo.run("wait T0001 --for 0 --json", code=3).error == "no-home"
    repo.git("merge", "--squash", "main")
    repo.commit()
    repo.run("answer T0001 Q-1 A --by user")


def test_a_stale_copy_does_not_bring_an_archived_order_back(repo):
    copy = repo.text()
    (repo.root / "workorders/_archive/workorders").mkdir(parents=True)
    repo.git("mv", FILE, "workorders/_archive/workorders/")
    repo.commit()
    repo.write(FILE, copy)
    assert "is archived" in repo.run("ask T0001", QUESTION, code=2).err
    listed = repo.run("list")
    assert "T0001" not in listed.out
    assert "stale copy" in listed.err
