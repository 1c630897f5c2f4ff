import subprocess

import pytest

from tests.support import program
from ticketd.errors import Refused
from ticketd.install import placing
from ticketd.ops import remote


def move(repo):
    return placing.to_own_branch(repo.home(), None, dry_run=False)


def share(repo, branch=None):
    return placing.share(repo.home(), "origin", branch)


def ids(repo):
    remote.refresh(repo.home(), now=True)
    return sorted(path.name[:5] for path in repo.path().parent.glob("T*"))


@pytest.mark.slow
def test_a_clone_is_told_to_join_and_its_private_copy_is_reconciled(forge):
    first = forge.first
    first.ask()
    first.run("init --branch --hosts none")
    first.git("push", "-q", "origin", "main")
    second = forge.clone("second", join=False)
    error = second.json("list", code=3)["error"]
    assert (error["code"], error["hint"]) == ("no-home", "Run: ticketd remote setup")
    second.run("uninstall")
    with pytest.raises(Refused, match="remote setup in the clone that has them"):
        move(second)

    share(first)
    [warning] = second.json("init --branch --hosts none")["warnings"]
    assert "private copy" in warning
    assert second.git("status", "--porcelain") == ""
    second.answer()
    second.new("Mine")
    second.new("Mine too")
    first.new("Theirs")
    first.edit("## Report", "From the first.\n\n## Report")
    first.git("-C", ".ticketd", "commit", "-qam", "Notes")
    remote.synchronise(first.home())
    assert "Answer Q-1" not in forge.text()

    shared = share(second)
    assert "Answer Q-1" in forge.text()
    assert "From the first." in forge.text()
    assert [path.rpartition("/")[2] for path in shared["kept"]] == ["1-T0002-mine.md"]
    assert ids(first) == ids(second) == ["T0001", "T0002", "T0003"]
    assert second.head() == first.head()

    placing.stop_sharing(second.home())
    second.new("Private again")
    assert (second.head(), ids(first)[-1]) == (first.head(), "T0003")


def test_a_clone_of_a_project_that_began_on_the_branch_must_join_too(forge):
    first = forge.first
    first.git("rm", "-rq", "workorders")
    first.commit()
    move(first)
    made = first.new()
    share(first)
    first.git("push", "-q", "origin", "main")
    second = forge.clone("second", join=False)
    with pytest.raises(Refused, match="has not joined"):
        second.new()
    share(second)
    assert second.order(made).id == made


def test_a_pointer_can_follow_remote_setup(forge):
    share(forge.first)
    move(forge.first)
    assert forge.first.git("ls-files", "workorders") == "workorders/MOVED.md"


@pytest.mark.parametrize("side", ["bare", "first"])
@pytest.mark.parametrize("name", ["ticketd", "ticketd/orders/old"])
@pytest.mark.slow
def test_a_branch_in_the_way_is_named_and_nothing_is_pushed(forge, side, name):
    getattr(forge, side).git("branch", name, "main")
    before = forge.bare.git("for-each-ref")
    with pytest.raises(Refused, match=f"has a branch {name},.*--branch ticketd-orders"):
        share(forge.first)
    assert forge.bare.git("for-each-ref") == before
    assert share(forge.first, "ticketd-orders")["state"] == "synced"


def test_a_local_branch_can_be_shared_under_another_name(forge):
    move(forge.first)
    [warning] = share(forge.first, "orders")["warnings"]
    assert "MOVED.md still names ticketd/orders" in warning
    forge.first.ask()
    assert "ask Q-1" in forge.bare.git("log", "-1", "orders")


def test_shown_signatures_change_nothing(forge, own_machine):
    key = own_machine / "key"
    keygen = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key]
    subprocess.run(keygen, check=True)
    signers = own_machine / "signers"
    signers.write_text(f"* {key.with_suffix('.pub').read_text()}")
    for name, value in {
        "gpg.format": "ssh",
        "gpg.ssh.allowedSignersFile": signers,
        "user.signingKey": key,
        "commit.gpgSign": "true",
        "log.showSignature": "true",
    }.items():
        forge.first.git("config", "--global", name, value)
    share(forge.first)
    second = forge.clone("second", join=False)
    share(second)
    second.edit("## Report", "By hand.\n\n## Report")
    second.git("-C", ".ticketd", "commit", "-qam", "Notes")
    assert second.new("Next") == "T0002"
    assert "By hand." in forge.text()
