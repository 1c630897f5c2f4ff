"""The schemas against the real thing: what the commands take, what they print, and what
the daemon sends.
"""

import json
import re
import socket

import pytest
from jsonschema import Draft202012Validator

from tests.protocol.orders import assert_has
from tests.results import done
from tests.spec.pages import SCHEMAS, page, valid, validator
from tests.support import QUESTION, until
from ticketd.errors import BadInput
from ticketd.protocol import inputs
from ticketd.system import address

ITEMS = [
    {"key": f"E{n}", "label": f"Platform {n}", "recommended": "include"}
    for n in range(1, 6)
]
SPLIT = {"topic": "ship", "question": "Which platforms ship?", "items": ITEMS}
FULL = json.loads(re.search(r"```json\n(.*?)```", page("json.md"), re.S)[1])


@pytest.mark.parametrize("name", sorted(SCHEMAS))
def test_only_inputs_refuse_added_fields(name):
    Draft202012Validator.check_schema(SCHEMAS[name])
    closed = re.search(
        r'"(additional|unevaluated)Properties"', json.dumps(SCHEMAS[name])
    )
    assert bool(closed) == name.endswith("-input.json")


def accepts(read, value):
    try:
        return bool(read(value))
    except BadInput:
        return False


def sized(make, limit):
    return [(make(limit), True), (make(limit + 1), False)]


@pytest.mark.parametrize(
    ("value", "good"),
    [
        (FULL, True),
        (
            {
                "question": "Why?",
                **dict.fromkeys(
                    ("options", "recommended", "blocking", "multi", "kind", "key")
                ),
            },
            True,
        ),
        *(
            (each, False)
            for each in ({}, [], "Why?", {"question": " "}, {"question": 1})
        ),
        *(
            (FULL | each, False)
            for each in (
                {"urgent": True},
                {"kind": "big"},
                {"key": "A b"},
                {"blocking": "yes"},
            )
        ),
        ({"question": "Why?", "multi": True}, False),
        ({"question": "Why?", "options": [{"label": "a", "value": 1}]}, False),
        *sized(lambda n: {"question": "a" * n}, 4000),
        *sized(lambda n: FULL | {"options": ["a"] * n}, 100),
        *sized(lambda n: FULL | {"options": ["a" * n]}, 2000),
        *sized(lambda n: FULL | {"detail": "a" * n}, 8000),
        *sized(lambda n: [FULL] * n, 64),
    ],
)
def test_ask_input(value, good):
    assert (
        validator("ask-input").is_valid(value)
        == accepts(inputs.questions, value)
        == good
    )


@pytest.mark.parametrize(
    ("value", "good"),
    [
        (SPLIT, True),
        ({"items": ITEMS}, False),
        (SPLIT | {"why": "a"}, False),
        *(
            (SPLIT | {"items": [*ITEMS, each]}, False)
            for each in ({"key": "E6"}, {"label": "a", "recommended": "A"})
        ),
        *sized(lambda n: SPLIT | {"items": [{"label": "a"}] * n}, 64),
        *sized(lambda n: SPLIT | {"topic": "a" * n}, 40),
    ],
)
def test_split_input(value, good):
    assert (
        validator("split-input").is_valid(value) == accepts(inputs.chain, value) == good
    )


def printed(repo, schema, command, stdin="", code=0):
    value = valid(schema, repo.json(command, stdin, code))
    assert value
    assert not validator(schema).is_valid([{}] if isinstance(value, list) else {})
    return value


def test_an_exchange(repo):
    printed(repo, "order", "new Invoices")
    printed(repo, "order", "start T0001")
    printed(
        repo,
        "result",
        "ask T0001",
        [FULL, QUESTION | {"question": "And credit notes?", "key": "rounding"}],
    )
    printed(repo, "result", "notify T0001")
    printed(repo, "decided", "answer T0001 Q-1 A --by tower", "As the ledger does")
    assert printed(repo, "error", "answer T0001 Q-1 B --by user", code=3)["error"][
        "answer"
    ]
    printed(repo, "decided", "escalate T0001 Q-2 --kind scope", "New work")
    assert printed(repo, "inbox", "inbox")[0]["earlier"]
    printed(repo, "result", "wait T0001 Q-1 --for 0")
    printed(repo, "decided", "revise T0001 Q-1 B --by user")
    assert printed(repo, "result", "wait T0001 --for 0", code=4)["revisions"]
    assert printed(repo, "shown", "show T0001 Q-1 --cap 2")["pages"]
    watch = repo.spawn("watch --json")
    until(lambda: "\n" in watch.printed())
    valid("notification", json.loads(watch.printed().splitlines()[0]))
    assert printed(repo, "status", "status")[0]["waits"]
    printed(repo, "decided", "withdraw T0001 Q-2")
    printed(repo, "order", "finish T0001 --status BLOCKED")
    printed(repo, "order", "renew T0001 --by user")
    printed(repo, "order", "show T0001")
    printed(repo, "list", "list")
    printed(repo, "log", "log")
    printed(repo, "error", "show T0404", code=2)


def test_the_morning(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"})
    assert printed(repo, "diff", "diff T0001")["diff"]
    assert printed(repo, "land", "land T0001 --dry-run")["left"]
    assert printed(repo, "land", "land T0001")["removed"]
    assert printed(repo, "cancel", "cancel T0002 --drop")["dropped"]


def test_a_backlog(repo):
    issue = {"title": "Crash", "body": "", "url": "https://forge.example/a/issues/1"}
    assert printed(repo, "import", "import", [issue])["orders"]
    assert printed(repo, "digest", "digest")["proposed"]
    assert printed(repo, "list", "list")[0]["proposed_by"] == issue["url"]
    assert printed(repo, "approve", "approve T0001")["approved"] == ["T0001"]


def test_a_chain(repo):
    repo.new()
    assert printed(repo, "result", "split T0001", SPLIT)["chains"]
    assert printed(repo, "decided", "answer T0001 Q-1 A --by user")["next"]
    repo.answer(number=2, letters="D")
    printed(repo, "result", "resume T0001 D1")


@pytest.mark.slow
def test_checks(repo):
    repo.new()
    repo.ask()
    repo.edit("Round half up", "Round down")
    repo.edit("tower_question: open\n", "")
    repo.commit()
    assert valid("findings", repo.run("lint --format json", code=1).json)
    assert printed(repo, "findings", "audit", code=1)[0]["commit"] == repo.head()
    printed(repo, "rule", "explain")
    printed(repo, "rule", "explain missing-flag")
    printed(repo, "hooks", "hooks install")
    printed(repo, "hooks", "hooks status")
    printed(repo, "doctor", "doctor", code=None)


def test_setting_up(repo):
    for command in (
        "init --hosts claude --dry-run",
        "init --hosts claude",
        "uninstall",
    ):
        assert printed(repo, "setup", command)["changes"]


def test_sharing(repo):
    repo.new()
    repo.git("init", "-q", "--bare", "../bare.git")
    repo.git("remote", "add", "origin", "../bare.git")
    states = [
        printed(repo, "remote", f"remote {verb}")["state"]
        for verb in ("setup", "status", "off")
    ]
    assert states == ["synced", "synced", "off"]


def test_preferences(repo):
    for command in (
        "set rounding never-ask --by user",
        "list",
        "check rounding",
        "clear rounding --by user",
    ):
        printed(repo, "preference", f"pref {command}")


def test_rulings(repo):
    repo.write("ruling.txt", "Never add a dependency.")
    for command in ("add --file ruling.txt", "list", "remove 1"):
        printed(repo, "ruling", f"rule {command}")


def test_the_daemon(repo):
    repo.start_daemon()
    printed(repo, "link", "open")
    assert [
        printed(repo, "daemon", f"daemon {verb}")["running"]
        for verb in ("start", "stop", "status")
    ] == [1, 0, 0]


def test_the_socket_session(repo):
    repo.record_wakes()
    repo.new()
    repo.ask()
    repo.edit("- **Channel**: file\n", "")
    repo.commit()
    repo.start_daemon()
    transcript = [
        (line[0], json.loads(line[1:]))
        for line in re.findall(r"^[→←] .*", page("socket.md"), re.M)
    ]
    events, methods, question_id = [], set(), ""
    with (
        socket.socket(socket.AF_UNIX) as connection,
        connection.makefile("rb") as stream,
    ):
        connection.settimeout(60)
        connection.connect(str(address.unix_socket(repo.root / ".git").path))

        def receive():
            return valid("socket-reply", json.loads(stream.readline()))

        for direction, message in transcript:
            if direction == "→":
                request = message
                events.clear()
                connection.sendall(
                    json.dumps(request).replace("<id>", question_id).encode() + b"\n"
                )
            elif "event" in message:
                assert_has(events.pop() if events else receive(), message)
            else:
                while "event" in (reply := receive()):
                    events.append(reply)
                assert_has(reply, message)
                if "result" in reply:
                    methods.add(valid("socket-request", request)["method"])
                    valid("socket-reply", reply["result"], request["method"])
                    question_id = reply["result"].get("questionId", question_id)
    assert methods == set(SCHEMAS["socket-reply.json"]["$defs"])
