"""The MCP server under the official client, and Control Tower's helper."""

import asyncio
import json
import statistics
import time

from mcp import Client, StdioServerParameters

from bench.common import ENV, TICKETD, report, repository, run, side_by_side

RUNS = 11


async def _measure(root):
    server = StdioServerParameters(command=TICKETD, args=["mcp"], env=ENV, cwd=root)
    samples = {
        name: []
        for name in (
            "start, to its list of tools",
            "ask",
            "answer, to the end of the wait",
        )
    }
    start, ask, answer = samples.values()
    for _ in range(3):
        began = time.perf_counter()
        async with Client(server) as client:
            await client.list_tools()
            start.append(time.perf_counter() - began)
    async with Client(server) as worker, Client(server) as tower:
        for number in range(1, RUNS + 1):
            began = time.perf_counter()
            await worker.call_tool(
                "ask",
                {
                    "order": "T0001",
                    "questions": [{"question": f"Which name for {number}?"}],
                },
            )
            ask.append(time.perf_counter() - began)
            waiting = asyncio.create_task(worker.call_tool("wait", {"order": "T0001"}))
            await asyncio.sleep(0.3)
            began = time.perf_counter()
            await tower.call_tool(
                "answer",
                {"order": "T0001", "ref": f"Q-{number}", "text": "This", "by": "tower"},
            )
            assert (await waiting).structured_content["status"] == "answered"
            answer.append(time.perf_counter() - began)
    for name, each in samples.items():
        report(f"mcp: {name}", 1000 * statistics.median(each))


def main():
    with repository(orders=100) as root:
        run(root, TICKETD, "daemon", "start")
        asyncio.run(_measure(root))
        variables = json.loads(run(root, TICKETD, "bat-env", "--json"))
        assignments = [f"{name}={value}" for name, value in variables.items() if value]
        notify = [
            "env",
            *assignments,
            variables["BAT_HELPER_NODE"],
            f"{variables['BAT_HELPER_DIR']}/bat-notify.mjs",
        ]

        def ask(_):
            run(
                root,
                *notify,
                "--ask",
                "--submit",
                "T0100 提問",
                stdin='{"question": "Q-1: Round half up?"}',
            )

        for name, value in side_by_side({"bat-notify.mjs --ask": ask}).items():
            report(name, value)
