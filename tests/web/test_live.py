import pytest
from playwright.sync_api import expect

from tests.support import QUESTION
from tests.web.scenes import BATCH, ROUNDING, button, card, detain, pick, ready, said
from ticketd.ops import daemon
from ticketd.ops.answering import decide, forms
from ticketd.protocol.model import By, Kind
from ticketd.protocol.moves.decisions import Decision


@pytest.mark.slow
def test_news_arrives_without_disturbing_what_is_typed_and_a_reload_keeps_it(
    repo, visit
):
    repo.ask(repo.new(), ROUNDING)
    page = visit()
    pick(card(page, 1, "T0002"), "B", "half a tught")
    for _ in "ught":
        page.keyboard.press("ArrowLeft")
    repo.ask(questions=BATCH)
    expect(page).to_have_title("(4) project · ticketd")
    decide.escalate(repo.home(), "T0002", 1, Kind.SCOPE, "Yours")
    expect(page.locator("h3")).to_contain_text(["T0002", "T0001"])
    page.keyboard.type("ho")
    page.reload()
    expect(card(page, 1, "T0002").get_by_role("textbox")).to_have_value(
        "half a thought"
    )
    expect(page.get_by_role("radio", name="Truncate")).to_be_checked()


def test_an_answer_sent_during_a_look_is_not_shown_as_a_lost_draft(repo, visit):
    repo.ask()
    page = visit()
    pick(card(page), "B")
    let_go = detain(page, "view")
    with page.expect_request("**/api/view"):
        repo.ask(repo.new())
    page.keyboard.press("Enter")
    expect(page.locator('[data-ui-busy="drawing"]')).to_have_count(1)
    page.evaluate(
        """new MutationObserver(() => {
            window.lost ||= Boolean(document.querySelector(".orphan"));
        }).observe(document.querySelector("#blocks"), {childList: true})"""
    )
    let_go()
    expect(card(page)).to_have_count(0)
    assert page.evaluate("window.lost") is False


def test_a_late_answer_is_kept_and_offered_as_a_revision(repo, visit):
    repo.ask()
    page = visit()
    pick(card(page), "B", "Customers have these")
    repo.answer(by="tower")
    expect(card(page).locator(".verdict")).to_contain_text("As the ledger does")
    page.keyboard.press("Enter")
    page.reload()
    expect(card(page)).to_contain_text("Another answer came first")
    expect(card(page).get_by_role("textbox")).to_have_value("Customers have these")
    assert said(repo)[2] == "tower"
    button(page, "Send as a revision").click()
    expect(card(page)).to_have_count(0)
    assert said(repo) == ("B", "Truncate — Customers have these", "user")


@pytest.mark.slow
def test_a_race_lost_in_flight_to_a_hand_edit_drops_no_other_answer(repo, visit):
    repo.ask(questions=BATCH[:2])
    page = visit()

    def overtake(route):
        repo.write(repo.path(), repo.text() + "- **Answer Q-2**: [A] Yes — by hand\n")
        route.continue_()

    page.route("**/api/answer", overtake)
    page.keyboard.type("a\n")
    pick(card(page, 2), "B", "mine\n")
    expect(card(page, 2).locator(".verdict")).to_contain_text("by hand")
    expect(card(page, 2).get_by_role("textbox")).to_have_value("mine")
    assert (said(repo, 1)[0], said(repo, 2)[0]) == ("A", "A")
    button(card(page, 2), "Discard").click()
    button(page.get_by_role("dialog"), "Discard").click()
    expect(page.get_by_text("No open questions")).to_be_visible()


@pytest.mark.own_daemon
def test_a_race_lost_between_the_check_and_the_lock_drops_no_other_answer(
    repo, monkeypatch
):
    asked = repo.ask(repo.new(), BATCH[:2]).questions
    real = decide.answer

    def overtaken(*arguments):
        monkeypatch.setattr(decide, "answer", real)
        repo.answer(by="tower")
        return real(*arguments)

    monkeypatch.setattr(decide, "answer", overtaken)
    entries = {
        each.number: forms.FormAnswer(
            Decision(("B",), "", By.USER), forms.stamp(each.asked)
        )
        for each in asked
    }
    sent = forms.answer(repo.home(), "T0001", entries)
    assert (sent.answered, sent.refused[1].data["answer"]["by"]) == ([2], "tower")
    assert said(repo, 2) == ("B", "No", "user")


@pytest.mark.slow
def test_the_winning_answer_is_shown_until_dismissed_and_a_conflict_is_settled(
    repo, visit
):
    repo.ask(questions=[QUESTION, BATCH[1]])
    page = visit()
    repo.answer(by="tower")
    expect(card(page).locator(".verdict")).to_contain_text("The Tower decided")
    button(page, "Dismiss").click()
    expect(card(page)).to_have_count(0)
    repo.write(
        repo.path(),
        repo.text() + "- **Answer Q-2**: [A] Yes\n- **Answer Q-2**: [B] No\n",
    )
    expect(card(page, 2)).to_contain_text("contradict")
    button(page, "Revise").click()
    page.keyboard.type("b\n")
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert said(repo, 2) == ("B", "No", "user")


@pytest.mark.slow
def test_a_draft_outlives_a_question_that_changes_is_withdrawn_or_vanishes(repo, visit):
    start = repo.head()
    repo.ask()
    page = visit()
    pick(card(page), "B", "my words")
    repo.edit("[B] Truncate", "[B] Delete the ledger")
    repo.commit()
    repo.run("repair T0001 --accept")
    expect(card(page)).to_contain_text("The question has changed")
    expect(page.locator("input:checked")).to_have_count(0)
    page.keyboard.type(" and more\n")
    button(page, "Send").click()
    expect(card(page).get_by_role("alert")).to_contain_text("choose again")
    assert said(repo) is None
    decide.withdraw(repo.home(), "T0001", 1)
    expect(card(page)).to_contain_text("Your answer was not sent")
    repo.git("reset", "-q", "--hard", start)
    expect(page.locator(".orphan")).to_contain_text("Truncate")
    expect(page.locator(".orphan textarea")).to_have_value("my words and more")


@pytest.mark.own_daemon
@pytest.mark.slow
def test_the_page_shows_that_it_is_offline_and_catches_up_after_a_restart(
    repo, site, visit
):
    repo.ask()
    page = visit()
    pick(card(page), "A", "kept")
    daemon.stop(repo.home())
    expect(page.get_by_text("Offline")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_text("The daemon did not reply")).to_be_visible()
    repo.ask(repo.new(), ROUNDING)
    site.daemon.result()
    site.daemon = repo.start_daemon()
    expect(card(page, 1, "T0002")).to_be_visible()
    expect(page.get_by_text("Offline")).to_be_hidden()
    ready(card(page))
    page.keyboard.press("Enter")
    expect(card(page)).to_have_count(0)
    assert said(repo)[1] == "Half up — kept"

    (repo.home().state_dir / "web-token").unlink()
    repo.answer("T0002")
    expect(page.get_by_text("This browser is not signed in")).to_be_visible()


@pytest.mark.own_daemon
@pytest.mark.slow
def test_a_busy_git_loses_nothing(repo, visit):
    repo.ask()
    page = visit()
    (repo.root / ".git" / "MERGE_HEAD").write_text(repo.head())
    pick(card(page), "A", "kept\n")
    expect(page.get_by_text("is under way")).to_be_visible()
    (repo.root / ".git" / "MERGE_HEAD").unlink()
    ready(card(page))
    page.keyboard.press("Enter")
    expect(card(page)).to_have_count(0)
    assert said(repo)[1] == "Half up — kept"


@pytest.mark.slow
def test_a_tab_out_of_sight_gives_up_its_stream_and_keeps_its_count(repo, site, visit):
    repo.ask()
    behind = visit()
    behind.keyboard.type("begun here")
    # Every headless tab counts as visible.
    behind.evaluate(
        "Object.defineProperty(document, 'hidden', {value: true, configurable: true})"
    )
    front = behind.context.new_page()
    front.goto(site.url)
    expect(card(front).get_by_role("textbox")).to_have_value("begun here")
    repo.ask(questions=ROUNDING)
    expect(behind).to_have_title("(2) project · ticketd")
    repo.ask(questions=BATCH[0])
    expect(behind).to_have_title("(3) project · ticketd")
    expect(card(behind, 3)).to_have_count(0)
    behind.evaluate(
        "delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))"
    )
    expect(card(behind, 3)).to_be_visible()
