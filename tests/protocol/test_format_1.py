"""What version 0.1.0 wrote reads back as that version read it.

format_1.json holds orders that it wrote from the text of tests/fuzz/generate.py, each
with the questions that it then reported. Later code must never write that file.
"""

import json
from pathlib import Path

import pytest

from tests.protocol.orders import EN, EN_QUESTION, assert_has, question_of, view_of

STORED = json.loads(Path(__file__).with_name("format_1.json").read_text("utf-8"))
SIGNED = "(2026-03-02T09:00:00+08:00; user)"


@pytest.mark.parametrize("stored", STORED, ids=range(len(STORED)))
def test_a_stored_order_reads_as_it_did(stored):
    questions = json.loads(json.dumps(view_of(stored["text"])["questions"]))
    assert_has(questions, stored["questions"])


@pytest.mark.parametrize(
    "written, text",
    [
        (f"One<br>  two {SIGNED}", "One\n  two"),
        (f"&#42;*Never** {SIGNED}", "**Never**"),
        (f"as quoted below {SIGNED}", "as quoted below"),
        (f"Neither {SIGNED}\n  > A remark", "Neither"),
        (f"Do as quoted below {SIGNED}\n  > A remark", "Do as quoted below"),
    ],
)
def test_an_old_answer_line_keeps_its_text(written, text):
    question = question_of(f"{EN}{EN_QUESTION}- **Answer Q-1**: {written}\n")
    assert question.answer.text == text
