"""A check that passes only when it is run again says so."""

import shlex

import pytest

from tests.night import Agent

WARNING = "the check passed on its second run"


def fails_once_if(repo, condition):
    mark = shlex.quote(str(repo.root.with_name("has-failed")))
    script = f"if {condition} && [ ! -e {mark} ]; then touch {mark}; exit 1; fi"
    return shlex.quote(shlex.join(["sh", "-c", script]))


@pytest.mark.slow
@pytest.mark.parametrize("orders", [["T0001"], ["T0001", "T0002"]])
def test_a_second_run_is_a_warning_in_the_digest_and_in_land(repo, orders):
    for each in orders:
        repo.new(each)
    check = fails_once_if(repo, " && ".join(f"[ -e {each}.in ]" for each in orders))
    agent = Agent(repo, "touch $id.in; git add $id.in; save; finish")
    assert WARNING in agent.work(f"--check {check}").out
    warnings = [w for each in repo.json("digest")["orders"] for w in each["warnings"]]
    assert sum(WARNING in each for each in warnings) == 1, warnings
    assert WARNING in repo.run("land --dry-run").out
    assert WARNING in repo.json("land")["warnings"][0]
