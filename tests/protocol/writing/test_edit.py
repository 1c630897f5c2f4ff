"""Where the splicer puts things, and what it leaves alone."""

import pytest

from tests.protocol.orders import (
    EN,
    EN_QUESTION,
    FORMS,
    HEADER,
    NOW,
    ZH,
    ZH_QUESTION,
    apply,
    edited,
    order_of,
)
from ticketd.errors import Refused
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Fallback,
    Marker,
    Renewal,
    SetField,
)
from ticketd.protocol.reading.document import Document
from ticketd.protocol.writing import linecheck, new_order

ASKED = Asked(1, "Which?")
SECTION = "### Questions for the Tower\n\n#### Q-1: Which?\n"
RENEW = (
    "## Tower addendum (Renew #2)\n\n**Renewed**: 2026-03-02T09:00:00+08:00 (user)\n"
)
DONE, FLAG, UNFLAG = (
    SetField("status", "DONE"),
    SetField("tower_question", "open"),
    SetField("tower_question", None),
)


def answered(number=1):
    return Answered(number, Answer(("A",), "Keep", By.USER, None))


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("status: PENDING\n", DONE, "status: DONE\n"),
        (
            '# why\nStatus:   "PENDING"  # 註\nx: on\n',
            DONE,
            "# why\nStatus:   DONE  # 註\nx: on\n",
        ),
        ("status:\nx: 1\n", DONE, "status: DONE\nx: 1\n"),
        ("status:   # later\n", DONE, "status: DONE   # later\n"),
        ("status: ''\n", DONE, "status: DONE\n"),
        (
            "status: >\n  PENDING\n\n# next\nx: 1\n",
            DONE,
            "status: DONE\n\n# next\nx: 1\n",
        ),
        ("status:\n  - a\n  - b\n# next\nx: 1\n", DONE, "status: DONE\n# next\nx: 1\n"),
        ("status:\n  PENDING\nx: 1\n", DONE, "status: DONE\nx: 1\n"),
        (
            "a:\n  status: x\nb: |\n  status: y\n",
            DONE,
            "a:\n  status: x\nb: |\n  status: y\nstatus: DONE\n",
        ),
        ("  id: T0001\n", FLAG, "  id: T0001\n  tower_question: open\n"),
        ("", FLAG, "tower_question: open\n"),
        ("# only this\n", FLAG, "# only this\ntower_question: open\n"),
        (
            "x: [a,\n  b]\ntower_question: open\n# kept\ny: 0113\n",
            UNFLAG,
            "x: [a,\n  b]\n# kept\ny: 0113\n",
        ),
        ("x: 1\n", UNFLAG, "x: 1\n"),
        ("{title: 退款😀, status: PENDING}\n", DONE, "{title: 退款😀, status: DONE}\n"),
        (
            "{id: T0001, x: [a]} # c\n",
            FLAG,
            "{id: T0001, x: [a], tower_question: open} # c\n",
        ),
        (
            '{\n  "id": "T0001"\n}\n',
            FLAG,
            '{\n  "id": "T0001", tower_question: open\n}\n',
        ),
        ("{id: T0001, tower_question: open, x: 1}\n", UNFLAG, "{id: T0001, x: 1}\n"),
        ("{tower_question: open, x: 1}\n", UNFLAG, "{x: 1}\n"),
        ("{tower_question: open}\n", UNFLAG, "{}\n"),
        ("{}\n", FLAG, "{tower_question: open}\n"),
    ],
)
@pytest.mark.parametrize("form", ["lf", "bom-crlf"])
def test_frontmatter(before, change, after, form):
    before, after = (
        FORMS[form](f"---\n{each}---\nBody\n".encode()) for each in (before, after)
    )
    assert apply(before, change).data == after


def test_a_legacy_order_gets_frontmatter_and_its_status_line_stays_true():
    before = (
        "# T0001\n\n- **狀態**：📋 PENDING（等派發）\n\n## 回報區\n"
        "- **狀態**：PENDING\n"
    )
    after = edited(
        before, SetField("status", "IN_PROGRESS"), SetField("status", "BLOCKED")
    )
    assert after == "---\nid: T0001\nstatus: BLOCKED\n---\n\n" + before.replace(
        "📋 PENDING", "BLOCKED"
    )


@pytest.mark.parametrize(
    "body",
    [
        "- **Status**: PAUSED\n",
        "Status: IN_PROGRESS rows are skipped.\n",
        "## Report\nStatus: IN_PROGRESS\n",
    ],
)
def test_what_is_no_true_mirror_is_left_alone(body):
    assert edited(HEADER + body, DONE).endswith(f"status: DONE\n---\n\n{body}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Text", f"Text\n\n## Report\n\n{SECTION}"),
        (
            "## Report\n> Note\n### Result\n",
            f"## Report\n> Note\n\n{SECTION}\n### Result\n",
        ),
        (
            "## Report\n\nText\n\n---\n\n## After\n",
            f"## Report\n\nText\n\n{SECTION}\n---\n\n## After\n",
        ),
        ("## Report format\n", f"## Report format\n\n## Report\n\n{SECTION}"),
        ("```\n## Report\n```\n", f"```\n## Report\n```\n\n## Report\n\n{SECTION}"),
        ("### Questions for the Tower\n### Result\n", f"{SECTION}\n### Result\n"),
    ],
)
def test_where_a_question_goes(before, after):
    assert edited(HEADER + before, ASKED) == HEADER + after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "## Steps\nText\n\n---\n\n## Report\n",
            f"## Steps\nText\n\n{RENEW}\n---\n\n## Report\n",
        ),
        ("Text\n## Report\n", f"Text\n\n{RENEW}\n## Report\n"),
        ("## Report\n", f"{RENEW}\n## Report\n"),
        ("Text\n", f"Text\n\n{RENEW}"),
        (
            "## Report\n## Tower addendum (Renew #1)\n### More\nText\n## After\n",
            (
                f"## Report\n## Tower addendum (Renew #1)\n### More\nText\n\n{RENEW}\n"
                "## After\n"
            ),
        ),
    ],
)
def test_where_a_renew_goes(before, after):
    assert edited(HEADER + before, Renewal(2, By.USER, "", NOW)) == HEADER + after


def test_the_log_follows_the_questions_and_is_made_once():
    text = f"{EN}{EN_QUESTION}\n### Result\n"
    for _ in range(2):
        text = edited(text, Fallback("timeout", (1,), NOW))
    entry = (
        "- [09:00] BLOCKED: no answer to Q-1 by the deadline"
        " (2026-03-02T09:00:00+08:00)\n"
    )
    assert (
        text
        == f"{EN}{EN_QUESTION}\n### Interaction log\n\n{entry}{entry}\n### Result\n"
    )


def test_a_line_goes_under_its_own_question():
    first, second = f"{EN}{EN_QUESTION}", "\nA remark.\n\n#### Q-2: Why?\n"
    after = edited(first + second, Marker(2), answered())
    assert (
        after
        == f"{first}- **Answer Q-1**: [A] Keep (user)\n{second}- **Channel**: file\n"
    )


@pytest.mark.parametrize("below", ["\n    code\n", "  ### Result\n"])
def test_indented_text_below_is_not_swallowed(below):
    before = f"{EN}#### Q-1: Which?\n{below}"
    old, new = (Document(each.encode()) for each in (before, edited(before, Marker(1))))
    assert new.blocks[-1].kind == old.blocks[-1].kind


@pytest.mark.parametrize(
    "opening",
    [
        "```",
        "````md\n```",
        "~~~",
        "  ```",
        "<!--",
        "<pre>",
        "<script>",
        "<?php",
        "<![CDATA[",
    ],
)
@pytest.mark.parametrize("language", ["en", "zh-TW"])
def test_an_open_block_is_closed_with_a_warning(opening, language):
    asked = apply(f"{HEADER}{opening}\ntext\n\n", Asked(1, "Which?"), language=language)
    assert "line 6" in asked.warnings[0]
    done = apply(asked.data, Answered(1, Answer((), "Keep", By.USER, NOW)))
    assert not done.warnings
    assert len(linecheck.answer_lines(Document(done.data).lines)) == (
        language == "zh-TW"
    )


@pytest.mark.parametrize(
    "text",
    [
        "```a``` is inline\n\n### 待塔台決策\n{0}{1}",
        "### 待塔台決策\n{0}\n```a``` is inline\n{1}",
        "    ```\n\n### 待塔台決策\n{0}\n```a```\n{1}",
        "### 待塔台決策\n{0}\n~~~\n## no heading\n~~~\n{1}",
        "###  待塔台決策\n{0}{1}",
    ],
)
@pytest.mark.parametrize("batches", [[(1, 2)], [(1,), (2,)], [(2,), (1,)]])
def test_control_tower_sees_every_answer(text, batches):
    text = HEADER + text.format(ZH_QUESTION, ZH_QUESTION.replace("Q-1", "Q-2"))
    for batch in batches:
        text = edited(text, *map(answered, batch))
    assert sorted(linecheck.answer_lines(Document(text.encode()).lines).values()) == [
        1,
        2,
    ]


def test_a_plain_order_needs_no_comment():
    assert (
        edited(ZH + ZH_QUESTION, answered())
        == f"{ZH}{ZH_QUESTION}- **塔台答覆 Q-1**：[A] Keep（使用者決定）\n"
    )


def test_what_would_not_read_back_is_refused():
    with pytest.raises(Refused) as refusal:
        apply(EN, Asked(1, "TBD"))
    assert refusal.value.code == "unwritable"


@pytest.mark.parametrize(
    "title", ['a: "b" \\ #c', "退款 😀", "null", "x\x1b\u2028y", "a | Renew count: 5"]
)
def test_a_new_order_keeps_its_title(title):
    order = order_of(
        new_order.text_of(new_order.Draft(title, "```\nopen", 5), "T0001", "zh-TW")
    )
    assert (order.title, order.status, order.language, order.renew_count) == (
        title,
        "PENDING",
        "zh-TW",
        0,
    )
