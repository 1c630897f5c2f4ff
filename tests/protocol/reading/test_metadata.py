import pytest

from tests.protocol.orders import apply, order_of, view_of
from ticketd.protocol.model import SetField
from ticketd.protocol.reading import read


@pytest.mark.parametrize(
    "text, name, stated, plain",
    [
        ("---\nid: T0033-A\n---\n", "T0033-A-x.md", "T0033-A", "T0033"),
        ("---\nid: t0032.5\n---\n", "T0032.5-x.md", "T0032.5", "T0032"),
        ("---\nid: CP-T0001b\n---\n", "CP-T0001b.md", "CP-T0001B", "CP-T0001"),
        ("- **工單編號**：T0033-Obs\n", "T0033-Obs-x.md", "T0033-OBS", "T0033"),
        ("| **ID** | `T0033-B` |\n", "T0033-B-x.md", "T0033-B", "T0033"),
        ("---\nid: T0033\n---\nID: T0033-A\n", "T0033-A-x.md", "T0033-A", "T0033"),
        ("ID: T0033-A\n", "T0033-Any.md", "T0033", "T0033"),
        ("---\nid: T0034-A\n---\n", "T0033-A-x.md", "T0033", "T0033"),
        ("# T0033-A-x\n", "T0033-A-x.md", "T0033", "T0033"),
    ],
)
def test_the_stated_id(text, name, stated, plain):
    assert order_of(text, name).id == stated
    assert view_of(text, name)["id"] == plain


@pytest.mark.parametrize(
    "word, standard",
    [
        ("TODO", "PENDING"),
        ("ready", "PENDING"),
        ("DISPATCHED", "IN_PROGRESS"),
        ("MERGED", "ABANDONED"),
        ("URGENT", "URGENT"),
        ("SOMEDAY", "SOMEDAY"),
    ],
)
def test_another_word_for_a_status(word, standard):
    for text in (f"---\nstatus: {word}\n---\n", f"- **狀態**：📋 {word}\n"):
        order = order_of(text)
        assert (order.status, order.written_status) == (standard, word.upper())
        assert view_of(text)["status"] == word.upper()


def test_a_write_keeps_the_word_until_the_status_changes():
    flagged = apply("- **Status**: TODO\n", SetField("tower_question", "open"))
    assert flagged.order.written_status == "TODO"
    started = apply(flagged.data, SetField("status", "IN_PROGRESS"))
    assert b"TODO" not in started.data


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        ("- **任務名稱**：修復 `a|b`", "修復 `a|b`"),
        ("## 元資料\n- **任務名稱**:修復", "修復"),
        ("**標題：** 修復", "修復"),
        ("| 欄位 | 值 |\n|---|---|\n| **標題** | 修復 |", "修復"),
        ("- Title: Mend it", "Mend it"),
        ("- **任務名稱**：", "a-slug"),
        ("| 標題 | 狀態 |\n|---|---|", "a-slug"),
        ("```\ntitle: code\n```", "a-slug"),
        ("## 回報區\n\n- **標題**：報告的", "a-slug"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_labelled_title_comes_before_the_heading(lines, title, end):
    text = f"# 工單 T0001-a-slug\n\n{lines}\n".replace("\n", end)
    assert read.read(text.encode(), "T0001-a-slug.md").title == title
