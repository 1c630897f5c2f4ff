"""A real night whose orders all edit one line, and then its morning."""

import pytest

from tests.night import Agent
from tests.results import branches, state
from tests.support import posix_only

pytestmark = [pytest.mark.slow, posix_only("the worker is a shell script")]

# A fit keeps both sides' lines.
WORKER = """
if [ "$TICKETD_FIT" ]; then
  grep -v '^[<=>]' CHANGES | sort > ../$id.new; mv ../$id.new CHANGES
  git commit -qam "Fit $id"
else
  echo "$id" >> CHANGES; save
fi
finish
"""


@pytest.fixture
def agent(repo):
    repo.write("CHANGES", "")
    repo.commit()
    for _ in range(3):
        repo.new()
    agent = Agent(repo, WORKER)
    night = agent.work("--jobs 1 --check true")
    assert "3 results are ready, and pass together" in night.out
    return agent


def changes(repo):
    return repo.git("show", "main:CHANGES").split()


def test_the_digest_says_when_a_cancelled_order_has_undone_the_fits(repo, agent):
    repo.run("cancel T0001")
    assert "each alone. To fit them together again" in repo.run("digest").out
    assert "2 results are ready, and pass together" in repo.run("work").out
    assert repo.json("land")["landed"] == ["T0002", "T0003"]


def test_an_order_has_its_fit_again_once_its_cancelling_is_undone(repo, agent):
    starts = agent.starts
    for _ in range(2):
        repo.run("cancel T0002")
        repo.run("reopen T0002 --by user")
    assert "-<<<<<<< T0001\n" in repo.run("diff T0002 --fit").out
    assert "3 results are ready, and pass together" in repo.run("work").out
    assert agent.starts == starts
    repo.run("land")
    assert changes(repo) == ["T0001", "T0002", "T0003"]


def test_an_order_that_is_left_out_lands_through_no_fit(repo, agent):
    assert "-<<<<<<<" in repo.run("diff T0002 --fit").out
    assert "T0001" not in repo.run("diff T0002").out
    outcome = repo.json("land --except T0001")
    assert outcome["landed"] == ["T0002"]
    assert "It needs a fit" in outcome["left"][1]["why"]
    assert changes(repo) == ["T0002"]
    repo.run("work")
    assert repo.json("land --except T0001")["landed"] == ["T0003"]
    assert changes(repo) == ["T0002", "T0003"]
    repo.run("cancel T0001")
    assert repo.git("branch", "--list", "ticketd/next") == ""
    starts = agent.starts
    repo.run("work")
    assert agent.starts == starts  # Neither a landed order runs, nor a cancelled one.
    assert changes(repo) == ["T0002", "T0003"]


def test_fitted_results_land_one_by_one_and_through_a_forges_squash(repo, agent):
    repo.run("land T0001")
    repo.run("land --branch night")
    log = repo.git("log", "--format=%s", "--merges", "night")
    assert [line[:11] for line in log.split("\n")] == [
        f"Merge T000{number}" for number in (3, 2, 1)
    ]
    repo.git("merge", "--squash", "night")
    repo.git("commit", "-qm", "The night")
    repo.git("branch", "-qD", "night")
    assert changes(repo) == ["T0001", "T0002", "T0003"]
    assert repo.json("land")["landed"] == []
    assert branches(repo) == []
    assert [state(repo, f"T000{number}") for number in (2, 3)] == ["landed"] * 2


def test_a_fit_is_shown_while_it_can_be_used_or_if_it_has_landed(repo, agent):
    assert "-<<<<<<< T0001\n" in repo.run("diff T0002 --fit").out
    repo.run("land T0002")
    assert [state(repo, name) for name in ("T0001", "T0003")] == ["clashing"] * 2
    for name in ("T0002", "T0003"):
        assert "has no fit" in repo.run(f"diff {name} --fit", code=3).err
    repo.run("work")
    repo.run("land")
    assert changes(repo) == ["T0001", "T0002", "T0003"]
    assert "has no fit" in repo.run("diff T0002 --fit", code=3).err
    assert "->>>>>>> T0001\n" in repo.run("diff T0001 --fit").out


def test_fits_keep_the_rest_ready_after_some_have_landed(repo, agent):
    repo.run("land T0001 --squash")
    assert [state(repo, name) for name in ("T0002", "T0003")] == ["ready"] * 2
    repo.run("land T0002")
    assert state(repo, "T0003") == "ready"
    repo.write("CHANGES", "Mine\n")
    repo.commit()
    for command in ("status", "digest"):
        said = " ".join(repo.run(command).out.split())
        assert "it conflicts with main in CHANGES" in said and "`ticketd work`" in said
        assert "ticketd land" not in said
