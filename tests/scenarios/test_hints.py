"""A hint must work when it is pasted, by the role that sees it."""

import re

import pytest

from tests.night import Agent
from tests.support import QUESTION, posix_only

WORKER = {"TICKETD_ROLE": "worker"}
TOWER = {"TICKETD_ROLE": "tower"}


def paste(repo, printed, stdin="A reason", env=None, agent="true"):
    """Runs the last command in what was printed. Only its capitals are filled in."""
    command = re.findall(r".*: ticketd (.*?)(?:, [a-z].*)?$", printed, re.M)[-1]
    command = command.replace("LETTER", "B").replace("AGENT", agent)
    return repo.run(command, stdin, env=env)


def blocked(repo):
    repo.new(timeout=0)
    repo.ask()


def answered(repo):
    repo.new()
    repo.ask()
    repo.answer(by="tower")


def asked(repo):
    repo.new()
    repo.ask()


def finished(repo):
    repo.new()
    repo.run("finish T0001")


def told(repo):
    repo.new()
    repo.run("tell T0001 --by user", "Mind the gap")


@pytest.mark.parametrize(
    ("scene", "command", "code", "env"),
    [
        (blocked, "renew T0001", 3, TOWER),
        (blocked, "renew T0001 --by user", 3, None),
        (blocked, "answer T0001 Q-1 A --by user", 0, None),
        (answered, "answer T0001 Q-1 B --by user", 3, None),
        (answered, "withdraw T0001 Q-1", 3, WORKER),
        (asked, "revise T0001 Q-1 B --by user", 3, None),
        (asked, "reopen T0001 --by user", 3, None),
        (finished, "tell T0001", 3, TOWER),
        (finished, "reopen T0001 --by user", 0, None),
        (told, "finish T0001", 3, WORKER),
        (finished, "finish T0001", 0, WORKER),
    ],
)
@pytest.mark.slow
def test_the_hint_works(repo, scene, command, code, env):
    scene(repo)
    ran = repo.run(command, "Some text", code, env=env)
    head = repo.head()
    paste(repo, ran.out + ran.err, env=env)
    assert repo.head() != head


def test_a_worker_is_not_told_to_do_what_only_others_may(repo):
    repo.new()
    printed = repo.run("ask T0001", QUESTION, env=WORKER).err
    repo.run("finish T0001 --status BLOCKED", env=WORKER)
    printed += repo.run("start T0001", code=3, env=WORKER).err
    printed += repo.run("ask T0001", {"question": "And?"}, code=3, env=WORKER).err
    assert "No Tower is listening" in printed
    assert not re.search("ticketd (answer|renew)", printed)


@posix_only("git runs the editor through sh")
def test_nobody_is_told_to_abort_the_users_rebase(repo):
    repo.new()
    repo.new("Another")
    repo.git("rebase", "-i", "HEAD~1", env={"GIT_SEQUENCE_EDITOR": "echo break >"})
    printed = repo.run("start T0001", code=6, env=WORKER).err
    assert "rebase" in printed
    assert "abort" not in printed.splitlines()[-1]


@posix_only("the agent is a shell script")
def test_the_hint_after_an_exit_keeps_the_worktree(repo):
    repo.new()
    agent = Agent(repo, 'pwd >> "$notes/places"')
    ran = repo.run(f"run T0001 --worktree -- {agent.path}")
    paste(repo, ran.err, agent=str(agent.path))
    assert (agent.notes / "places").read_text().count(".worktrees/T0001") == 2
