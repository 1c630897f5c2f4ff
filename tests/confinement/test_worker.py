"""What a worker under `work` is told, and what it may ask of ticketd."""

import sys

import pytest

from tests.agents.mcp.client import connected
from tests.night import Agent
from tests.support import program

pytestmark = pytest.mark.slow

AS_WORKER = {"TICKETD_ROLE": "worker", "TICKETD_ORDER": "T0001", "TICKETD_WORK": "1"}


@pytest.mark.parametrize(
    "command",
    ["run T0002 -- true", "start T0002", "finish T0002", "report T0002"],
)
def test_a_worker_acts_on_no_other_order(repo, command):
    repo.new()
    repo.new()
    before = repo.head()
    assert "worker" in repo.run(command, "Text", code=3, env=AS_WORKER).err
    assert repo.head() == before


def test_the_brief_has_the_commands_the_dependencies_and_the_neighbours(repo):
    repo.new("Store amounts")
    repo.run("new 'Export invoices' --after T0001")
    repo.run("new 'Draw charts' --after T0001")
    repo.run("new 'Mail invoices' --after T0002")
    question = {"question": "Round how?", "options": ["Up", "Even"], "key": "rounding"}
    repo.ask(questions=question)
    repo.answer()
    repo.run("renew T0001 --by user", "Go on", code=None)
    agent = Agent(repo)
    agent.work("T0001 T0002 --jobs 1 --setup 'true set-up' --check 'true check'")
    brief = agent.brief("T0002")
    print(brief)
    assert "    true set-up\n" in brief
    assert "    true check\n" in brief
    assert "T0001: Store amounts\n  Report:\n    Did T0001\n  Decided: Round" in brief
    assert "- T0003: Draw charts" in brief
    assert "Mail invoices" not in brief
    assert '"key": rounding' in brief
    assert "Event #" not in brief
    assert "sandbox" not in brief
    assert "ticketd ask T0002" in brief


@pytest.mark.anyio
@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
async def test_a_confined_worker_has_the_set_up_run_again(repo, own_machine):
    program("bwrap")
    repo.write("setup.sh", "touch ~/outside; cp wanted installed || echo none wanted")
    repo.write(".gitignore", "installed\n")
    repo.commit()
    repo.new()
    agent = Agent(repo, 'pwd > "$notes/place"; echo left-pad > wanted; hang', "claude")
    agent.spawn("--setup 'sh setup.sh'")
    agent.hanging()
    place = repo.root / (agent.notes / "place").read_text().strip()
    async with connected(repo, "worker", AS_WORKER) as worker:
        brief = (await worker("brief"))["text"]
        print(brief)
        assert "in a sandbox" in brief
        assert "`setup` tool" in brief
        assert "ticketd ask" not in brief
        assert (await worker("setup"))["passed"]
        assert (place / "installed").read_text() == "left-pad\n"
        (place / "setup.sh").write_text("echo no such package; exit 1")
        assert "no such package" in (await worker("setup"))["output"]
    assert not (own_machine / "outside").exists()
    repo.run("stop T0001")
