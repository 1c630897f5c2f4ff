"""Orders whose files were deleted or archived."""

import subprocess

import pytest

from tests.support import posix_only
from ticketd.checks import doctor
from ticketd.errors import BadInput
from ticketd.install import git_hooks
from ticketd.ops import repair

FILE = "workorders/T0001-export-invoices.md"


@pytest.fixture
def repo(repo):
    repo.new()
    repo.ask()
    return repo


@pytest.mark.parametrize("order_id", [None, "T0001"])
@pytest.mark.parametrize("how", ["deleted", "staged", "committed"])
def test_repair_brings_a_deleted_order_back(repo, how, order_id):
    text = repo.text()
    repo.path().unlink()
    if how == "staged":
        repo.git("add", "-A")
    if how == "committed":
        repo.commit()
    with pytest.raises(BadInput) as refused:
        repo.answer()
    assert refused.value.hint.endswith("ticketd repair T0001")
    [planned] = repair.repair(repo.home(), order_id, dry_run=True).orders
    assert planned.deleted
    assert not (repo.root / FILE).exists()
    repair.repair(repo.home(), order_id)
    assert repo.text() == text
    assert repo.git("status", "--porcelain") == ""


def test_a_deletion_that_was_repaired_can_be_pushed(repo, tmp_path):
    repo.git("init", "-q", "--bare", str(tmp_path / "origin.git"))
    repo.path().unlink()
    repo.commit()
    git_hooks.install(repo.home())
    assert FILE in repo.run("repair").out
    repo.git("push", "-q", str(tmp_path / "origin.git"), "main")


def test_a_finished_order_comes_back_only_by_its_id(repo):
    repo.edit("status: IN_PROGRESS", "status: ABANDONED")
    repo.commit()
    repo.path().unlink()
    repo.commit()
    assert not repair.repair(repo.home()).orders
    assert repair.repair(repo.home(), "T0001").orders


@pytest.mark.parametrize(
    "target", ["_archive/workorders/T0001-old.md", "done/T0001.md", "T0009-export.md"]
)
def test_an_order_that_moved_was_not_deleted(repo, target):
    repo.write(f"workorders/{target}", repo.text())
    (repo.root / FILE).unlink()
    repo.commit()
    assert not repair.repair(repo.home()).orders


def test_an_archived_order_is_said_to_be(repo):
    repo.write("workorders/_archive/workorders/T0001-old.md", repo.text())
    repo.path().unlink()
    with pytest.raises(BadInput, match="It is archived"):
        repo.answer()


def test_an_order_of_another_branch_is_said_to_be(repo):
    repo.git("switch", "-qc", "feature")
    repo.new("On the side")
    repo.git("switch", "-q", "main")
    with pytest.raises(BadInput, match="T0002 lives on the branch feature") as refused:
        repo.ask("T0002")
    assert refused.value.hint.endswith("git switch feature")
    with pytest.raises(BadInput, match="no active order T0003"):
        repo.ask("T0003")


@posix_only("the hint is pasted into a shell")
def test_the_hint_for_a_deleted_order_archives_it(repo):
    repo.git("rm", "-q", FILE)
    [finding] = repo.json("lint --staged", code=1)
    repair.repair(repo.home(), "T0001")
    command = finding["message"].rpartition("run: ")[2]
    subprocess.run(command, shell=True, cwd=repo.root, check=True)
    repo.run("lint --staged")
    assert "It is archived" in repo.run("show T0001", code=2).err


def test_doctor_names_a_deleted_order_and_an_id_that_two_files_have(repo):
    repo.new("Second")
    repo.write("workorders/T0002-second copy.md", repo.text("T0002"))
    repo.path().unlink()
    repo.commit()
    checks = doctor.repository(repo.home())
    assert [each.fix for each in checks if each.subject == "orders"] == [
        "Run: ticketd lint",
        "Run: ticketd repair T0001",
    ]
