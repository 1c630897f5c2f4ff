import pytest

from tests.support import Clock, received, until
from ticketd.errors import BadInput
from ticketd.ops import orders
from ticketd.ops.asking import ask
from ticketd.protocol import inputs
from ticketd.protocol.model import By

PLATFORMS = [
    "Slack DM bot",
    "Discord guild bot",
    "Microsoft Teams",
    "Telegram",
    "Mattermost",
]


def plan(labels=PLATFORMS, **extra):
    items = [
        {"key": f"E{n}", "label": label, "recommended": "include", "why": "asked for"}
        for n, label in enumerate(labels, 1)
    ]
    return {
        "topic": "ship",
        "question": "Which platforms ship?",
        "items": [each | extra.get(each["key"], {}) for each in items],
    }


def begin(repo, given=None, clock=None):
    repo.new()
    ask.split(repo.home(clock), "T0001", inputs.chain(given or plan()))


def open_steps(repo):
    return [each.asked.step for each in repo.order().unsettled]


def play(repo, letters, clock=None):
    """Answers the first open step with each letter in turn. Returns the steps."""
    steps = []
    for letter in letters.split():
        question = repo.order().unsettled[0]
        steps.append(question.asked.step)
        repo.answer(number=question.number, letters=letter, text="", clock=clock)
    return steps


def decisions(repo):
    return " ".join(
        str(item["decision"]) for item in repo.json("show T0001")["chains"][0]["items"]
    )


@pytest.mark.slow
def test_five_platforms_run_as_five_steps_and_a_final(either):
    either.new()
    worker = either.spawn("split T0001 --wait --json", plan())
    until(lambda: either.wakes)
    assert "Mattermost" in either.git(
        "show", "HEAD:workorders/T0001-export-invoices.md"
    )
    [step] = either.json("inbox --to user")
    assert [each["label"] for each in step["options"]] == [
        "Include",
        "Defer",
        "Cut",
        "Hold",
    ]
    assert (step["key"], step["recommended"], step["why"]) == (
        "ship-split-slack-dm-bot",
        "A",
        "asked for",
    )
    assert (
        either.json("answer T0001 Q-1 A --by tower", "Sure", code=3)["error"]["code"]
        == "user-only"
    )
    assert either.json("withdraw T0001 Q-1", code=3)["error"]["code"] == "user-only"
    seen = []
    for letter in "ABBACA":
        seen.append(step["step"])
        step = next(
            iter(either.json(f"answer T0001 {step['ref']} {letter} --by user")["next"]),
            None,
        )
    assert seen == ["D1.1", "D1.2", "D1.3", "D1.4", "D1.5", "D1.final"]
    result = worker.result().json
    assert (result["status"], result["chains"][0]["state"]) == ("answered", "done")
    assert [each["decision"] for each in result["chains"][0]["items"]] == [
        "include",
        "defer",
        "defer",
        "include",
        "cut",
    ]
    assert either.wakes == ["T0001 question"]
    either.run("finish T0001")


def test_hold_stops_the_chain_through_a_restart_until_resume(repo):
    daemon = repo.start_daemon()
    begin(repo)
    worker = repo.spawn("wait T0001 --json")
    play(repo, "A A D")
    assert worker.result().json["status"] == "held"
    assert open_steps(repo) == []
    assert (
        received(repo.home(Clock("2099-01-01T00:00:00+00:00")), "T0001").status
        == "held"
    )
    assert repo.json("finish T0001", code=3)["error"]["code"] == "open-questions"
    daemon.process.kill()
    daemon.process.wait()
    repo.start_daemon()
    assert [each["step"] for each in repo.json("resume T0001 D1")["questions"]] == [
        "D1.3"
    ]
    play(repo, "D")
    repo.run("resume T0001 D1 E5")
    assert play(repo, "A B C A") == ["D1.5", "D1.3", "D1.4", "D1.final"]
    assert decisions(repo) == "include include defer cut include"


@pytest.mark.parametrize(
    ("letter", "first_three"),
    [
        ("A", "include include include"),
        ("B", "cut include cut"),
        ("C", "cut include include"),
    ],
)
@pytest.mark.slow
def test_a_cut_prerequisite_is_raised_before_the_set_ships(repo, letter, first_three):
    begin(repo, plan(E3={"needs": ["E1"]}))
    assert "strands E3 Microsoft Teams" in repo.order().questions[0].asked.detail
    play(repo, "C A A A A")
    assert "E3 Microsoft Teams needs E1" in repo.order().unsettled[0].asked.text
    assert play(repo, f"{letter} A") == ["D1.final", "D1.final"]
    assert decisions(repo).startswith(first_three)
    assert open_steps(repo) == []


@pytest.mark.slow
def test_the_final_step_raises_conflicts_revises_one_and_cuts_more(repo):
    begin(repo, plan(E5={"conflicts": ["E2"]}))
    assert play(repo, "A A A A A A B C B C AB A")[5:] == [
        "D1.final",
        "D1.final",
        "D1.pick",
        "D1.revise-3",
        "D1.final",
        "D1.cut",
        "D1.final",
    ]
    assert decisions(repo) == "cut cut defer include cut"


def test_a_later_revision_reopens_the_final_step(repo):
    begin(repo)
    play(repo, "A A A A A A")
    assert "E2" not in repo.json("revise T0001 Q-2 C --by user")["next"][0]["question"]
    repo.run("revise T0001 Q-1 B --by user")
    assert [(each.asked.text, each.state) for each in repo.order().questions[-2:]] == [
        ("The set is: E1, E3, E4, E5. Ship it?", "withdrawn"),
        ("The set is: E3, E4, E5. Ship it?", "escalated"),
    ]
    play(repo, "A")
    assert decisions(repo) == "defer cut include include include"


def test_revising_a_step_to_its_old_answer_overrules_a_later_step(repo):
    begin(repo, plan(E5={"conflicts": ["E2"]}))
    play(repo, "A A A A A A A")
    assert decisions(repo).endswith("cut")
    for _ in range(2):
        assert repo.json("revise T0001 Q-5 A --by user")["answer"]["revision"] == 2
    assert decisions(repo).endswith("include")
    assert "conflicts with" in repo.order().unsettled[0].asked.text
    assert repo.json("resume T0001 D1 E4", code=3)["error"]["code"] == "not-held"


NINE = [f"Item {n}" for n in range(1, 10)]


def test_nine_items_start_with_a_question_about_the_way(repo):
    repo.new()
    assert repo.json("split T0001", plan(NINE))["questions"][0]["step"] == "D1.0"
    assert play(repo, "A " * 11) == [f"D1.{n}" for n in [*range(10), "final"]]


def test_groups_of_four_are_asked_together_and_hold_takes_the_rest_back(repo):
    begin(repo, plan(NINE))
    play(repo, "C")
    assert open_steps(repo) == ["D1.1", "D1.2", "D1.3", "D1.4"]
    play(repo, "A A A A B D")
    assert open_steps(repo) == []
    ask.resume(repo.home(), "T0001", 1)
    assert play(repo, "C C C C A") == ["D1.6", "D1.7", "D1.8", "D1.9", "D1.final"]


@pytest.mark.parametrize("how", ["resume", "split"])
@pytest.mark.slow
def test_the_user_confirms_what_narrowing_leaves_out(repo, how):
    begin(repo, plan(NINE))
    play(repo, "B")
    held = repo.json("wait T0001")
    assert (held["status"], held["chains"][0]["narrowing"]) == ("held", True)
    [step] = (
        repo.json("resume T0001 D1 E1 E2")
        if how == "resume"
        else repo.json("split T0001", plan(NINE[:2]))
    )["questions"]
    assert step["items"] == [f"E{n}" for n in range(3, 10)]
    assert decisions(repo) == " ".join(["None"] * 9)
    assert play(repo, "A A C A") == ["D1.narrow", "D1.1", "D1.2", "D1.final"]
    assert decisions(repo) == "include cut" + " defer" * 7


def test_after_a_timeout_and_renew_the_chain_goes_on_with_new_time(repo):
    clock = Clock()
    begin(repo, clock=clock)
    play(repo, "A", clock)
    clock.advance(hours=1)
    assert received(repo.home(clock), "T0001").status == "blocked"
    orders.renew(repo.home(clock), "T0001", By.TOWER)
    clock.advance(hours=1)
    orders.start(repo.home(clock), "T0001")
    assert received(repo.home(clock), "T0001", seconds=0).status == "pending"
    assert play(repo, "A A A A A", clock)[0] == "D1.2"


def test_a_step_answered_by_hand_gets_its_next_step(repo):
    begin(repo)
    repo.path().write_text(repo.text() + "- **Answer Q-1**: B\n")
    assert received(repo.home(), "T0001", seconds=0).status == "pending"
    assert open_steps(repo) == ["D1.2"]


def test_keys_are_short_ascii_and_distinct_and_no_preference_applies(repo):
    repo.write("_ct-workorders/_preferences.yaml", "ship-split-tai-bei: never-ask\n")
    begin(repo, plan(["台北", "臺北", "x" * 100, "x" * 101, "!!!"]))
    play(repo, "A A A A")
    long = "ship-split-" + "x" * 53
    assert [each.asked.key for each in repo.order().questions] == [
        "ship-split-tai-bei",
        "ship-split-tai-bei-2",
        long,
        long[:-2] + "-2",
        "ship-split-e5",
    ]
    assert [each.answer.by for each in repo.order().questions[:4]] == ["user"] * 4


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (plan(PLATFORMS[:4]), "plain ask"),
        (plan(E1={"needs": ["E9"]}), "E9"),
        (plan(E2={"key": "E1"}), "Two items"),
        (plan(["x"] * 65), "64"),
    ],
)
def test_a_bad_split_is_a_clear_error(repo, given, words):
    with pytest.raises(BadInput, match=words):
        begin(repo, given)


def test_pages_hold_each_option_once_inside_the_cap(repo):
    repo.new()
    repo.ask(
        questions={"question": "Which?", "options": [f"Option {n}" for n in range(28)]}
    )
    for cap in (2, 4, 28):
        shown = repo.json(f"show T0001 Q-1 --cap {cap}")
        assert [
            option for page in shown["pages"] for option in page["options"]
        ] == shown["options"]
        assert all(
            len(page["options"]) + page["more"] <= cap for page in shown["pages"]
        )
        assert [page["more"] for page in shown["pages"]] == [True] * (
            len(shown["pages"]) - 1
        ) + [False]
    assert repo.json("answer T0001 Q-1 AB --by user")["answer"]["text"] == "Option 27"
    repo.run("show T0001 Q-1 --cap 1", code=2)
