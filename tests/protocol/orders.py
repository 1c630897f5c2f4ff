"""Orders as text, for tests of the reader and the splicer. Nothing here touches git."""

from datetime import datetime

from ticketd.protocol import views
from ticketd.protocol.reading import read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.writing import edit

NOW = datetime.fromisoformat("2026-03-02T09:00:00+08:00")
NAME = "T0001-order.md"
HEADER = "---\nid: T0001\nstatus: IN_PROGRESS\n---\n\n"
ZH_QUESTION = "#### Q-1：留哪個？\n- 選項：[A] 保留 / [B] 刪除 / [C] 其他：________\n"
EN_QUESTION = "#### Q-1: Which?\n- Options: [A] Keep / [B] Drop / [C] Other\n"
ZH = f"{HEADER}## 回報區\n\n### 待塔台決策\n\n"
EN = f"{HEADER}## Report\n\n### Questions for the Tower\n\n"

# The ways in which editors save one and the same order.
FORMS = {
    "lf": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "bom-crlf": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "no-final-newline": lambda data: data.rstrip(b"\n"),
}


def order_of(text, name=NAME):
    return read.read(text.encode() if isinstance(text, str) else text, name)


def question_of(text):
    [question] = order_of(text).questions
    return question


def view_of(data, name=NAME):
    order = order_of(data, name)
    return views.order(order, name, int(order.timeout or 30))


def apply(text, *edits, language="en", name=NAME):
    document = Document(text.encode() if isinstance(text, str) else text)
    return edit.apply(
        document, read.order_of(document, name, language), edits, name, NOW
    )


def edited(text, *edits, **options):
    return apply(text, *edits, **options).data.decode()


def assert_has(actual, expected, where="order"):
    """`actual` has all that `expected` names.

    A number under `options` is their count.
    """
    if isinstance(expected, dict):
        assert isinstance(actual, dict), (where, actual)
        for key, value in expected.items():
            counted = key == "options" and isinstance(value, int)
            assert_has(
                len(actual[key]) if counted else actual[key], value, f"{where}.{key}"
            )
    elif isinstance(expected, list):
        assert len(actual) == len(expected), (where, actual)
        for index, (one, other) in enumerate(zip(actual, expected, strict=True)):
            assert_has(one, other, f"{where}[{index}]")
    else:
        assert actual == expected, (where, actual, expected)


def assert_only_added(before, after):
    """Every line of `before` is in `after`, in order and byte for byte.

    The last one may have gained its end.
    """
    rest = iter(after.splitlines(keepends=True))
    for line in before.splitlines(keepends=True):
        assert any(each == line or each.rstrip(b"\r\n") == line for each in rest), line
