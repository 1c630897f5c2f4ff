"""`--jobs` holds while git rewrites the orders' files."""

import pytest

from tests.night import Agent, InProcess
from tests.support import posix_only

pytestmark = [pytest.mark.slow, posix_only("the worker is a shell script")]


def test_an_order_whose_file_is_away_keeps_its_slot(repo):
    repo.new()
    repo.new()
    night = InProcess(Agent(repo, "hang"), jobs=1)
    night.run_until("T0001", "running")
    queued = night.states["T0002"]
    path = repo.path("T0001")
    aside = path.rename(repo.root / "aside")
    try:
        night.run_until("T0001", None)
        assert night.states["T0002"] == queued
    finally:
        aside.rename(path)
        night.supervisor.stop("the test is over")
        night.run()
