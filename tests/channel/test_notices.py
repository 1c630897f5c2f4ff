"""Escalation, and the notices that reach the user."""

from tests.support import QUESTION, Clock, received, until
from ticketd.channel import client
from ticketd.ops import orders
from ticketd.ops.answering import decide
from ticketd.protocol.model import By, Kind, Status


def test_an_escalation_is_told_once_and_only_the_user_answers(service, either):
    either.ask(either.new())
    assert (
        "⏸ PAUSED"
        in either.run("escalate T0001 Q-1 --kind scope", "It adds a table").out
    )
    until(lambda: service.notices)
    page = (client.request(either.home(), "status") or {}).get("url")
    decide.escalate(either.home(), "T0001", 1, Kind.SCOPE)
    if either.daemon:
        either.daemon.process.kill()
        either.daemon.process.wait()
        either.start_daemon()
    either.run("notify T0001")
    assert (
        either.run("answer T0001 Q-1 A --by tower --json", "Fine", code=3).error
        == "user-only"
    )
    relayed = either.json("answer T0001 Q-1 B --by user", env={"TICKETD_ROLE": "tower"})
    assert (relayed["answer"]["by"], relayed["answer"]["relayed"]) == ("user", True)
    assert "; relayed; user)" in either.git("show", "HEAD:workorders/_decision-log.md")
    link = f"{page}#T0001" if either.daemon else "Run: ticketd show T0001"
    assert service.heard(either, 1) == [f"T0001 Q-1 needs your decision.\n{link}"]
    assert "ledger" not in str(service.notices) and "half" not in str(service.notices)


def test_a_question_of_the_users_kind_is_escalated_from_the_start(service, either):
    either.config(notifyText=True)
    either.new()
    for _ in range(2):
        assert (
            either.ask(questions=QUESTION | {"kind": "publish"}).questions[0].state
            == "escalated"
        )
    assert "⏸ PAUSED" in either.run("inbox").out
    [notice] = service.heard(either, 1)
    assert notice.startswith(
        "T0001 Q-1 needs your decision.\nQ-1: Round half up, or truncate?\n"
    )


def test_a_blocked_order_is_told_once(service, either):
    either.new(timeout=0)
    either.run("ask T0001", QUESTION, code=5)
    orders.finish(either.home(), "T0001", Status.BLOCKED)
    assert [each.partition("\n")[0] for each in service.heard(either, 1)] == [
        "T0001 is BLOCKED."
    ]


def test_a_silent_tower_is_reported(service, either):
    either.config(silentSeconds=0.1)
    either.ask(either.new())
    if not either.daemon:
        either.spawn("wait T0001")
    [notice] = service.heard(either, 1)
    assert notice.startswith("The Tower has not answered T0001 Q-1.")


def test_a_slow_service_delays_nothing_and_its_url_is_in_no_command_line(service, repo):
    repo.record_wakes()
    repo.ask(repo.new())
    service.open.clear()
    repo.run("escalate T0001 Q-1 --kind scope")
    until(lambda: service.notices)
    repo.answer()
    [sender] = service.senders(repo)  # Still waiting for the service.
    assert "s3cret" not in str(sender.cmdline()) + str(sender.environ())
    service.open.set()
    assert len(service.heard(repo, 1)) == 1


def test_every_url_gets_it_a_failure_is_retried_and_a_bad_url_shows_in_status(
    service, repo
):
    repo.git("config", "--add", "ticketd.notifyUrl", "no-such-service://s3cret")
    repo.git("config", "--add", "ticketd.notifyUrl", service.url + "-2")
    repo.config(notifyText="perhaps")
    service.statuses.append(500)
    repo.ask(repo.new())
    assert (
        service.heard(repo, 2)
        == ["T0001 Q-1 is waiting, and no Tower is listening.\nRun: ticketd show T0001"]
        * 2
    )
    said = repo.run("status").err
    assert (
        "notifyUrl number 2 is not a URL" in said
        and "s3cret" not in said
        and "number 1" not in said
    )


def test_the_tower_renews_only_up_to_the_limit_and_questions_do_not_count(either):
    either.write("workorders/_tower-config.yaml", "yolo_max_retries: 1\n")
    home = either.home(Clock())
    either.ask(either.new(), [{"question": f"Number {n}?"} for n in range(3)])
    for number in (1, 2, 3):
        either.answer(number=number, letters="")
    received(home, "T0001")
    orders.finish(home, "T0001", Status.BLOCKED)
    orders.renew(home, "T0001", By.TOWER)
    orders.start(home, "T0001")
    orders.finish(home, "T0001", Status.BLOCKED)
    assert either.run("renew T0001 --by tower --json", code=3).error == "retry-limit"
    assert orders.renew(home, "T0001", By.USER).order.renew_count == 2
