import os

import pytest

from tests.reliability import crowd


@pytest.mark.timeout(1200)
@pytest.mark.slow
def test_nothing_is_lost_or_doubled_while_the_daemon_keeps_dying(repo):
    soak = os.environ.get("TICKETD_SOAK")
    workers = 50 if soak else 3
    figures = crowd.run(repo, workers, *((300, 90) if soak else (4, 2)))
    print(figures)
    assert figures["questions"] >= workers
    early, late = figures["(descriptors, MB)"]
    if soak:  # The quick run is over before the daemon has loaded all of itself.
        assert late[0] <= early[0] + 8
        assert late[1] <= early[1] * 1.15
