"""The files in recorded/ come from the real hosts: see tests/real_hosts."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.spec.pages import table
from ticketd.drivers import events
from ticketd.drivers.events import resets
from ticketd.drivers.prompts import TOWER
from ticketd.protocol.runs import endings
from ticketd.protocol.runs.endings import Ending, EndingSigns, Usage

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
each_host = pytest.mark.parametrize("host", ["claude", "codex", "gemini"])


def recorded(host, name):
    path = Path(__file__).with_name("recorded") / f"{host}-{name}.txt"
    *lines, last = path.read_text("utf-8").splitlines()
    return lines, int(last.removeprefix("exit "))


def read(host, name):
    return events.read(host, recorded(host, name)[0], NOW)


def ending(reading, code=1, ended_as=None):
    return endings.sort(reading.signs(code, ended_as)).ending


def failed(host, words):
    event = {
        "claude": {"type": "result", "is_error": True, "result": words},
        "codex": {"type": "turn.failed", "error": {"message": words}},
        "gemini": {"type": "result", "status": "error", "error": {"message": words}},
    }[host]
    return events.read(host, [json.dumps(event)], NOW)


@each_host
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("finished", Ending.UNFINISHED),
        ("limit", Ending.LIMIT),
        ("lost", Ending.LOST),
        ("sign-in", Ending.SIGN_IN),
        ("outage", Ending.OUTAGE),
        ("overflow", Ending.OVERFLOW),
        ("bad-flag", Ending.REJECTED),
    ],
)
def test_each_ending_is_told_from_the_others(host, name, expected):
    reading = read(host, name)
    assert ending(reading, recorded(host, name)[1]) == expected
    assert bool(reading.detail) == (name != "finished")
    assert reading.answered == (name == "finished")


@each_host
def test_a_refused_flag_is_named_and_not_the_help_after_it(host):
    assert "no-such-flag" in read(host, "bad-flag").detail


@pytest.mark.parametrize(
    ("host", "words", "expected"),
    [
        ("claude", "API Error: 500 Internal server error", "outage"),
        ("claude", "API Error: Unable to connect to API (ECONNREFUSED)", "outage"),
        ("claude", "Request timed out", "outage"),
        ("claude", "Claude AI usage limit reached|1798288309", "limit"),
        ("claude", "Credit balance is too low", "rejected"),
        ("claude", "You have reached your specified API usage limits.", "rejected"),
        ("claude", "Prompt is too long", "overflow"),
        ("codex", "exceeded retry limit, last status: 429 Too Many", "outage"),
        ("codex", "Rate limit reached. Please try again in 20s.", "outage"),
        ("codex", "stream disconnected before completion", "outage"),
        ("codex", "unexpected status 401 Unauthorized", "sign-in"),
        ("codex", "Quota exceeded. Check your plan and billing details.", "rejected"),
        ("gemini", "[API Error: exception TypeError: fetch failed]", "outage"),
        ("gemini", "Your quota will reset after 3h2m5s.", "limit"),
        ("gemini", "Your project has exceeded its spending cap.", "rejected"),
        ("gemini", "TypeError at /lib/index.js:429:503", "crashed"),
    ],
)
def test_the_hosts_other_wordings(host, words, expected):
    assert ending(failed(host, words)) == expected


def test_what_a_worker_or_an_unknown_program_says_is_no_word_of_the_host():
    said = {"type": "agent_message", "text": "The API is overloaded: status 529"}
    line = json.dumps({"type": "item.completed", "item": said})
    assert ending(events.read("codex", [line], NOW)) == Ending.CRASHED
    assert ending(events.read("other", [said["text"]], NOW)) == Ending.CRASHED


def test_only_a_cap_of_the_users_own_stops_the_night():
    complaint = failed("claude", "budget_exhausted").complaint
    assert (
        endings.sort(EndingSigns(1, complaint=complaint, capped=True)).ending
        == "budget"
    )
    assert endings.sort(EndingSigns(1, complaint=complaint)).ending == "rejected"


@each_host
def test_a_host_that_lingers_is_judged_by_its_result(host):
    for name, expected in [("finished", "unfinished"), ("outage", "outage")]:
        reading = read(host, name)
        assert reading.spent_at == NOW + timedelta(seconds=5)
        assert ending(reading, 143, Ending.UNFINISHED) == expected


def test_a_host_that_only_retries_is_spent_after_five_minutes():
    retry = ['{"type": "error", "message": "Reconnecting... waiting for network"}']
    reading = events.read("codex", retry, NOW)
    assert reading.spent_at is None
    assert ending(reading, 1, Ending.SILENT) == Ending.OUTAGE
    later = NOW + timedelta(minutes=5)
    assert events.read("codex", retry, later, reading).spent_at == later
    recovered = events.read(
        "codex", recorded("codex", "finished")[0][:-1], NOW, reading
    )
    assert ending(recovered, 1, Ending.SILENT) == Ending.SILENT


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("quota will reset after 3h", "2026-03-02T12:00Z"),
        ("Please retry in 1h30m0.5s", "2026-03-02T10:30:00.5Z"),
        ("try again in 2 days 3 hours 5 minutes.", "2026-03-04T12:05Z"),
        ("limit · resets 12:31pm (UTC)", "2026-03-02T12:32Z"),
        ("limit · resets 3am (Asia/Taipei)", "2026-03-02T19:01Z"),
        ("limit · resets Mar 5, 3pm (UTC)", "2026-03-05T15:01Z"),
        ("Or try again at Mar 3rd, 2026 1:05 AM.", "2026-03-03T01:06"),
        ("try again in 850ms", None),
        ("resets 13:99pm (Nowhere/Land)", None),
    ],
)
def test_a_reset_in_prose(words, expected):
    time = expected and datetime.fromisoformat(expected).astimezone()
    assert resets.stated(words, NOW) == time


def test_a_recorded_limit_has_its_reset_time_where_the_host_names_one():
    assert read("claude", "limit").resets_at > NOW
    assert f"{read('codex', 'limit').resets_at:%H:%M}" == "12:28"
    assert read("gemini", "limit").resets_at is None


@each_host
def test_a_run_gives_its_session_last_action_usage_and_refusals(host):
    first, second = read(host, "finished"), read(host, "resumed")
    assert first.session and first.session == second.session
    assert "python3 -c" in first.action
    (refused,) = first.refused
    assert "python3 -c" in refused
    usage = second.usage(first.total)
    assert None not in (usage.input, usage.output)
    assert usage.usd == (pytest.approx(0.000024) if host == "claude" else None)


def test_codex_counts_the_sessions_tokens():
    usage = {"input_tokens": 900, "output_tokens": 70}
    line = json.dumps({"type": "turn.completed", "usage": usage})
    assert events.read("codex", [line], NOW).usage(Usage(600, 50, 0)) == Usage(300, 20)


def test_a_stopped_claude_counts_each_message_once_and_keeps_its_refusals():
    lines, _ = recorded("claude", "finished")
    reading = events.read("claude", [each for each in lines[:-1] for _ in "12"], NOW)
    usage = reading.usage(Usage(99, 99, 9))
    assert usage == Usage(5, 5, pytest.approx(0.00015), estimated=True)
    assert reading.refused == read("claude", "finished").refused
    assert ending(read("claude", "stopped"), 143, Ending.STOPPED) == Ending.STOPPED


@pytest.mark.parametrize(
    ("version", "session_tokens", "usd"),
    [("2.1.358", 900, 1), ("2.1.300", 500, 5), ("2.1.221", None, 5)],
)
def test_an_older_claude_counts_from_zero_on_resume(version, session_tokens, usd):
    init = {"type": "system", "subtype": "init", "session_id": "s"}
    result = {"type": "result", "is_error": False, "total_cost_usd": 5}
    if session_tokens:
        result["usage"] = {"input_tokens": 500, "output_tokens": 0}
        result["modelUsage"] = {"opus": {"inputTokens": session_tokens}}
    lines = map(json.dumps, [init | {"claude_code_version": version}, result])
    assert events.read("claude", lines, NOW).usage(Usage(400, 0, 4)).usd == usd


@each_host
def test_a_run_can_be_followed_line_by_line(host):
    reading = None
    for line in recorded(host, "finished")[0]:
        reading = events.read(host, [line], NOW, reading)
    assert reading == read(host, "finished")


@each_host
def test_a_run_that_is_cut_off_has_crashed_and_keeps_its_session(host):
    lines, _ = recorded(host, "finished")
    cut = [*lines[:-1], lines[-1][:30], '{"type": "assistant"}', "\x1b[31mKilled\x07"]
    reading = events.read(host, cut, NOW)
    assert (ending(reading, 137), reading.detail) == (Ending.CRASHED, "Killed")
    assert reading.session == read(host, "finished").session


@each_host
def test_the_towers_json_is_found_and_prose_is_not_taken_for_it(host):
    reply = events.reply(TOWER, host, recorded(host, "tower")[0], NOW)
    assert [each["escalate"] for each in reply["decisions"]] == ["scope"]
    assert events.reply(TOWER, host, recorded(host, "finished")[0], NOW) is None
    printed = ["Here:", "```json", '{ "decisions": [', "]}", "```"]
    assert events.reply(TOWER, "other", printed, NOW) == {"decisions": []}


def test_the_spec_prints_the_table():
    printed = [(row["When"], row["Ending"]) for row in table("endings.md", "When")]
    assert printed == [(row.when, row.ending) for row in endings.TABLE]
    tries = [row["Try"] == "yes" for row in table("endings.md", "When")]
    assert tries == [row.ending in endings.FAULTS for row in endings.TABLE]


def test_an_event_that_is_too_deep_or_too_late_says_nothing():
    limit = {"status": "rejected", "resetsAt": 1e30}
    late = json.dumps({"type": "rate_limit_event", "rate_limit_info": limit})
    deep = '{"type":' + "[" * 100_000
    assert events.read("claude", [late, deep], NOW) == events.read("claude", [], NOW)
