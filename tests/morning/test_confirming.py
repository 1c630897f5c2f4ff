import pytest

from tests.assumed import provisional, write
from tests.results import code, state
from tests.spec.pages import valid
from ticketd.errors import Refused
from ticketd.morning import land, plan
from ticketd.protocol import inputs
from ticketd.protocol.moves import assumptions


def test_it_confirms_only_once_the_check_has_passed(repo):
    provisional(repo)
    failed = repo.run("land --confirm --check false --json", code=3)
    assert failed.error == "check-failed"
    assert repo.json("land --confirm --dry-run")["landed"] == ["T0001", "T0002"]
    assert repo.order().question(1).answer is None
    done = valid("land", repo.json("land T0002 --confirm"))
    assert done["confirmed"] == [{"id": "T0001", "ref": "Q-1"}]
    answer = repo.order().question(1).answer
    assert (answer.choices, answer.by, answer.bulk) == (("A",), "user", True)
    assert {"a", "b"} <= set(code(repo))


@pytest.mark.parametrize("meanwhile", ["overruled", "assumed anew"])
def test_what_was_not_shown_is_not_confirmed(repo, meanwhile):
    provisional(repo)
    shown = plan.make(repo.home(), plan.Request(confirm=True))
    if meanwhile == "overruled":
        repo.answer(letters="B")
    else:
        [more] = inputs.questions({"question": "And tax?", "options": ["Up", "No"]})
        write(repo, lambda o, at: assumptions.ask_as_taken(o, [(more, "A")], at))
    with pytest.raises(Refused):
        land.land(repo.home(), shown)
    assert "a" not in code(repo)


def test_on_a_terminal_it_lists_the_assumptions_and_asks(tmux, repo):
    provisional(repo)
    for key, ending in (("n", "Nothing to land."), ("y", "main has 2 results")):
        assert "a" not in code(repo)
        tmux.run("ticketd land")
        tmux.shows("[y/N]")
        assert "→ [A] Half up" in tmux.screen
        tmux("send-keys", "-t", tmux.pane, key, "Enter")
        tmux.shows(ending)


def test_cancel_and_reopen_confirm_nothing(repo):
    provisional(repo)
    repo.run("cancel T0001 --with-dependants")
    assert repo.json("inbox") == []
    repo.run("reopen T0001 --by user")
    assert state(repo, "T0001") == "provisional"
    assert [each["ref"] for each in repo.json("inbox")] == ["Q-1"]
