"""Standing preferences."""

import pytest

from tests.support import QUESTION
from ticketd.ops.answering import decide, preferences
from ticketd.ops.reading import inbox
from ticketd.protocol import inputs
from ticketd.protocol.model import By
from ticketd.protocol.moves import policy

VALUES = (None, "always-ask", "never-ask", "ask-only-for-one-way", "bogus")
# gstack's table: whether the key holds -split-, whether it is a one-way door, then the
# outcome for each value.
TRUTH = [
    (False, False, "ASK ASK AUTO AUTO ASK+unknown"),
    (False, True, "ASK ASK ASK+one-way ASK ASK"),
    (True, False, "ASK ASK ASK+split ASK+split ASK"),
    (True, True, "ASK ASK ASK+one-way ASK ASK"),
]
MISSED_UPSTREAM = [
    *("drop the users table", "git push -f", "publish to npm", "deleting the bucket"),
    *("git checkout -- .", "git restore .", "git clean -fd", "刪除資料庫"),
]
ALSO_DESTRUCTIVE = [
    *(
        "rm -rf everything",
        "DROP TABLE users",
        "terraform destroy",
        "rotate the API key",
        "git reset --hard",
    ),
    *(
        "force the push",
        "push with force",
        "git branch -D old",
        "a breaking change",
        "ｒｍ －ｒｆ build",
    ),
    *("先git push -f再說", "删除数据库", "強制推送到 main", "清空快取表"),
]


def ruling(key="style", preference="never-ask", **fields):
    return policy.rule(
        key,
        {key: preference} if preference else {},
        inputs.question(
            QUESTION | {"options": ["Tabs", "Spaces"], "question": "Which?"} | fields,
            "It",
        ),
    )


@pytest.mark.parametrize(("split", "one_way", "outcomes"), TRUTH)
def test_gstacks_truth_table(split, one_way, outcomes):
    for value, outcome in zip(VALUES, outcomes.split(), strict=True):
        found = ruling(
            "ship-split-x" if split else "ship-x",
            value,
            question="Delete it?" if one_way else "Tabs?",
        )
        verdict, _, note = outcome.partition("+")
        assert found.auto == (verdict == "AUTO"), value
        assert note in found.note if note else found.note is None, value


@pytest.mark.parametrize("phrase", MISSED_UPSTREAM + ALSO_DESTRUCTIVE)
def test_destructive_words_are_found_wherever_they_stand(phrase):
    places = [{"question": phrase}, {"detail": phrase}, {"options": ["Keep", phrase]}]
    for fields in [*places, {"options": [{"label": "Go", "description": phrase}]}]:
        assert not ruling(**fields).auto, fields


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "scope"},
        {"kind": "irreversible"},
        {"kind": "publish"},
        {"recommended": None},
    ],
)
def test_what_is_never_auto_decided(fields):
    assert not ruling(**fields).auto


@pytest.mark.parametrize(
    "fields",
    [
        *({"key": key} for key in ("qa-splitscreen-test", "split-foo", "foo-split")),
        *(
            {"question": text}
            for text in (
                "rotate the log files nightly",
                "A dropdown, or a form?",
                "縮排用幾格？",
            )
        ),
        {"kind": "preference"},
    ],
)
def test_what_only_looks_risky_is_auto_decided(fields):
    assert ruling(**fields).auto


def test_an_auto_decision_wakes_nobody_and_can_be_revised(service, either):
    question = {
        "question": "Tabs or spaces?",
        "options": ["Tabs", "Spaces"],
        "recommended": "B",
        "key": "indent",
    }
    either.new()
    either.run("pref set indent never-ask --by user")
    assert '"indent": never-ask' in either.git(
        "show", "HEAD:workorders/_preferences.yaml"
    )
    result = either.json("ask T0001 --wait", question | {"kind": "preference"})
    answer = result["questions"][0]["answer"]
    assert (result["status"], answer["choices"], answer["by"]) == (
        "answered",
        ["B"],
        "auto",
    )
    assert "; auto)" in either.git("show", "HEAD:workorders/_decision-log.md")
    home = either.home()
    assert (
        decide.revise(home, "T0001", 1, decide.decision(home, "A", "", By.USER))
        .questions[0]
        .revised
    )
    assert (either.wakes, service.heard(either, 0)) == ([], [])
    asked = either.ask(
        questions=[question | {"question": phrase} for phrase in MISSED_UPSTREAM]
    )
    assert [each.state for each in asked.questions] == ["open"] * len(MISSED_UPSTREAM)
    [(order_id, earlier)] = inbox.inbox(home).pending[0].earlier
    assert (order_id, earlier.answer.choices) == ("T0001", ("A",))


def test_pref_check_and_who_may_set(repo):
    for key in ("indent", "ship-split-x"):
        preferences.set_preference(repo.home(), key, "never-ask", By.USER)
    assert repo.run("pref check indent").out == "AUTO_DECIDE\n"
    assert repo.run("pref check ship-split-x").out.startswith("ASK_NORMALLY\nNOTE: ")
    assert repo.json("pref check indent", "git clean -fd")["decision"] == "ASK_NORMALLY"
    assert (
        repo.run("pref set indent always-ask --by tower --json", code=3).error
        == "user-only"
    )
    assert (
        repo.run(f"pref set {'a' * 65} never-ask --by user --json", code=2).error
        == "bad-input"
    )
    repo.run("pref clear indent --by user")
    assert repo.json("pref list") == [
        {"key": "ship-split-x", "preference": "never-ask"}
    ]


@pytest.mark.parametrize("key", ["on", "no", "123", "1e3", "-", "null", "a" * 64])
def test_keys_that_yaml_would_take_for_something_else(repo, key):
    repo.write("workorders/_preferences.yaml", "\ufeff# Mine\r\nother: Always-Ask")
    preferences.set_preference(repo.home(), key, "never-ask", By.USER)
    assert preferences.list_preferences(repo.home()) == {
        "other": "always-ask",
        key: "never-ask",
    }


def test_never_ask_takes_the_users_last_choice_or_asks(repo):
    def ask(options, **more):
        question = {"question": "For an empty list?", "key": "empty", **more}
        draft = question | {"options": options, "recommended": "A"}
        return repo.json(f"ask {repo.new()}", draft)

    ask(["Return 0", "Return None"])
    repo.run("answer T0001 Q-1 B --by user")
    repo.run("pref set empty never-ask --by user")
    ask(["Return 0", "Raise", "return `None`."])
    answer = repo.order("T0002").question(1).answer
    assert (answer.choices, answer.by) == (("C",), By.AUTO)

    asked = ask(["Return 0", "Raise"])
    assert repo.order("T0003").question(1).answer is None
    assert any('last answered "Return None"' in each for each in asked["warnings"])

    repo.run("answer T0003 Q-1 --by user", "Raise")
    ask(["Return None", "Raise"])
    assert repo.order("T0004").question(1).answer.choices == ("B",)
