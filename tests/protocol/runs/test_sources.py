import pytest

from tests.support import QUESTION
from ticketd.protocol.runs import sources

TEXT = """\
# Money

Amounts round half up. Never use floats
for money, e.g. Python's own. Is that really all?

- **Dates** are stored in `UTC`
- [x] Totals are cached

金額一律四捨五入。不要使用
浮點數。

    # Retry three times, and then
    # give up. Log each failure.
    MAX_RETRIES = 3
Use UTC.
"""
PART = "is only part of a sentence or line"
SHORT = "is too short to settle anything"


@pytest.mark.parametrize("eol", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("quote", "flaw"),
    [
        ("Amounts round half up.", None),
        ("Amounts round half up", None),
        ("Never use floats for money, e.g. Python's own.", None),
        (
            "Amounts round half up. Never use floats\nfor money, e.g. Python's own.",
            None,
        ),
        ("Dates are stored in UTC", None),
        ("- **Dates** are stored in `UTC`", None),
        ("Totals are cached", None),
        ("金額一律四捨五入。", None),
        ("不要使用浮點數", None),
        ("Retry three times, and then give up.", None),
        ("Log each failure.", None),
        ("MAX_RETRIES = 3", None),
        ("use floats for money", PART),
        ("Never use floats for money", PART),
        ("for money, e.g. Python's own.", PART),
        ("Is that really all.", PART),
        ("一律四捨五入", PART),
        ("Amounts round half down.", "is not there"),
        ("Amounts round half up. Log each failure.", "is not there"),
        ("Use UTC.", SHORT),
        ("# Money", SHORT),
        ("四捨五入", SHORT),
        ("- - - - - - - - - - - - - - -", SHORT),
        ("word " * 300, "is longer than 1,000 characters"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_source_is_a_whole_sentence_or_line(quote, flaw, eol):
    assert sources.flaw(quote, TEXT.replace("\n", eol)) == flaw


@pytest.mark.parametrize(
    "heading",
    [
        "## Report",
        "## 回報區",
        "### Questions for the Tower",
        "### Interaction log",
        "## ticketd log",
        "## Tower addendum (Renew #1)",
    ],
)
def test_the_instructions_end_where_others_may_write(heading):
    order = f"---\nid: T0001\n---\n# Export\nBy the user.\n{heading}\n## More\nLater.\n"
    assert sources.instructions(order.encode()) == "# Export\nBy the user."


def test_only_what_the_user_has_typed_is_their_words(repo):
    repo.new()
    repo.ask(questions=[QUESTION | {"question": f"Which, {n}?"} for n in range(3)])
    repo.answer(number=1, text="Follow the ledger everywhere.")
    repo.answer(number=2, text="")
    repo.answer(number=3, text="Follow the ledger everywhere.", by="tower")
    words = [sources.users_words(each) for each in repo.order().questions]
    assert words == ["Follow the ledger everywhere.", "", ""]
