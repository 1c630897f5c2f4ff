"""Text arrives as it was written, both ways."""

import pytest
from playwright.sync_api import expect

from tests.web.scenes import BATCH, button, card, detain, ready, said, typed
from ticketd.ops import orders
from ticketd.protocol import messages
from ticketd.protocol.model import By, Status

CODE = "    indented()\n\n```py\nif a:\n    b(`c`)\n```"
# Text that only the daemon refuses.
HALF_A_CHARACTER = r"""field => {
    field.value = "\ud83d";
    field.dispatchEvent(new Event("input", {bubbles: true}));
}"""


def for_worker(repo):
    return [(each.kind, each.text) for each in messages.for_worker(repo.order())]


def test_a_free_answer_keeps_its_first_character_a_paste_and_its_layout(repo, visit):
    repo.ask(questions=[{"question": f"What is part {n}?"} for n in range(4)])
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", CODE)
    page.keyboard.press("Control+v")
    typed(page, "\n/usr/bin\n?page=2\n  two")
    page.keyboard.press("Shift+Enter")
    typed(page, "lines\n")
    expect(page.get_by_text("No open questions")).to_be_visible()
    texts = [CODE, "/usr/bin", "?page=2", "  two\nlines"]
    assert [said(repo, number)[1] for number in (1, 2, 3, 4)] == texts
    page.get_by_role("link", name="History").click()
    expect(page.locator(".said")).to_have_count(4)
    assert page.locator(".said").all_inner_texts() == texts


def test_a_question_and_its_options_are_shown_as_written(repo, visit):
    text = "Keep __init__.py, *.md and *.txt in `a` [b](c) &amp; \\*?"
    labels = ["`x` and __all__", "*.md, *.py"]
    repo.ask(questions={"question": text, "options": labels, "detail": "It is *late*"})
    page = visit()
    assert page.locator(".question").inner_text() == text
    assert page.locator(".label").all_inner_texts() == [*labels, "Other"]
    expect(page.locator(".detail em")).to_have_text("late")


@pytest.mark.slow
def test_every_note_on_a_batch_is_kept_even_after_its_questions(repo, visit):
    repo.ask(questions=BATCH[:2])
    page = visit()
    note = page.get_by_label("A note on all of these")
    typed(page, "a")
    note.fill("First")
    page.keyboard.press("Enter")
    expect(card(page)).to_have_count(0)
    note.fill("Sec")
    repo.answer(number=2, by="tower")
    expect(page.get_by_text("Your note has not been sent")).to_be_visible()
    typed(page, "ond\n")
    expect(card(page, 2).locator(".noted")).to_contain_text("Second")
    assert repo.order().question(2).note == "First\n\nSecond"
    assert for_worker(repo) == [("note", "First"), ("note", "Second")]


@pytest.mark.slow
def test_a_renews_text_is_kept_when_someone_else_renews_first(repo, visit):
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    page = visit()
    field = page.get_by_label("Instruction for the worker")
    field.click()
    typed(page, "Start from")
    orders.renew(repo.home(), "T0001", By.TOWER, "Try again")
    expect(page.get_by_text("your text was not sent")).to_be_visible()
    typed(page, " the tests\n")
    page.reload()
    expect(field).to_have_value("Start from the tests")
    assert for_worker(repo) == [("instruction", "Try again")]
    button(page, "Tell the worker").click()
    expect(field).to_have_count(0)
    assert for_worker(repo)[1:] == [("message", "Start from the tests")]


def test_a_revision_starts_empty_beside_the_old_reason(repo, visit):
    repo.ask()
    repo.answer(by="tower", text="The Tower's reason")
    page = visit("history")
    button(page, "Revise").click()
    expect(card(page).get_by_role("textbox")).to_have_value("")
    expect(page.locator("input:checked")).to_have_count(0)
    expect(page.get_by_text("The Tower's reason")).to_be_in_viewport()
    typed(page, "b\n")
    expect(card(page)).to_contain_text("Revision 2")
    assert said(repo) == ("B", "Truncate", "user")


@pytest.mark.slow
def test_a_refusal_is_shown_at_its_question_and_in_view(repo, visit):
    repo.ask(questions=[{"question": "What is it called?"}, *BATCH])
    page = visit(viewport={"width": 375, "height": 500})
    card(page).get_by_role("textbox").evaluate(HALF_A_CHARACTER)
    button(page, "Send 1 of 4").click()
    error = card(page).get_by_role("alert")
    expect(error).to_contain_text("not valid Unicode")
    expect(error).to_be_in_viewport(ratio=1)

    # A failure of the whole batch, sent from far above its button.
    card(page).get_by_role("textbox").fill("Ledger")
    ready(card(page))
    page.route("**/api/answer", lambda route: route.abort(), times=2)
    page.keyboard.press("Control+Enter")
    expect(error).to_contain_text("did not reply")
    expect(error).to_be_in_viewport(ratio=1)

    # The person has gone to another view by the time it is refused.
    card(page).get_by_role("textbox").evaluate(HALF_A_CHARACTER)
    ready(card(page))
    let_go = detain(page, "answer")
    page.keyboard.press("Control+Enter")
    page.get_by_role("link", name="Orders").click()
    expect(page.locator(".line")).to_be_visible()
    let_go()
    expect(page.get_by_text("Not sent to T0001")).to_be_in_viewport()


@pytest.mark.slow
def test_an_order_is_told_something_and_reopened(repo, visit):
    page = visit("order/T0001")
    expect(button(page, "Reopen")).to_have_count(0)
    button(page, "Tell the worker").click()
    expect(page.get_by_text("Write something first")).to_be_visible()
    page.get_by_label("Message").fill("Use *.csv\n  only")
    page.keyboard.press("Enter")
    expect(page.locator(".message")).to_contain_text("Not yet received")
    assert for_worker(repo) == [("message", "Use *.csv\n  only")]
    assert repo.order().messages[0].by == "user"

    orders.finish(repo.home(), repo.new(), Status.DONE)
    page.evaluate("location.hash = 'order/T0002'")
    page.get_by_label("What is still to do").fill("The totals are wrong")
    expect(button(page, "Tell the worker")).to_have_count(0)
    button(page, "Reopen").click()
    expect(page.locator(".title")).to_contain_text("PENDING")
    assert messages.for_worker(repo.order("T0002"))[0].text == "The totals are wrong"
