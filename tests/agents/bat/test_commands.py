import json
import os
import re
from pathlib import Path

import pytest

from tests.agents.bat.scene import (
    ID,
    PATH,
    ask,
    helper,
    payload,
    spawn,
    write_questions,
)
from tests.support import Running, program, until
from ticketd.channel import client

ANSWER = {"choice": 1, "text": "[A] 四捨五入——帳本如此（塔台代決）"}


def play(repo, story):
    repo.run("daemon start")
    command = [
        program("bash"),
        str(Path(__file__).with_name("control_tower.sh")),
        story,
    ]
    repo.children.append(
        Running(command, repo.root, {**os.environ, "WAKES": str(repo.wake_log)}, "")
    )
    return [json.loads(line) for line in repo.children[-1].result().out.splitlines()]


def test_one_question(project):
    pending, answered = play(project, "one")
    assert (pending["status"], pending["changed"]) == ("pending", False)
    assert (answered["status"], answered["changed"], answered["answer"]) == (
        "answered",
        True,
        ANSWER,
    )
    assert set(answered) == {
        "questionId",
        "changed",
        "status",
        "answer",
        "answeredAt",
        "waitedMs",
    }
    assert until(lambda: project.wakes) == [f"{ID} 提問"]
    # The answer line is all that ticketd has written.
    assert (
        project.git("log", "--format=%s", "--grep=^ticketd:")
        == f"ticketd: {ID} answer Q-1"
    )
    (changed,) = re.findall(
        r"^[-+](?![-+]{2})(.+)", project.git("show", "--format="), re.MULTILINE
    )
    assert re.fullmatch(
        r"- \*\*塔台答覆 Q-1\*\*：\[A\] 四捨五入——帳本如此（[-+:T\d]+；塔台代決）",
        changed,
    )
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_batch_of_four_wakes_the_tower_once(project):
    assert [each["answer"] for each in play(project, "batch")] == [ANSWER] * 4
    assert until(lambda: project.wakes) == [f"{ID} 提問"]


@pytest.mark.slow
def test_a_late_fallback_goes_on_in_the_file(project):
    (lost,) = play(project, "late_fallback")
    assert (lost["status"], lost["changed"]) == ("lost", True)
    assert project.wakes == [f"{ID} 提問"] * 2
    assert project.order(ID).question(1).answer.choices == ("B",)
    assert project.git("log", "--format=%s", "--grep=^ticketd:") == ""


def test_ask_prints_what_bat_prints_and_is_safe_to_repeat(project):
    write_questions(project)
    project.start_daemon()
    printed = helper(
        project,
        "notify",
        "--ask",
        "--submit",
        ID,
        "提問",
        stdin="\ufeff" + payload(stray=1),
    ).out
    found = re.fullmatch(
        rf"✓ Notified ticketd-…: {ID} 提問\n"
        rf"  question: (q-[0-9a-f]{{8}}-[0-9a-f]{{16}})\n"
        r"  expires: \d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z\n  notified: yes\n",
        printed,
    )
    assert found[1] == ask(project)
    assert until(lambda: project.wakes) == [f"{ID} 提問"]


def test_each_submitted_question_is_news_to_the_tower(project):
    write_questions(project, 2)
    project.start_daemon()
    ask(project, 1)
    until(lambda: project.wakes)
    ask(project, 2)
    until(lambda: len(project.wakes) == 2)


@pytest.mark.slow
def test_what_ask_refuses_registers_nothing(project):
    write_questions(project, commit=False)

    def refused(*arguments, stdin=payload(), code=1, **env):  # noqa: B008
        ran = helper(
            project, "notify", "--ask", *arguments, stdin=stdin, code=code, **env
        )
        assert ran.out == ""
        return ran.err

    assert refused(f"{ID} 提問").startswith("ask: CONNECT_FAILED\n")
    project.start_daemon()
    assert refused(f"{ID} 提問").startswith(
        f"ask: INVALID_ARGS\n  {ID} Q-1 is not committed. Run: git commit --only"
    )
    project.commit()
    assert f"not the order's whole ID. It is {ID}" in refused(
        "--source", "T0113", "T0113 提問"
    )
    assert refused("--source", "T0113", f"{ID} 提問").startswith("ask: INVALID_ARGS\n")
    assert refused("--submit", "--no-pty-write", f"{ID} 提問").startswith(
        "ask: USAGE\n"
    )
    assert refused(f"{ID} 提問", stdin="x" * 70_000).startswith("ask: INVALID_INPUT\n")
    assert "has no Q-2" in refused(f"{ID} 提問", stdin=payload(2))
    assert refused("--target", "gone", f"{ID} 提問", code=3).startswith(
        "ask: NOT_FOUND\n"
    )
    assert refused(f"{ID} 提問", TICKETD_ROLE="tower").startswith("ask: FORBIDDEN\n")
    assert client.request(project.home(), "bat-list") == {"questions": []}
    assert project.wakes == []


@pytest.mark.slow
def test_cancelling_and_answering_exit_as_in_bat(project):
    write_questions(project, 2)
    daemon = project.start_daemon()
    first, second, head = ask(project, 1), ask(project, 2), project.head()

    def answer(question, code, *more, **env):
        return helper(
            project,
            "terminal",
            "--answer",
            question,
            "--choice",
            "2",
            *more,
            code=code,
            **env,
        )

    assert (
        "NOT_OWNER"
        in helper(
            project,
            "notify",
            "--cancel-question",
            first,
            code=4,
            BAT_TERMINAL_ID="other",
        ).err
    )
    cancelled = helper(project, "notify", "--cancel-question", first).out
    assert cancelled == f"✓ Question cancelled: {first}\n  status: cancelled worker\n"
    closed = answer(first, 9)
    assert (closed.out, closed.err.splitlines()[0]) == (
        "  status: cancelled worker\n",
        "answer: CLOSED",
    )
    assert answer(second, 1, TICKETD_ROLE="worker").err.startswith(
        "answer: FORBIDDEN\n"
    )
    assert answer(second, 4, "--notify-id", "other").err.startswith(
        "answer: NOT_OWNER\n"
    )
    assert answer(second[:-16] + "0" * 16, 3).err.startswith("answer: NOT_FOUND\n")
    assert project.head() == head

    assert (
        answer(second, 0).out
        == f"✓ Question answered: {second}\n  answered: {second}\n"
    )
    ended = helper(project, "notify", "--cancel-question", second).out
    assert ended == f"✓ Question already ended: {second}\n  status: answered\n"
    assert helper(project, "notify", "--wait-answer", second).json["answer"] == {
        "choice": 2,
        "text": "",
    }
    daemon.close()
    assert answer(first, 3).err.startswith("answer: LOST\n")


def test_a_wait_gets_an_answer_from_any_door_and_is_lost_with_the_daemon(project):
    write_questions(project, 2)
    daemon = project.start_daemon()
    waits = [
        spawn(project, "notify", "--wait-answer", ask(project, number))
        for number in (1, 2)
    ]
    until(lambda: client.request(project.home(), "status")["waiters"] == 2)
    project.answer(ID, 1, "B", "財務要求")
    assert waits[0].result().json["answer"] == {
        "choice": 2,
        "text": "[B] 無條件捨去——財務要求（使用者決定）",
    }
    daemon.close()
    assert waits[1].result().json["status"] == "lost"


@pytest.mark.parametrize("daemon", [True, False])
@pytest.mark.slow
def test_plain_notifications(project, daemon):
    write_questions(project, commit=False)
    if daemon:
        project.start_daemon()
    assert (
        "not committed"
        in helper(project, "notify", "--submit", f"{ID} 提問", code=1).err
    )
    project.commit()
    head = project.head()
    helper(project, "notify", "--no-pty-write", f"{ID} 完成")
    helper(project, "notify", "rm -rf build", code=1)
    for count, words in enumerate(("提問", "需要協助", "部分完成"), 1):
        assert (
            helper(project, "notify", "--submit", f"{ID} {words}").out
            == f"✓ Notified ticketd-…: {ID} {words}\n"
        )
        until(lambda count=count: len(project.wakes) == count)
    assert project.wakes == [f"{ID} 提問", f"{ID} 需要協助", f"{ID} 部分完成"]
    assert (project.head(), project.git("status", "--porcelain")) == (head, "")


def test_a_notification_that_cannot_be_sent_fails_and_leaves_the_fallback_to_the_worker(
    project,
):
    write_questions(project)
    project.config(wake="false")
    before = (project.root / PATH).read_bytes()
    assert (
        "could not be woken"
        in helper(project, "notify", "--submit", f"{ID} 提問", code=1).err
    )
    assert (project.root / PATH).read_bytes() == before


def test_the_scripts_also_run_under_node(project):
    node = program("node")
    assert helper(project, "notify", f"{ID} 完成", BAT_HELPER_NODE=node).out.startswith(
        "✓ Notified"
    )
    lost = helper(
        project,
        "terminal",
        "--answer",
        f"q-{'0' * 8}-{'0' * 16}",
        code=3,
        BAT_HELPER_NODE=node,
    )
    assert lost.err.startswith("answer: LOST\n")


def test_bat_env_marks_only_a_workers_shell(project):
    ran = project.run("bat-env --json")
    assert "ticketd daemon start" in ran.err
    tower = project.json("bat-env --role tower")
    assert "TICKETD_ROLE" not in ran.json
    assert ran.json["TICKETD_BAT"] == "1"
    assert (
        ran.json["BAT_TOWER_TERMINAL_ID"]
        == tower["BAT_TERMINAL_ID"]
        != ran.json["BAT_TERMINAL_ID"]
    )
    assert (tower["BAT_TOWER_TERMINAL_ID"], tower["TICKETD_ROLE"]) == (None, "tower")
