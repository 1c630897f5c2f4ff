"""Taps and typed answers, through the real ntfy server."""

import pytest

from tests.ntfy import button, code, labels
from tests.support import QUESTION
from ticketd.ops.answering import decide
from ticketd.ops.asking import ask
from ticketd.protocol import inputs


def options(count):
    return {"question": "Which?", "options": [f"Choice {n}" for n in range(count)]}


def test_a_button_is_good_once(phone, repo):
    notice = phone.ask(QUESTION)
    assert labels(notice) == ["A: Half up", "B: Truncate"]
    before = repo.head()
    confirmation = phone.press(notice, "B")
    assert "[B] Truncate (user)" in confirmation["message"]
    assert labels(confirmation) == []
    sent = len(phone.messages())
    repo.git("reset", "--hard", before)
    phone.press(notice, "B")
    assert len(phone.messages()) == sent
    for _ in range(3):
        phone.press(notice, "A")
    assert (repo.head(), phone.answer()) == (before, None)
    assert len(phone.messages()) == sent + 1


def test_forged_and_malformed_replies_change_nothing(phone, repo):
    notice = phone.ask([QUESTION, QUESTION | {"question": "And tax?"}])
    before, sent = repo.head(), len(phone.messages())
    body = button(notice, "A")["body"]
    other = phone.find("Q-2")["sequence_id"]
    for text in (
        body.replace(" A ", " B "),
        body.replace(notice["sequence_id"], other),
        body[:-1],
        body[:-1] + "é",
        body.rpartition(" ")[0],
        f"{code(notice)} A",  # A code counts only where the phone types.
        '{"order": "T0001", "choices": ["A"]}',
        "字" * 1300,
        "",
    ):
        phone.server.request("replies", text)
    phone.round()
    assert len(phone.messages()) == sent
    for text in ("A", "abcdef A", f"{code(notice)} Z", f"{code(notice)} A B"):
        phone.send(text)
    phone.send(code(notice))
    assert repo.head() == before
    assert "An empty answer" in phone.find("Q-1")["message"]
    phone.press(phone.find("Q-1"), "B")
    assert (phone.answer(1).choices, phone.answer(2)) == (("B",), None)


@pytest.mark.parametrize("noticed", [True, False])
def test_whoever_was_first_is_named(phone, repo, noticed):
    notice = phone.ask(QUESTION)
    repo.answer(by="tower")
    if noticed:
        phone.round()
        assert phone.tray() == []
    phone.press(notice, "B")
    said = phone.find("not recorded")["message"]
    assert "[A] Half up — As the ledger does (tower)" in said
    assert "ticketd revise T0001 Q-1 LETTER --by user" in said
    assert phone.answer().by == "tower"


def test_a_withdrawn_question_takes_no_answer(phone, repo):
    notice = phone.ask(QUESTION)
    decide.withdraw(repo.home(), "T0001", 1)
    phone.press(notice, "A")
    assert "withdrawn" in phone.find("not recorded")["message"]


def test_a_changed_question_is_shown_again(phone, repo):
    notice = phone.ask(QUESTION)
    repo.edit("[B] Truncate", "[B] Drop the table")
    repo.commit()
    repo.run("repair T0001 --accept")
    phone.press(notice, "B")
    assert phone.answer() is None
    assert "has changed" in phone.find("not recorded")["message"]
    phone.press(phone.find("Q-1 Export"), "B: Drop the table")
    assert phone.answer().choices == ("B",)


def test_a_button_expires_and_a_new_one_comes(phone):
    notice = phone.ask(QUESTION)
    phone.clock.advance(days=8)
    phone.press(notice, "A")
    assert phone.answer() is None
    phone.press(phone.find("Q-1 Export"), "B")
    assert phone.answer().choices == ("B",)


def test_a_tap_during_a_merge_is_kept(phone, repo):
    notice = phone.ask(QUESTION)
    repo.write(".git/MERGE_HEAD", repo.head())
    assert "not committed yet" in phone.press(notice, "B")["title"]
    (repo.root / ".git/MERGE_HEAD").unlink()
    phone.round()
    assert phone.answer().choices == ("B",)


def test_the_last_of_many_options_is_reached_by_taps(phone):
    notice = phone.ask(options(7))
    assert all(f"Choice {n}" in notice["message"] for n in range(7))
    for _ in range(3):
        notice = phone.press(notice, "More")
    assert labels(notice) == ["G: Choice 6", "Back to A"]
    phone.press(notice, "G")
    assert (phone.answer().choices, phone.buzzes()) == (("G",), 1)


def test_several_are_chosen_by_taps(phone):
    notice = phone.ask(options(4) | {"multi": True})
    for label in ("A", "Start again", "B", "Add another", "D"):
        notice = phone.press(notice, label)
    assert phone.answer() is None
    phone.press(notice, "Send B+D")
    assert phone.answer().choices == ("B", "D")


def test_typed_answers(phone):
    phone.ask([{"question": "名稱？"}, options(30) | {"multi": True}, QUESTION])
    typed = {1: " 發票：第二版", 2: " ad，ｂ：都要", 3: ": neither, ask finance"}
    for number, text in typed.items():
        phone.send(code(phone.find(f"Q-{number}")).capitalize() + text)
    assert [(phone.answer(n).choices, phone.answer(n).text) for n in typed] == [
        ((), "發票：第二版"),
        (("B", "AD"), "Choice 1, Choice 29 — 都要"),
        ((), "neither, ask finance"),
    ]


def test_a_chain_goes_from_step_to_step_with_one_buzz(phone, repo):
    items = [{"label": f"Part {n}"} for n in range(5)]
    chain = inputs.chain({"topic": "ship", "question": "Which ship?", "items": items})
    ask.split(repo.home(phone.clock), repo.new(), chain)
    phone.round()
    for number in (1, 2):
        phone.press(phone.find(f"Q-{number}"), "A")
    last_page = phone.press(phone.find("Q-3"), "More")
    assert "ticketd resume T0001 D1" in phone.press(last_page, "D: Hold")["message"]
    assert phone.buzzes() == 1
