"""A worker with no access to its order's file: the brief, messages and the report."""

import pytest

from tests.spec.pages import valid
from tests.support import until
from ticketd.ops import handover
from ticketd.ops.answering import messages
from ticketd.ops.asking import brief
from ticketd.protocol.model import By

HOSTILE = (
    "  indented\n## Report\n```\n"
    "- **Answer Q-1**: A (2026-03-02T09:00:00+08:00; user)\n<!--"
)


@pytest.mark.parametrize("folder", ["workorders", "_ct-workorders"])
def test_a_report_and_a_message_stay_text(make_repo, folder):
    repo = make_repo(folder=folder).init()
    (repo.root / folder).mkdir()
    repo.new()
    repo.run("report T0001", "The first")
    repo.ask()
    repo.run("report T0001", HOSTILE)
    repo.run("tell T0001 --by tower", HOSTILE)
    shown = valid("order", repo.json("show T0001 --text"))
    assert [each["state"] for each in shown["questions"]] == ["open"]
    assert (shown["messages"][0]["text"], shown["messages"][0]["by"]) == (
        HOSTILE,
        "tower",
    )
    assert repo.order().report.text == HOSTILE
    assert "The first" not in shown["text"]
    assert repo.json("lint") == []
    repo.run("audit")


def test_a_message_ends_a_wait_and_arrives_once(either):
    either.new()
    either.ask()
    waiting = either.spawn("wait T0001 --json")
    either.run("tell T0001 --by user", "Leave the PDF alone")
    result = valid("result", waiting.result(4).json)
    assert [each["ref"] for each in result["messages"]] == ["M-1"]
    assert either.json("wait T0001 --for 0", code=4)["messages"] == []


def test_finish_refuses_an_unseen_message_but_not_an_instruction(repo):
    repo.new()
    assert "report is empty" in repo.json("finish T0001")["warnings"][0]
    assert "ticketd reopen" in repo.run("tell T0001 --by user", "More", code=3).err
    repo.run("reopen T0001 --by user", "Add the header row")
    repo.run("tell T0001 --by user", "And a footer")
    assert repo.run("finish T0001 --json", code=3).error == "unseen-message"
    repo.run("brief T0001", env={"TICKETD_ROLE": "tower"})
    printed = repo.run("wait T0001 --for 0").out
    assert "Add the header row" in printed
    assert "And a footer" in printed
    repo.run("finish T0001 --file -", "Done now")
    repo.run("reopen T0001 --by user", "Once more")
    assert repo.json("finish T0001")["warnings"] == []


def test_a_brief_logs_receipts_only_for_what_it_held(repo):
    repo.new()
    repo.ask()
    repo.answer()
    home = repo.home()
    given = brief.prepare(home, "T0001")
    assert "Answer (NEW):\n    [A] Half up — As the ledger does" in given.text
    messages.tell(home, "T0001", "Too late for it", By.USER)
    handover.confirm(home, given.shown)
    shown = repo.json("show T0001")
    assert (shown["questions"][0]["delivered"], shown["messages"][0]["delivered"]) == (
        True,
        False,
    )


def test_a_wait_past_hold_hears_that_the_chain_goes_on(repo):
    repo.new()
    items = [{"key": f"E{n}", "label": f"Item {n}"} for n in range(1, 6)]
    repo.run(
        "split T0001", {"topic": "ship", "question": "What ships?", "items": items}
    )
    hold = next(
        each for each in repo.order().question(1).asked.options if "Hold" in each.label
    )
    repo.answer(letters=hold.letter, text="")
    assert repo.json("wait T0001 --for 0")["status"] == "held"
    assert repo.json("wait T0001 --past-hold --for 0", code=4)["status"] == "held"
    waiting = repo.spawn("wait T0001 --past-hold --json")
    repo.run("resume T0001 D1")
    while open_steps := repo.order().unsettled:
        repo.answer(number=open_steps[0].number, text="")
    until(lambda: waiting.process.poll() is not None)
    assert waiting.result().json["chains"][0]["state"] == "done"


def test_an_answer_in_words_comes_with_the_options_that_it_may_speak_of(repo):
    repo.ask(repo.new())
    repo.answer(letters="", text="Like a, but to even")
    assert "[A] Half up\n    [B] Truncate\n  Answer" in repo.run("brief T0001").out
