"""Chains and rounds, and offering only what the protocol allows."""

import pytest
from playwright.sync_api import expect

from tests.web import scenes
from tests.web.scenes import button, card, pick, ready, said, typed
from ticketd.ops import orders
from ticketd.protocol import chain
from ticketd.protocol.model import By, Status


def progress(repo):
    return chain.progress(repo.order())[0]


def decide_steps(repo, letters):
    for letter in letters:
        repo.answer(number=repo.order().unsettled[0].number, letters=letter, text="")


@pytest.mark.slow
def test_hold_keeps_the_choice_that_was_made_and_resume_starts_no_order(repo, visit):
    scenes.split(repo)
    page = visit()
    typed(page, "b")
    button(page, "Hold").dblclick()
    expect(page.get_by_text("On hold.")).to_be_visible()
    assert (progress(repo).state, progress(repo).decisions) == ("held", {"E1": "defer"})

    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    expect(button(page, "Resume")).to_have_count(0)
    orders.renew(repo.home(), "T0001", By.USER)
    page.get_by_label("Go on from").select_option("E1")
    button(page, "Resume").click()
    ready(card(page, 3))
    assert repo.order().status == "PENDING"
    assert not any(each.delivered for each in repo.order().questions)

    button(page, "Hold").click()
    expect(page.get_by_text("On hold.")).to_be_visible()
    expect(page.locator(".chain li").first).to_contain_text("Defer")
    assert (said(repo, 3)[0], progress(repo).decisions) == ("D", {"E1": "defer"})


@pytest.mark.slow
def test_hold_keeps_the_choice_on_the_opening_cut_and_final_steps(repo, visit):
    def hold(*letters):
        number = repo.order().unsettled[0].number
        for letter in letters:
            pick(card(page, number), letter)
        button(page, "Hold").click()
        expect(page.get_by_text("On hold.")).to_be_visible()
        expect(page).to_have_title("(1) project · ticketd")
        expect(page.locator(".heading .count")).to_have_text("1")
        button(page, "Resume").click()
        expect(page.get_by_text("On hold.")).to_have_count(0)
        return said(repo, number)[:2]

    scenes.split(repo, more=2)
    page = visit()
    assert hold("A") == ("A", "Go through all")
    decide_steps(repo, "AAAAAAAC")
    assert hold("B", "C")[0] == "BC"
    assert progress(repo).having("cut") == ["E2", "E3"]
    assert hold("A") == ("", "Hold: [A] Ship this set")
    assert progress(repo).state == "asking"


@pytest.mark.slow
def test_revising_a_shipped_chain_says_that_it_reopens_it(repo, visit):
    scenes.split(repo)
    decide_steps(repo, "AAAAAA")
    page = visit("order/T0001/2")
    warning = card(page, 2).get_by_text("A revision reopens it")
    expect(warning).to_be_hidden()
    button(card(page, 2), "Revise").click()
    expect(warning).to_be_in_viewport()
    typed(page, "c\n")
    expect(page.get_by_text("The chain is open again")).to_be_visible()
    expect(card(page, 7)).to_contain_text("The set is: E1, E3, E4, E5")
    assert progress(repo).state == "asking"


@pytest.mark.slow
def test_an_expired_round_ends_with_its_required_answers(repo, visit):
    scenes.interview(repo)
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    page = visit()
    typed(page, "4\nfast")
    page.keyboard.press("Control+Enter")
    expect(button(page, "Renew")).to_be_visible()
    expect(page.locator('.card[data-mode="open"]')).to_have_count(0)
    assert repo.order().question(3).state == "withdrawn"


def test_an_archived_or_finished_order_offers_nothing_that_would_fail(repo, visit):
    repo.ask(questions=scenes.BATCH[:2])
    repo.answer()
    scenes.split(repo)
    repo.answer(number=3, letters="D", text="")
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    page = visit("order/T0001")
    offered = page.locator("#blocks :is(button, textarea):visible")
    offered = offered.filter(has_not_text="Details")
    expect(button(card(page), "Revise")).to_be_visible()

    repo.edit("status: BLOCKED", "status: ABANDONED")
    repo.commit()
    expect(offered).to_have_text(["Revise", "Revise", "", "Reopen"])

    repo.edit("status: ABANDONED", "status: BLOCKED")
    archive = repo.path().parent / "_archive" / "workorders"
    archive.mkdir(parents=True)
    repo.git("mv", str(repo.path()), str(archive))
    repo.commit()
    expect(page.get_by_text("The order is archived")).to_be_visible()
    expect(offered).to_have_count(0)
