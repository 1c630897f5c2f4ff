"""Results and dependencies, through the installed command."""

import pytest

from tests.night import Agent
from tests.support import posix_only

pytestmark = [pytest.mark.slow, posix_only("the workers are shell scripts")]

EACH_TRY = "save $id.txt $id.$try; finish"


def chain(repo, length=2):
    repo.new()
    for number in range(1, length):
        repo.run(f"new Next --after T000{number}")


def results(repo):
    return {each["id"]: each["result"] for each in repo.json("status")}


def states(repo):
    return [each and each["state"] for _, each in sorted(results(repo).items())]


def files(repo, branch):
    listed = repo.git("ls-tree", "--name-only", branch).split()
    return [name for name in listed if name.endswith(".txt")]


def sizes(repo):
    return [each["size"]["files"] for each in repo.json("digest --since 1h")["orders"]]


def test_an_overruled_decision_is_carried_through_all_that_was_built_on_it(repo):
    chain(repo, 3)
    repo.run("start T0001")
    repo.ask()
    repo.answer(by="tower")
    agent = Agent(repo, EACH_TRY)
    agent.work("--check true T0001 T0002 T0003")
    assert states(repo) == ["ready"] * 3
    repo.run("new Last --after T0003")

    said = repo.run("revise T0001 Q-1 B --reopen --by user", "Finance wants it").err
    assert "Built on T0001: T0002, T0003." in said
    assert "Waiting for T0001: T0004." in said
    assert states(repo) == [None, "stale", "stale", None]
    assert "T0002 is stale: T0001 was reopened" in repo.run("status").out
    assert "check passed" not in repo.run("digest").out
    assert repo.json("show T0003")["result"]["why"] == "T0002 is stale"
    assert "(stale)" in repo.run("list").out

    assert "T0002" in agent.work("--dry-run").out.partition("T0003")[0]
    agent.work("--check true")
    assert agent.starts[3:] == ["T0001", "T0002", "T0003", "T0004"]
    assert repo.git("show", "work/T0004:T0001.txt") == "T0001.2"
    for news in ("Finance wants it", "T0001.txt |"):
        assert news in agent.brief("T0002", 2)
    assert states(repo) == ["ready"] * 4
    assert sizes(repo) == [1] * 4


def test_a_dropped_branch_holds_its_dependant_back(repo):
    chain(repo)
    agent = Agent(repo)
    agent.work("T0001")
    checked = repo.git("rev-parse", "work/T0001")
    repo.git("branch", "-D", "work/T0001")
    assert f"git branch work/T0001 {checked[:9]}" in agent.work(code=5).out
    assert agent.starts == ["T0001"]
    assert results(repo)["T0001"] is None
    repo.git("branch", "mine", checked)
    agent.work()
    assert files(repo, "work/T0002") == ["T0001.txt", "T0002.txt"]


def test_a_commit_that_was_rebased_out_of_the_base_does_not_come_back(repo):
    repo.write("secret.txt", "Oops\n")
    repo.commit()
    secret = repo.head()
    repo.new()
    agent = Agent(repo, "test $try = 1 && save; finish")
    agent.work()
    repo.git("rebase", "-q", "--onto", f"{secret}^", secret)
    assert results(repo)["T0001"]["why"].startswith("main no longer has")
    repo.run("new Next --after T0001")
    agent.work()
    assert files(repo, "work/T0002") == ["T0001.txt", "T0002.txt"]
    assert secret not in repo.git("rev-list", "--branches")
    assert states(repo) == ["ready", "ready"]


def test_a_cancelled_dependency_is_taken_out_of_the_branch(repo):
    chain(repo)
    agent = Agent(repo, "test $try = 1 && save; finish")
    agent.work()
    repo.edit("status: DONE", "status: ABANDONED")
    repo.commit()
    assert results(repo)["T0002"]["why"] == "T0001 was cancelled"
    agent.work(code=5)
    repo.edit("[T0001]", "[]", "T0002")
    repo.commit()
    agent.work()
    assert files(repo, "work/T0002") == ["T0002.txt"]
    assert results(repo)["T0002"]["state"] == "ready"


def test_a_squash_below_a_dependency_is_not_made_again(repo):
    chain(repo, 3)
    agent = Agent(repo)
    agent.work("T0001 T0002")
    repo.git("merge", "--squash", "work/T0001")
    repo.commit()
    repo.git("rm", "-q", "T0001.txt")
    repo.commit()
    assert states(repo) == ["landed", "ready", None]
    agent.work()
    assert files(repo, "work/T0003") == ["T0002.txt", "T0003.txt"]
    assert sizes(repo) == [1, 1, 1]


def test_a_chain_that_is_squashed_as_one_has_landed(repo):
    chain(repo)
    Agent(repo, "save same.txt; finish").work()
    repo.git("switch", "-q", "work/T0002")
    assert "landed" not in states(repo)  # The user is only looking at it.
    repo.git("switch", "-q", "main")
    repo.git("merge", "--squash", "work/T0002")
    repo.commit()
    assert states(repo) == ["landed", "landed"]


def test_an_order_with_no_commit_has_no_change_and_has_not_landed(repo):
    chain(repo)
    ran = Agent(repo, "finish").work("--check true")
    assert "merged" not in ran.out + ran.err
    assert ran.out.count("no change") >= 2
    assert [each["why"] for each in results(repo).values()] == ["no change"] * 2
    assert states(repo) == ["ready"] * 2


def test_a_partial_result_releases_its_dependants_once_it_is_merged(repo):
    chain(repo)
    agent = Agent(repo, "save; finish --status PARTIAL")
    agent.work(code=5)
    assert agent.starts == ["T0001"]
    repo.git("merge", "-q", "--no-edit", "work/T0001")
    agent.does("save; finish")
    agent.work()
    assert files(repo, "work/T0002") == ["T0001.txt", "T0002.txt"]


def test_a_commit_by_hand_is_checked_before_anything_is_built_on_it(repo):
    chain(repo)
    agent = Agent(repo, "rm -f bad.txt; save; finish")
    check = "--check 'test ! -e bad.txt'"
    agent.work(f"{check} T0001")
    repo.git("switch", "-q", "work/T0001")
    repo.write("bad.txt", "By hand\n")
    repo.commit()
    repo.git("switch", "-q", "main")
    assert states(repo) == ["unchecked", None]
    assert "check passed" not in repo.run("digest").out
    agent.work(check)
    assert agent.starts == ["T0001", "T0001", "T0002"]
    assert files(repo, "work/T0002") == ["T0001.txt", "T0002.txt"]


@pytest.mark.parametrize(
    ("branch", "subject"), [("feat/t0001-export", "Export"), ("wip", "T0001: export")]
)
def test_work_on_another_tools_branch_is_found(repo, branch, subject):
    chain(repo)
    repo.git("switch", "-qc", branch)
    repo.write("theirs.txt", "Done elsewhere\n")
    repo.commit(subject)
    repo.git("switch", "-q", "main")
    repo.edit("status: PENDING", "status: DONE")
    repo.commit()
    repo.git("switch", "-qc", f"{branch}-2")
    repo.write("rival.txt", "Another try\n")
    repo.commit(subject)
    repo.git("switch", "-q", "main")
    agent = Agent(repo)
    assert f"{branch}-2" in agent.work(code=5).out
    repo.git("branch", "-D", f"{branch}-2")
    agent.work()
    assert files(repo, "work/T0002") == ["T0002.txt", "theirs.txt"]


def test_the_digest_warns_of_an_edited_check_and_of_deleted_tests(repo):
    repo.write("check.sh", "test -e README.md\n")
    repo.write("tests/test_old.py", "def test_old():\n    assert 1\n")
    repo.write("tests/test_two.py", "def test_one(): ...\ndef test_two(): ...\n")
    repo.commit()
    repo.new()
    script = ": > check.sh; rm tests/test_old.py; save tests/test_two.py; finish"
    ran = Agent(repo, script).work("--check 'sh ./check.sh'")
    expected = [
        "it edits the check itself: check.sh",
        "it deletes tests: tests/test_old.py, 2 in tests/test_two.py",
    ]
    assert repo.json("digest")["orders"][0]["warnings"] == expected
    assert f"warning: {expected[0]}" in ran.out


@pytest.mark.parametrize(
    "head",
    [
        "---\nstatus: PENDING\n---\n# Next\n\n- **前置工單**：T0001（匯出）\n",
        "---\nstatus: PENDING\ndependencies:\n  - T0001\n---\n# Next\n",
    ],
)
def test_a_dependency_in_another_spelling_is_waited_for(repo, head):
    repo.new()
    repo.write("workorders/T0002-next.md", head)
    repo.commit()
    Agent(repo).work()
    assert files(repo, "work/T0002") == ["T0001.txt", "T0002.txt"]


def test_work_names_every_order_that_it_leaves_out(repo):
    heads = ["title: Editor: export", "status: TODO", "title: Bare", "status: PAUSED"]
    for number, head in enumerate(heads, 1):
        repo.write(f"workorders/T000{number}-do.md", f"---\n{head}\n---\n")
    repo.commit()
    ran = Agent(repo).work()
    lines = [line for line in (ran.out + ran.err).splitlines() if "is left out" in line]
    causes = ["The YAML is broken", "TODO", "no status", "PAUSED"]
    for number, (line, cause) in enumerate(zip(lines, causes, strict=True), 1):
        assert f"T000{number}" in line
        assert cause in line
