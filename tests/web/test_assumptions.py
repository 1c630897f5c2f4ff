import pytest
from playwright.sync_api import expect

from tests.assumed import provisional
from tests.night import Agent, until_parked
from tests.support import posix_only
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


@pytest.mark.own_daemon
@pytest.mark.slow
@posix_only("the worker is a shell script")
def test_a_parked_question_says_why_it_was_not_assumed(repo, visit):
    asking = """echo '{"question": "What name?"}' | ticketd ask $id"""
    work = Agent(repo, asking).spawn("--assume")
    until_parked(repo)
    work.process.terminate()
    work.process.wait(60)
    expect(card(visit())).to_contain_text("Not assumed no option is recommended")
