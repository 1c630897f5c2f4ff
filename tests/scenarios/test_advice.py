"""What the commands say of other machines, and of fits that lapse."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.morning.test_fitted import agent  # noqa: F401
from tests.night import Agent
from tests.scenarios.test_machines import sharing
from tests.support import posix_only
from ticketd.ops import remote
from ticketd.ops.answering import messages
from ticketd.ops.sessions import going_on
from ticketd.protocol.model import By
from ticketd.protocol.runs import supervision_moves
from ticketd.store import orders
from ticketd.store.remote.network import Link
from ticketd.web import words

pytestmark = pytest.mark.slow


def take(home, machine):
    def move(order, at):
        return supervision_moves.take(order, machine, at, alive="900")

    file = orders.locate(home, "T0001")
    return orders.write(home, file, "take", "supervisor", move)


def test_a_queued_order_is_left_to_the_machines_that_work(forge):
    first, laptop = sharing(forge)
    first.new("Queued")
    link = Link(first.home(), first.home().settings.remote)
    released = take(first.home(), "gone")
    link.give_sign("m1")
    said = laptop.run("status").out
    assert said.count("`ticketd work` on m1 will take it") == 2
    assert "no supervisor" not in said
    assert "To go on" not in said

    home = laptop.home()
    file = orders.locate(home, "T0001")
    assert "on m1 will take it" in going_on.advice(home, file, released.order)
    later = replace(home, clock=lambda: home.clock() + timedelta(minutes=16))
    assert going_on.other_machines(later) == []
    link.withdraw_sign("m1")
    remote.refresh(home, now=True)
    assert "No supervisor has it" in going_on.advice(home, file, released.order)


@posix_only("the worker is a shell script")
def test_the_digest_asks_for_no_supervisor_while_another_machine_works(forge):
    first, _ = sharing(forge)
    Agent(first).work()
    first.new("Queued")
    assert "No supervisor is running" in first.run("digest").out
    Link(first.home(), first.home().settings.remote).give_sign("m1")
    remote.refresh(first.home(), now=True)
    assert "No supervisor is running" not in first.run("digest").out


def test_a_new_clone_is_told_to_share_code_if_the_others_do(forge):
    first = forge.first
    first.run("init --branch --hosts none")
    first.git("push", "-q", "origin", "main")
    first.run("remote setup --code")
    take(first.home(), "m1")
    second = forge.clone("second", join=False)
    second.git("remote", "rename", "origin", "upstream")
    hint = second.json("list", code=3)["error"]["hint"]
    assert hint == "Run: ticketd remote setup upstream --code"
    second.run(hint.removeprefix("Run: ticketd "))
    assert second.order().status == "IN_PROGRESS"


@posix_only("the worker is a shell script")
@pytest.mark.usefixtures("agent")
def test_cancel_and_reopen_name_the_fits_that_lapse(repo):
    [warning] = repo.json("cancel T0002")["warnings"]
    assert warning.startswith("Fitted to T0002: T0003. Those fits have lapsed.")
    assert words.why(warning, "ja").startswith("T0003 の T0002 ")
    [warning] = messages.reopen(repo.home(), "T0001", "More", By.USER).warnings
    assert warning.startswith("Fitted to T0001: T0003. ")


@posix_only("the worker is a shell script")
@pytest.mark.usefixtures("agent")
def test_a_fit_to_what_has_landed_does_not_lapse(repo):
    repo.git("merge", "-q", "work/T0001")
    assert messages.reopen(repo.home(), "T0001", "More", By.USER).warnings == []
