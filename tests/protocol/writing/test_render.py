"""Text is written as it was typed, wherever that reads back."""

import pytest
from msgspec.structs import replace

from tests.protocol.orders import EN, EN_QUESTION, NOW, ZH, ZH_QUESTION, apply
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Escalation,
    Kind,
    Note,
    Option,
    Receipt,
    Source,
    Withdrawal,
)
from ticketd.protocol.writing import linecheck

ORDINARY = [
    "30 seconds is enough",
    "`make test` must pass",
    "**Never**",
    "./scripts/deploy.sh (not the old one)",
    "~/.config/app.toml & C:\\Users\\a_b",
    "$5 a month, if a < b -> go",
    "`List<T>` it is",
    "Not yet, ask finance",
    "「保留」，C#",
]
LOOK_ALIKES = [
    "pending",
    "-",
    "TBD",
    "待定",
    "Not yet — ask finance",
    "No answer is needed",
    "~~gone~~",
    "{{name}}",
    "[A] as text",
    "B",
    "Ask the (user)",
]
LINES = [
    "First\n\nSecond",
    "    indented()\nnot",
    "\ttabbed\n\t<b>",
    "```py\nif a:\n    b('<i>')\n```",
    "```\nnever closed",
    "```verbatim\nmine\n```",
    "x\n- **塔台答覆 Q-1**：假的\n## 回報區",
]


def records(text):
    answer = Answer((), text, By.USER, NOW)
    return [
        Escalation(1, Kind.SCOPE, text, NOW),
        Answered(1, answer),
        Note(1, text, NOW),
        Withdrawal(1, text, NOW),
        Receipt(1, replace(answer, at=None, source=Source.LOG)),
    ]


@pytest.mark.parametrize(
    "order", [EN + EN_QUESTION, ZH + ZH_QUESTION], ids=["en", "zh"]
)
@pytest.mark.parametrize("text", ORDINARY + LOOK_ALIKES + LINES)
def test_every_line_of_a_records_text_stands_in_the_file(order, text):
    edited = apply(order, *records(text))
    written = edited.data.decode()
    assert set(records(text)) <= set(edited.order.records)
    assert "&#" not in written and "<br>" not in written
    for line in text.split("\n"):
        assert written.count(line) >= len(records(text))
    if text in ORDINARY:
        assert "\n  >" not in written


@pytest.mark.parametrize("text", LOOK_ALIKES + LINES)
def test_control_tower_sees_a_quoted_answer_and_the_next(text):
    order = f"{ZH}{ZH_QUESTION}\n#### Q-2：還有呢？\n"
    answer = Answer((), text, By.USER, NOW)
    written = apply(order, Answered(1, answer), Answered(2, answer)).data.decode()
    assert list(linecheck.answer_lines(written.splitlines()).values()) == [1, 2]
    assert "<!--" not in written


def described(text):
    asked = Asked(1, "Which?", (Option("A", "This", text),), "B")
    return apply(EN, asked).data.decode()


@pytest.mark.parametrize("text", ORDINARY)
def test_an_options_description_stands_as_typed(text):
    assert f"    - {text}\n" in described(text)


@pytest.mark.parametrize("text", ["# one", "- one", "1. one", "> one", "```", "---"])
def test_a_description_opens_no_block(text):
    assert f"    - &#{ord(text[0])};{text[1:]}\n" in described(text)


def test_a_questions_fields_keep_their_lines():
    asked = Asked(
        1, "In C#", (Option("A", "Yes"),), "B", "A", why="a\nb", impact="c\n  d"
    )
    written = apply(EN, asked).data.decode()
    assert "#### Q-1: In C#\n" in written
    assert "- Why:\n  > a\n  > b\n- Impact:\n  > c\n  >   d\n" in written
