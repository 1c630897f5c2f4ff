"""A night goes on after an upgrade, and after the loss of all disposable state."""

import shutil

import pytest

from tests.night import Agent, endings, until_parked
from tests.ntfy import App, Ntfy
from tests.scenarios.test_upgrade import release_at
from tests.support import program, until
from ticketd import __version__
from ticketd.ops import daemon, page
from ticketd.protocol.runs import supervision
from ticketd.store import lock, phone_account, state

FORMAT_2 = "8de997f"
# T0001 is done at once, T0002 asks, and T0003 runs until the test lets it end.
SCRIPT = """echo "$id $*" >> "$notes/arguments"
case $id$try in
  T00021) ask;;
  T0003*) echo $$ > "$notes/$id.pid"
    until [ -f "$notes/go" ]; do sleep 0.1; done; save; finish;;
  *) ticketd brief $id > "$brief"; save; finish;;
esac
cost 1"""
OPTIONS = "--jobs 2 --check true"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_at(FORMAT_2, tmp_path_factory.mktemp("release"))


@pytest.fixture
def app(tmp_path):
    server = Ntfy(program("ntfy"), tmp_path / "ntfy")
    yield App(server, "notices")
    server.stop()


def begin_night(repo, env=None):
    """Returns once one order is checked, one is parked and one is running."""
    for title in ("Checked", "Parked", "Running"):
        repo.run(f"new {title}", env=env)
    agent = Agent(repo, SCRIPT, name="claude")
    night = repo.spawn(agent.command(OPTIONS), env=env)
    agent.hanging("T0003")
    until_parked(repo, "T0002")
    until(lambda: supervision.latest(repo.order("T0001"), "check"), 60)
    return agent, night


def end_night(repo, agent, night):
    repo.run("answer T0002 Q-1 B --by user")
    (agent.notes / "go").touch()
    night.result()
    assert sorted(agent.starts) == ["T0001", "T0002", "T0002", "T0003"]
    assert endings(repo, "T0002") == ["parked", "finished"]
    assert "[B] That" in agent.brief("T0002", 2)
    for order_id in ("T0001", "T0002", "T0003"):
        order = repo.order(order_id)
        assert order.status == "DONE"
        assert supervision.latest(order, "check").value == "passed"
        assert repo.git("show", f"work/{order_id}:{order_id}.txt") == order_id
    repo.run("audit")


@pytest.mark.slow
def test_a_night_that_the_last_release_began_goes_on(repo, release, app):
    folder = repo.root / ".git/ticketd"
    repo.run("init --branch --hosts claude", env=release)
    repo.commit()
    # The server is down, so the notice stays in the old queue.
    app.server.stop()
    account = phone_account.PhoneAccount(app.server.url, "notices", "replies", "key")
    phone_account.write(repo.home(), account)
    agent, old_night = begin_night(repo, release)
    until(lambda: (folder / "phone/sending-failed").exists())
    token = page.token(repo.home())
    old_night.process.kill()
    old_night.process.wait()
    transcripts = {path: path.read_bytes() for path in folder.glob("runs/T0002/*.log")}
    assert transcripts

    warning = f"The daemon is ticketd 0.1.0, and this is {__version__}"
    assert warning in repo.run("daemon status").err
    assert "already running" in repo.run("serve", code=3).err
    assert repo.json("daemon stop")["running"] is False

    app.server.start()
    night = agent.spawn(OPTIONS)
    until(lambda: app.find("Q-1"), 60)
    end_night(repo, agent, night)
    resumed = (agent.notes / "arguments").read_text().splitlines()[-1]
    assert "--resume T0002" in resumed.replace("=", " ")
    assert page.token(repo.home()) == token
    assert all(path.read_bytes() == old for path, old in transcripts.items())
    repo.run("uninstall")
    assert not (repo.root / ".mcp.json").exists()


@pytest.mark.slow
def test_a_night_outlasts_a_damaged_database_and_a_deleted_folder(repo):
    agent, night = begin_night(repo)
    home = repo.home()
    pid = daemon.status(home)["pid"]
    waiting = repo.json("show T0002")["questions"][0]["question"]

    def damage():
        state.path(home.common_dir).write_bytes(b"not a database" * 1000)

    def delete():
        # In one step, as others may be writing there.
        shutil.rmtree(home.state_dir.rename(repo.root.with_name("deleted")))

    for lose in (damage, delete):
        lose()
        assert lock.acquire(home.daemon_lock) is None
        assert "already running" in repo.run("serve", code=3).err
        assert repo.run("run T0003 -- true", code=3)
        assert "another `ticketd work`" in agent.work(OPTIONS).out
        assert waiting in repo.run("inbox").out
        assert daemon.status(home)["pid"] == pid
    end_night(repo, agent, night)
