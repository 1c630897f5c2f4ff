import subprocess
import sys

import pytest

from ticketd.store.git import objects

pytestmark = pytest.mark.installed


def loaded_by(repo, *command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ticketd", *command],
        cwd=repo.root,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    return {
        line.rpartition("|")[2].strip().partition(".")[0]
        for line in done.stderr.splitlines()
    }


def test_commands_load_only_the_libraries_that_they_use(repo):
    repo.new()
    repo.ask()
    heavy = {
        "pygit2",
        "watchdog",
        "asyncio",
        "rich",
        "apprise",
        "starlette",
        "mcp",
        "jinja2",
        "psutil",
    }
    assert not heavy & loaded_by(
        repo, "answer", "T0001", "Q-1", "A", "--by", "user", "--file", "README.md"
    )
    repo.run("list")
    for command in ("list", "inbox"):
        assert not (heavy | {"markdown_it", "yaml"}) & loaded_by(repo, command)


def test_the_cache_never_changes_a_result(repo):
    repo.new()
    repo.ask()
    warm = repo.json("list"), repo.json("inbox")
    database = repo.root / ".git/ticketd/state.db"
    database.write_bytes(database.read_bytes()[::-1])
    assert (repo.json("list"), repo.json("inbox")) == warm
    repo.edit("status: IN_PROGRESS", "status: INTERRUPTED")  # The same size.
    assert repo.json("list --status interrupted")[0]["id"] == "T0001"


def test_the_inbox_tells_committed_from_uncommitted_among_many(repo):
    def write(number):
        repo.write(
            f"workorders/T{number:04}-退款 [x].md",
            "---\nstatus: IN_PROGRESS\n---\n### 待塔台決策\n#### Q-1：好嗎？\n",
        )

    for number in range(1, 20):
        write(number)
    repo.commit()
    write(20)
    assert [each["order"] for each in repo.json("inbox")] == [
        f"T{number:04}" for number in range(1, 20)
    ]
    paths = [f"workorders/T{number:04}-退款 [x].md" for number in range(1, 21)] + [
        "README.md",
        "absent/T1.md",
    ]
    expected = [(repo.root / paths[0]).read_bytes()] * 19 + [
        None,
        b"A project.\n",
        None,
    ]
    assert objects.GitProgram(repo.root).in_commit("HEAD", paths) == expected


@pytest.mark.slow
def test_reading_takes_none_of_gits_locks(repo):
    repo.new()
    repo.ask()
    repo.start_daemon()
    (repo.root / "README.md").touch()  # A `git status` would now rewrite the index.
    index = (repo.root / ".git/index").stat()
    for command in ("list", "inbox", "status", "show T0001", "lint", "log"):
        repo.run(command)
    assert (repo.root / ".git/index").stat().st_mtime_ns == index.st_mtime_ns
