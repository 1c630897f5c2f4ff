"""Orders that stand still or move elsewhere, and what the page says about them."""

import pytest
from playwright.sync_api import expect

from tests.support import Clock, until
from tests.web.scenes import button
from ticketd.ops import daemon, orders
from ticketd.ops.answering import messages
from ticketd.protocol.model import By, Status
from ticketd.supervisor import own_daemon


@pytest.mark.slow
def test_a_blocked_order_shows_its_reason_and_a_renew_says_who_goes_on(repo, visit):
    earlier = repo.home(Clock("2020-01-01T00:00:00+00:00"))
    messages.tell(earlier, "T0001", "Use the old API", By.USER)
    orders.report(repo.home(), "T0001", "The staging key has expired.")
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    page = visit()
    expect(page.locator(".renew")).to_contain_text("The staging key has expired.")
    page.get_by_label("Instruction for the worker").fill("Use the new API")
    button(page, "Renew").click()
    expect(page.get_by_text("To give it a worker, run: ticketd run")).to_be_visible()
    page.get_by_role("link", name="Review").click()
    in_order = ["Use the old API", "Use the new API"]
    expect(page.locator(".message .said")).to_have_text(in_order)
    brief = repo.run("brief T0001").out
    assert brief.index(in_order[0]) < brief.index(in_order[1])


@pytest.mark.slow
@pytest.mark.parametrize("view", ["order/T0001", "digest"])
def test_a_draft_stays_in_view_when_its_order_is_reopened_or_archived(
    repo, visit, view
):
    orders.finish(repo.home(), "T0001", Status.DONE)
    page = visit(view)
    if view == "digest":
        page.get_by_text("Send back", exact=True).click()
    page.get_by_label("What is still to do").fill("Add a test")
    draft = page.locator("[data-ui-draft] textarea")
    messages.reopen(repo.home(), "T0001", "Another reason", By.TOWER)
    expect(page.get_by_text("was not sent")).to_be_visible()
    expect(draft).to_have_value("Add a test")
    archive = repo.path().parent / "_archive" / "workorders"
    archive.mkdir(parents=True)
    repo.git("mv", str(repo.path()), str(archive))
    repo.commit()
    expect(page.locator(".orphan")).to_contain_text("T0001 has changed or gone")
    expect(draft).to_have_value("Add a test")
    expect(draft).to_be_in_viewport()


@pytest.mark.own_daemon
@pytest.mark.slow
def test_work_leaves_its_daemon_to_an_open_page(repo, visit):
    home, page = repo.home(), visit()
    until(lambda: daemon.status(home)["pages"])
    own_daemon._mark(home).write_text(str(daemon.status(home)["pid"]))
    own_daemon.stop(home)
    assert daemon.status(home)["running"]
    page.close()
    until(lambda: not daemon.status(home)["pages"])
    own_daemon.stop(home)
    assert not daemon.status(home)["running"]
