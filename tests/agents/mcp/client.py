"""The official MCP client, connected to the installed server."""

import json
import os
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from tests.support import TICKETD


class Agent:
    def __init__(self, client):
        self.client = client

    async def _call(self, tool, arguments, failing):
        result = await self.client.call_tool(tool, arguments)
        assert bool(result.is_error) == failing, result
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def __call__(self, tool, **arguments):
        return await self._call(tool, arguments, failing=False)

    async def refused(self, tool, **arguments):
        return (await self._call(tool, arguments, failing=True))["error"]

    async def tools(self):
        return (await self.client.list_tools()).tools


@asynccontextmanager
async def connected(repo, role=None, env=None, prefix=(), **options):
    command = [
        *prefix,
        TICKETD,
        "-C",
        str(repo.root),
        "mcp",
        *(["--role", role] if role else []),
    ]
    server = StdioServerParameters(
        command=command[0], args=command[1:], env={**os.environ, **(env or {})}, cwd="/"
    )
    async with Client(server, **options) as client:
        yield Agent(client)
