"""Orders as Control Tower's repositories have them: other statuses, suffixed IDs."""

from tests.support import QUESTION

FIRST = "workorders/T0033-A-listeners.md"
SECOND = "workorders/T0033-B-fan-out.md"


def test_two_orders_with_one_number_live_apart(repo):
    repo.run("hooks install")
    repo.write(FIRST, "---\nid: T0033-A\nstatus: TODO\n---\n")
    repo.write(SECOND, "# 工單\n\n- **工單編號**：T0033-B\n- **狀態**：DISPATCHED\n")
    repo.write("workorders/T0034-odd.md", "---\nid: T0034\nstatus: SOMEDAY\n---\n")
    repo.commit()
    [todo] = repo.json("list --status pending")
    assert (todo["id"], todo["stated_id"], todo["status"]) == (
        "T0033",
        "T0033-A",
        "TODO",
    )

    refused = repo.run("ask T0033", QUESTION, code=3)
    assert FIRST in refused.err and SECOND in refused.err
    repo.ask("T0033-A", {"question": "First?"})
    repo.ask(SECOND, {"question": "Second?"})
    repo.run(f"answer {FIRST} Q-1 --by user", "One")
    [waiting] = repo.json("inbox")
    assert waiting["question"] == "Second?"
    repo.run("answer t0033-b Q-1 --by user", "Two")
    [question] = repo.json("wait T0033-B --for 0")["questions"]
    assert question["answer"]["text"] == "Two"
    assert repo.order("T0033-B").written_status == "DISPATCHED"
    assert "One" not in repo.run("log T0033-B").out
    assert "duplicate-id" not in repo.run("audit").out + repo.run("lint").out

    repo.write("workorders/T0033-A-again.md", "---\nid: T0033-A\nstatus: TODO\n---\n")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "A true duplicate", "--no-verify")
    assert "duplicate-id" in repo.run("audit", code=1).out
    assert "duplicate-id" in repo.run("lint", code=1).out
