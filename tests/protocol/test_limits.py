"""What the reader refuses, and what it does without."""

import subprocess
import sys

import pytest

from tests.protocol.orders import EN, EN_QUESTION, HEADER, apply, order_of
from ticketd.errors import Unreadable
from ticketd.protocol import limits
from ticketd.protocol.model import Asked


def nested_list(depth):
    return "".join(f"{'  ' * level}- a\n" for level in range(depth))


@pytest.mark.parametrize(
    ("make", "limit", "named"),
    [
        (lambda n: "a" * n, limits.ORDER_BYTES, "4 MiB"),
        (lambda n: "a\n" * n, limits.ORDER_LINES, "50,000 lines"),
        (lambda n: "a\r" * n, limits.ORDER_LINES, "50,000 lines"),
        (nested_list, limits.NESTING, "40 deep"),
        (lambda n: ">" * n, limits.NESTING, "40 deep"),
        (lambda n: "-\t" * n + "a", limits.NESTING, "40 deep"),
        (
            lambda n: f"---\na: {'[' * (n - 1)}{']' * (n - 1)}\n---\n",
            limits.NESTING,
            "40 deep",
        ),
    ],
)
def test_the_limit_is_read_and_one_more_is_refused(make, limit, named):
    assert order_of(make(limit)).id == "T0001"
    with pytest.raises(Unreadable, match=named) as refusal:
        order_of(make(limit + 1))
    assert refusal.value.code == "too-large"


def test_a_deep_list_hides_nothing_below_it():
    assert (
        len(
            order_of(
                f"{nested_list(limits.NESTING)}\n### Questions for the Tower\n"
                f"{EN_QUESTION}"
            ).questions
        )
        == 1
    )


def test_a_write_that_would_pass_a_limit_is_refused():
    with pytest.raises(Unreadable, match="with this change"):
        apply(EN + "\n" * (limits.ORDER_LINES - EN.count("\n")), Asked(1, "Which?"))


@pytest.mark.parametrize(
    ("data", "line", "named"),
    [
        ((HEADER + "退款").encode("big5"), 6, "not UTF-8"),
        (HEADER.encode("utf-16"), 1, "not UTF-8"),
        (HEADER.encode("utf-16-le"), 1, "not UTF-8"),
        ("---\nid: T0001\n", 1, "never closed"),
        ("---\nid: T0001\ntitle: a: b\n---\n", 3, "YAML is broken"),
        ("---\nid: 退款\ntitle: \x01\n---\n", 3, "YAML is broken"),
        ("---\n- a\n---\n", 2, "not a mapping"),
        ("---\nstatus: DONE\nStatus: PENDING\n---\n", 3, "given twice"),
        ("---\na: &a [1]\nb: *a\n---\n", 3, "aliases"),
    ],
)
def test_an_unreadable_order_is_named_with_its_line(data, line, named):
    with pytest.raises(Unreadable, match=rf"T0001-order.md:{line}: .*{named}"):
        order_of(data)


def test_a_plain_order_needs_no_markdown_parser():
    steps = (
        "## Steps\n```\ncode\n```\nAs in Q-1 of T0002.\n\n## 回報區\n### 待塔台決策\n"
        "### 互動紀錄\n"
    )
    orders = [
        HEADER + "# Title\n" + steps,
        "# T0001 — Title\n- **狀態**：DONE\n- **Renew 次數**：1\n" + steps,
    ]
    script = f"""
import sys
from ticketd.protocol.reading.read import read
titles = [read(text.encode(), "T0001.md").title for text in {orders!a}]
print(titles, "markdown_it" in sys.modules)
read({EN + EN_QUESTION!a}.encode(), "T0001.md")
print("markdown_it" in sys.modules, "yaml" in sys.modules)
read({EN + EN_QUESTION!a}.encode() + b"<div>", "T0001.md")
print("markdown_it" in sys.modules)
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.splitlines() == ["['Title', 'Title'] False", "False False", "True"]
