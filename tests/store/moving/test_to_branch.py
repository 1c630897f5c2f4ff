import pytest

from tests.support import QUESTION
from ticketd.errors import Refused
from ticketd.install import placing
from ticketd.ops.asking import ask
from ticketd.protocol import inputs
from ticketd.protocol.moves import transitions
from ticketd.store import orders
from ticketd.store.orders import locate

INIT = "init --branch --hosts none"
ORDER = "workorders/T0001-export-invoices.md"
SECOND = QUESTION | {"question": "And here?"}


def move(repo):
    return placing.to_own_branch(repo.home(), None, dry_run=False)


def move_back(repo):
    return placing.to_code_branch(repo.home(), dry_run=False)


def on_branch(repo):
    return repo.git("ls-tree", "-r", "--name-only", "ticketd/orders").splitlines()


@pytest.mark.slow
def test_a_waiter_and_the_daemon_follow_a_question_there_and_back(either):
    repo = either
    repo.new()
    repo.ask(questions=[QUESTION, SECOND])
    waiters = [repo.spawn(f"wait T0001 Q-{number} --json") for number in (1, 2)]
    repo.run("wait T0001 --for 1", code=4)
    for number, flag in enumerate(["--branch", "--no-branch"], 1):
        repo.run(f"init {flag} --hosts none")
        repo.answer(number=number)
        assert waiters[number - 1].result().json["questions"][0]["delivered"]
    assert repo.wakes == ["T0001 question"]
    assert repo.git("status", "--porcelain") == ""
    assert not (repo.root / ".ticketd").exists()


def test_the_move_is_one_commit_that_leaves_staged_work_alone(repo):
    repo.new()
    repo.ask()
    repo.edit("## Report", "Not committed yet.\n\n## Report")
    repo.write("code.py", "staged\n")
    repo.git("add", "code.py")
    repo.write("code.py", "not staged\n")
    repo.run("hooks install")
    repo.config(runHooks=True)
    before = repo.head()
    assert (
        repo.json(f"{INIT} --dry-run")["next"] == "ticketd init --branch --hosts none"
    )
    assert (repo.head(), on_disk(repo)) == (before, [ORDER])

    assert repo.json(INIT)["warnings"] == []
    assert repo.git("diff", "--name-status", "--no-renames", before, "HEAD") == (
        f"A\tworkorders/MOVED.md\nD\t{ORDER}"
    )
    assert repo.git("status", "--porcelain") == "AM code.py"
    assert "Not committed yet." in repo.text()
    moved = repo.head()
    repo.answer()
    assert repo.json(INIT)["changes"] == []
    assert (repo.new("Second"), repo.head()) == ("T0002", moved)


def on_disk(repo):
    found = repo.root.glob("workorders/*")
    return [str(path.relative_to(repo.root)) for path in found]


def test_a_project_without_orders_gets_no_commit(repo):
    before = repo.head()
    repo.run(f"{INIT} --language zh-TW")
    repo.new()
    assert (repo.head(), repo.git("status", "--porcelain")) == (before, "")
    assert repo.path().parent == repo.root / ".ticketd/_ct-workorders"


def test_log_and_audit_see_both_histories(repo):
    repo.new()
    commits = []
    for step in (move, move_back, move):
        repo.ask(questions={"question": f"Number {len(commits)}?"})
        commits.append(repo.git("-C", repo.home().main.root, "rev-parse", "HEAD"))
        step(repo)
    assert [each["commit"] for each in repo.json("log")] == commits
    assert repo.run("audit").code == 0
    repo.edit("Number 0?", "Reworded?")
    repo.git("-C", ".ticketd", "commit", "-qam", "Reword")
    assert "record-reworded" in repo.run("audit", code=1).out


def test_a_stale_or_deleted_file_loses_no_record_in_the_move(repo):
    repo.new()
    stale = repo.text()
    repo.ask()
    repo.new("Second")
    repo.path().write_text(stale + "\nNotes.\n")
    repo.path("T0002").unlink()
    move(repo)
    assert len(on_branch(repo)) == 2
    text = repo.git("show", f"ticketd/orders:{ORDER}")
    assert "Round half up" in text
    assert "Notes." in text


def test_old_branches_and_worktrees_keep_their_folder_but_it_is_not_read(
    repo, make_repo
):
    repo.new()
    repo.git("branch", "old")
    repo.edit("## Report", "Later.\n\n## Report")
    repo.commit()
    side = make_repo("side")
    repo.git("worktree", "add", "-q", "-b", "side", str(side.root))
    side.write(
        "workorders/T0009-only-here.md", "---\nid: T0009\nstatus: PENDING\n---\n"
    )
    side.commit()
    move(repo)
    repo.git("switch", "-q", "old")
    heads = repo.head(), side.head()
    repo.ask()
    side.ask("T0009")
    side.answer()
    assert (repo.head(), side.head()) == heads
    assert repo.order().questions[0].answer
    assert "Q-1" not in (side.root / ORDER).read_text()
    assert move(side).warnings == []
    side.write(ORDER, "Written in the old place.\n")
    assert "is not read" in move(side).warnings[0]


def test_an_order_archived_in_between_stays_archived(repo):
    repo.new()
    move(repo)
    move_back(repo)
    archived = ORDER.replace("/", "/_archive/workorders/")
    (repo.root / archived).parent.mkdir(parents=True)
    repo.git("mv", ORDER, archived)
    repo.commit()
    move(repo)
    assert on_branch(repo) == [archived]


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (lambda repo: repo.git("branch", "ticketd"), "has a branch ticketd"),
        (lambda repo: repo.git("branch", "ticketd/orders"), "shares its history"),
        (lambda repo: repo.write(".ticketd/mine", ""), ".ticketd exists"),
        (
            lambda repo: repo.write(".gitattributes", "*.md filter=crypt"),
            "filter crypt",
        ),
    ],
)
def test_an_obstacle_is_named_and_nothing_moves(repo, prepare, cause):
    repo.new()
    prepare(repo)
    before = repo.git("for-each-ref"), repo.git("status", "--porcelain")
    with pytest.raises(Refused, match=cause):
        move(repo)
    assert (repo.git("for-each-ref"), repo.git("status", "--porcelain")) == before


def test_the_hint_for_a_name_that_is_taken_works(repo):
    repo.git("branch", "ticketd")
    hint = repo.json(INIT, code=3)["error"]["hint"]
    repo.run(hint.partition(": ticketd ")[2] + " --hosts none")
    repo.new()
    assert repo.git("ls-tree", "-r", "--name-only", "ticketd-orders") == ORDER


def test_a_write_that_waited_for_the_move_goes_to_the_new_home(repo):

    repo.new()
    home = repo.home()
    file = locate(home, "T0001")
    move(repo)
    moved = repo.head()
    orders.write(home, file, "start", "worker", transitions.start)
    ask.ask(home, "T0001", inputs.questions(QUESTION))
    assert (repo.head(), len(repo.order().questions)) == (moved, 1)


@pytest.mark.parametrize("is_meant", [False, True])
def test_a_lost_question_moves_or_keeps_its_number(repo, is_meant):
    repo.new()
    for number, step in enumerate([move, move_back], 1):
        before = repo.text()
        asked = repo.ask(questions={"question": f"What of {number}?"})
        assert asked.questions[0].number == number
        repo.path().write_text(before)
        repo.git("-C", repo.home().main.root, "commit", "-qam", "Lose the question")
        if is_meant:
            repo.run("repair T0001 --accept")
        step(repo)
        assert (f"What of {number}?" in repo.text()) != is_meant
    assert repo.ask().questions[0].number == 3


def test_the_branch_is_mentioned_once(repo):
    assert "init --branch" in repo.run("init --hosts none").out
    assert repo.run("new First").err == ""
