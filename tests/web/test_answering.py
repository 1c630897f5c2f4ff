import pytest
from playwright.sync_api import expect

from tests.web import scenes
from tests.web.scenes import BATCH, ROUNDING, button, card, ready, said
from ticketd.ops import orders
from ticketd.ops.answering import decide
from ticketd.protocol import chain
from ticketd.protocol.model import Kind, Status


def test_a_waiting_worker_gets_the_answer_and_the_history_shows_its_receipt(
    repo, visit
):
    url = repo.ask(questions=ROUNDING).url
    waiter = repo.spawn("wait T0001 --json")
    page = visit(url.partition("#")[2])
    assert page.url == url
    assert page.title() == "(1) project · ticketd"
    for text in (
        "Truncate",
        "Recommended",
        ROUNDING["why"],
        "every invoice from March on",
        "min left",
    ):
        expect(card(page)).to_contain_text(text)
    expect(card(page).locator(".detail code")).to_have_text("format_total()")
    expect(page.locator("input:checked")).to_have_count(0)

    button(page, "Send").click()
    expect(card(page).get_by_role("alert")).to_have_text(
        "Choose an option, or write your answer."
    )
    page.get_by_role("radio", name="Truncate").check()
    page.get_by_label("Note (optional)").fill("客戶 already have them\nsecond line")
    button(page, "Send").click()
    expect(page.get_by_text("No open questions")).to_be_visible()
    expect(page).to_have_title("project · ticketd")
    answer = waiter.result().json["questions"][0]["answer"]
    assert (answer["choices"], answer["reason"], answer["by"]) == (
        ["B"],
        "客戶 already have them\nsecond line",
        "user",
    )
    assert "Ticketd-Door: web" in repo.git("log", "-1", "--grep=answer", "--format=%B")

    page.get_by_role("link", name="History").click()
    for text in ("You decided", "Truncate", "already have them", "The worker has it"):
        expect(card(page).locator(".verdict")).to_contain_text(text)


def test_a_batch_is_one_commit_by_keyboard_alone_and_the_users_questions_come_first(
    repo, visit
):
    repo.ask(questions=ROUNDING)
    repo.ask(repo.new("Report"), BATCH)
    decide.escalate(repo.home(), "T0002", 1, Kind.SCOPE, "It widens the work")
    page, before = visit(), repo.head()
    expect(page.locator("h2:visible, h3")).to_contain_text(
        ["For you", "T0002", "With the Tower", "T0001"]
    )
    page.keyboard.type("a, c\n")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    page.keyboard.type("one release\nusage")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("report\n")
    ready(card(page))
    assert [said(repo, number, "T0002")[:2] for number in (1, 2, 3)] == [
        ("AC", "CSV, Parquet"),
        ("B", "No — one release"),
        ("", "usage\nreport"),
    ]
    assert repo.git("rev-parse", "HEAD^") == before

    page.keyboard.type("c\n")
    expect(card(page).get_by_role("alert")).to_have_text("Write your answer.")
    ready(card(page))
    page.keyboard.press("Control+a")
    page.keyboard.type("Round to even\n")
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert said(repo) == ("", "Round to even", "user")


def test_every_one_of_many_options_has_its_keys(repo, visit):
    repo.ask(
        questions={
            "question": "Which?",
            "options": [f"Region {number}" for number in range(30)],
            "multi": True,
        }
    )
    page = visit()
    expect(page.get_by_role("checkbox")).to_have_count(31)
    page.keyboard.type("ab\n")
    expect(card(page)).to_have_count(0)
    assert said(repo)[1] == "Region 27"


@pytest.mark.slow
def test_a_round_needs_its_required_answers_and_counts_characters(repo, visit):
    scenes.interview(repo)
    page = visit()
    page.keyboard.press("4")
    page.get_by_role("radio", name="SQLite").check()
    button(card(page, 3), "No choice").click()
    page.get_by_label("A note on all of these").fill("Ask me about cost next")
    page.get_by_role("button", name="Send 1 of 3").click()
    expect(card(page, 2).get_by_role("alert")).to_have_text("Write your answer.")
    page.get_by_placeholder("A word").fill("快取快取快取")
    ready(card(page, 2))
    page.keyboard.press("Control+Enter")
    expect(card(page, 2).get_by_role("alert")).to_have_text(
        "This is longer than 5 characters."
    )
    assert said(repo) is None
    page.get_by_placeholder("A word").fill("快取🙂🙂🙂")
    ready(card(page, 2))
    page.keyboard.press("Control+Enter")
    expect(card(page, 2)).to_have_count(0)
    assert [said(repo, number) for number in (1, 2, 3)] == [
        ("D", "4", "user"),
        ("", "快取🙂🙂🙂", "user"),
        None,
    ]
    assert repo.order().question(3).note == "Ask me about cost next"
    scenes.interview(repo, name="Cost")
    expect(
        page.locator("form", has=card(page, 4)).locator(".rounds li")
    ).to_contain_text(["Storage", "Cost"])


@pytest.mark.slow
def test_a_chain_is_held_resumed_and_shipped(repo, visit):
    scenes.split(repo)
    page = visit()
    expect(page.locator(".chain li")).to_contain_text(
        ["Slack", "Discord", "Teams", "Telegram", "Email digest"]
    )
    page.keyboard.type("a\n")
    ready(card(page, 2))
    expect(page.locator(".chain")).to_contain_text("1 of 5 decided")
    button(page, "Hold").click()
    expect(page.get_by_text("On hold.")).to_be_visible()
    assert chain.progress(repo.order())[0].state == "held"
    assert said(repo, 2)[0] == "D"
    button(page, "Resume").click()
    for number, letter in enumerate("bcaaa", 3):
        ready(card(page, number))
        page.keyboard.type(f"{letter}\n")
    expect(page.get_by_text("No open questions")).to_be_visible()
    done = chain.progress(repo.order())[0]
    assert (done.state, list(done.decisions.values())) == (
        "done",
        ["include", "defer", "cut", "include", "include"],
    )


@pytest.mark.slow
def test_a_long_chain_is_narrowed(repo, visit):
    scenes.split(repo, more=2)
    page = visit()
    page.keyboard.type("b\n")
    for label in ("Slack", "Teams"):
        page.get_by_role("checkbox", name=label).check()
    button(page, "Resume").click()
    expect(card(page, 2)).to_contain_text("set would leave out E2, E4, E5, X0, X1")
    expect(card(page, 2)).not_to_contain_text("worker")


@pytest.mark.slow
def test_revising_warns_of_a_change_elsewhere_and_confirms_a_discard(repo, visit):
    repo.ask()
    repo.answer(by="tower")
    page = visit("history")
    expect(card(page)).to_contain_text("The Tower decided")
    expect(card(page)).to_contain_text("Not yet received")
    button(page, "Revise").click()
    page.get_by_role("radio", name="Truncate").check()
    page.get_by_label("Note (optional)").fill("Customers have these")
    button(card(page), "Discard").click()
    button(page, "Keep it").click()
    scenes.revise(repo, "", "Round to even")
    expect(card(page)).to_contain_text("changed elsewhere")
    button(page, "Send as a revision").click()
    expect(card(page)).to_contain_text("Revision 3")
    expect(card(page)).to_contain_text("Earlier answers (2)")
    assert said(repo) == ("B", "Truncate — Customers have these", "user")
    page.get_by_role("searchbox").fill("no such words")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


@pytest.mark.slow
def test_a_blocked_order_is_answered_renewed_and_read_whole(repo, visit):
    repo.ask()
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    page = visit()
    expect(page.get_by_text("It can be renewed once")).to_be_visible()
    page.keyboard.type("a\n")
    page.get_by_label("Instruction for the worker").fill("Start from the tests")
    button(page, "Renew").click()
    expect(page.locator(".renew")).to_have_count(0)
    assert (repo.order().status, repo.order().question(1).answer.source) == (
        "PENDING",
        "renew",
    )
    page.get_by_role("link", name="Orders").click()
    page.get_by_role("link", name="Export invoices").click()
    expect(page.locator(".document .prose")).to_contain_text("Start from the tests")
    assert page.locator(".document details pre").text_content() == repo.text()
    page.evaluate("location.hash = 'T0099'")
    expect(page.get_by_text("There is no order T0099")).to_be_visible()
