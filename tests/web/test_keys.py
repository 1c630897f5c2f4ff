"""A key or a click acts only on the question that the person is looking at."""

import time

import pytest
from playwright.sync_api import expect

from tests.web.scenes import (
    BATCH,
    button,
    card,
    detain,
    pick,
    ready,
    said,
    spare,
    typed,
)
from ticketd.ops.answering import decide

TABLE = {"question": "The old table?", "options": ["Keep it", "Drop it"]}
FOUR = {"question": "Which region?", "options": ["North", "South", "East", "West"]}


def chosen(page):
    return page.locator(".option[data-ui-meant] .label")


def stop_the_clock(page):
    page.clock.install()
    page.clock.pause_at(time.time() + 600)


def input_method(page):
    session = page.context.new_cdp_session(page)

    def compose(steps, result):
        for text in steps:
            caret = {"selectionStart": len(text), "selectionEnd": len(text)}
            session.send("Input.imeSetComposition", {"text": text, **caret})
        # The Enter that ends the composition.
        enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
        session.send("Input.dispatchKeyEvent", enter)
        session.send("Input.insertText", {"text": result})

    return compose


def assert_not_sent(page, hint):
    expect(page.locator(".toast.hint")).to_contain_text(hint)
    assert not page.locator("[data-ui-busy]").count()


@pytest.mark.slow
@pytest.mark.parametrize(
    "elsewhere", ["answer T0001 Q-1 A --by user", "withdraw T0001 Q-1"]
)
def test_keys_are_text_when_an_emptied_field_is_taken_away(repo, visit, elsewhere):
    repo.ask()
    page = visit()
    typed(page, "x")
    page.keyboard.press("Backspace")
    repo.run(elsewhere)
    expect(card(page).locator("textarea")).to_be_hidden()
    expect(page.locator(".card textarea:focus")).to_have_count(0)
    typed(page, "? /var/db")
    expect(spare(page)).to_have_value("? /var/db")


@pytest.mark.slow
def test_keys_are_text_when_a_withdrawn_questions_draft_is_emptied(repo, visit):
    repo.ask()
    page = visit()
    typed(page, "x")
    decide.withdraw(repo.home(), "T0001", 1)
    expect(card(page)).to_contain_text("Your answer was not sent")
    page.keyboard.press("Backspace")
    expect(page.locator(".card textarea:focus")).to_have_count(0)
    typed(page, "? /var/db")
    expect(spare(page)).to_have_value("? /var/db")


@pytest.mark.slow
def test_keys_are_kept_aside_once_the_question_was_answered_elsewhere(repo, visit):
    repo.ask()
    repo.ask(repo.new(), TABLE)
    page = visit()
    repo.answer(by="tower")
    expect(card(page)).to_contain_text("The Tower decided")
    head = repo.head()
    typed(page, "b\nb?\n")
    expect(page.locator("[data-ui-draft]")).to_have_count(0)

    page.evaluate("{ const now = Date.now; Date.now = () => now() + 31_000; }")
    expect(card(page)).to_have_count(0)
    typed(page, "b\n")
    page.reload()
    expect(spare(page)).to_have_value("b\nb?\nb\n")
    spare(page).click()
    page.keyboard.press("Control+End")
    expect(chosen(page)).to_have_count(0)
    assert repo.head() == head

    page.keyboard.press("ArrowDown")
    ready(card(page, 1, "T0002"))
    typed(page, "a\n")
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert said(repo, 1, "T0002")[1] == "Keep it"
    button(page.locator("#spare"), "Discard").click()
    expect(spare(page)).to_have_count(0)


def test_a_hint_stays_its_full_time_after_the_latest_key(repo, visit):
    repo.ask()
    page = visit()
    page.evaluate("document.activeElement.blur()")
    page.locator(".top").dispatch_event("pointerdown")
    stop_the_clock(page)
    hint = page.get_by_text("No question has the keys")
    for _ in range(2):
        page.keyboard.press("Enter")
        page.clock.run_for(2000)
        expect(hint).to_be_visible()
    page.clock.run_for(2000)
    expect(hint).to_have_count(0)


@pytest.mark.slow
def test_type_ahead_with_no_question_to_go_to_revises_nothing(repo, visit):
    repo.ask()
    repo.ask(repo.new(), TABLE)
    for view in ("order/T0001/1", "inbox"):
        order_id = "T0002" if view == "inbox" else "T0001"
        page = visit(view)
        let_go = detain(page, "answer")
        pick(card(page, 1, order_id), "A")
        page.keyboard.type("mine\n\n")
        input_method(page)(["a", "あ"], "安い")
        page.keyboard.type(" more\nb\n")
        let_go()
        expect(page.locator("[data-ui-busy]")).to_have_count(0)
        page.keyboard.type("b\n")
        expect(spare(page)).to_have_value("安い more\nb\nb\n")
        expect(page.locator("[data-ui-draft]")).to_have_count(0)
        answer = repo.order(order_id).question(1).answer
        assert (answer.choices, answer.revision) == (("A",), 1)
        assert answer.text.endswith(" — mine")


@pytest.mark.slow
@pytest.mark.parametrize("refused", [False, True])
def test_the_next_question_has_the_keys_while_an_answer_is_being_sent(
    repo, visit, refused
):
    repo.ask(questions=TABLE)
    repo.ask(repo.new(), FOUR)
    repo.ask(repo.new(), TABLE)
    page = visit(viewport={"width": 900, "height": 500})
    let_go = detain(page, "answer")
    page.keyboard.type("mine\nc\n")
    input_method(page)(["a", "あ"], "安い")
    page.keyboard.type(" more\n")
    last = card(page, 1, "T0003")
    expect(last.locator(".question")).to_be_in_viewport()
    expect(card(page, 1, "T0002")).to_have_count(0)
    if refused:
        repo.answer(by="tower")
    let_go()
    expect(page.locator("[data-ui-busy]")).to_have_count(0)
    page.keyboard.type("!")
    expect(last.get_by_role("textbox")).to_have_value("安い more!")
    expect(last.locator(".question")).to_be_in_viewport()
    expect(spare(page)).to_have_count(0)
    assert (said(repo, 1, "T0002")[1], said(repo, 1, "T0003")) == ("East", None)
    if refused:
        expect(page.locator(".toast.warn")).to_contain_text("T0001")
        expect(card(page).get_by_role("textbox")).to_have_value("mine")
    else:
        assert said(repo)[1] == "mine"


@pytest.mark.slow
def test_type_ahead_leaves_no_draft_while_the_answer_is_being_drawn(repo, visit):
    repo.ask()
    page = visit("order/T0001/1")
    views = []
    page.route("**/api/view", lambda route: views.append(route))
    typed(page, "mine\n")
    expect(page.get_by_text("Answered T0001")).to_be_visible()
    typed(page, " more")
    page.unroute("**/api/view")
    expect(page.locator("[data-ui-busy]")).to_have_count(0)
    expect(card(page)).to_have_attribute("data-state", "answered")
    expect(page.locator("[data-ui-draft]")).to_have_count(0)
    expect(spare(page)).to_have_value(" more")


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
def test_every_key_is_text_and_send_says_what_it_will_send(repo, visit):
    options = ["Keep", "Add", "Drop"]  # Other is D.
    cases = [
        ("", "A/B test both first", "“A/B test both first”", "A/B test both first"),
        (
            "A",
            "b/c it is cheap",
            "[A] Keep — “b/c it is cheap”",
            "Keep — b/c it is cheap",
        ),
        ("D", "DuckDB", "“DuckDB”", "DuckDB"),
        ("D", "C", "“C”", "C"),
        ("", "cab\bn?", "“can?”", "can?"),
        ("", "add", "“add”", "add"),
        ("", "bx\b", "[B] Add", "Add"),
    ]
    repo.ask(questions=[{"question": f"{n}?", "options": options} for n in range(7)])
    page = visit()
    send = page.locator('[data-part="send"]')
    for number, (letter, keys, says, _) in enumerate(cases, 1):
        if letter:
            pick(card(page, number), letter)
        page.keyboard.press("Escape")  # The first key must find its way to the field.
        for key in keys:
            page.keyboard.press(key.replace("\b", "Backspace"))
        expect(send).to_contain_text(f"Send {number} of 7: ")
        expect(send).to_contain_text(f"Q-{number} {says}")
        page.keyboard.press("ArrowDown")
    send.click()
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert [said(repo, n + 1)[1] for n in range(7)] == [each[3] for each in cases]


@pytest.mark.slow
def test_an_input_method_composes_from_the_first_key(repo, visit):
    repo.ask(questions=[TABLE, FOUR, BATCH[0], BATCH[0] | {"question": "And then?"}])
    page = visit(locale="zh-TW")
    compose = input_method(page)
    compose(["b", "ba", "bao"], "保留")
    expect(card(page).get_by_role("textbox")).to_have_value("保留")
    expect(chosen(page)).to_have_count(0)
    ready(card(page))
    pick(card(page, 2), "C")
    compose(["a", "あ"], "安い")
    page.keyboard.press("Enter")
    compose(["ａ"], "ａ、ｃ")
    page.keyboard.press("Enter")
    for key in ("Tab", "Tab", "Space", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("沒有待答的問題")).to_be_visible()
    answers = [said(repo, number)[1] for number in (1, 2, 3, 4)]
    assert answers == ["保留", "East — 安い", "CSV, Parquet", "JSON"]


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
    expect(spare(page)).to_have_value("b\n")
    assert said(repo, 3) is None


def test_a_key_on_a_question_that_is_scrolled_away_is_kept_and_not_sent(repo, visit):
    repo.ask(questions=TABLE)
    repo.ask(repo.new(), [FOUR, *BATCH])
    page = visit(viewport={"width": 900, "height": 400})
    page.evaluate("scrollTo(0, 900)")
    page.keyboard.type("b\n\n")
    expect(card(page)).to_be_in_viewport()
    expect(card(page).get_by_role("textbox")).to_have_value("b")
    assert_not_sent(page, "press Ctrl+Enter")
    page.keyboard.press("Control+Enter")
    expect(card(page)).to_have_count(0)
    assert said(repo)[1] == "Drop it"


@pytest.mark.slow
def test_the_next_question_takes_keys_at_once_but_enter_sends_only_a_choice(
    repo, visit
):
    repo.ask(questions=TABLE)
    for _ in range(3):
        repo.ask(repo.new(), TABLE)
    page = visit()
    pick(card(page, 1, "T0004"), "B")
    pick(card(page), "A")
    stop_the_clock(page)
    page.keyboard.press("Enter")
    ready(card(page, 1, "T0002"))
    page.keyboard.type("\nb\n")
    ready(card(page, 1, "T0003"))
    assert said(repo, 1, "T0002")[1] == "Drop it"

    page.keyboard.type(" the rest of a sentence\n\n")
    assert_not_sent(page, "press Ctrl+Enter")
    field = card(page, 1, "T0003").get_by_role("textbox")
    expect(field).to_have_value(" the rest of a sentence")
    page.keyboard.press("Control+Enter")
    ready(card(page, 1, "T0004"))
    for key in ("Control+Enter", "Enter", "Enter"):
        page.keyboard.press(key)
    assert_not_sent(page, "this draft was here before")
    assert said(repo, 1, "T0004") is None


def test_a_sentence_goes_on_when_its_question_is_withdrawn_and_gone(repo, visit):
    start = repo.head()
    repo.ask()
    page = visit()
    page.keyboard.type("one")
    decide.withdraw(repo.home(), "T0001", 1)
    expect(card(page)).to_contain_text("Your answer was not sent")
    page.keyboard.type(" two\n")
    repo.git("reset", "-q", "--hard", start)
    expect(page.locator(".orphan")).to_be_visible()
    page.keyboard.type(" three")
    expect(page.locator(".orphan textarea")).to_have_value("one two three")


@pytest.mark.slow
def test_what_has_just_slid_under_the_pointer_takes_no_click(repo, visit):
    repo.ask(repo.new(), TABLE)
    page = visit()
    page.evaluate("document.activeElement.blur()")
    box = page.get_by_role("radio", name="Keep it").bounding_box()
    # Clicked from inside the page, in the instant after it has changed.
    page.evaluate(
        """({x, y}) => new MutationObserver((_, observer) => {
            if (!document.querySelector("#q-T0001-1")) return;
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
