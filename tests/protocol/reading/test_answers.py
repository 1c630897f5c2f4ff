import pytest

from ticketd.protocol.model import Asked, Option
from ticketd.protocol.reading.answers import read_choices, read_record

ASKED = Asked(1, "Which?", options=(Option("A", "Use B trees"), Option("B", "Hash")))


@pytest.mark.parametrize(
    ("written", "choices"),
    [
        ("A 不可行，選 B", ()),
        ("[A] is too slow, use B", ()),
        ("A 或 B 都可以", ()),
        ("A，不選 B", ("A",)),
        ("[A] Use B trees", ("A",)),
        ("[A] — use B only if this fails", ("A",)),
        ("採 A。若失敗再改用 B", ("A",)),
    ],
)
def test_a_letter_that_the_same_sentence_turns_from_is_not_the_choice(written, choices):
    assert read_choices(written, ASKED)[0] == choices


@pytest.mark.parametrize(
    "written",
    [
        "&nbsp;",
        "\u200b",
        "_none yet_",
        "timed out",
        "~~[A] Hash~~",
        "（等待塔台）",
        "[A] decision — reason (time; tower)",
    ],
)
def test_what_is_blank_struck_out_or_copied_from_the_manual_is_no_answer(written):
    assert read_record(f"**Answer Q-1**: {written}", {1: ASKED}, 0) is None
