"""A write whose reply is lost is made once, and the page knows it for its own."""

import pytest
from playwright.sync_api import expect

from tests.web.scenes import button, card, said
from ticketd.ops import orders
from ticketd.protocol.model import Status


def lose_replies(page, name, times=None):
    def lose(route):
        if route.request.post_data_json.get("if_arrived"):
            route.continue_()  # A look asks what has become of it.
        else:
            route.fetch()
            route.abort()

    page.route(f"**/api/{name}", lose, times=times)


@pytest.mark.slow
def test_the_page_recognises_its_own_writes(repo, visit):
    repo.ask()
    page = visit("order/T0001")
    lose_replies(page, "answer", times=1)
    card(page).get_by_role("textbox").fill("Round to even")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Answered T0001 Q-1")).to_be_visible()
    assert said(repo) == ("", "Round to even", "user")

    # No reply at all, and no look either until the page is loaded again.
    orders.finish(repo.home(), "T0001", Status.FAILED)
    repo.edit("status: FAILED", "status: DONE")
    repo.commit()
    page.get_by_label("What is still to do").fill("Add a test")
    page.route("**/api/view", lambda route: route.abort())
    lose_replies(page, "reopen")
    button(page, "Reopen").click()
    expect(page.get_by_text("The daemon did not reply")).to_be_visible()
    page.unroute("**/api/view")
    page.reload()
    expect(page.get_by_text("What you sent had arrived")).to_be_visible()
    expect(page.locator(".message")).to_contain_text(["Add a test"])
    expect(page.locator("[data-ui-draft], [data-part=overtaken]")).to_have_count(0)

    page.get_by_role("link", name="Rulings").click()
    lose_replies(page, "rule")
    page.get_by_label("A new ruling").fill("Use tabs")
    button(page, "Add").click()
    expect(page.locator(".ruling")).to_have_count(1)
    expect(page.get_by_label("A new ruling")).to_have_value("")
    expect(page.locator("[data-ui-busy], .error:not(:empty)")).to_have_count(0)
    assert repo.git("log", "--format=%s").count("reopen") == 1
