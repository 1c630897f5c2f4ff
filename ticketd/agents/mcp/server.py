"""The MCP server, over stdio."""

import io
import json
import os
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ticketd import __version__
from ticketd.agents.mcp import bat, call, grill, schemas, tower, worker
from ticketd.agents.mcp.call import CallRunner
from ticketd.errors import Refused, TicketdError, bad_input, io_failure
from ticketd.ops.home import read_in_process
from ticketd.protocol import limits, tool_names
from ticketd.protocol.views import Json

_TOOLS: dict[str, call.Listed] = {
    tool.name: tool for tool in (*worker.TOOLS, *tower.TOOLS, grill.TOOL, *bat.TOOLS)
}
_ABOUT = (
    "ticketd keeps questions and answers in work orders: Markdown files in git,"
    " which these tools commit for you."
)
_INSTRUCTIONS = {
    "worker": (
        "As a worker: nobody may be watching your terminal,"
        " so put a choice that you cannot make to the Tower with ask,"
        " then call wait until its status is no longer pending. Never guess an answer."
    ),
    "tower": (
        "As the Tower: call inbox when you are told that an order has a question."
        " Answer what is technical and in scope, with a reason,"
        " and escalate the rest to the user."
    ),
}


def build(session: CallRunner, role: str | None) -> Server[Any]:
    offered = tool_names.tools_for(role)
    interviewer = grill.Interviewer(session)

    async def list_tools(
        _: ServerRequestContext[Any], __: object
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(_TOOLS[name]) for name in offered])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        client = context.session.client_params
        if client:
            session.serve_client(client.client_info.name)
        try:
            tool = _tool(params.name, role)
            given = _arguments(tool, params.arguments or {})
            if isinstance(tool, call.Tool):
                return _result(await session.run(tool.run, given, context.request_id))
            found = await interviewer.grill(context, given, params.input_responses)
            if isinstance(found, dict):
                return _result(found)
            return found
        except OSError as failure:
            error: TicketdError = io_failure(failure)
        except TicketdError as expected:
            error = expected
        return _result(call.failure(error, offered), failed=True)

    return Server(
        "ticketd",
        version=__version__,
        instructions=_instructions(role),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _instructions(role: str | None) -> str:
    if role in _INSTRUCTIONS:
        return f"{_ABOUT} {_INSTRUCTIONS[role]}"
    return " ".join([_ABOUT, *_INSTRUCTIONS.values()])


def _tool(name: str, role: str | None) -> call.Listed:
    offered = tool_names.tools_for(role)
    if name in offered:
        return _TOOLS[name]
    hint = f"The tools are: {', '.join(offered)}."
    if name in _TOOLS:
        raise Refused("wrong-role", f"{name} is not for the {role}.", hint)
    raise bad_input(f"There is no tool {name[:80]!r}.", hint)


def _arguments(tool: call.Listed, given: Json) -> Json:
    request = json.dumps(given, ensure_ascii=False).encode(errors="replace")
    limits.check("The request", len(request), limits.REQUEST_BYTES, "bytes")
    return schemas.checked(tool.name, tool.takes, given)


def _listed(tool: call.Listed) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
    )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.takes,
        output_schema=tool.gives,
        annotations=hints,
    )


def _result(value: Json, failed: bool = False) -> types.CallToolResult:
    """Some hosts show the model only the text, so it holds the same value."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        structured_content=json.loads(text),
        is_error=failed,
    )


class _Wire(io.StringIO):
    """Stdout, kept from stray output. The session learns when a reply has gone out."""

    def __init__(self, session: CallRunner) -> None:
        super().__init__()
        self._session = session
        self._stdout = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)

    def write(self, line: str) -> int:
        def send() -> None:
            self._stdout.write(line.encode())
            self._stdout.flush()

        self._session.reply(line, send)
        return len(line)


def serve(session: CallRunner, role: str | None) -> None:
    """Until the client closes stdin."""
    read_in_process()
    server = build(session, role)

    async def run() -> None:
        wire = anyio.wrap_file(_Wire(session))
        async with stdio_server(stdout=wire) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)
