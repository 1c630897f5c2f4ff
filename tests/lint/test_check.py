import json
import random

import pytest

from tests.lint.scenes import HEAD, NOW, ORDER, answer, findings, question, rules
from tests.support import PROJECT, SHARED, needs_corpus
from ticketd.lint import check, manual
from ticketd.lint.change import LintChange
from ticketd.lint.check import fixed
from ticketd.lint.subject import LintSubject, SkimmedSubject
from ticketd.protocol.config import Config
from ticketd.protocol.reading import read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.runs.dependencies import Graph, Node

FORMS = {
    "LF": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip("\n"),
}


def subject(text, twins=()):
    return LintSubject(
        manual.EXAMPLE_NAME,
        text.encode() if isinstance(text, str) else text,
        Config(),
        NOW,
        twins,
        lambda order: Graph([Node.of(order), Node("T0006", "PENDING")]),
    )


def run(example, form=FORMS["LF"]):
    after = subject(
        form(example.text) if isinstance(example.text, str) else example.text,
        example.twins,
    )
    if example.before is None:
        return check.order(after)
    past = [subject(example.earlier).order] if example.earlier else []
    change = LintChange(
        after,
        [subject(example.before)],
        stale=example.stale,
        earlier=lambda number, test: any(
            order.find(number) and test(order) for order in past
        ),
    )
    return check.change(change)[0]


@pytest.mark.parametrize("name", check.all_rules())
def test_the_bad_example_trips_its_rule_alone_and_the_good_one_none(name):
    bad, good = manual.example_of(name)
    for form in FORMS.values():
        assert set(rules(run(bad, form))) == {name}
        assert [each.line for each in run(bad, form)] == [
            each.line for each in run(bad)
        ]
        assert run(good, form) == []


def test_the_rules_page_is_current():
    page = (PROJECT / "docs" / "rules.md").read_text("utf-8")
    assert page == manual.page() + "\n", "Run: ticketd explain --all > docs/rules.md"


@needs_corpus
def test_no_real_order_gets_an_error():
    paths = sorted((SHARED / "corpus").glob("*/T*.md"))
    found = [
        each
        for path in paths
        for each in findings(path.read_bytes(), path.name, language="zh-TW")
    ]
    assert len(paths) > 40
    assert [each for each in found if each.severity == "error"] == []


@pytest.mark.parametrize(
    "line",
    [
        "* **Answer Q-2**: [A] Yes",
        "1. **Answer Q-2**: [A] Yes",
        "  - **Answer Q-2**: [A] Yes",
        "\n> - **Answer Q-2**: [A] Yes",
        "- Answer Q-2: [A] Yes",
        "- 塔台答覆 Q-2：[A] 是",
        "\n**Answer Q-2**: [A] Yes",
        "-**Answer Q-2**: [A] Yes",
        "- **Answer** Q-2: [A] Yes",
        "- __Answer Q-2__: [A] Yes",
        "\n</details>\n- **Answer Q-2**: [A] Yes",
        "* **Withdrawn Q-2**: not needed",
        "\n### Q-3: Another?",
        "\n##### Q-3: Another?",
        "\n**Q-3**: Another?",
        "\n### Notes\n\n#### Q-3: Another?",
    ],
)
def test_near_misses_are_found_on_their_line_and_never_fixed(line):
    text = f"{ORDER}{line}\n"
    assert [(each.rule, each.line) for each in findings(text)] == [
        ("near-miss", text.count("\n"))
    ]
    assert fixed(subject(text.replace("T0001", "T0007"))) is None


@pytest.mark.parametrize(
    "text",
    [
        "\n```\n- **Answer Q-2**: TBD\n<<<<<<< HEAD\n```\n",
        "\n<!--\n- **Answer Q-2**: TBD\n-->\n",
        "\n### Steps\n\n1. Write:\n   ```\n   - **Answer Q-2**: [A]\n   ```\n",
        (
            "\n### Steps\n\nWait for `- **Answer Q-2**`.\n\nResults\n=======\n\n"
            "#### Q1: revenue\n"
        ),
        "\n#### Q-3: <one sentence>\n- Asked: <time>\n",
    ],
)
def test_examples_and_templates_are_only_text(text):
    assert findings(ORDER + text) == []


def test_a_conflict_in_the_frontmatter_is_named_as_one():
    text = ORDER.replace(
        "status: IN_PROGRESS",
        "<<<<<<< HEAD\nstatus: DONE\n=======\nstatus: BLOCKED\n>>>>>>> side",
    )
    assert ("conflict-markers", 3) in [
        (each.rule, each.line) for each in findings(text)
    ]


@pytest.mark.parametrize("key", ["title", "status"])
def test_duplicate_keys(key):
    assert rules(findings(f"---\ntitle: x\nstatus: DONE\n{key}: DONE\n---\n")) == [
        "bad-frontmatter"
    ]


def test_a_revision_mends_a_wrong_answer():
    wrong = HEAD + question(1) + "- Kind: scope\n" + answer(1, "[F] Maybe")
    assert rules(findings(wrong)) == ["unknown-choice", "user-only"]
    assert (
        findings(
            wrong + "- **Revised Q-1 #2**: [B] No (2026-03-02T09:09:00+08:00; user)\n"
        )
        == []
    )


def test_the_tower_may_not_overrule_the_user():
    text = (
        HEAD
        + question(1)
        + answer(1, by="user")
        + "- **Revised Q-1 #2**: [B] No (2026-03-02T09:09:00+08:00; tower)\n"
    )
    assert rules(findings(text)) == ["user-only"]


def test_a_withdrawal_settles_a_duplicate_number():
    assert rules(findings(ORDER + question(2, "Other?"))) == ["duplicate-question"]
    assert (
        rules(findings(ORDER + question(2, "Other?") + "- **Withdrawn Q-2**: twice\n"))
        == []
    )


def test_future_times_allow_for_skew_and_unknown_zones():
    def at(time):
        return rules(
            findings(HEAD + question(1).replace("2026-03-02T09:00:00+08:00", time))
        )

    assert at("2026-03-02T12:03:00+08:00") == at("2026-03-02 23:00") == []
    assert at("2026-03-02T12:30:00+08:00") == at("2026-13-02T09:00") == ["bad-time"]


@pytest.mark.parametrize(
    ("status", "count", "expected"),
    [("BLOCKED", 1, []), ("PENDING", 2, []), ("PENDING", 1, 1), ("BLOCKED", 0, 1)],
)
def test_a_renew_may_be_one_ahead_only_while_blocked(status, count, expected):
    text = (
        f"---\nstatus: {status}\nrenew_count: {count}\n---\n\n"
        "## Tower addendum (Renew #2)\n\nGo on.\n"
    )
    assert rules(findings(text)) == (["renew-mismatch"] if expected else [])


def test_a_rule_can_be_turned_off():
    assert (
        findings(ORDER + "- **Answer Q-2**: TBD\n", rules_off=("placeholder-answer",))
        == []
    )


def test_fix_keeps_a_flag_that_may_stand_for_an_unreadable_question():
    assert (
        fixed(subject(HEAD.replace("T0001", "T0007") + "\n```\n" + question(1))) is None
    )


def test_skimming_reads_as_the_whole_document_does():
    pieces = [
        "```",
        "````",
        "~~~",
        "```py",
        "``` a`b",
        " ```",
        "   ~~~",
        "    ```",
        "\t```",
        "- ```",
        "> ```",
        "```  ",
    ]
    pieces += [
        "# Title",
        "## Steps",
        "### More",
        " ## Indented",
        "<!--",
        "-->",
        "<pre>",
        "</pre>",
        "<div>",
        "",
        "",
        "text",
    ]
    pieces += [
        "- item",
        "  text",
        "> quote",
        "---",
        "- **Status**: DONE",
        "### Questions for the Tower",
        "## 回報區",
    ]
    tail = [
        "### Questions for the Tower",
        question(1),
        answer(1),
        "## Tower addendum (Renew #1)",
        *pieces[:4],
    ]
    rng = random.Random(7)
    skipped = 0
    for _ in range(1500):
        lines = rng.choices(pieces, k=rng.randint(0, 12)) + rng.choices(
            tail, k=rng.randint(0, 6)
        )
        data = rng.choice(["\n", "\r\n", "\r"]).join(["Start", *lines]).encode()
        whole, skimmed = Document(data), SkimmedSubject(data)
        assert skimmed.blocks == [
            each for each in whole.blocks if each.start >= skimmed.start
        ], json.dumps(lines)
        assert read.order_of(skimmed, "T1.md") == read.order_of(whole, "T1.md"), (
            json.dumps(lines)
        )
        skipped += skimmed.start > 0
    assert skipped > 200


def test_dependencies_are_looked_up_in_the_folder_and_the_archive(repo):
    repo.write(
        "workorders/_archive/workorders/T0001-old.md", "---\nstatus: DONE\n---\n"
    )
    repo.run("new Second --after T0001 --after T0003")
    repo.run("new Third --after T0002 --after T0099")
    found = [(each["path"][11:16], each["rule"]) for each in repo.json("lint")]
    assert sorted(found) == [
        ("T0002", "dependency-cycle"),
        ("T0003", "dependency-cycle"),
        ("T0003", "unknown-dependency"),
    ]
