from playwright.sync_api import expect

from tests.web.scenes import ROUNDING, button, card, detain
from ticketd.ops.answering import rulings


def test_rulings_are_made_from_an_answer_or_typed_and_are_removed(repo, visit):
    repo.ask(questions=ROUNDING)
    page = visit()
    page.get_by_role("radio", name="Truncate").check()
    button(card(page), "Always").click()
    expect(button(card(page), "Always")).to_have_attribute("aria-pressed", "true")
    button(page, "Send").click()
    expect(page.get_by_text("No open questions")).to_be_visible()

    page.get_by_role("link", name="Rulings").click()
    expect(page.locator(".ruling")).to_contain_text(ROUNDING["question"])
    page.get_by_label("A new ruling").fill("Keep <b>bold</b> out.")
    button(page, "Add").click()
    expect(page.locator(".ruling").nth(1)).to_contain_text("Keep <b>bold</b> out.")
    expect(page.get_by_label("A new ruling")).to_have_value("")
    found = rulings.standing(repo.home())
    assert [each.text for each in found] == ["Truncate", "Keep <b>bold</b> out."]
    page.get_by_label("Remove: Ruling 1").click()
    expect(page.locator(".ruling")).to_have_count(1)
    assert rulings.standing(repo.home()) == found[1:]


def test_a_form_says_that_it_is_disabled_while_it_takes_no_click(repo, visit):
    page = visit("rulings")
    page.get_by_label("A new ruling").fill("Keep it short.")
    let_go = detain(page, "rule")
    button(page, "Add").click()
    expect(button(page, "Add")).to_be_disabled()
    let_go()
    page.get_by_label("Remove: Ruling 1").click()
    expect(page.locator(".ruling")).to_have_count(0)
