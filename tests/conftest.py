import os
import sys
from pathlib import Path

import pytest

from tests import warm
from tests.forge import Forge
from tests.support import Repo
from ticketd.store.git import libgit2

pytest_plugins = ["tests.listeners"]


def pytest_addoption(parser):
    parser.addoption("--tcp", action="store_true", help="every daemon listens on TCP")


@pytest.fixture(autouse=True)
def own_machine(request, tmp_path_factory, monkeypatch):
    """No test sees the developer's settings, agents or tmux."""
    for name in list(os.environ):
        if name.startswith(
            (
                "GIT_",
                "CT_",
                "BAT_",
                "TMUX",
                "CLAUDE",
                "XDG_",
                "TICKETD_ROLE",
                "TICKETD_ORDER",
            )
        ):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = ticketd tests\nemail = tests@example.invalid\n"
    )
    if request.config.getoption("tcp"):
        with (home / ".gitconfig").open("a") as config:
            config.write("[ticketd]\ntcp = true\n")
    # Without cached bytecode, every command would compile the package again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.delenv("PYTHONUTF8", raising=False)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    # On Windows platformdirs asks the system, not those.
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))
    monkeypatch.setenv("TICKETD_STATE_DIR", str(home / "state"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv(
        "PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )
    return home


@pytest.fixture(autouse=True)
def installed_command(request, monkeypatch):
    if request.node.get_closest_marker("installed"):
        monkeypatch.setattr(warm, "AVAILABLE", False)


@pytest.fixture(autouse=True)
def git_program_reads(monkeypatch):
    """A wait in this process switches libgit2 on, which must end with its test."""
    monkeypatch.setattr(libgit2, "is_on", False)


@pytest.fixture
def make_repo(tmp_path):
    """Makes Repo objects, not yet initialised, and ends whatever they started."""
    made = []

    def make(name="project", folder="workorders"):
        made.append(Repo(tmp_path / name, folder))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def repo(make_repo):
    return make_repo().init()


@pytest.fixture(params=["socket", "file"])
def either(request, repo):
    """A repository whose wake-ups are recorded, once with the daemon up and once with
    it down.
    """
    repo.record_wakes()
    repo.channel = request.param
    repo.daemon = repo.start_daemon() if request.param == "socket" else None
    return repo


@pytest.fixture
def forge(make_repo):
    made = Forge(make_repo)
    yield made
    made.stop()


@pytest.fixture
def pair(forge):
    forge.first.run("remote setup")
    return forge.first, forge.clone("second")
