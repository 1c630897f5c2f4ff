import pytest

from ticketd.landing import doubts
from ticketd.store.git.commits import Commits

ONE, TWO = "def test_one(): ...\n", "def test_two(): ...\n"


@pytest.mark.parametrize(
    ("resolved", "expected"),
    [(ONE + TWO, []), (ONE, ["it deletes tests: 1 in test_a.py"])],
)
def test_a_fit_of_two_new_tests_does_not_edit_the_check(repo, resolved, expected):
    repo.write("test_a.py", f"<<<<<<< ours\n{ONE}=======\n{TWO}>>>>>>> theirs\n")
    repo.commit()
    start = repo.head()
    repo.write("test_a.py", resolved)
    repo.commit()
    commits, check = Commits(repo.home(), repo.root), ["pytest", "test_a.py"]
    assert doubts.between(commits, start, repo.head(), check) == expected
