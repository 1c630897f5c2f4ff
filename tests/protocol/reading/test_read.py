"""Whole orders, read as their `expected.json` (model-labelled) says, however they were
saved.
"""

import json
from pathlib import Path

import pytest

from tests.protocol.orders import (
    FORMS,
    NOW,
    apply,
    assert_has,
    assert_only_added,
    order_of,
    view_of,
)
from tests.support import SHARED, needs_corpus
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Option,
    Receipt,
    Renewal,
    SetField,
    Source,
)
from ticketd.protocol.reading.document import Document
from ticketd.protocol.writing import linecheck

CASES = Path(__file__).parent.parent / "cases"
FOLDERS = [
    pytest.param(CASES, id="cases"),
    *(
        pytest.param(SHARED / "corpus" / name, id=name, marks=needs_corpus)
        for name in ("legacy", "questions")
    ),
]


def samples(folder):
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    assert sorted(expected) == sorted(path.name for path in folder.glob("*.md"))
    return [
        (name, (folder / name).read_bytes(), fields)
        for name, fields in expected.items()
    ]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("folder", FOLDERS)
def test_reads_as_expected(folder, form):
    for name, data, expected in samples(folder):
        view = view_of(FORMS[form](data), name)
        assert_has(view, expected, name)
        assert view == view_of(data, name)


@pytest.mark.parametrize("form", ["lf", "bom-crlf"])
@pytest.mark.parametrize("folder", FOLDERS)
def test_a_whole_exchange_only_adds_lines(folder, form):
    asked = Asked(
        90, "哪個？", (Option("A", "甲"), Option("B", "乙")), "C", asked_at=NOW
    )
    for name, data, _ in samples(folder):
        before = FORMS[form](data)
        done = apply(before, asked, SetField("renewed_by", "tower"), name=name)
        done = apply(
            done.data,
            Answered(90, Answer(("A",), "甲", By.TOWER, NOW)),
            Receipt(90, Answer(("A",), "甲", By.TOWER, None, Source.LOG)),
            Renewal(7, By.USER, "Go on", NOW),
            name=name,
        )
        assert_only_added(
            before.removeprefix(b"\xef\xbb\xbf"),
            done.data.removeprefix(b"\xef\xbb\xbf"),
        )
        assert done.data.startswith(b"\xef\xbb\xbf") == (form != "lf")
        assert done.data.count(b"\r\n") == (
            0 if form == "lf" else done.data.count(b"\n")
        )
        assert done.order.question(90).delivered
        old = order_of(before, name)
        assert (done.order.id, done.order.status, done.order.title) == (
            old.id,
            old.status,
            old.title,
        )
        if done.order.language == "zh-TW":
            assert 90 in linecheck.answer_lines(Document(done.data).lines).values(), (
                name
            )
