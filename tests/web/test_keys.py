"""A key or a click acts only on the question that the person is looking at."""

import pytest
from playwright.sync_api import expect

from tests.web.scenes import BATCH, button, card, detain, ready, said, typed

TABLE = {"question": "The old table?", "options": ["Keep it", "Drop it"]}
FOUR = {"question": "Which region?", "options": ["North", "South", "East", "West"]}


def chosen(page):
    return page.locator(".option:has(:checked) .label")


@pytest.mark.slow
def test_keys_do_nothing_once_the_question_was_answered_elsewhere(repo, visit):
    repo.ask()
    repo.ask(repo.new(), TABLE)
    page = visit()
    repo.answer(by="tower")
    expect(card(page)).to_contain_text("The Tower decided")
    head = repo.head()
    typed(page, "b\nb\n")
    expect(page.locator("[data-ui-draft]")).to_have_count(0)

    page.evaluate("{ const now = Date.now; Date.now = () => now() + 31_000; }")
    expect(card(page)).to_have_count(0)
    typed(page, "b\n")
    expect(page.get_by_text("No question has the keys")).to_be_visible()
    expect(chosen(page)).to_have_count(0)
    assert repo.head() == head

    page.keyboard.press("ArrowDown")
    ready(card(page, 1, "T0002"))
    typed(page, "a\n")
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert said(repo, 1, "T0002")[1] == "Keep it"


@pytest.mark.slow
def test_type_ahead_neither_revises_nor_answers_the_next_question(repo, visit):
    repo.ask()
    repo.ask(repo.new(), TABLE)
    for view in ("order/T0001/1", "inbox"):
        order_id = "T0002" if view == "inbox" else "T0001"
        if view == "inbox":
            repo.ask(repo.new(), TABLE)
        page = visit(view)
        let_go = detain(page, "answer")
        typed(page, "a/mine\nb\n more")
        let_go()
        while not page.get_by_text(f"Answered {order_id}").count():
            typed(page, "b\n")
        typed(page, "b\n" * 8)
        expect(page.locator("[data-ui-draft]")).to_have_count(0)
        answer = repo.order(order_id).question(1).answer
        assert (answer.choices, answer.revision) == (("A",), 1)
        assert answer.text.endswith(" — mine")
    assert said(repo, 1, "T0003") is None


@pytest.mark.slow
def test_type_ahead_leaves_no_draft_while_the_answer_is_being_drawn(repo, visit):
    repo.ask()
    page = visit("order/T0001/1")
    views = []
    page.route("**/api/view", lambda route: views.append(route))
    typed(page, "a/mine\n")
    expect(page.get_by_text("Answered T0001")).to_be_visible()
    typed(page, "more")
    page.unroute("**/api/view")
    expect(page.locator("[data-ui-busy]")).to_have_count(0)
    expect(card(page)).to_have_attribute("data-state", "answered")
    expect(page.locator("[data-ui-draft]")).to_have_count(0)


def test_an_arrow_after_a_click_moves_on_and_leaves_the_choice(repo, visit):
    repo.ask(questions=[TABLE, FOUR])
    page = visit()
    page.get_by_role("radio", name="Keep it").click()
    page.keyboard.press("ArrowDown")
    ready(card(page, 2))
    page.get_by_role("radio", name="East").click()
    page.keyboard.press("ArrowDown")  # There is no next question.
    expect(chosen(page)).to_have_text(["Keep it", "East"])


@pytest.mark.slow
def test_words_never_become_a_choice_unnoticed(repo, visit):
    repo.ask(questions=FOUR)
    page = visit()
    field = card(page).get_by_role("textbox")
    # The letter of Other is E.
    for sentence in ("Bad idea", "a new one?", "each of them", "why?"):
        typed(page, sentence)
        expect(field).to_have_value(sentence)
        expect(chosen(page)).to_have_count(0)
        field.fill("")
        page.keyboard.press("Escape")
    typed(page, "bad\n")
    expect(card(page).get_by_role("alert")).to_contain_text("You typed “bad”")
    assert said(repo) is None
    ready(card(page))
    typed(page, "c")
    page.keyboard.press("Escape")
    typed(page, "based on cost\n")
    expect(card(page)).to_have_count(0)
    assert said(repo)[1] == "East — based on cost"


@pytest.mark.slow
def test_a_rating_takes_its_whole_number(repo, visit):
    rating = {"options": ["10", "100", "1000"]}
    repo.ask(questions=[rating | {"question": f"Limit {n}?"} for n in range(4)])
    page = visit()
    typed(page, "100\n10\n1000\n150\n")
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert [said(repo, number)[:2] for number in (1, 2, 3, 4)] == [
        ("B", "100"),
        ("A", "10"),
        ("C", "1000"),
        ("", "150"),
    ]


def test_keys_meant_for_a_batchs_next_question_do_not_reach_the_one_after(repo, visit):
    repo.ask(questions=[TABLE, FOUR, BATCH[1]])
    page = visit()
    repo.answer(number=2, by="tower")
    expect(card(page, 2)).to_contain_text("The Tower decided")
    typed(page, "a\nb\n")
    expect(chosen(page)).to_have_text(["Keep it"])
    assert said(repo, 3) is None


def test_a_key_does_not_act_on_a_question_that_is_scrolled_away(repo, visit):
    repo.ask(questions=[TABLE, FOUR, *BATCH])
    page = visit(viewport={"width": 900, "height": 400})
    page.evaluate("scrollTo(0, 900)")
    page.keyboard.press("b")
    expect(card(page)).to_be_in_viewport()
    expect(chosen(page)).to_have_count(0)


@pytest.mark.slow
def test_what_has_just_slid_under_the_pointer_takes_no_click(repo, visit):
    repo.ask(repo.new(), TABLE)
    page = visit()
    page.evaluate("document.activeElement.blur()")
    box = page.get_by_role("radio", name="Keep it").bounding_box()
    # Clicked from inside the page, in the instant after it has changed.
    page.evaluate(
        """({x, y}) => new MutationObserver((_, observer) => {
            observer.disconnect();
            window.hit = document.elementFromPoint(x + 20, y + 20);
            window.hit.click();
        }).observe(document.querySelector("#blocks"), {childList: true})""",
        box,
    )
    repo.ask(questions=TABLE)
    expect(card(page)).to_be_visible()
    assert page.evaluate("window.hit.name") == "q-T0001-1"
    expect(chosen(page)).to_have_count(0)
    card(page).get_by_role("radio", name="Drop it").click()
    button(page.locator("form", has=card(page)), "Send").click()
    expect(card(page)).to_have_count(0)
    assert (said(repo)[0], said(repo, 1, "T0002")) == ("B", None)
