import pytest

from tests.agents.bat.scene import ORDER, PATH


@pytest.fixture
def project(make_repo):
    repo = make_repo(folder="_ct-workorders").init()
    repo.write(PATH, ORDER)
    repo.commit()
    repo.record_wakes()
    return repo
