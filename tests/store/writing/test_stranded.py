import pytest

from ticketd.errors import Refused


@pytest.mark.parametrize("visited", [False, True])
def test_a_backup_branch_is_no_home(repo, visited):
    repo.new()
    repo.ask()
    repo.git("branch", "backup")
    if visited:
        repo.git("switch", "-q", "backup")
        repo.git("switch", "-q", "main")
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.ask(questions={"question": "Which zone?"})
    assert [each.asked.text for each in repo.order().questions] == ["Which zone?"]


def test_the_branch_that_was_written_on_is_the_home_even_when_rebased(repo):
    repo.new()
    repo.git("switch", "-qc", "feature")
    repo.ask()
    repo.git("rebase", "-q", "--force-rebase", "main")
    repo.git("branch", "a-backup")
    repo.git("switch", "-q", "main")
    with pytest.raises(Refused, match="lives on the branch feature"):
        repo.ask(questions={"question": "Which zone?"})
