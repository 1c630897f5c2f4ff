from datetime import datetime

import pytest
from msgspec.structs import replace

from ticketd.protocol import identity
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Extension,
    Option,
    Receipt,
    Withdrawal,
)

NINE, TEN = datetime(2026, 3, 2, 9), datetime(2026, 3, 2, 10)
OPTIONS = (Option("A", "Keep *all*"), Option("B", "Drop"))
ASKED = Asked(1, "Keep rows < 5?", OPTIONS, why="It is cheap", asked_at=NINE)


def answered(text="Keep *all*", choices=("A",), by=By.USER, at=NINE, **more):
    return Answered(1, Answer(choices, text, by, at, **more))


def receipt(*args, **more):
    return Receipt(1, answered(*args, **more).answer)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (ASKED, replace(ASKED, line=40), "same"),
        (ASKED, replace(ASKED, asked_at=TEN, deadline=TEN), "same"),
        (ASKED, replace(ASKED, impact="Two tables", recommended="A"), "same"),
        (ASKED, replace(ASKED, why="It is very cheap"), "same"),
        (ASKED, replace(ASKED, why=None), "different"),
        (ASKED, replace(ASKED, text=r"Keep rows \< 5?"), "respelled"),
        (ASKED, replace(ASKED, text="Keep rows > 5?"), "different"),
        (ASKED, replace(ASKED, options=OPTIONS[:1]), "different"),
        (ASKED, replace(ASKED, number=2), "different"),
        (answered(), answered(at=TEN), "same"),
        (answered(by=None), answered(), "same"),
        (answered(), answered("Keep _all_"), "respelled"),
        (answered(), answered(by=By.TOWER), "different"),
        (answered(), answered(choices=("B",)), "different"),
        (answered(), answered(revision=2), "different"),
        (answered("1.5 s"), answered("15 s"), "different"),
        (answered("Use -5"), answered("Use 5"), "different"),
        (answered(), receipt(), "different"),
        (receipt(), receipt("kept them"), "same"),
        (receipt(), receipt(revision=2), "different"),
        (Withdrawal(1, "Moot", NINE), Withdrawal(1, "Moot", None), "same"),
        (Withdrawal(1, "Moot", NINE), Withdrawal(1, "Wrong", NINE), "different"),
        (Extension(1, NINE), Extension(1, TEN), "different"),
    ],
)
def test_table(old, new, expected):
    assert identity.compare(old, new) == expected


@pytest.mark.parametrize(
    ("first", "formatted"),
    [
        ("- **Answer Q-1**: [A] x", r"* __Answer Q-1__: \[A\] x"),
        ("- &#51;0 s, a &lt;b>", r"- 30 s, a \<b>"),
        ("#### Q-1: Go on.", "#### Q-1: Go on"),
        ("> See https://example.com/a", "> See <https://example.com/a>"),
        ("> 1. a\n> 2. b", "> 1. a\n>\n> 1. b"),
        ("> ~~~js\n> f('a')\n> ~~~", '> ```js\n> f("a");\n> ```'),
        ("> |a|b|\n> |-|-|", "> | a   | b   |\n> | --- | --- |"),
    ],
)
def test_what_a_formatter_changes_is_no_part_of_the_text(first, formatted):
    assert identity.bare(first) == identity.bare(formatted)


def test_a_stamp_changes_when_a_letter_might_mean_something_else():
    stamp = identity.stamp(ASKED)
    assert identity.stamp(replace(ASKED, deadline=TEN, text="Keep rows  < 5?")) == stamp
    assert identity.stamp(replace(ASKED, options=OPTIONS[::-1])) != stamp


def test_a_draft_repeats_a_question_whatever_its_number_and_times():
    draft = replace(ASKED, number=0, asked_at=None)
    assert identity.same_question(draft, ASKED)
    assert not identity.same_question(replace(draft, why="Another reason"), ASKED)
