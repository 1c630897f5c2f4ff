import asyncio
import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest

from tests.agents.bat import scene
from tests.agents.mcp.client import connected
from tests.support import QUESTION, TICKETD, posix_only, program, until
from ticketd.channel import client
from ticketd.protocol.tool_names import TOWER_TOOLS, WORKER_TOOLS

pytestmark = pytest.mark.anyio


async def test_a_worker_proposes_the_parts_of_its_order(repo):
    repo.new()
    parts = [
        {"title": "Mail", "text": "Send it.", "after": ["Export", "T0001"]},
        {"title": "Export", "text": "Write the CSV."},
    ]
    async with connected(repo, "worker", {"TICKETD_ORDER": "T0001"}) as worker:
        for is_new in (True, False):
            made = (await worker("propose", orders=parts))["orders"]
            assert [each["new"] for each in made] == [is_new] * 2
        for part in ({"title": "Mail"}, "Mail", parts[1] | {"after": 7}):
            error = await worker.refused("propose", orders=[part])
            assert error["code"] == "bad-input"
    order = repo.order("T0002")
    assert (order.status, order.proposed_by) == ("PROPOSED", "T0001")
    assert order.depends_on == ("T0003", "T0001")


async def test_a_worker_and_a_tower_ask_escalate_answer_and_revise(repo):
    async with (
        connected(repo, "tower") as tower,
        connected(repo, "worker", {"TICKETD_ORDER": "T0001"}, mode="legacy") as worker,
    ):
        assert (await tower("new", title="Export invoices", text="Write the CSV."))[
            "id"
        ] == "T0001"
        assert (await worker("start"))["status"] == "IN_PROGRESS"
        assert (await tower("inbox", seconds=0.1))["status"] == "pending"
        woken = asyncio.create_task(tower("inbox", seconds=45))
        asked = await worker(
            "ask",
            questions=[
                QUESTION,
                {
                    "question": "Add a tax table?",
                    "options": [{"label": "Yes"}, {"label": "No"}],
                },
            ],
        )
        assert (asked["status"], asked["channel"]) == ("pending", "socket")
        assert [each["ref"] for each in (await woken)["questions"]] == ["Q-1", "Q-2"]
        assert (await worker("wait", seconds=0.1))["status"] == "pending"

        waiting = asyncio.create_task(worker("wait"))
        await tower(
            "answer", order="T0001", ref="Q-1", choices=["A"], text="As the ledger does"
        )
        assert (await tower("escalate", order="T0001", ref="Q-2", kind="scope"))[
            "state"
        ] == "escalated"
        refusal = await tower.refused(
            "answer", order="T0001", ref="Q-2", choices=["A"], text="Why not"
        )
        assert refusal["code"] == "user-only"
        assert '"by": "user"' in refusal["hint"]
        await tower("answer", order="T0001", ref="Q-2", choices=["B"], by="user")
        answers = [each["answer"] for each in (await waiting)["questions"]]
        assert [(each["choices"], each["by"]) for each in answers] == [
            (["A"], "tower"),
            (["B"], "user"),
        ]

        await tower(
            "revise",
            order="T0001",
            ref="Q-1",
            choices=["B"],
            text="Finance says so",
            from_revision=1,
        )
        refusal = await worker.refused("finish")
        assert refusal["code"] == "unseen-revision"
        assert refusal["hint"] == 'Call the wait tool for T0001 with "seconds": 0'
        (revised,) = (await worker("wait", seconds=0))["revisions"]
        assert (revised["answer"]["choices"], revised["answer"]["revision"]) == (
            ["B"],
            2,
        )
        assert (await worker("finish"))["status"] == "DONE"
        assert [
            each["id"] for each in (await tower("list", status="done"))["orders"]
        ] == ["T0001"]
    assert repo.git("status", "--porcelain") == ""
    assert "Ticketd-Role: worker\nTicketd-Door: mcp" in repo.git(
        "log", "-1", "--format=%B"
    )


@pytest.mark.slow
async def test_each_role_has_its_own_tools(repo):
    async with (
        connected(repo, env={"TICKETD_ROLE": "worker"}) as worker,
        connected(repo) as anyone,
    ):
        assert tuple(each.name for each in await worker.tools()) == WORKER_TOOLS
        assert (await worker.refused("answer", ref="Q-1"))["code"] == "wrong-role"
        tools = await anyone.tools()
        assert {each.name for each in tools} == {*WORKER_TOOLS, *TOWER_TOOLS}
        for tool in tools:
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)
            assert not any(
                word in json.dumps(tool.input_schema)
                for word in ("$ref", "anyOf", '"null"')
            )
            assert len(tool.description.encode()) < 2048

        repo.ask(repo.new())
        head = repo.head()
        decision = {"order": "T0001", "ref": "Q-1", "choices": ["A"]}
        for tool, arguments, words in [
            (
                "wait",
                {},
                'Set "order" to the ID of yours. The latest active ones: T0001.',
            ),
            ("wait", {"order": "T0009"}, "Call the list tool."),
            (
                "wait",
                {"order": "T0001", "seconds": "soon"},
                '"seconds" must be a number.',
            ),
            ("wait", {"order": "T0001", "seconds": -1}, '"seconds" must be 0 or more.'),
            (
                "wait",
                {"id": "T0001"},
                "Its arguments are: order, ref, seconds, past_hold.",
            ),
            ("ask", {"order": "T0001"}, 'ask needs "questions".'),
            (
                "ask",
                {"order": "T0001", "questions": [{"text": "Why?"}]},
                "has the unknown key 'text'",
            ),
            (
                "ask",
                {"order": "T0001", "questions": [{"question": "x" * 1_100_000}]},
                "the limit is 1,048,576",
            ),
            ("answer", decision, 'Set "by" to tower or user.'),
            (
                "answer",
                decision | {"by": "tower"},
                'The Tower must give a reason. Send it in "text".',
            ),
            ("answer", decision | {"by": "auto"}, '"by" must be one of: tower, user.'),
            ("resume", {"order": "T0001", "chain": "one"}, "A chain is named like D1."),
        ]:
            error = await anyone.refused(tool, **arguments)
            assert words in f"{error['message']} {error['hint']}"
        assert repo.head() == head


async def test_what_hosts_add_or_encode_is_accepted_but_a_misspelt_key_is_not(repo):
    async with connected(repo, env={"TICKETD_ORDER": repo.new()}) as agent:
        encoded = json.dumps([QUESTION])
        asked = await agent("ask", questions=encoded, wait_for_previous=True)
        assert asked["questions"][0]["question"] == QUESTION["question"]
        answered = await agent("answer", ref="Q-1", choices='["B"]', by="user")
        assert answered["answer"]["choices"] == ["B"]
        revised = await agent("revise", ref="Q-1", choices="[A]", by="user")
        assert revised["answer"]["choices"] == ["A"]
        assert (await agent("wait", ref='["Q-1"]', seconds="0"))["status"] == "answered"
        error = await agent.refused("show", wait_for_previos=True)
        assert "no argument 'wait_for_previos'" in error["message"]
        error = await agent.refused("ask", questions=encoded[:-1])
        assert error["message"] == '"questions" must be an array.'


@pytest.mark.slow
async def test_a_worker_needs_no_access_to_its_orders_file(repo):
    async with connected(repo, env={"TICKETD_ORDER": "T0001"}) as agent:
        await agent("new", title="Export invoices", text="Write the CSV.")
        await agent("start")
        await agent("tell", text="Use semicolons", by="user")
        assert (await agent.refused("finish"))["code"] == "unseen-message"
        brief = (await agent("brief"))["text"]
        assert "Write the CSV." in brief and "Use semicolons" in brief
        await agent("tell", text="And UTF-8", by="tower")
        waited = await agent("wait", seconds=0)
        assert [each["text"] for each in waited["messages"]] == ["And UTF-8"]
        await agent("report", text="It writes the CSV.")
        await agent("finish")
        assert "It writes the CSV." in (await agent("show"))["text"]
        reopened = await agent("reopen", text="The header is missing", by="user")
        assert reopened["status"] == "PENDING"
        assert "The header is missing" in (await agent("brief"))["text"]


@pytest.mark.slow
async def test_a_fallback_a_renew_a_withdrawal_and_a_chain(repo):
    async with connected(repo, env={"TICKETD_ORDER": "T0001"}) as agent:
        await agent("new", title="Do not wait", timeout=0)
        assert (await agent("ask", questions=[QUESTION, {"question": "Which name?"}]))[
            "status"
        ] == "blocked"
        assert (await agent("withdraw", ref="Q-2", text="The guide says"))[
            "state"
        ] == "withdrawn"
        assert (
            "Call renew"
            in (await agent("answer", ref="Q-1", choices="A", by="user"))["hint"]
        )
        assert (await agent("renew", by="tower", text="Go on"))["renew_count"] == 1
        assert "Call wait" in (await agent("start"))["next"]
        assert (await agent("wait"))["questions"][0]["answer"]["source"] == "renew"

        order = repo.new("Platforms")
        items = [{"label": f"Platform {number}"} for number in range(5)]
        (step,) = (
            await agent(
                "split", order=order, topic="ship", question="Which ship?", items=items
            )
        )["questions"]
        repo.answer(order, 1, step["options"][-1]["letter"], "")
        assert (await agent("wait", order=order))["status"] == "held"
        assert (await agent("resume", order=order, chain="D1"))["status"] == "pending"
        assert (await agent("show", order=order, ref="Q-2"))["state"] == "escalated"


async def test_a_call_that_is_cut_off_takes_no_answer_and_can_be_repeated(repo):
    order, home = repo.new(), repo.home()

    def waiters():
        return (client.request(home, "status") or {}).get("waiters")

    async with connected(repo, "worker") as worker:
        call = asyncio.create_task(
            worker("ask", order=order, questions=[QUESTION], seconds=45)
        )
        await asyncio.to_thread(until, waiters)
        call.cancel()
        await asyncio.to_thread(until, lambda: waiters() == 0)
        repo.answer()
        assert repo.order().question(1).undelivered
        again = await worker("ask", order=order, questions=[QUESTION], seconds=45)
    assert (again["status"], [each.delivered for each in repo.order().questions]) == (
        "answered",
        [True],
    )


@posix_only("needs env and sh")
async def test_it_needs_no_environment(repo):
    import pwd

    # Its HOME is then the account's own, which this test must not depend on.
    repo.git("config", "user.name", "ticketd tests")
    repo.git("config", "user.email", "tests@example.invalid")
    repo.git("config", "commit.gpgSign", "false")
    repo.config(wake=f"sh -c 'echo $HOME > {repo.wake_log}'", web="false")
    async with connected(repo, "worker", prefix=[program("env"), "-i"]) as worker:
        assert (await worker("ask", order=repo.new(), questions=[QUESTION]))[
            "channel"
        ] == "socket"
    assert (
        repo.git("log", "-1", "--format=%s") == "ticketd: T0001 ask Q-1 (IN_PROGRESS)"
    )
    assert until(lambda: repo.wakes) == [pwd.getpwuid(os.getuid()).pw_dir]


async def test_outside_a_repository_it_starts_and_says_what_is_wrong(make_repo):
    repo = make_repo()
    repo.root.mkdir()
    async with connected(repo) as agent:
        assert (await agent.refused("list"))["code"] == "no-repository"
        repo.init()
        assert (await agent("list"))["orders"] == []


@posix_only("needs a bind mount")
@pytest.mark.slow
async def test_it_commits_for_a_worker_whose_git_directory_is_read_only(repo):
    order = repo.new()
    sandbox = [
        program("unshare"),
        "-rm",
        "sh",
        "-c",
        'mount --bind -o ro .git .git && exec "$@"',
        "sandbox",
    ]
    if subprocess.run(
        [*sandbox, "true"], cwd=repo.root, capture_output=True
    ).returncode:
        pytest.skip("this account cannot make a mount namespace")

    def sandboxed(*arguments, stdin=""):
        command = [*sandbox, TICKETD, *arguments, "--json"]
        done = subprocess.run(
            command,
            cwd=repo.root,
            input=stdin,
            capture_output=True,
            text=True,
            env=os.environ,
        )
        return done.returncode, json.loads(done.stdout)

    code, refusal = sandboxed("ask", order, stdin=json.dumps(QUESTION))
    assert (code, refusal["error"]["code"]) == (6, "read-only")
    assert "MCP" in refusal["error"]["hint"]
    assert repo.git("status", "--porcelain") == ""
    async with connected(repo, "worker") as worker:
        await worker("ask", order=order, questions=[QUESTION])
        assert [each["ref"] for each in sandboxed("inbox")[1]] == ["Q-1"]
        repo.answer()
        code, waited = sandboxed("wait", order)
        assert (code, waited["questions"][0]["answer"]["choices"]) == (0, ["A"])
        assert (await worker("wait", order=order))["questions"][0]["delivered"]


async def test_control_towers_two_tools(make_repo):
    repo = make_repo(folder="_ct-workorders").init()
    scene.write_questions(repo, 2)
    async with connected(repo) as agent:
        assert await agent("bat_list_questions") == {"questions": []}
        first, second = scene.ask(repo, 1), scene.ask(repo, 2)
        assert (await agent("bat_wait_question", questionId=first, timeoutMs=0))[
            "changed"
        ] is False
        waiting = asyncio.create_task(agent("bat_wait_question", questionId=first))
        await agent(
            "answer",
            order=scene.ID,
            ref="Q-1",
            choices=["A"],
            text="帳本如此",
            by="tower",
        )
        assert (await waiting)["answer"] == {
            "choice": 1,
            "text": "[A] 四捨五入——帳本如此（塔台代決）",
        }
        (pending,) = (await agent("bat_list_questions", terminalId="ticketd-tower"))[
            "questions"
        ]
        assert (
            pending["questionId"],
            pending["workorder"],
            pending["question"][:4],
        ) == (second, scene.ID, "Q-2：")
        assert pending["expiresAt"] - pending["createdAt"] == 30 * 60_000
        everything = (await agent("bat_list_questions", status="all"))["questions"]
        assert [each["status"] for each in everything] == ["answered", "pending"]
    assert not repo.order(scene.ID).question(1).delivered


@posix_only("needs sh, to push to a path")
@pytest.mark.slow
async def test_a_worker_and_a_tower_on_two_machines(forge, pair):
    async with (
        connected(pair[0], "worker", {"TICKETD_ORDER": "T0001"}) as worker,
        connected(pair[1], "tower") as tower,
    ):
        woken = asyncio.create_task(tower("inbox", seconds=45))
        await worker("ask", questions=[QUESTION])
        assert [each["ref"] for each in (await woken)["questions"]] == ["Q-1"]
        waiting = asyncio.create_task(worker("wait"))
        answer = {
            "order": "T0001",
            "ref": "Q-1",
            "choices": ["B"],
            "text": "Finance says so",
        }
        forge.stop()
        assert (await tower.refused("answer", **answer))["code"] == "remote-unreachable"
        forge.start()
        await tower("answer", **answer)
        assert (await waiting)["questions"][0]["answer"]["choices"] == ["B"]
        await worker("finish")
        assert (await tower("list", status="done"))["orders"][0]["id"] == "T0001"
    assert forge.text().count("**Answer Q-1**") == 1


async def test_show_has_what_a_stale_save_dropped_from_the_file(repo):
    async with connected(repo, env={"TICKETD_ORDER": "T0001"}) as agent:
        await agent("new", title="Export invoices", text="Write the CSV.")
        file = Path((await agent("show"))["file"])
        stale = file.read_bytes()
        await agent("tell", text="Use semicolons", by="user")
        file.write_bytes(stale)
        assert "Use semicolons" in (await agent("show"))["text"]
