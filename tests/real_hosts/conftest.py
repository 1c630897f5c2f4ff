import os

import pytest

from tests.real_hosts import accounts
from tests.real_hosts.stage import Stage

# These install the real hosts from npm. Run them with: make test-hosts
collect_ignore_glob = [] if os.environ.get("TICKETD_TEST_HOSTS") else ["test_*.py"]


@pytest.fixture(scope="session", autouse=True)
def installed_hosts():
    accounts.install()


@pytest.fixture(params=["claude", "codex", "gemini"])
def stage(request, repo):
    repo.config(web="false")
    host, _, account = request.param.partition("-as-")
    made = Stage(repo, host, as_user=bool(account))
    yield made
    made.close()
