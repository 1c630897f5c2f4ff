from datetime import datetime

import pytest

from tests.lint.scenes import NOW, ORDER, PATH, answer, commit
from tests.support import QUESTION, Clock, received
from ticketd.errors import BadInput
from ticketd.ops.answering import decide, messages
from ticketd.ops.reading import log
from ticketd.protocol.model import By, Kind


@pytest.fixture
def story(repo):
    clock = Clock()
    repo.new(timeout=120)
    repo.ask(
        questions=[QUESTION, {"question": "Ship on Friday?", "options": ["Yes", "No"]}],
        clock=clock,
    )
    repo.asked = repo.head()
    repo.answer(by="tower", clock=clock)
    repo.answered = repo.head()
    clock.advance(hours=1)
    tower = repo.home(clock, TICKETD_ROLE="tower")
    decide.escalate(tower, "T0001", 2, Kind.PUBLISH)
    decide.answer(tower, "T0001", {2: decide.decision(tower, ["B"], "", By.USER)})
    received(repo.home(clock), "T0001", seconds=0)
    return repo


def test_who_did_what_when_and_in_which_commit(story):
    events = story.json("log T0001")
    assert [
        (each["ref"], each["event"], each["by"], each["relayed"]) for each in events
    ] == [
        ("Q-1", "asked", "worker", False),
        ("Q-2", "asked", "worker", False),
        ("Q-1", "answered", "tower", False),
        ("Q-2", "escalated", "tower", False),
        ("Q-2", "answered", "user", True),
        ("Q-1", "received", "worker", False),
        ("Q-2", "received", "worker", False),
    ]
    assert [each["commit"] for each in events[:3]] == [
        story.asked,
        story.asked,
        story.answered,
    ]
    assert (events[4]["at"], events[4]["choices"]) == (
        "2026-03-02T10:00:00+08:00",
        ["B"],
    )
    (line,) = story.run("log --by user --since 2026-03-02T09:30+08:00").out.splitlines()
    assert line.endswith(
        "T0001 Q-2  answered by user, relayed  Ship on Friday? → [B] No"
    )


def test_filters(story):
    home, half_past = story.home(), datetime.fromisoformat("2026-03-02T09:30+08:00")
    assert [each.ref for each in log.log(home, by=By.TOWER)] == ["Q-1"]
    assert (
        log.log(home, by=By.TOWER, since=half_past) == log.log(home, by=By.AUTO) == []
    )
    with pytest.raises(BadInput):
        log.log(home, "T0002")


def test_messages_are_shown_only_when_asked_for(story):
    before = story.json("log")
    messages.tell(story.home(), "T0001", "Leave the header be.", By.USER)
    told = story.head()
    story.run("brief T0001")
    assert story.json("log") == before
    found = story.json("log T0001 --messages")[len(before) :]
    assert [(each["ref"], each["event"], each["commit"]) for each in found] == [
        ("M-1", "told", told),
        ("M-1", "delivered", story.head()),
    ]
    last = story.run("log --messages --by user").out.splitlines()[-1]
    assert " ".join(last.split()).endswith("M-1 told by user Leave the header be.")


def test_uncommitted_lines_and_archived_orders(repo):
    first = commit(repo, ORDER)
    repo.write(PATH, ORDER + answer(2))
    assert [each.commit for each in log.log(repo.home())] == [first, first, first, None]
    repo.git("rm", "-qf", PATH)
    second = commit(
        repo, ORDER + answer(2), path="workorders/_archive/workorders/T0001-invoices.md"
    )
    assert [each.commit for each in log.log(repo.home(), "t0001")] == [
        first,
        first,
        first,
        second,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2h", "2026-03-02T10:00+08:00"),
        ("90 minutes ago", "2026-03-02T10:30+08:00"),
        ("1.5d", "2026-03-01T00:00+08:00"),
        ("1 week", "2026-02-23T12:00+08:00"),
        ("Yesterday", "2026-03-01T00:00+08:00"),
        ("today", "2026-03-02T00:00+08:00"),
        ("18:00", "2026-03-01T18:00+08:00"),
        ("2026-02-28", "2026-02-28T00:00+08:00"),
        ("2026-02-28 09:15", "2026-02-28T09:15+08:00"),
        ("2026-02-28T09:15:00Z", "2026-02-28T17:15+08:00"),
    ],
)
def test_since(text, expected):
    assert log.parse_since(text, NOW) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    "text", ["", "soon", "5ms", "25:00", "9" * 30 + "d", "2026-13-01"]
)
def test_since_refuses_what_is_no_time(text):
    with pytest.raises(BadInput):
        log.parse_since(text, NOW)
