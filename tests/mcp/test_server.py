import asyncio

import pytest

from tests.mcp.client import connected
from tests.support import QUESTION

pytestmark = pytest.mark.anyio


async def test_a_worker_and_a_tower_ask_escalate_answer_and_revise(repo):
    async with (
        connected(repo, "tower") as tower,
        connected(repo, "worker", {"TICKETD_ORDER": "T0001"}, mode="legacy") as worker,
    ):
        assert (await tower("new", title="Export invoices", text="Write the CSV."))["id"] == "T0001"
        assert (await worker("start"))["status"] == "IN_PROGRESS"
        assert (await tower("inbox", seconds=0.1))["status"] == "pending"
        woken = asyncio.create_task(tower("inbox", seconds=45))
        asked = await worker(
            "ask",
            questions=[QUESTION, {"question": "Add a tax table?", "options": [{"label": "Yes"}, {"label": "No"}]}],
        )
        assert (asked["status"], asked["channel"]) == ("pending", "socket")
        assert [each["ref"] for each in (await woken)["questions"]] == ["Q-1", "Q-2"]
        assert (await worker("wait", seconds=0.1))["status"] == "pending"

        waiting = asyncio.create_task(worker("wait"))
        await tower("answer", order="T0001", ref="Q-1", choices=["A"], text="As the ledger does")
        assert (await tower("escalate", order="T0001", ref="Q-2", kind="scope"))["state"] == "escalated"
        refusal = await tower.refused("answer", order="T0001", ref="Q-2", choices=["A"], text="Why not")
        assert refusal["code"] == "user-only"
        assert '"by": "user"' in refusal["hint"]
        await tower("answer", order="T0001", ref="Q-2", choices=["B"], by="user")
        answers = [each["answer"] for each in (await waiting)["questions"]]
        assert [(each["choices"], each["by"]) for each in answers] == [(["A"], "tower"), (["B"], "user")]

        await tower("revise", order="T0001", ref="Q-1", choices=["B"], text="Finance says so", from_revision=1)
        refusal = await worker.refused("finish")
        assert refusal["code"] == "unseen-revision"
        assert refusal["hint"] == 'Call the wait tool for T0001 with "seconds": 0'
        (revised,) = (await worker("wait", seconds=0))["revisions"]
        assert (revised["answer"]["choices"], revised["answer"]["revision"]) == (["B"], 2)
        assert (await worker("finish"))["status"] == "DONE"
        assert [each["id"] for each in (await tower("list", status="done"))["orders"]] == ["T0001"]
    assert repo.git("status", "--porcelain") == ""
    assert "Ticketd-Role: worker\nTicketd-Door: mcp" in repo.git("log", "-1", "--format=%B")
