"""What arrives at the real ntfy server, and how much of it makes a sound."""

from tests.ntfy import labels
from tests.support import QUESTION
from ticketd.ops import orders
from ticketd.ops.answering import decide
from ticketd.overview import digest, status
from ticketd.phone import sending
from ticketd.protocol.model import Kind, Status


def batch(count):
    return [QUESTION | {"question": f"Case {n}?"} for n in range(1, count + 1)]


def cards(phone):
    return [each for each in phone.tray() if "A: Half up" in labels(each)]


def test_only_what_is_for_the_user_is_sent(phone, repo):
    repo.record_wakes()
    assert phone.ask(QUESTION) is None
    decide.escalate(repo.home(), "T0001", 1, Kind.SCOPE, "It changes the totals")
    phone.round()
    assert "The Tower says: It changes the totals" in phone.find("Q-1")["message"]


def test_the_end_of_a_night_arrives(phone, repo):
    orders.finish(repo.home(), repo.new(), report="Shipped")
    digest.send_notice(repo.home(), digest.close(repo.home()), None)
    phone.round()
    assert "1 finished. Run: ticketd digest" in phone.find("ticketd")["message"]


def test_a_batch_of_fifty_is_one_buzz_and_loses_none(phone, repo):
    repo.config(maxQuestions=50)
    first = phone.ask(batch(50))
    assert (len(phone.messages()), len(cards(phone))) == (6, 5)
    assert phone.find("45 more waiting")
    phone.press(first, "A")
    assert phone.find("Q-6")
    while summary := phone.find("more waiting"):
        phone.press(summary, "Show more")
    assert (len(cards(phone)), phone.buzzes()) == (49, 1)


def test_a_busy_night_buzzes_twice_an_hour_at_most(phone, repo):
    repo.new()
    for question in batch(12):
        repo.ask(questions=question, clock=phone.clock)
        phone.round()
        phone.clock.advance(minutes=5)
    assert phone.buzzes() == 2


def test_a_user_who_has_caught_up_hears_of_the_next(phone, repo):
    phone.press(phone.ask(QUESTION), "A")
    repo.ask(questions={"question": "Name?"}, clock=phone.clock)
    phone.round()
    assert phone.buzzes() == 2


def test_other_notices_arrive_together(phone, repo):
    for _ in range(3):
        orders.finish(repo.home(), repo.new(), Status.BLOCKED)
    phone.round()
    (notice,) = phone.messages()
    assert notice["message"].split("\n") == [f"T000{n} is BLOCKED." for n in (1, 2, 3)]


def test_long_chinese_text_arrives_whole(phone):
    text = "".join(chr(0x4E00 + n) for n in range(4000))
    choices = ["甲" * 700, '"\\' * 1000, "丙"]
    notice = phone.ask({"question": text, "options": choices})
    whole = "".join(each["message"] for each in phone.messages())
    assert all(each in whole for each in (text, *choices))
    phone.press(notice, "C")
    assert (phone.answer().choices, phone.buzzes()) == (("C",), 1)


def test_the_largest_question_keeps_every_option(phone):
    choices = [f"第{n}項" + "字" * 500 for n in range(100)]
    phone.ask({"question": "問" * 4000, "options": choices})
    whole = "".join(each["message"] for each in phone.messages())
    assert all(f"第{n}項" in whole for n in range(100))
    assert "This is shortened" in whole


def test_what_the_server_missed_is_sent_later_once(phone, repo, server):
    server.stop()
    repo.ask(repo.new())
    assert not sending.flush(repo.home(phone.clock), phone.account)
    assert "not reaching the phone" in status.board(repo.home()).warnings[0]
    server.start()
    phone.round()
    phone.round()
    assert (len(phone.messages()), phone.buzzes()) == (1, 1)
    assert "not reaching" not in str(status.board(repo.home()).warnings)
