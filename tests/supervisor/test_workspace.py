import pytest

from tests.night import Agent, InProcess, causes, until_parked
from tests.support import until
from ticketd.workspace import places


@pytest.mark.slow
def test_an_order_starts_from_its_dependencies_and_finished_workspaces_go(repo):
    repo.run("init --branch")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Set up", check=False)
    repo.new()
    repo.run("new Second --after T0001")
    agent = Agent(
        repo,
        (
            'ls > "$notes/$id.saw"; echo $id > $id.txt; git add $id.txt; git commit'
            " -qm $id; finish"
        ),
    )
    before = repo.head()
    agent.work("--setup 'touch local.env'")
    assert {"T0001.txt", "local.env"} <= set(
        (agent.notes / "T0002.saw").read_text().split()
    )
    assert repo.head() == before
    assert list(places.root(repo.home()).iterdir()) == []


@pytest.mark.slow
def test_dependencies_that_conflict_go_to_the_worker(repo):
    repo.new()
    repo.new("Second")
    repo.run("new Third --after T0001 --after T0002")
    script = """case $id.$try in
      T0003.1) git commit -qam Markers;;
      *) save same.txt;; esac; finish"""
    agent = Agent(repo, script)
    agent.work()
    assert not repo.order("T0003").questions
    assert "with conflicts in same.txt" in agent.brief("T0003")
    assert causes(repo, "T0003") == ["conflict markers are left in same.txt"]
    for needed in ("work/T0001", "work/T0002"):
        repo.git("merge-base", "--is-ancestor", needed, "work/T0003")


@pytest.mark.slow
def test_a_branch_of_unknown_origin_is_not_reused_without_asking(repo):
    repo.new()
    repo.git("switch", "-qc", "work/T0001")
    repo.write("old.txt", "Somebody's work\n")
    repo.commit()
    repo.git("switch", "-q", "main")
    agent = Agent(repo)
    night = agent.spawn()
    until_parked(repo)
    repo.answer(letters="B", text="")
    night.result(5)
    assert (repo.order().status, agent.starts) == ("PAUSED", [])
    night = agent.spawn("T0001")
    until(lambda: repo.order().find(2))
    repo.answer(number=2, letters="A", text="")
    night.result()
    assert repo.git("show", "work/T0001:old.txt") == "Somebody's work"


def test_settings_that_are_only_lent_to_a_worktree_do_not_stop_its_merge(repo):
    repo.write(".claude/settings.json", '{"model": "mine"}\n')
    repo.commit()
    repo.run("init --branch --hosts claude,codex")
    repo.new()
    agent = Agent(repo, "echo mine >> .codex/config.toml; save; finish")
    InProcess(agent).run()
    changed = repo.git("diff", "--name-only", "HEAD", "work/T0001").split()
    assert changed == [".codex/config.toml", "T0001.txt"]
    assert places.kept(repo.home(), "T0001") is None
    assert agent.starts == ["T0001"]


@pytest.mark.slow
def test_a_squashed_dependency_is_not_merged_again(repo):
    repo.new()
    agent = Agent(repo, "echo x > $id.scratch; save; finish")
    InProcess(agent).run()
    repo.write("T0001.txt", "T0001\n")
    repo.commit()
    repo.git("checkout", "work/T0001", "--", "T0001.scratch")
    repo.commit()
    repo.git("rm", "-q", "T0001.scratch")
    repo.write("T0001.txt", "Reviewed\n")
    repo.commit()
    repo.run("new Second --after T0001")
    InProcess(agent).run()
    changed = repo.git("diff", "--name-only", "HEAD...work/T0002").split()
    assert changed == ["T0002.scratch", "T0002.txt"]


@pytest.mark.slow
def test_a_reopened_order_gets_the_new_work_of_its_dependency(repo):
    repo.new()
    repo.run("new Second --after T0001")
    agent = Agent(repo, "save $id.$try.txt; finish")
    InProcess(agent).run()
    repo.git("merge", "-q", "--no-edit", "work/T0001")
    for order_id in ("T0001", "T0002"):
        repo.run(f"reopen {order_id} --by user", "Once more")
    InProcess(agent).run()
    assert repo.git("show", "work/T0002:T0001.2.txt").strip() == "T0001"
    first = repo.json("digest")["orders"][0]
    assert first["size"]["files"] == 1  # What is merged already does not count.
