import asyncio
import http.client
import json
import uuid
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from mcp import types

from tests.agents.mcp.client import connected
from tests.support import Clock
from ticketd.channel import feed
from ticketd.errors import TicketdError
from ticketd.ops import page
from ticketd.ops.answering import decide, forms
from ticketd.ops.asking import interview
from ticketd.protocol.model import By
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.moves.interview import drafts
from ticketd.store.orders import locate

AUTH = {
    "id": "grill_auth_method",
    "header": "Auth",
    "question": "How do users sign in?",
    "options": [
        {"label": "Passkeys", "description": "No passwords"},
        {"label": "Email link"},
    ],
    "recommended": 0,
    "explanation": "Nothing to leak",
}
STORES = AUTH | {
    "id": "grill_stores",
    "question": "Which must work offline?",
    "multiSelect": True,
}
NAME = {
    "id": "grill_name",
    "header": "Name",
    "question": "What is it called?",
    "maxLength": 20,
    "required": False,
}
ROUND = {"branch": "Sign-in", "questions": [AUTH, STORES, NAME]}
ANSWERS = [
    {"id": "grill_auth_method", "selected": [], "custom": "Single sign-on"},
    {
        "id": "grill_stores",
        "selected": ["Passkeys", "Email link"],
        "custom": "Both, for now",
    },
    {"id": "grill_additional_notes", "selected": [], "custom": "Keep it small"},
]
FORM = {
    "grill_auth_method": "Other (write it below)",
    "grill_auth_method__text": "Single sign-on",
    "grill_stores": ["Passkeys", "Email link"],
    "grill_stores__text": "Both, for now",
    "grill_additional_notes": "Keep it small",
}


def answer_round(repo):
    given = {
        1: Decision((), "Single sign-on", By.USER),
        2: Decision(("A", "B"), "Both, for now", By.USER),
    }
    decide.answer(repo.home(), "T0001", given, note=(3, "Keep it small"))


def answer_on_the_page(repo):
    home, stamps = (
        repo.home(),
        [forms.stamp(each.asked) for each in repo.order().questions],
    )
    answers = [
        {"number": 1, "stamp": stamps[0], "text": "Single sign-on"},
        {
            "number": 2,
            "stamp": stamps[1],
            "letters": ["A", "B"],
            "text": "Both, for now",
        },
    ]
    form = {
        "order": "T0001",
        "answers": answers,
        "note": {"number": 3, "text": "Keep it small"},
    }
    host = urlsplit(page.served(home).url).netloc
    headers = {
        "Authorization": f"Bearer {page.token(home)}",
        "Origin": f"http://{host}",
    }
    with closing(http.client.HTTPConnection(host, timeout=30)) as connection:
        connection.request("POST", "/api/answer", json.dumps(form), headers)
        assert connection.getresponse().status == 200


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"id": "auth"}, 'valid "id"'),
        ({"id": " grill_auth"}, 'valid "id"'),
        ({"id": "grill_a__b"}, 'valid "id"'),
        ({"id": "grill_Auth"}, 'valid "id"'),
        ({"id": "grill_additional_notes"}, "kept for the notes"),
        ({"id": "grill_name"}, "Two questions have the id"),
        ({"header": " ", "question": ""}, '"header" is missing'),
        ({"question": " "}, '"question" is missing'),
        ({"options": []}, "two or more"),
        ({"options": [{"label": "One"}]}, "two or more"),
        ({"options": [{"label": "One"}, {"label": " "}]}, "option B is missing"),
        ({"options": [{"label": "One"}, {"label": "Two", "value": 2}]}, "not 'value'"),
        ({"recommended": 2}, "from 0 to 1"),
        ({"recommended": True}, "whole number"),
        ({"recommended": 0.5}, "whole number"),
        ({"options": None}, "free-text question has none"),
        ({"options": None, "recommended": None, "multiSelect": True}, "has no options"),
        ({"maxLength": 0}, "from 1 up"),
        ({"required": "no"}, "true or false"),
        ({"type": "single"}, "not 'type'"),
    ],
)
def test_the_first_fault_rejects_the_round(change, words):
    with pytest.raises(TicketdError, match=words):
        drafts("Sign-in", [NAME, AUTH | change], 16)


def test_a_round_has_a_name_and_from_one_to_sixteen_questions():
    many = [NAME | {"id": f"grill_{number}"} for number in range(17)]
    assert len(drafts("Sign-in", many[:16], 16)) == 16
    for branch, questions in ((" ", [NAME]), ("Sign-in", []), ("Sign-in", many)):
        with pytest.raises(TicketdError):
            drafts(branch, questions, 16)


def open_round(repo, clock=None, branch="Sign-in", questions=ROUND["questions"]):
    home = repo.home(clock)
    return home, interview.open_round(
        home, locate(home, "T0001"), drafts(branch, questions, 16)
    )


def test_a_round_expires_after_four_hours_and_keeps_its_questions(repo):
    repo.new()
    clock = Clock()
    home, opened = open_round(repo, clock)
    clock.advance(hours=4, seconds=-1)
    assert not interview.wait(home, opened, 0)
    assert interview.hand_over(home, opened) is None
    clock.advance(seconds=1)
    assert interview.wait(home, opened, 0)
    with pytest.raises(TicketdError) as refusal:
        interview.hand_over(home, opened)
    assert (refusal.value.code, repo.order().status, len(repo.order().unsettled)) == (
        "round-expired",
        "BLOCKED",
        3,
    )


def test_a_revision_comes_with_the_next_round_even_if_that_call_is_repeated(repo):
    repo.new()
    home, first = open_round(repo)
    answer_round(repo)
    assert interview.hand_over(home, first) == {
        "roundId": first.round.id,
        "answers": ANSWERS,
    }
    decide.revise(home, "T0001", 1, Decision(("B",), "", By.USER))
    revised = [{"id": "grill_auth_method", "selected": ["Email link"]}, *ANSWERS[1:]]
    for _ in range(2):
        home, second = open_round(repo, branch="Naming", questions=[NAME])
        repo.answer(number=4, letters="", text="Ledgerly")
        assert interview.hand_over(home, second) == {
            "roundId": second.round.id,
            "revisions": [
                {"round": 1, "name": "Sign-in", "revision": 2, "answers": revised}
            ],
            "answers": [{"id": "grill_name", "selected": [], "custom": "Ledgerly"}],
        }
    home, third = open_round(repo, branch="Again", questions=[AUTH])
    repo.answer(number=5, text="")
    assert "revisions" not in interview.hand_over(home, third)
    assert not repo.order().flagged


def test_only_the_user_answers_a_round(repo):
    repo.new()
    open_round(repo)
    with pytest.raises(TicketdError, match="the user's to decide"):
        repo.answer(by="tower")


@pytest.mark.anyio
@pytest.mark.slow
async def test_a_round_is_answered_in_a_terminal_after_the_server_has_restarted(repo):
    repo.config(web="false")
    with feed.watching(repo.home()):
        async with connected(repo, env={"CT_MODE": "ask"}) as agent:
            pending = await agent("grill_user", **ROUND, seconds=0)
            assert (pending["status"], "answers" in pending) == ("pending", False)
        async with connected(repo) as agent:
            assert await agent("grill_user", **ROUND, seconds=0.1) == pending
            call = asyncio.create_task(agent("grill_user", **ROUND))
            await asyncio.to_thread(answer_round, repo)
            assert await call == {
                "roundId": str(uuid.UUID(pending["roundId"])),
                "answers": ANSWERS,
            }
            assert await agent("grill_user", **ROUND) == await call
            await agent("grill_user", branch="Naming", questions=[NAME], seconds=0)
            assert len((await agent("list"))["orders"]) == 1
    order = repo.order()
    assert order.title == "Interview: Sign-in"
    assert [each.state for each in order.questions] == [
        "answered",
        "answered",
        "withdrawn",
        "escalated",
    ]


@pytest.mark.anyio
async def test_with_no_surface_it_fails_at_once_and_writes_nothing(repo):
    async def never(context, params):
        raise AssertionError("a form opened in a pane that nobody watches")

    repo.config(web="false")
    head = repo.head()
    async with connected(
        repo, "worker", {"CT_MODE": "yolo"}, elicitation_callback=never
    ) as agent:
        assert (await agent.refused("grill_user", **ROUND))["code"] == "no-surface"
    assert repo.head() == head


@pytest.mark.anyio
@pytest.mark.slow
async def test_a_form_that_is_submitted_with_its_first_choice_answers_nothing(repo):
    async def press_enter(context, params):
        first = params.requested_schema["properties"]["grill_auth_method"]["enum"][0]
        return types.ElicitResult(action="accept", content={"grill_auth_method": first})

    repo.config(web="false")
    async with connected(repo, "worker", elicitation_callback=press_enter) as agent:
        assert (await agent("grill_user", **ROUND))["status"] == "pending"
    assert not any(each.answer for each in repo.order().questions)


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.slow
async def test_the_hosts_form_answers_a_round(repo, mode):
    forms = []
    partly = {
        "grill_auth_method": "Other (write it below)",
        "grill_stores": ["Passkeys"],
        "grill_name": "x" * 21,
    }
    replies = [
        ("accept", FORM),
        ("accept", partly),
        ("accept", {"grill_auth_method": "Passkeys"}),
        ("decline", None),
    ]

    async def fill(context, params):
        forms.append(params.requested_schema)
        action, content = replies.pop(0)
        return types.ElicitResult(action=action, content=content)

    repo.config(web="false")
    async with connected(repo, "worker", mode=mode, elicitation_callback=fill) as agent:
        assert (await agent("grill_user", **ROUND))["answers"] == ANSWERS
        assert forms[0]["required"] == ["grill_auth_method", "grill_stores"]
        assert not any("default" in field for field in forms[0]["properties"].values())

        second = ROUND | {"branch": "Second"}
        assert (await agent("grill_user", **second))["status"] == "pending"
        assert [
            each["selected"]
            for each in (await agent("grill_user", **second))["answers"]
        ] == [["Passkeys"]] * 2
        assert forms[2]["required"] == ["grill_auth_method"]

        assert (await agent.refused("grill_user", **ROUND | {"branch": "Third"}))[
            "code"
        ] == "round-cancelled"
    assert not repo.order().unsettled
    assert {each.answer.by for each in repo.order().questions if each.answer} == {
        By.USER
    }


@pytest.mark.anyio
@pytest.mark.slow
async def test_the_page_races_the_form_and_closes_it(repo):
    shown, closed = asyncio.Future(), asyncio.Event()

    async def leave_open(context, params):
        shown.set_result(params.message)
        try:
            await asyncio.Future()
        finally:
            closed.set()

    async with connected(repo, mode="legacy", elicitation_callback=leave_open) as agent:
        call = asyncio.create_task(agent("grill_user", **ROUND))
        message = await shown
        answer_on_the_page(repo)
        result = await call
        await closed.wait()
    url = page.served(repo.home()).url + "#T0001"
    assert result == {
        "roundId": result["roundId"],
        "hub": {"sessionId": "T0001", "url": url},
        "answers": ANSWERS,
    }
    assert url in message


@pytest.mark.anyio
@pytest.mark.slow
async def test_a_declined_form_leaves_the_round_to_the_page_and_is_not_shown_again(
    repo,
):
    forms = []

    async def decline(context, params):
        forms.append(params)
        return types.ElicitResult(action="decline")

    async with connected(repo, elicitation_callback=decline) as agent:
        for _ in range(2):
            assert (await agent("grill_user", **ROUND, seconds=0.1))[
                "status"
            ] == "pending"
        answer_on_the_page(repo)
        assert (await agent("grill_user", **ROUND))["answers"] == ANSWERS
    assert len(forms) == 1
