import json
from datetime import UTC, datetime

import pytest

from ticketd.drivers import events
from ticketd.drivers.events.reading import Reading

BEGAN = datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()
READ_ONLY = "touch: cannot touch '/srv/a': Read-only file system\n"
TOUCH = 'text(await tools.exec_command({"cmd": "touch /srv/a"}))'
REFUSED = "needs ticketd.allowWrite: touch /srv/a"


def line(payload, at="09:00:01"):
    return json.dumps({"timestamp": f"2026-03-02T{at}.000Z", "payload": payload})


def script(code, output=READ_ONLY, at="09:00:01"):
    call = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": code}
    printed = json.dumps({"exit_code": 1, "output": output})
    parts = [{"type": "input_text", "text": printed}]
    result = {"type": "custom_tool_call_output", "call_id": "c", "output": parts}
    return [line(call, at), line(result, at)]


def event_of(command):
    item = {"type": "CommandExecution", "command": ["/bin/bash", "-c", command]}
    return line({"type": "item_completed", "item": item})


@pytest.fixture
def refused(tmp_path):
    def read(*lines, session="s-1"):
        day = tmp_path / "sessions/2026/03/01"
        day.mkdir(parents=True, exist_ok=True)
        file = day / "rollout-2026-03-01T23-00-00-s-1.jsonl"
        file.write_text("\n".join(lines), "utf-8")
        environ = {"CODEX_HOME": str(tmp_path)}
        return events.completed("codex", Reading(session), environ, BEGAN).refused

    return read


@pytest.mark.parametrize(
    "arguments",
    ['{"cmd": "touch /srv/a"}', "{cmd:'touch /srv/a'}", "{ cmd: `touch /srv/a` }"],
)
def test_a_command_that_fails_at_once_is_found_in_the_session(refused, arguments):
    assert refused(*script(f"await tools.exec_command({arguments})")) == (REFUSED,)


def test_a_model_that_calls_the_tool_without_a_script(refused):
    arguments = json.dumps({"cmd": "touch /srv/a"})
    call = {"type": "function_call", "call_id": "c", "arguments": arguments}
    result = {"type": "function_call_output", "call_id": "c", "output": READ_ONLY}
    assert refused(line(call), line(result)) == (REFUSED,)


def test_of_a_scripts_commands_only_those_without_an_event_are_added(refused):
    other = 'echo "a\\b"\nls'
    code = f"await tools.exec_command({json.dumps({'cmd': other})}); {TOUCH}"
    assert refused(*script(code), event_of(other)) == (REFUSED,)
    assert refused(*script(code), event_of(other), event_of("touch /srv/a")) == ()


def test_a_computed_command_is_named_by_its_script(refused):
    code = "await tools.exec_command({cmd})"
    assert refused(*script(code)) == (f"needs ticketd.allowWrite: {code}",)


def test_a_refused_domain_is_named(refused):
    closed = 'Network access to "example.org" was blocked'
    assert refused(*script(TOUCH, closed)) == (
        "needs ticketd.allowDomain example.org: touch /srv/a",
    )


def test_earlier_runs_other_tools_and_other_failures_add_nothing(refused):
    assert refused(*script(TOUCH, at="08:59:59")) == ()
    assert refused(*script("text(await tools.mcp__ticketd__brief({}))")) == ()
    assert refused(*script(TOUCH, "touch: not found")) == ()


@pytest.mark.parametrize("session", [None, "s-2", "*"])
def test_only_the_runs_own_session_is_read(refused, session):
    assert refused(*script(TOUCH), session=session) == ()


def test_a_line_of_another_shape_hides_nothing(refused):
    odd = ["[]", "", '{"timestamp": 1}', line(None), '{"timestamp": "20']
    assert refused(*odd, *script(TOUCH), *odd) == (REFUSED,)
