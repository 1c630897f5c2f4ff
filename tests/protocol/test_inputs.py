import pytest

from ticketd.protocol import inputs


@pytest.mark.parametrize(
    "sent, kept",
    [
        ("  one line \n", "one line"),
        ("\n \n    first\n  second\n\n", "    first\n  second"),
        ("\tfirst\nsecond", "\tfirst\nsecond"),
        (" \n ", ""),
    ],
)
def test_the_first_of_several_lines_keeps_its_indentation(sent, kept):
    assert inputs.clean(sent, "The text", 100) == kept


def test_a_detail_keeps_it_and_a_heading_cannot():
    [asked] = inputs.questions({"question": "  a\nb", "detail": "  c\nd"})
    assert (asked.text, asked.detail) == ("a\nb", "  c\nd")
