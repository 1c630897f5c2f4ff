from playwright.sync_api import expect

from tests.assumed import provisional
from tests.web.scenes import button, card


def test_the_assumed_option_is_marked_and_another_sends_the_order_back(repo, visit):
    provisional(repo)
    page = visit()
    expect(card(page, 1, "T0002").locator(".option").first).to_contain_text("Assumed")
    expect(card(page, 1, "T0002")).to_contain_text("Resting on it: T0002, T0003.")
    expect(page.locator("input:checked")).to_have_count(0)
    page.get_by_role("radio", name="Truncate").check()
    button(page, "Send").click()
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert repo.order("T0002").status == "PENDING"
