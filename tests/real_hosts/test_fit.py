"""Each real host fits its result to another order's."""

import pytest

from tests.night import Agent
from tests.real_hosts import turns
from tests.real_hosts.test_work import ends_with, finishing, tool, work

pytestmark = pytest.mark.timeout(900)

MEND = (
    "git status --short && printf 'import csv\\npass\\n' > export.py"
    " && git commit -am Fit"
)


def test_a_conflict_goes_back_to_the_session_that_wrote_the_later_order(stage, repo):
    repo.new("Read CSV")
    Agent(repo, "save export.py 'import csv'; finish").work()
    repo.new()
    own = [tool(stage, "brief"), *finishing(stage, "T0002")]
    fit = [tool(stage, "brief"), turns.shell(stage.host, MEND), tool(stage, "finish")]
    stage.play(*own, *fit, turns.DONE)
    work(stage, "--check", "test ! -f broken")
    ends_with(stage, 0)

    assert "Wrote the export" in stage.sent(len(own))
    told = stage.sent(len(own) + 1)
    assert "conflicts with T0001 in export.py" in told
    assert "Did T0001" in told
    assert "AA export.py" in stage.sent(len(own) + 2)
    assert repo.git("show", "ticketd/next:export.py") == "import csv\npass"
    assert repo.git("show", "work/T0002:export.py") == "pass"
    assert [each["result"]["state"] for each in repo.json("status")] == ["ready"] * 2
    repo.run("audit")
