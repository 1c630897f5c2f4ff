import os

import pytest

from tests.lint.scenes import NOW, ORDER, PATH, VIOLATIONS, commit, question, rules
from ticketd.checks import lint


def test_text_shows_the_line_the_rule_and_what_to_do(repo):
    repo.write(PATH, ORDER + "- **Answer Q-2**: TBD\n* Answer Q-2: \x1b[2J\n")
    out = repo.run("lint", code=1).out
    assert (
        f"{PATH}:21: error [placeholder-answer] This line answers Q-2 with"
        " nothing. Delete it"
    ) in out
    assert "    21 | - **Answer Q-2**: TBD\n" in out
    assert "1 order: 1 error, 1 warning." in out
    assert "\x1b" not in out


def test_machine_formats(repo):
    repo.write("workorders/T0001-a, 100%: 稅.md", VIOLATIONS["missing-flag"])
    (finding,) = repo.run("lint --format json", code=1).json
    assert {key: finding[key] for key in ("path", "line", "rule", "severity")} == {
        "path": "workorders/T0001-a, 100%: 稅.md",
        "line": 16,
        "rule": "missing-flag",
        "severity": "error",
    }
    place = "file=workorders/T0001-a%2C 100%25%3A 稅.md,line=16,title=missing-flag"
    assert (
        repo.run("lint --format github", code=1).out
        == f"::error {place}::{finding['message']}\n"
    )
    sarif = repo.run("lint --format sarif", code=1).json
    (result,) = sarif["runs"][0]["results"]
    assert sarif["version"] == "2.1.0"
    assert (
        sarif["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"]
        == result["ruleId"]
        == "missing-flag"
    )
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "workorders/T0001-a%2C%20100%25%3A%20%E7%A8%85.md"},
        "region": {"startLine": 16},
    }


def test_orders_are_told_from_other_files_and_paths_need_no_repository(tmp_path):
    folder = tmp_path / "_ct-workorders"
    others = ["_tower-state.md", "BUG-001-x.md", "reports/T0001-C.md", "T0002.txt"]
    for name in [*others, "T0001-a.md", "_archive/workorders/T0001-old.md"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("---\nstatus: NONSENSE\n---\n")
    (folder / "T0003-a-folder.md").mkdir()
    os.mkfifo(folder / "T0004-a-pipe.md")
    for given in (
        ["_ct-workorders"],
        ["."],
        ["_ct-workorders/T0001-a.md", "_ct-workorders"],
    ):
        found = lint.lint(tmp_path, given, NOW).findings
        assert [(each.path, each.rule) for each in found] == [
            ("_ct-workorders/T0001-a.md", "unknown-status")
        ]
    skipped = lint.lint(folder, others, NOW)
    assert (skipped.orders, len(skipped.warnings)) == (0, 4)
    assert rules(lint.lint(folder, ["_archive/workorders"], NOW).findings) == [
        "unknown-status"
    ]


def test_two_active_orders_with_one_id_but_not_a_worktrees_copy(repo, tmp_path):
    commit(repo, ORDER)
    repo.git("worktree", "add", "-q", str(tmp_path / "side"))
    (tmp_path / "side" / PATH).write_text("---\nstatus: STALE\n---\n")
    assert lint.lint(tmp_path / "side", [], NOW).findings == []
    repo.write("workorders/T0001-refunds.md", ORDER)
    assert rules(lint.lint(repo.root, ["t0001"], NOW).findings) == ["duplicate-id"] * 2
    assert rules(lint.lint(repo.root, [PATH], NOW).findings) == ["duplicate-id"]


def test_the_team_turns_rules_off(repo):
    repo.write(PATH, VIOLATIONS["missing-flag"])
    repo.write(
        "workorders/_tower-config.yaml", "lint_disable: [missing-flag, no-such-rule]\n"
    )
    assert "no-such-rule" in repo.run("lint").err


def test_fix_changes_only_the_flag_and_commits_nothing(repo):
    def saved(text):
        return (
            ("\ufeff" + text + "* **Answer Q-2**: [A] Yes\n")
            .replace("\n", "\r\n")
            .encode()
        )

    head = commit(repo, saved(VIOLATIONS["missing-flag"]))
    repo.write(
        "workorders/T0002-b.md", "---\nstatus: DONE\ntower_question: closed\n---\n"
    )
    assert "Fixed workorders/T0002-b.md" in repo.run("lint --fix").out
    assert (repo.root / PATH).read_bytes() == saved(ORDER)
    assert (
        repo.root / "workorders/T0002-b.md"
    ).read_text() == "---\nstatus: DONE\n---\n"
    assert (repo.head(), repo.git("diff", "--cached")) == (head, "")


def test_staged_reads_the_index_and_fails_only_on_new_errors(repo):
    commit(repo, VIOLATIONS["missing-flag"])
    repo.write(PATH, VIOLATIONS["missing-flag"] + question(3))
    repo.git("add", "-A")
    repo.write(PATH, "---\nbroken")
    (old,) = repo.json("lint --staged")
    assert (old["rule"], old["severity"]) == ("missing-flag", "warning")
    repo.git("add", "-A")
    assert [each["rule"] for each in repo.json("lint --staged", code=1)] == [
        "bad-frontmatter"
    ]


@pytest.mark.parametrize(
    "command",
    ["lint nowhere.md", "lint T0009", "lint --staged --fix", "explain missing-flg"],
)
def test_bad_usage(repo, command):
    assert repo.json(command, code=2)["error"]["message"]


def test_explain(repo):
    out = repo.run("explain record-reworded").out
    assert out.startswith("record-reworded (error)")
    assert "+- **Revised Q-1 #2**" in out
    assert {"name", "severity", "summary", "why", "bad", "good"} <= set(
        repo.json("explain")[0]
    )
