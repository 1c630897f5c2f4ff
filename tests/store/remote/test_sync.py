import subprocess

import pytest

from tests.support import QUESTION, Clock, received, until

LAST_FIELD = "- **Channel**: file\n"
BY_HAND = "- **Answer Q-1**: [B] Truncate — typed by hand\n"


def in_home(repo, *args):
    return repo.git("-C", ".ticketd", *args)


def test_setup_shares_only_the_orders_and_off_brings_them_back(forge):
    first = forge.first
    first.write("secret.txt", "not pushed\n")
    first.commit()
    code = first.head(), forge.bare.git("rev-parse", "main")
    assert first.json("remote setup")["state"] == "synced"
    assert (
        forge.bare.git("ls-tree", "-r", "--name-only", "ticketd/orders")
        == "workorders/T0001-export-invoices.md"
    )
    assert forge.bare.git("merge-base", "main", "ticketd/orders", check=False) == ""
    second = forge.clone("second", join=False)
    second.new("Only here")
    second.run("remote setup")
    second.run("remote setup")
    assert first.new("Third") == "T0003"
    assert second.ask("T0003").questions[0].ref == "Q-1"
    assert [
        each["order"] for each in first.json("inbox", env={"CT_HOME": str(first.root)})
    ] == ["T0003"]
    assert (
        first.head(),
        forge.bare.git("rev-parse", "main"),
        first.git("status", "--porcelain"),
    ) == (*code, "")

    first.edit("## Report", "Not committed yet.\n\n## Report")
    assert first.json("remote off")["enabled"] is False
    assert not (first.root / ".ticketd").exists()
    assert first.git("status", "--porcelain") == ""
    assert "Not committed yet." in first.text()
    first.answer("T0003")
    first.run("remote setup")
    assert second.json("wait T0003 --for 0")["status"] == "answered"


def test_a_wait_follows_its_order_onto_the_shared_branch_and_back(forge):
    first = forge.first
    first.ask(questions=[QUESTION, QUESTION | {"question": "And here?"}])
    waiters = [first.spawn(f"wait T0001 Q-{number} --json") for number in (1, 2)]
    first.run("wait T0001 --for 1", code=4)
    for number, command in enumerate(["remote setup", "remote off"], 1):
        first.run(command)
        first.answer(number=number)
        assert waiters[number - 1].result().json["questions"][0]["delivered"]


def test_a_remote_may_be_a_relative_path(forge):
    forge.first.git("remote", "set-url", "origin", "../forge/project.git")
    assert forge.first.json("remote setup")["state"] == "synced"
    forge.first.ask()
    assert "Q-1" in forge.text()


def test_a_bad_setting_does_not_stop_a_push(forge):
    forge.first.run("remote setup")
    forge.first.config(runHooks="maybe")
    forge.first.ask()
    assert "Q-1" in forge.text()


def test_setup_refuses_a_branch_that_holds_code(forge):
    assert (
        forge.first.json("remote setup --branch main", code=3)["error"]["code"]
        == "not-orders-branch"
    )
    assert (
        "no remote called"
        in forge.first.json("remote setup elsewhere", code=2)["error"]["message"]
    )


@pytest.mark.slow
def test_four_clones_get_forty_numbers(forge, pair):
    clones = [*pair, forge.clone("third"), forge.clone("fourth")]
    script = r"""for n in $(seq 10); do
        echo "{\"question\": \"$0, $n?\"}" | ticketd ask T0001 || exit 1
    done"""
    askers = [
        subprocess.Popen(
            ["sh", "-c", script, each.root.name],
            cwd=each.root,
            stdout=subprocess.DEVNULL,
        )
        for each in clones
    ]
    assert [each.wait() for each in askers] == [0] * 4
    questions = pair[0].json("show T0001")["questions"]
    assert [each["ref"] for each in questions] == [f"Q-{n}" for n in range(1, 41)]
    assert len({each["question"] for each in questions}) == 40
    assert forge.bare.git("rev-list", "--merges", "ticketd/orders") == ""


def test_two_clones_answering_at_once_leave_one_answer(forge, pair):
    pair[0].ask()
    forge.hook("pre-receive", "sleep 0.5")  # Both decide before either push lands.
    answerers = [
        repo.spawn(f"answer T0001 Q-1 {letter} --by user --json")
        for repo, letter in zip(pair, "AB", strict=True)
    ]
    won, lost = sorted(
        (each.result(None) for each in answerers), key=lambda ran: ran.code
    )
    assert (won.code, lost.code, lost.json["error"]["answer"]) == (
        0,
        3,
        won.json["answer"],
    )
    assert forge.text().count("**Answer Q-1**") == 1


@pytest.mark.slow
def test_a_wait_outlasts_the_remote_and_declares_no_timeout_without_it(forge, pair):
    worker, tower = pair
    worker.ask()
    waiter = worker.spawn("wait T0001 --json")
    forge.stop()
    late = received(worker.home(Clock("2099-01-01T00:00:00+00:00")), "T0001", seconds=0)
    assert (late.status, worker.order().status) == ("pending", "IN_PROGRESS")
    offline = worker.run("inbox --json")
    assert len(offline.json) == 1
    assert " s old" in offline.err
    before = in_home(worker, "rev-parse", "HEAD"), worker.text()
    assert (
        worker.json("ask T0001", {"question": "More?"}, code=6)["error"]["code"]
        == "remote-unreachable"
    )
    assert (in_home(worker, "rev-parse", "HEAD"), worker.text()) == before
    assert worker.json("remote status")["state"] == "offline"
    forge.start()
    tower.answer()
    assert waiter.result().json["status"] == "answered"
    assert forge.text().count("→ A (user)") == 1


@pytest.mark.parametrize(
    "hook",
    ["pre-receive", "reference-transaction"],
    ids=["before it arrives", "reply lost"],
)
@pytest.mark.parametrize("command", ["ask T0001", "new Second"])
@pytest.mark.slow
def test_a_push_that_is_cut_off_leaves_no_trace_and_can_be_repeated(
    forge, hook, command
):
    worker = forge.first
    worker.run("remote setup")
    worker.edit("## Report", "Notes so far.\n\n## Report")
    forge.hook(
        hook, f'[ "$1" = prepared ] || {{ touch {forge.bare.root}/reached; sleep 60; }}'
    )
    before = worker.text()
    cut = worker.spawn(command, QUESTION)
    until((forge.bare.root / "reached").exists)
    forge.stop()
    cut.result(6)
    assert worker.text() == before
    forge.hook(hook, "true")
    forge.start()
    worker.run(command, QUESTION)
    assert forge.bare.git("rev-list", "--count", "ticketd/orders") == "2"
    assert worker.text().count("Notes so far.") == 1
    assert not (worker.root / ".ticketd/workorders/_kept").exists()


def test_a_refused_push_says_why(forge, pair):
    forge.hook("pre-receive", "echo 'Not on a Friday' >&2; exit 1")
    assert (
        "Not on a Friday"
        in pair[0].json("ask T0001", QUESTION, code=6)["error"]["message"]
    )


@pytest.mark.slow
def test_a_rewritten_branch_is_reported_and_not_followed(forge, pair):
    worker = pair[0]
    worker.ask()
    forge.bare.git("update-ref", "refs/heads/ticketd/orders", "ticketd/orders~")
    pair[1].new("After the rewrite")
    worker.git("fetch", "origin")
    assert (
        worker.json("answer T0001 Q-1 A --by user", code=6)["error"]["code"]
        == "remote-rewritten"
    )
    assert worker.json("remote status")["state"] == "rewritten"
    assert [each["id"] for each in worker.json("list")] == ["T0001"]
    worker.run("remote off")
    worker.run("remote setup")
    assert [(each["id"], each["open_questions"]) for each in worker.json("list")] == [
        ("T0001", 1),
        ("T0002", 0),
    ]


@pytest.mark.slow
def test_only_the_towers_machine_wakes_it_and_two_daemons_block_once(forge, pair):
    worker, tower = pair
    tower.record_wakes()
    for each in pair:
        each.start_daemon()
    assert not worker.json("ask T0001 --timeout 0.08", QUESTION)["warnings"]
    until(lambda: "T0001 needs help" in tower.wakes)
    until(lambda: worker.order().status == "BLOCKED")
    assert forge.bare.git("log", "--format=%s", "ticketd/orders").count("fallback") == 1
    worker.answer()
    worker.run("finish T0001")
    until(lambda: "T0001 done" in tower.wakes)
    assert (tower.wakes.count("T0001 question"), tower.wakes.count("T0001 done")) == (
        1,
        1,
    )


@pytest.mark.slow
def test_an_answer_typed_in_the_home_checkout_or_a_web_editor_is_picked_up(forge, pair):
    worker, tower = pair
    worker.ask(questions=[QUESTION, {"question": "And?"}])
    tower.run("inbox")
    tower.edit(LAST_FIELD, LAST_FIELD + BY_HAND)
    tower.run("inbox")
    editor = forge.clone("editor", join=False)
    editor.git("checkout", "-q", "ticketd/orders")
    editor.path().write_text(editor.text() + "- **Answer Q-2**: From the web\n")
    editor.commit()
    editor.git("push", "-q")
    answers = [
        each["answer"]["text"] for each in worker.json("wait T0001")["questions"]
    ]
    assert answers == ["Truncate — typed by hand", "From the web"]


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.slow
def test_a_hand_edit_is_carried_over_or_else_kept_and_reported(forge, pair, committed):
    worker, tower = pair
    worker.ask()
    worker.path().write_text(worker.text() + "\nNotes so far.\n")
    if committed:
        in_home(worker, "commit", "-qam", "Notes")
    tower.answer()
    assert worker.json("wait T0001")["warnings"] == []
    assert "Notes so far." in forge.text()

    worker.ask(questions={"question": "Second?", "options": ["Yes", "No"]})
    worker.edit(
        "### Interaction log",
        "- **Answer Q-2**: [B] No — too late\n\n### Interaction log",
    )
    tower.answer(number=2)
    result = worker.json("wait T0001 Q-2")
    assert result["questions"][0]["answer"]["choices"] == ["A"]
    [kept] = (worker.root / ".ticketd/workorders/_kept").iterdir()
    assert "too late" in kept.read_text()
    assert str(kept) in result["warnings"][0]


@pytest.mark.slow
def test_notify_does_not_pass_another_machines_question_off_as_the_one_written_here(
    pair,
):
    worker, other = pair
    worker.path().write_text(
        worker.text() + "\n### Questions for the Tower\n\n#### Q-1: Mine?\n"
    )
    other.ask()
    assert "_kept" in worker.json("notify T0001", code=3)["error"]["hint"]


@pytest.mark.slow
def test_a_question_committed_by_hand_is_pushed_before_notify_but_code_never_is(
    forge, pair
):
    worker = pair[0]
    worker.edit("status: PENDING\n", "status: IN_PROGRESS\ntower_question: open\n")
    worker.path().write_text(
        worker.text() + "\n### Questions for the Tower\n\n#### Q-1: Tabs?\n"
    )
    in_home(worker, "commit", "-qam", "Q-1")
    worker.run("notify T0001")
    assert "Tabs?" in forge.text()
    worker.write(".ticketd/code.py", "print()\n")
    in_home(worker, "add", "code.py")
    in_home(worker, "commit", "-qm", "Code")
    assert "code.py" in worker.json("ask T0001", QUESTION, code=6)["error"]["message"]
    assert "code.py" not in forge.bare.git("ls-tree", "--name-only", "ticketd/orders")
