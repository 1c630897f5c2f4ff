"""Orders whose files were deleted or archived."""

import pytest

from ticketd.errors import BadInput
from ticketd.ops import repair
from ticketd.ops.setup import git_hooks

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
