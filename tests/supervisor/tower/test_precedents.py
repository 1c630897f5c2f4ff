"""What the Tower is shown, and may cite, of the user's earlier decisions."""

import json

import pytest

from tests.supervisor.tower.test_tower import Tower, decision, escalation, scene
from tests.support import posix_only
from ticketd.ops.answering import decide
from ticketd.protocol import inputs, precedents
from ticketd.protocol.model import Answer, By, Question, State
from ticketd.protocol.moves.decisions import Decision

WORDS = "This holds for every new method."


@pytest.mark.slow
@posix_only("The worker and the Tower are shell scripts")
def test_rulings_and_the_users_own_words_are_sources_but_not_a_bulk(repo):
    agent = scene(repo, 6)
    repo.ask(repo.new(), [{"question": f"How, {n}?", "options": ["Up"]} for n in "abc"])
    repo.answer("T0002", 1, text=WORDS)
    repo.answer("T0002", 2, text=WORDS, by="tower")
    decide.answer(
        repo.home(), "T0002", {3: Decision(("A",), WORDS, By.USER, bulk=True)}
    )
    repo.run("rule add", "Up")
    repo.run("rule add", "Always round down.")
    repo.run("rule remove 2")
    tower = Tower(
        agent,
        decision(1, "Ruling 1", "Up"),
        decision(2, "T0002 Q-1", WORDS),
        decision(3, "T0002 Q-2", WORDS),
        decision(4, "T0002 Q-3", WORDS),
        decision(5, "ruling 2", "Always round down."),
        decision(6, "ruling 1", "Always round up."),
    )
    night = agent.spawn(f"T0001 {tower.flag}")
    assert "only the user's own words count" in escalation(repo, 3)
    assert "only the user's own words count" in escalation(repo, 4)
    assert "names no ruling that stands" in escalation(repo, 5)
    assert "is not there" in escalation(repo, 6)
    night.process.terminate()
    night.result(4)
    cited = [each.cited.path for each in repo.order().questions[:2]]
    assert cited == ["ruling 1", "T0002 Q-1"]
    given = json.loads((agent.notes / "input").read_text())
    assert [each["text"] for each in given["rulings"]] == ["Up"]
    shown = [(each["path"], each["own_words"]) for each in given["precedents"]]
    assert shown == [("T0002 Q-1", WORDS)]


def test_precedents_are_ranked_and_bounded():
    def asked(text, **more):
        return inputs.question({"question": text, **more}, "It")

    def answered(order_id, question, words="Yes"):
        answer = Answer((), words, By.USER, None)
        return precedents.Precedent(
            order_id, Question(question, State.ANSWERED, answer)
        )

    known = [
        answered("T1", asked("Unrelated?", key="empty")),
        answered("T2", asked("Should median return None?")),
        answered("T3", asked("Tabs?")),
        *(answered("T4", asked("Should it log?"), "So. " * 500) for _ in range(30)),
    ]
    shown = precedents.bearing_on(
        [asked("Should mean return None?", key="empty")], known
    )
    assert [each["path"][:2] for each in shown[:3]] == ["T1", "T2", "T4"]
    assert len(json.dumps(shown)) <= precedents.MOST_CHARS + 100
