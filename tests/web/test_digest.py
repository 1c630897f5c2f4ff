"""The digest view, and the workers that need a person."""

import pytest
from playwright.sync_api import expect

from tests.assumed import provisional
from tests.support import QUESTION, Clock
from tests.web.scenes import button, card, said
from tests.web.test_looks import MARKUP, serious
from ticketd.channel import stall_flags
from ticketd.guardian import guardian
from ticketd.ops import orders
from ticketd.ops.reading.listing import Catalog
from ticketd.protocol import messages
from ticketd.protocol.model import Status
from ticketd.protocol.moves import assumptions
from ticketd.protocol.runs import supervision, supervision_moves
from ticketd.store import orders as stored
from ticketd.store.orders import locate
from ticketd.web import words
from ticketd.web.views import digest
from ticketd.web.views.scene import Scene, Wish


def entry(page, order_id):
    return page.locator(f'.entry[data-id="{order_id}"]')


@pytest.mark.slow
def test_answer_revise_and_send_back_in_place(repo, visit):
    home = repo.home()
    repo.ask()
    orders.new(home, "Behind it", after=["T0001"])
    repo.ask(repo.new("Decided"))
    repo.answer("T0003", by="tower")
    orders.finish(home, "T0003", report=MARKUP)
    orders.finish(home, repo.new("Failed"), Status.FAILED, "No key")
    page = visit("digest", viewport={"width": 375, "height": 700})
    expect(page.locator(".tiles strong")).to_have_text(["1"] * 5)
    expect(page.locator(".batch").first).to_contain_text("Holds up T0002")
    expect(entry(page, "T0003")).to_contain_text("<script>window.ran = 1</script>")
    expect(page.locator(".lane .id")).to_have_text(["T0001", "T0004", "T0003"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert serious(page) == []

    card(page).get_by_role("radio", name="Truncate").check()
    button(page, "Send").click()
    expect(card(page)).to_have_count(0)
    assert said(repo)[::2] == ("B", "user")

    decision = card(page, 1, "T0003")
    button(decision, "Revise").click()
    expect(decision.get_by_text("A revision reopens it")).to_be_visible()
    decision.get_by_role("radio", name="Truncate").check()
    button(decision, "Revise and reopen").click()
    expect(entry(page, "T0003")).to_have_count(0)
    assert said(repo, 1, "T0003")[::2] == ("B", "user")
    assert repo.order("T0003").status == Status.PENDING

    failed = entry(page, "T0004")
    failed.locator("summary").click()
    failed.get_by_role("textbox").fill("The key is in the vault")
    page.reload()
    expect(failed.get_by_role("textbox")).to_have_value("The key is in the vault")
    button(failed, "Renew").click()
    expect(failed).to_have_count(0)
    [instruction] = messages.for_worker(repo.order("T0004"))
    assert instruction.text == "The key is in the vault"


@pytest.mark.slow
def test_a_decision_is_shown_in_the_history_and_the_digest_in_turn(repo, visit):
    repo.ask()
    repo.answer(by="tower")
    orders.finish(repo.home(), "T0001", report="Done")
    page = visit("history")
    page.get_by_role("link", name="Digest").click()
    entry(page, "T0001").get_by_text("Send back").click()
    expect(card(page)).to_be_visible()
    page.keyboard.type("Attach the file\n")
    expect(entry(page, "T0001")).to_have_count(0)
    reason = messages.for_worker(repo.order())[-1]
    assert reason.text == "Attach the file"


def test_a_blocked_order_says_why_in_the_pages_language(repo, visit):
    home = repo.home()
    orders.start(home, "T0001")
    why = "after 4 tries, the worker crashed: exit code 1: no key"

    def give_up(order, at):
        return supervision_moves.give_up(order, why, at)

    stored.write(home, locate(home, "T0001"), "gave-up", "supervisor", give_up)
    orders.finish(home, repo.new("Failed"), Status.FAILED, "waits for a key")
    page = visit(locale="zh-TW")
    translated = "嘗試 4 次後，Worker 當機：結束代碼 1：no key"
    expect(page.locator(".renew")).to_contain_text(translated)
    page.get_by_role("link", name="摘要").click()
    expect(entry(page, "T0001")).to_contain_text(translated)
    expect(entry(page, "T0002")).to_contain_text("waits for a key")


def test_each_fault_and_need_is_translated():
    reasons = [*supervision.FAULTS.values(), *map(stall_flags.phrase, stall_flags.Need)]
    reasons += [row.when for row in assumptions.BARS]
    assert [each for each in reasons if words.why(each, "ja") == each] == []


@pytest.mark.own_daemon
@pytest.mark.slow
def test_the_inbox_follows_a_permission_dialog_and_a_lost_worker(repo, visit):
    home = repo.home()
    with guardian.take(guardian.of_order(home, locate(home, "T0001"))):
        orders.start(home, "T0001")
        page = visit()
        expect(page.locator(".entry")).to_have_count(0)
        stall_flags.mark(home, "T0001", stall_flags.Need.PERMISSION)
        expect(entry(page, "T0001")).to_contain_text("At a permission dialog")
    expect(entry(page, "T0001")).to_contain_text("Worker exited")
    expect(page.locator(".entry code")).to_have_text("ticketd run T0001 -- AGENT")
    page.get_by_role("link", name="Orders").click()
    expect(page.locator(".line")).to_contain_text("Worker exited")


def test_a_long_night_is_drawn_whole_and_listed_by_pages(repo):
    clock = Clock("2026-03-02T22:10:00+08:00")
    orders.start(repo.home(clock), "T0001")
    clock.advance(hours=3)
    orders.finish(repo.home(clock), "T0001", report="Done")
    text = repo.path("T0001").read_text()
    for number in range(2, 46):
        name = f"T{number:04}"
        repo.write(f"workorders/{name}-copy.md", text.replace("T0001", name))
    repo.commit()
    clock.advance(days=2)

    def blocks(period, pages=1):
        scene = Scene(repo.home(clock), Catalog(repo.home(clock)))
        found = digest.blocks(scene, Wish("digest", period, pages=pages))
        return {each.key: each for each in found}

    assert list(blocks("")) == ["summary", "no-digest"]
    week = blocks("7d")
    timeline = week["timeline"]
    times = [f"{at:%H:%M}" for at, _ in timeline.ticks]
    assert times == ["22:10", "23:00", "00:00"]
    [bar] = timeline.lanes[44].bars
    assert (bar.span.state, bar.left, bar.width) == ("running", 0, 92.59)
    assert (week["done"].count, week["more-done"].count) == (45, 25)
    assert "entry-T0045" in blocks("7d", pages=3)


@pytest.mark.slow
def test_waiting_questions_are_in_the_terminals_order(repo, visit):
    provisional(repo)  # T0003 rests on T0002's assumption.
    held = repo.new()
    repo.ask(held)
    orders.new(repo.home(), "Behind it", after=[held])
    repo.ask(repo.new(), QUESTION | {"kind": "scope"})
    repo.ask()
    lists = {"inbox": repo.json("inbox"), "digest": repo.json("digest")["waiting"]}
    for view, listed in lists.items():
        in_terminal = [each["order"] for each in listed]
        assert in_terminal != sorted(in_terminal)
        expect(visit(view).locator(".batch h3 .id")).to_have_text(in_terminal)
