"""ask, answer, list and inbox as whole processes, beside Backlog.md and beside git's
own commit.
"""

import json
import subprocess

from bench.common import (
    ENV,
    TICKETD,
    body,
    npm_peer,
    order,
    report,
    repository,
    run,
    side_by_side,
    timed,
)

_FLOORS = {"edit": 12, "list": 15}
_TASK = """---
id: task-{number}
title: Order {number}
status: To Do
assignee: []
created_date: '2026-03-02'
labels: []
dependencies: []
---

## Description

{body}"""


def _fill_backlog(root, backlog, count):
    run(root, backlog, "init", "bench", "--defaults", "--integration-mode", "none")
    for key, value in {"autoCommit": "true", "remoteOperations": "false"}.items():
        run(root, backlog, "config", "set", key, value)
    for number in range(1, count + 1):
        text = _TASK.format(number=number, body=body(number))
        (root / "backlog" / "tasks" / f"task-{number} - Order-{number}.md").write_text(
            text
        )
    run(root, "git", "add", "-A")
    run(root, "git", "commit", "-qm", "Tasks")


def _lengthen_history(root, commits):
    """Each commit changes one order other than the first."""
    stream = []
    for number in range(2, commits + 2):
        data = f"{order(number)}\nA note.\n".encode()
        committer = f"bench <bench@example.invalid> {1_700_000_000 + number} +0000"
        head = f"commit refs/heads/main\ncommitter {committer}\ndata 4\nEdit\n"
        parent = "from refs/heads/main^0\n" if number == 2 else ""
        stream.append(
            (
                f"{head}{parent}M 100644 inline workorders/T{number:04}-order.md\n"
                f"data {len(data)}\n"
            ).encode()
            + data
        )
    subprocess.run(
        ["git", "fast-import", "--quiet"],
        cwd=root,
        env=ENV,
        input=b"".join(stream),
        check=True,
    )
    run(root, "git", "reset", "-q", "--hard")


def _actions(root, size):
    def ask(turn):
        run(
            root,
            TICKETD,
            "ask",
            "T0001",
            stdin=json.dumps(
                {"question": f"Is {turn} right?", "options": ["Yes", "No"]}
            ),
        )

    def commit(turn):
        with (root / "workorders" / "T0003-order.md").open("a") as file:
            file.write(f"Turn {turn}.\n")
        run(root, "git", "commit", "-qm", "Note", "--only", "workorders/T0003-order.md")

    return {
        f"ask, {size}": ask,
        f"answer, {size}": lambda turn: run(
            root,
            TICKETD,
            "answer",
            "T0001",
            f"Q-{turn + 1}",
            "A",
            "--by",
            "tower",
            stdin="Yes",
        ),
        f"git commit --only, {size}": commit,
        f"list after a change, {size}": lambda _: run(root, TICKETD, "list"),
        f"list, {size}": lambda _: run(root, TICKETD, "list"),
        f"inbox, {size}": lambda _: run(root, TICKETD, "inbox"),
        f"digest, {size}": lambda _: run(root, TICKETD, "digest"),
    }


def main():
    backlog = npm_peer("backlog.md", "backlog")
    with repository(1_000) as small, repository(10_000) as large, repository() as peer:
        _fill_backlog(peer, backlog, 1_000)
        _lengthen_history(large, 5_000)
        for root in (small, large, peer):
            run(root, "git", "gc", "-q")
        report(
            "first list at 10,000, which builds the cache",
            timed(lambda: run(large, TICKETD, "list")),
        )
        first = json.dumps({"question": "First?"})
        report(
            "first ask at 10,000, which indexes 5,000 commits",
            timed(lambda: run(large, TICKETD, "ask", "T0002", stdin=first)),
        )
        peers = {
            "backlog task edit": lambda turn: run(
                peer, backlog, "task", "edit", "1", "--append-notes", f"Turn {turn}"
            ),
            "backlog task list": lambda _: run(
                peer, backlog, "task", "list", "--plain"
            ),
        }
        took = side_by_side(
            _actions(small, "1,000") | _actions(large, "10,000") | peers
        )
    for name, value in took.items():
        report(name, value)
    for command, rival in {
        "ask": "edit",
        "answer": "edit",
        "list": "list",
        "inbox": "list",
    }.items():
        ratio = took[f"backlog task {rival}"] / took[f"{command}, 1,000"]
        report(
            f"{command} against backlog task {rival}",
            ratio,
            "times",
            f"target {_FLOORS[rival]}",
        )
    gits = took["git commit --only, 10,000"] - took["git commit --only, 1,000"]
    for command in ("ask", "answer"):
        report(
            f"{command}: added by 10,000 orders",
            took[f"{command}, 10,000"] - took[f"{command}, 1,000"],
            note=f"git adds {gits:.1f}",
        )
    for command in ("list", "inbox"):
        report(
            f"{command}: 10,000 against 1,000",
            took[f"{command}, 10,000"] / took[f"{command}, 1,000"],
            "times",
            "target under 4",
        )
    ratio = took["digest, 10,000"] / took["list, 10,000"]
    report("digest against list, 10,000", ratio, "times", "target under 3")
