"""Losses that are committed already."""

import shutil

import pytest

from tests.spec.pages import valid
from ticketd.install import git_hooks
from ticketd.ops import repair
from ticketd.store.git import program
from ticketd.store.orders import locate

FILE = "workorders/T0001-export-invoices.md"


def commit_unchecked(repo):
    repo.git("commit", "-qam", "By hand", "--no-verify")


@pytest.fixture
def repo(repo, tmp_path):
    repo.new()
    repo.git("init", "-q", "--bare", str(tmp_path / "origin.git"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    repo.git("push", "-qu", "origin", "main")
    return repo


@pytest.fixture
def lossy(repo):
    copy = repo.text()
    repo.ask()
    repo.answer()
    repo.write(FILE, copy + "Half done.\n")
    commit_unchecked(repo)
    return repo


@pytest.mark.slow
def test_a_loss_is_noticed_repaired_and_can_then_be_pushed(lossy):
    repo, guilty = lossy, lossy.head()
    git_hooks.install(repo.home())
    assert "ticketd repair T0001" in repo.run("status").err
    assert "ticketd repair T0001" in repo.run("doctor", code=None).out
    repo.git("push", "-q", check=False)
    assert repo.git("rev-parse", "origin/main") != guilty

    planned = valid("repair", repo.json("repair --dry-run"))
    assert "the answer to Q-1" in planned["orders"][0]["restored"]
    assert repo.head() == guilty
    assert "Q-1" in repo.run("repair").out
    assert repo.git("rev-parse", "HEAD~") == guilty
    assert "Half done." in repo.text()
    assert repo.order().status == "IN_PROGRESS"
    assert "As the ledger does" in repo.run("wait T0001").out
    assert "repair" not in repo.run("status").err
    assert repo.json("repair")["orders"] == []
    repo.git("push", "-q")
    assert guilty[:7] in repo.run("audit", code=1).out


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.slow
def test_a_removed_secret_can_be_accepted(repo, committed):
    repo.ask()
    repo.answer(text="Use the token hunter2")
    repo.edit("hunter2", "in the vault")
    if committed:
        commit_unchecked(repo)
    git_hooks.install(repo.home())
    worker = {"TICKETD_ROLE": "worker"}
    assert repo.run("repair --accept --json", code=3, env=worker).error == "wrong-role"
    assert "the answer to Q-1" in repo.run("repair T0001 --accept").out
    shutil.rmtree(repo.home().state_dir / "sums", ignore_errors=True)
    assert repair.repair(repo.home()).orders == []
    assert "in the vault" in repo.run("wait T0001").out
    assert "hunter2" not in repo.text()
    repo.git("push", "-q")


def test_accepting_all_does_not_accept_a_stale_copy(repo):
    copy = repo.text()
    repo.ask()
    repo.write(FILE, copy)
    assert repair.repair(repo.home(), accept=True).orders == []


def test_the_first_answer_holds_though_a_commit_has_dropped_it(repo):
    repo.ask()
    copy = repo.text()
    repo.answer(letters="A")
    repo.write(FILE, copy)
    commit_unchecked(repo)
    assert repo.json("answer T0001 Q-1 B --by user", code=3)["error"]
    assert repo.order().question(1).answer.choices == ("A",)


def test_an_answer_that_a_commit_has_put_in_an_empty_place_holds(repo):
    repo.ask()
    copy = repo.text()
    repo.answer(letters="A")
    for text in (copy, copy + "- **Answer Q-1**: [B] (user)\n"):
        repo.write(FILE, text)
        commit_unchecked(repo)
    assert repair.repair(repo.home()).orders == []
    assert repo.order().question(1).answer.choices == ("B",)


@pytest.mark.parametrize("damage", ["```\n", "<<<<<<< a\n=======\n>>>>>>> b\n"])
def test_committed_damage_is_mended_from_history(repo, damage):
    repo.ask()
    before = repo.order()
    repo.edit("## Report\n", "## Report\n" + damage)
    commit_unchecked(repo)
    assert repo.run("wait T0001 --json", code=3).error == "damaged-order"
    [done] = repair.repair(repo.home(), "T0001").orders
    assert damage in done.kept.read_text("utf-8")
    assert repo.order() == before


def test_an_order_beyond_mending_is_named_and_holds_no_other_up(lossy):
    lossy.write("workorders/T0002-broken.md", "---\nstatus: [\n---\n")
    lossy.commit()
    done = repair.repair(lossy.home())
    assert [each.file.id for each in done.orders] == ["T0001"]
    assert "T0002-broken.md" in done.warnings[0]


def test_a_loss_is_followed_through_a_rename_but_not_into_a_namesake(lossy):
    lossy.git("mv", FILE, "workorders/T0001-better.md")
    lossy.commit()
    lossy.write(
        "workorders/T0001-B-other.md", "---\nid: T0001-B\nstatus: PENDING\n---\n"
    )
    lossy.commit()
    done = repair.repair(lossy.home()).orders
    assert [each.file.name for each in done] == ["T0001-better.md"]


def test_noticing_walks_only_the_new_commits(lossy, monkeypatch):
    file = locate(lossy.home(), "T0001")
    assert file.standing().lost
    lossy.write("README.md", "More.\n")
    lossy.commit()
    calls, attempt = [], program.attempt

    def noting(cwd, *args, **options):
        calls.append((args, options.get("stdin", b"")))
        return attempt(cwd, *args, **options)

    monkeypatch.setattr(program, "attempt", noting)
    assert file.standing().lost
    assert file.standing().lost
    [compared] = [given for args, given in calls if args[0] == "diff-tree"]
    assert [line.split()[0] for line in compared.decode().splitlines()] == [
        lossy.head()
    ]


def test_a_message_whose_receipt_a_commit_lost_is_not_delivered_again(repo):
    repo.run("tell T0001 --by user", "Drop the old table")
    copy = repo.text()
    assert "Drop the old table" in repo.run("wait T0001 --for 0").out
    repo.write(FILE, copy + "Half done.\n")
    commit_unchecked(repo)
    [repaired] = repo.json("repair")["orders"]
    assert "the receipt for a message" in repaired["restored"]
    assert "Drop the old table" not in repo.run("wait T0001 --for 0", code=None).out
