"""The daemon is killed between a write's commit and its reply."""

import json

import pytest
from playwright.sync_api import expect

from tests.assumed import provisional
from tests.results import code, done, tip
from tests.support import posix_only
from tests.web import scenes
from tests.web.scenes import BATCH, ROUNDING, button, card, said
from ticketd.ops import backlog, orders
from ticketd.ops.answering import forms, messages, rulings
from ticketd.protocol.model import By, Status

pytestmark = [
    pytest.mark.own_daemon,
    pytest.mark.slow,
    posix_only("a git hook kills the daemon"),
]


def doom(repo, site, hook="post-commit"):
    """The daemon's next commit is its last."""
    repo.config(runHooks="true")
    site.daemon.close()  # The next has that setting from its start.
    site.daemon = repo.start_daemon()
    script = f'#!/bin/sh\nrm "$0"\nkill -9 {site.daemon.process.pid}\n'
    repo.write(f".git/hooks/{hook}", script)
    (repo.root / ".git/hooks" / hook).chmod(0o755)


def revive(repo, site):
    site.daemon.result(-9)
    site.daemon = repo.start_daemon()


def entry(repo, number, letter, order_id="T0001"):
    stamp = forms.stamp(repo.order(order_id).question(number).asked)
    return {"number": number, "stamp": stamp, "letters": [letter]}


def block(repo):
    orders.finish(repo.home(), "T0001", Status.BLOCKED)


# Each gives a write, and then does what would make a plain repeat fail or count twice.


def batch(repo):
    repo.ask(questions=BATCH)
    answers = [entry(repo, 1, "A"), entry(repo, 2, "A")]
    yield "answer", {"answers": answers, "note": {"number": 3, "text": "Be quick"}}
    scenes.revise(repo, "B", "")


def revision(repo):
    repo.ask()
    repo.answer()
    yield "revise", entry(repo, 1, "B") | {"seen": 1}
    scenes.revise(repo, "A", "After all")


def renewal(repo):
    block(repo)
    yield "renew", {"text": "Try again"}
    block(repo)


def reopening(repo):
    orders.finish(repo.home(), "T0001", Status.DONE)
    yield "reopen", {"text": "Add a test"}
    orders.finish(repo.home(), "T0001", Status.DONE)


def message(repo):
    yield "tell", {"text": "Use tabs"}
    messages.tell(repo.home(), "T0001", "No, spaces", By.USER)


def ruling(repo):
    yield "rule", {"text": "Use tabs"}
    rulings.remove(repo.home(), 1)


def hold(repo):
    scenes.split(repo)
    yield "hold", {"chain": 1}
    repo.run("resume T0001 D1")


def confirmation(repo):
    provisional(repo)
    [asking] = [each for each in ("T0002", "T0003") if repo.order(each).assumptions]
    yield "confirm", {"questions": [entry(repo, 1, "A", asking) | {"order": asking}]}
    repo.run(f"revise {asking} Q-1 B --by user --reopen")


def ask(site, name, form, **more):
    body = {"order": "T0001", **form, "once": "sent:1", **more}
    return json.loads(site.request(f"/api/{name}", body).text)


@pytest.mark.parametrize(
    "story",
    [batch, revision, renewal, reopening, message, ruling, hold, confirmation],
)
def test_a_repeat_succeeds_and_writes_nothing(repo, site, story):
    steps = story(repo)
    name, form = next(steps)
    head = repo.head()
    assert ask(site, name, form, if_arrived=True) == {"missing": True}
    assert repo.head() == head
    doom(repo, site)
    with pytest.raises(ConnectionError):
        ask(site, name, form)
    next(steps, None)
    head = repo.head()
    revive(repo, site)
    for if_arrived in (True, False):
        reply = ask(site, name, form, if_arrived=if_arrived)
        assert "warnings" in reply and not reply.get("refused"), reply
    assert repo.head() == head
    if story is batch:
        assert (reply["answered"], reply["noted"]) == ([1, 2], True)


def test_a_repeat_approves_the_rest(repo, site):
    parts = [backlog.proposal(title, "Do it", []) for title in ("One", "Two")]
    backlog.propose(repo.home(), "T0001", parts)
    form = {"orders": ["T0002", "T0003"]}
    doom(repo, site)
    with pytest.raises(ConnectionError):
        ask(site, "approve", form)
    orders.start(repo.home(), "T0002")
    assert repo.order("T0003").status == Status.PROPOSED
    revive(repo, site)
    [warning] = ask(site, "approve", form, if_arrived=True)["warnings"]
    assert "ticketd run T0003" in warning
    assert repo.order("T0003").status == Status.PENDING


def test_a_repeat_holds_the_chain_whose_step_it_had_answered(repo, site):
    scenes.split(repo)
    form = {"answers": [entry(repo, 1, "A")], "hold": 1}
    doom(repo, site)
    with pytest.raises(ConnectionError):
        ask(site, "answer", form)
    assert repo.order().unsettled
    revive(repo, site)
    assert ask(site, "answer", form, if_arrived=True)["answered"] == [1]
    assert said(repo, 2)[0] == "D" and not repo.order().unsettled


def test_a_landing_is_known_by_its_results(repo, site):
    name = done(repo, {"a": "1\n"})
    form = {"results": {name: [tip(repo, name)]}}
    assert ask(site, "land", form, if_arrived=True) == {"missing": True}
    doom(repo, site, "post-merge")
    site.request("/api/land", form | {"once": "sent:1"})
    revive(repo, site)
    head = repo.head()
    for if_arrived in (True, False):
        assert ask(site, "land", form, if_arrived=if_arrived) == {"warnings": []}
    assert "a" in code(repo) and repo.head() == head


@pytest.mark.parametrize("hook", ["pre-commit", "post-commit"])
def test_the_page_knows_its_answer_and_has_the_ruling_made(repo, site, visit, hook):
    repo.ask(questions=ROUNDING)
    doom(repo, site, hook)
    page = visit()
    page.get_by_role("radio", name="Truncate").check()
    button(card(page), "Always").click()
    button(page, "Send").click()
    expect(page.get_by_text("The daemon did not reply")).to_be_visible()
    assert rulings.standing(repo.home()) == []
    revive(repo, site)
    expect(page.get_by_text("What you sent had arrived")).to_be_visible()
    expect(page.get_by_text("No open questions")).to_be_visible()
    assert said(repo) == ("B", "Truncate", "user")
    assert [each.text for each in rulings.standing(repo.home())] == ["Truncate"]
    assert repo.git("log", "--format=%s").count("answer Q-1") == 1


def test_the_page_knows_its_reopening_with_comments(repo, site, visit):
    name = done(repo, {"a": "1\n"})
    doom(repo, site)
    page = visit(f"order/{name}")
    page.locator(".plus").click(position={"x": 20, "y": 10})
    page.keyboard.type("Why 1?")
    page.get_by_role("button", name="Reopen with comments (1)").click()
    expect(page.get_by_text("The daemon did not reply")).to_be_visible()
    revive(repo, site)
    expect(page.get_by_text("What you sent had arrived")).to_be_visible()
    expect(page.locator(".comment, .error:not(:empty)")).to_have_count(0)
    assert repo.order(name).renew_count == 1
