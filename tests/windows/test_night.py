"""`work`, `land`, `run` and `stop`, with a host that is a `.cmd` file, as npm has."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest

from tests.night import endings
from tests.support import PATIENCE, until
from ticketd.guardian import guardian
from ticketd.protocol.runs import supervision
from ticketd.store.orders import locate
from ticketd.workspace import places

# On a command line, cmd.exe would expand the variable and make the file.
TITLE = '匯出 "%PATH%" & echo x > made'
LONG = PATIENCE * 5  # For steps that take many processes.


class Host:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        script = Path(__file__).with_name("host.py")
        (folder / "host.py").write_bytes(script.read_bytes())
        (folder / "claude.cmd").write_text(f'@"{sys.executable}" "%~dp0host.py" %*\n')

    def notes(self, name):
        path = self.folder / name
        if not path.exists():
            return []
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]]

    def hanging(self):
        """Waits until T0001's worker hangs, and returns it and its child."""
        [pids] = until(lambda: self.notes("T0001.pids"), LONG)
        return [psutil.Process(pid) for pid in pids]


@pytest.fixture
def repo(make_repo):
    return make_repo("我的 專案").init()


@pytest.fixture
def host(tmp_path, monkeypatch):
    made = Host(tmp_path / "npm 全域")
    monkeypatch.setenv("PATH", str(made.folder), prepend=os.pathsep)
    monkeypatch.setenv("HOST_NOTES", str(made.folder))
    return made


def gone(processes):
    return not any(each.is_running() for each in processes)


def test_a_plan_is_worked_checked_and_landed_with_no_text_in_a_command(repo, host):
    repo.write(".gitignore", "set-up\n")
    repo.write("tools/setup.cmd", "@echo done> set-up\r\n")
    repo.write("tools/check.cmd", "@type set-up\r\n")
    repo.commit()
    repo.run(
        "import", f"## [ask] {TITLE}\r\n\r\nOne.\r\n\r\n## {TITLE}\r\n\r\nTwo.\r\n"
    )
    chores = ["--setup", "tools\\setup", "--check", "tools\\check"]
    night = repo.spawn(["work", "--unconfined", *chores, "--", "claude"])
    until(
        lambda: night.process.poll() is not None or "is parked on" in night.printed(),
        LONG,
    )
    assert night.process.poll() is None, night.result(None)
    repo.answer(letters="B", text="照 %COMSPEC% 辦")
    night.process.wait(LONG)
    night.result()

    assert endings(repo) == ["parked", "finished"]
    for order_id in ("T0001", "T0002"):
        assert supervision.latest(repo.order(order_id), "check").value == "passed"
        assert repo.git("show", f"work/{order_id}:{order_id} 成果.txt") == order_id
    first, resumed = host.notes("T0001.starts")
    assert TITLE in first["brief"]
    assert "照 %COMSPEC% 辦" in resumed["brief"]
    words = resumed["arguments"]
    assert words[-2:] == ["--resume", "s-T0001"]
    servers = json.loads(words[words.index("--mcp-config") + 1])["mcpServers"]
    assert servers["ticketd"]["args"] == ["mcp"]
    assert " ".join(first["arguments"] + words).isascii()
    assert not list(repo.root.parent.rglob("made"))
    assert not repo.json("daemon status", code=None)["running"]

    results = ["T0001 成果.txt", "T0002 成果.txt"]
    stacked = repo.git("ls-tree", "-z", "--name-only", "ticketd/next").split("\0")
    assert set(results) <= set(stacked)
    repo.run("land")
    assert [(repo.root / name).read_text() for name in results] == ["T0001", "T0002"]
    assert repo.git("status", "--porcelain") == ""
    assert not list(places.root(repo.home()).rglob(".git"))


def test_stop_ends_a_worker_of_work_with_its_child(repo, host):
    repo.new("[hang]")
    night = repo.spawn("work --unconfined -- claude")
    family = host.hanging()
    repo.run("stop T0001")
    assert gone(family)
    assert repo.order().status == "PAUSED"
    night.result(5)


def test_a_killed_run_takes_its_agent_and_the_agents_child_along(repo, host):
    repo.new(f"[hang] {TITLE}")
    running = repo.spawn("run T0001 --worktree -- claude")
    family = host.hanging()
    [start] = host.notes("T0001.starts")
    assert start["arguments"][-1].startswith("You are the worker of ticketd order")
    assert " ".join(start["arguments"]).isascii()
    assert "already" in repo.run("run T0001 -- claude", code=3).err
    lock = guardian.of_order(repo.home(), locate(repo.home(), "T0001"))
    psutil.Process(lock.look().guardian_pid).kill()
    running.result(None)
    until(lambda: gone(family))
    assert repo.json("daemon status")["running"]
