"""The real ntfy server, with the limits that a public one has."""

import pytest

from tests.support import QUESTION
from ticketd.channel import phone_outbox
from ticketd.phone import ledger, sending


def restart(server, *limits):
    """Its allowances begin anew, and its messages stay."""
    server.stop()
    usual = server.command
    if limits:
        server.command = [*usual, "--visitor-request-limit-exempt-hosts", "", *limits]
    server.start()
    server.command = usual


def flush(phone):
    return sending.flush(phone.repo.home(phone.clock), phone.account)


def pause(phone):
    return ledger.load(phone.repo.home()).paused_until - phone.clock().timestamp()


def test_a_card_in_parts_goes_on_where_it_was_refused(phone, repo, server):
    long = {"question": "問" * 4000, "options": ["甲" * 700, "乙" * 700]}
    repo.ask(repo.new(), [long, QUESTION], phone.clock)
    burst = ("--visitor-request-limit-burst", "3")
    restart(server, *burst)
    assert not flush(phone)
    assert pause(phone) == 30
    restart(server, *burst)
    assert not flush(phone)
    for _ in range(4):
        phone.clock.advance(seconds=30)
        restart(server, *burst)
        if flush(phone):
            break
    restart(server)
    titles = [each["title"] for each in phone.messages()]
    assert len(titles) == len(set(titles)) > 4
    assert "Q-2" in titles[-1]


@pytest.mark.parametrize(
    ("limits", "seconds", "cause"),
    [
        (["--visitor-message-daily-limit", "1"], 3600, "day's messages are used up"),
        (["--auth-default-access", "deny-all"], 900, "denies access"),
    ],
)
def test_a_lasting_refusal_gets_a_long_pause_that_grows(
    phone, repo, server, tmp_path, limits, seconds, cause
):
    repo.ask(repo.new(), [QUESTION, {"question": "Name?"}], phone.clock)
    restart(server, "--auth-file", str(tmp_path / "users.db"), *limits)
    for expected in (seconds, 2 * seconds):
        assert not flush(phone)
        assert pause(phone) == expected
        phone.clock.advance(seconds=expected - 1)
        assert not flush(phone)
        assert pause(phone) == 1  # A request would have been refused, and prolonged it.
        phone.clock.advance(seconds=1)
    assert cause in phone_outbox.failure(repo.home(), "sending")
    restart(server)
    assert flush(phone)
    assert len(phone.messages()) == 2
