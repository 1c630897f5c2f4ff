"""The page of a clone whose orders are shared through a remote."""

import pytest
from playwright.sync_api import expect

from tests.web.conftest import Site
from tests.web.scenes import BATCH, ROUNDING, button, card

pytestmark = pytest.mark.own_daemon


@pytest.fixture
def site(pair):
    return Site(pair[1])


@pytest.mark.slow
def test_another_machines_questions_and_answers_appear_and_the_pages_answer_reaches_it(
    pair, visit
):
    worker, _ = pair
    page = visit()
    worker.ask(questions=ROUNDING)
    waiter = worker.spawn("wait T0001 --json")
    card(page).get_by_role("radio", name="Truncate").check()
    page.keyboard.press("Enter")
    answer = waiter.result().json["questions"][0]["answer"]
    assert (answer["choices"], answer["by"]) == (["B"], "user")
    worker.ask(questions=BATCH[1])
    expect(card(page, 2)).to_be_visible()
    worker.answer(number=2)
    expect(card(page, 2)).to_contain_text("As the ledger does")


@pytest.mark.slow
def test_an_answer_that_cannot_be_pushed_stays_on_the_page_until_it_can(
    forge, pair, visit
):
    pair[0].ask(questions=ROUNDING)
    page = visit()
    card(page).get_by_role("textbox").fill("Customers have these")
    card(page).get_by_role("radio", name="Truncate").check()
    forge.stop()
    expect(page.locator(".notice.problem")).to_contain_text(
        " s old. origin cannot be reached"
    )
    page.keyboard.press("Enter")
    expect(
        page.get_by_role("alert").filter(has_text="Connection refused. Try again")
    ).to_be_visible()
    forge.start()
    expect(page.locator(".notice.problem")).to_have_count(0)
    assert "**Answer" not in forge.text()
    button(page, "Send").click()
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert (
        forge.text().count("**Answer Q-1**: [B] Truncate — Customers have these") == 1
    )
