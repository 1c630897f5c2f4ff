"""The quick readers of plain Markdown and plain YAML agree with the libraries."""

import random

from ticketd.errors import Unreadable
from ticketd.protocol.reading import blocks, header

PLAIN = [
    *["", "", "", "text", "**bold** text", "`code`", "| a | b |", "中文", "[a]: b"],
    *["- a", "- **b**", "* a", "+ a", "1. a", "2) a", "10. a", "- > a", "- ```"],
    *["  more", "  - b", "  > q", "   three", "    four", "  ```", "  <div>", "  # h"],
    *["# h", "#### Q-1: a", "##  wide", "> q", ">", "> ```", "```", "```py", "~~~"],
    "---",
]
ODD = [
    *[" ", "  ", "\t", "\ta", " a", "-", "- ", "-  a", "- - -", "* * *", "***", "==="],
    *["#", "#a", "# a #", "####### a", "# a\xa0", "````", " ```", "``` `", "<div>"],
    *["<!--", "-->", "1.", "1.a", "01. a", "- -", "--", "__a", "\xa0a", "\u3000- a"],
    *["- \xa0", "  \xa0", "\x0c", "- \ta", "- # h", "- <!--", "> - a", "- 1.", "  ---"],
    "# a\0b",
]


def test_plain_markdown_reads_as_markdown_it_reads_it():
    rng = random.Random(1)
    read_plainly = 0
    for _ in range(4000):
        lines = rng.choices(PLAIN * 4 + ODD, k=rng.randint(1, 8))
        assert blocks.parse(lines) == blocks.parse_fully(lines), lines
        read_plainly += len(list(blocks.plain_blocks(lines, 0)))
    assert read_plainly > 2000


def _outcome(load, text):
    try:
        return load(text, 1)
    except Unreadable as error:
        return str(error)


def test_plain_yaml_reads_as_pyyaml_reads_it():
    rng = random.Random(1)
    pieces = [*"aZ09_中é" * 3, *" .-/+:#\"'\\\t\xa0\u2028\ufeff😀"]
    for _ in range(1500):
        text = ""
        for key in rng.choices(["id", "title", "a_b", "Id"], k=rng.randint(1, 2)):
            value = "".join(rng.choices(pieces, k=rng.randint(0, 4)))
            text += rng.choice([f"{key}: {value}\n", f'{key}: "{value}"\n'])
        assert _outcome(header.load_yaml, text) == _outcome(header.load_fully, text)
