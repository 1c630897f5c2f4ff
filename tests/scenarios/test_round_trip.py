"""One suite, run with the daemon up and down, and in a SHA-256 repository."""

import pytest

from tests.support import QUESTION, until

SECOND = {"question": "Which date format?", "options": ["ISO 8601", "Local"]}
BY_HAND = (
    "- **Answer Q-1**: [B] Truncate — typed by hand (2026-03-02T09:05:00+08:00; user)\n"
)
LAST_FIELD = "- Kind: technical\n"


@pytest.fixture(params=["socket", "file", "socket-tcp-sha256", "file-sha256"])
def scene(request, make_repo):
    repo = make_repo().init(
        *(["--object-format=sha256"] if "sha256" in request.param else [])
    )
    repo.channel = request.param.partition("-")[0]
    repo.record_wakes()
    if "tcp" in request.param:
        repo.config(tcp="true")
    if repo.channel == "socket":
        repo.start_daemon()
    repo.new()
    return repo


def test_a_batch_is_one_commit_and_one_wake_up_and_its_answers_come_back(scene):
    before = scene.head()
    asked = scene.json("ask T0001", [QUESTION, SECOND])
    assert (asked["status"], asked["channel"]) == ("pending", scene.channel)
    assert [each["file_channel"] for each in asked["questions"]] == [
        scene.channel == "file"
    ] * 2
    assert scene.git("rev-parse", "HEAD~") == before
    assert until(lambda: scene.wakes) == ["T0001 question"]
    assert [(each["order"], each["ref"]) for each in scene.json("inbox")] == [
        ("T0001", "Q-1"),
        ("T0001", "Q-2"),
    ]
    assert scene.json("finish T0001", code=3)["error"]["code"] == "open-questions"

    waiter = scene.spawn("wait T0001 --json")
    scene.run("answer T0001 Q-1 A --by tower", "The ledger does")
    scene.run("answer T0001 Q-2 --by user", "Unix time")
    result = waiter.result().json
    assert [
        (
            each["answer"]["choices"],
            each["answer"]["text"],
            each["answer"]["by"],
            each["delivered"],
        )
        for each in result["questions"]
    ] == [
        (["A"], "Half up — The ledger does", "tower", True),
        ([], "Unix time", "user", True),
    ]
    assert not scene.order().flagged
    assert scene.json("finish T0001")["status"] == "DONE"
    until(lambda: len(scene.wakes) == 2)
    assert scene.wakes == ["T0001 question", "T0001 done"]
    assert scene.git("status", "--porcelain") == ""


def test_only_a_real_answer_line_typed_by_hand_ends_a_wait(scene):
    scene.ask()
    scene.edit("## Report", BY_HAND + "\n## Report")
    scene.write(scene.path(), scene.text() + f"\n```\n{BY_HAND}```\n")
    assert scene.json("wait T0001 --for 0", code=4)["questions"][0]["answer"] is None
    waiter = scene.spawn("wait T0001 --json")
    scene.edit(LAST_FIELD, LAST_FIELD + BY_HAND)
    assert waiter.result().json["questions"][0]["answer"]["choices"] == ["B"]
    assert scene.git("status", "--porcelain") == ""


def test_a_timeout_blocks_and_the_late_answer_reaches_the_next_worker(scene):
    result = scene.json("ask T0001 --wait --timeout 0.02", QUESTION, code=5)
    assert result["status"] == "blocked"
    until(lambda: "T0001 needs help" in scene.wakes)
    order = scene.order()
    assert (order.status, order.flagged) == ("BLOCKED", True)
    assert scene.text().count("BLOCKED: no answer to Q-1 by the deadline") == 1
    for refused in ("start T0001", "renew T0001 --by tower"):
        assert scene.json(refused, code=3)["error"]["code"] == "open-questions"

    answered = scene.json("answer T0001 Q-1 B --by tower", "Late")
    assert answered["answer"]["source"] == "renew"
    assert "ticketd renew T0001" in answered["hint"]
    until(lambda: scene.wakes.count("T0001 needs help") == 2)
    renewed = scene.json("renew T0001 --by tower", "Go on from step 2")
    assert (renewed["status"], renewed["renew_count"], renewed["flagged"]) == (
        "PENDING",
        1,
        True,
    )
    scene.run("start T0001")
    assert scene.json("wait T0001")["questions"][0]["answer"]["choices"] == ["B"]
    assert not scene.order().flagged


def test_repeating_is_safe_and_a_withdrawn_number_is_not_used_again(scene):
    scene.ask()
    until(lambda: scene.wakes)
    head = scene.head()
    assert scene.ask().questions[0].ref == "Q-1"
    assert scene.head() == head
    scene.run("withdraw T0001 Q-1", "Found it in the guide")
    assert scene.json("wait T0001")["questions"][0]["state"] == "withdrawn"
    assert len(scene.wakes) == (1 if scene.channel == "socket" else 2)
    assert scene.ask().questions[0].ref == "Q-2"
    scene.answer(number=2)
    head = scene.head()
    scene.answer(number=2)
    assert scene.head() == head


def test_a_question_written_by_hand_is_announced_only_once_it_is_committed(scene):
    scene.run("start T0001")
    scene.path().write_text(
        scene.text()
        + (
            "\n### Questions for the Tower\n\n#### Q-1: Tabs?\n"
            "- Options: [A] Yes / [B] No\n"
        ),
        newline="\n",
    )
    assert scene.json("inbox") == []
    assert "not committed" in scene.json("wait T0001 --for 0.1", code=4)["warnings"][0]
    refusal = scene.json("notify T0001", code=3)["error"]
    assert refusal["code"] == "not-committed"
    assert "git commit --only workorders/T0001-export-invoices.md" in refusal["hint"]
    scene.commit()
    assert "tower_question" in scene.json("notify T0001", code=3)["error"]["message"]
    assert scene.wakes == []
    scene.edit("status: IN_PROGRESS\n", "status: IN_PROGRESS\ntower_question: open\n")
    scene.commit()
    assert scene.json("notify T0001")["channel"] == scene.channel
    assert until(lambda: scene.wakes) == ["T0001 question"]
