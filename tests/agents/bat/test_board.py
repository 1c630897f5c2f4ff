import pytest

from tests.agents.bat.scene import ID, payload, write_questions
from tests.support import Clock
from ticketd.agents.bat import texts
from ticketd.agents.bat.board import Board
from ticketd.errors import TicketdError
from ticketd.protocol.model import Asked, Option
from ticketd.store.orders import locate


class Scene:
    def __init__(self, repo):
        write_questions(repo, 9)
        self.clock, self.board = Clock(), Board()
        self.home = repo.home(self.clock)

    def add(self, number, minutes=None, **more):
        post = texts.posted(payload(number, **more), minutes)
        return self.board.add(self.home, locate(self.home, ID), ID, post, "worker").id

    def look(self, question, seconds=0):
        state = self.board.look(self.home, question, "worker", seconds)
        return " ".join(filter(None, [state["status"], state.get("endReason")]))


@pytest.fixture
def scene(project):
    return Scene(project)


def test_each_question_has_a_lease_of_its_own(scene):
    waited, left, unblocking = scene.add(1), scene.add(2), scene.add(3, blocking=False)
    scene.clock.advance(seconds=119)
    assert scene.look(waited) == "pending"
    scene.clock.advance(seconds=119)
    assert [scene.look(each) for each in (waited, left, unblocking)] == [
        "pending",
        "expired not-polled",
        "pending",
    ]
    assert scene.look(left) == "expired not-polled"
    assert scene.board.answer(scene.home, left, 1, "") == {
        "questionId": left,
        "status": "expired",
        "endReason": "not-polled",
        "changed": False,
    }


def test_listing_renews_no_lease(scene):
    scene.add(1)
    for status in ("pending", "expired"):
        scene.clock.advance(seconds=100)
        assert [each["status"] for each in scene.board.listing(scene.home)] == [status]


def test_a_question_expires_and_is_forgotten_ten_minutes_later(scene, project):
    question, head = scene.add(1, minutes=1, expiresInMs=7_200_000), project.head()
    scene.clock.advance(seconds=60)
    assert scene.look(question) == "expired timeout"
    scene.clock.advance(seconds=601)
    assert scene.board.listing(scene.home) == []
    with pytest.raises(TicketdError, match="ended long ago"):
        scene.look(question)
    assert (project.head(), project.order(ID).status) == (head, "IN_PROGRESS")


def test_a_hand_written_answer_is_first_and_wins(scene, project):
    question = scene.add(9)
    project.path(ID).write_text(
        project.text(ID) + "- **塔台答覆 Q-9**：保留小數——不必取整（塔台代決）\n"
    )
    ended = scene.board.answer(scene.home, question, 1, "")
    assert (ended["changed"], ended["answer"]) == (
        False,
        {"text": "保留小數——不必取整（塔台代決）"},
    )


def test_a_ninth_pending_question_is_refused(scene):
    first = [scene.add(number) for number in range(1, 9)]
    with pytest.raises(TicketdError) as refusal:
        scene.add(9)
    assert refusal.value.code == "TOO_MANY_QUESTIONS"
    scene.board.cancel(scene.home, first[0], "worker")
    assert scene.look(scene.add(9)) == "pending"


ASKED = Asked(
    1, "四捨五入嗎？", (Option("A", "四捨五入"), Option("B", "無條件捨去")), other="C"
)


@pytest.mark.parametrize(
    ("options", "choice", "text", "expected"),
    [
        (None, 1, "[A] 四捨五入——帳本如此（塔台代決）", ("A", "帳本如此", "tower")),
        (None, 2, "無條件捨去——財務要求（使用者決定）", ("B", "財務要求", "user")),
        (
            None,
            1,
            "四捨五入到十位——帳本如此(塔台代決)",
            ("A", "四捨五入到十位——帳本如此", "tower"),
        ),
        (None, 2, "", ("B", "未附理由", "tower")),
        (None, None, "[B] 無條件捨去——甲——乙（塔台代決）", ("B", "甲——乙", "tower")),
        (None, None, "保留小數（兩位）", ("", "保留小數（兩位）", "tower")),
        (
            None,
            None,
            "[C] 保留小數——不必取整（塔台代決）",
            ("C", "保留小數——不必取整", "tower"),
        ),
        (["無條件捨去", "四捨五入"], 1, "財務要求", ("B", "財務要求", "tower")),
        (["進位", "捨去"], 2, "捨去——財務要求", ("B", "財務要求", "tower")),
        (
            ["四捨五入", "無條件捨去", "進位"],
            3,
            "財務要求",
            ("", "進位——財務要求", "tower"),
        ),
    ],
)
def test_an_answer_is_recorded_as_it_was_meant(options, choice, text, expected):
    post = texts.posted(payload(**({"options": options} if options else {})), None)
    found = texts.decision(post, ASKED, choice, text, "zh-TW")
    assert ("".join(found.letters), found.text, found.by) == expected


@pytest.mark.parametrize(
    ("more", "choice", "text"),
    [
        ({}, 3, ""),
        ({}, None, " "),
        ({}, 1, "[B] 捨去"),
        ({"allowFreeText": False}, None, "進位"),
    ],
)
def test_an_answer_that_is_none_or_contradicts_itself_is_refused(more, choice, text):
    with pytest.raises(TicketdError):
        texts.decision(
            texts.posted(payload(**more), None), ASKED, choice, text, "zh-TW"
        )


@pytest.mark.parametrize(
    "given",
    [
        "",
        "[]",
        payload(question="四捨五入嗎？"),
        payload(question="Q-1：" + "😀" * 1999),
        payload(question="Q-1：\x1b[2J"),
        payload(options=["是"] * 11),
        payload(options=[""]),
        payload(detail="x" * 8001),
        payload(blocking="yes"),
        payload(expiresInMs=7_200_001),
    ],
    ids=range(10),
)
def test_a_question_outside_bats_limits_is_refused(given):
    with pytest.raises(TicketdError) as refusal:
        texts.posted(given, None)
    assert refusal.value.code == "INVALID_INPUT"


def test_an_answer_does_not_land_on_a_question_that_took_the_number(scene, project):
    posted = scene.add(1)
    project.edit("#### Q-1：", "#### Q-1：換了一題：", ID)
    project.commit()
    project.run(f"repair {ID} --accept")
    with pytest.raises(TicketdError) as refusal:
        scene.board.answer(scene.home, posted, 1, "")
    assert refusal.value.code == "question-changed"
    assert scene.board.answer(scene.home, scene.add(1), 1, "")["changed"]
