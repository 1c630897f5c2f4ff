"""A second CommonMark parser, GitHub's own, must find the same records."""

import random
import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from tests.protocol.orders import order_of

PREFIXES = [""] * 14 + [
    " ",
    "  ",
    "   ",
    "    ",
    "\t",
    "> ",
    ">",
    "- ",
    "  - ",
    "1. ",
    "2) ",
    "> - ",
    "- > ",
    "> > ",
]
LINES = [
    *[
        "- **Answer Q-1**: yes",
        "#### Q-1: Which?",
        "### Questions for the Tower",
        "",
        "",
    ]
    * 4,
    *(
        "## Tower addendum (Renew #1)",
        "## Steps",
        "# Title",
        "##### Deep",
        "###",
        "#no",
        "text",
        "text",
        "a > b",
    ),
    *(
        "```",
        "```",
        "````",
        "``` a`b",
        "```py",
        "~~~",
        "~~~ `",
        "---",
        "===",
        "***",
        "- - -",
        "-",
        "1.",
        "* item",
    ),
    *(
        "<!--",
        "-->",
        "<!-- x -->",
        "<div>",
        "</div>",
        "<x>",
        "<br>",
        "<pre>",
        "</pre>",
        "<?",
        "?>",
        "<![CDATA[",
        "]]>",
    ),
    *("| a | b |", "|---|---|", "[a]: /b", '"title"', "\\"),
]


class TopLevel(HTMLParser):
    """The lines on which a heading or a list item starts at the top level."""

    def __init__(self, text):
        super().__init__()
        self.inside, self.starts = [], []
        self.feed(cmarkgfm.markdown_to_html(text, options=Options.CMARK_OPT_SOURCEPOS))

    def handle_starttag(self, tag, attributes):
        if (tag == "li" and self.inside == ["ul"]) or (
            re.fullmatch(r"h\d", tag) and not self.inside
        ):
            self.starts.append(
                (tag, int(dict(attributes)["data-sourcepos"].partition(":")[0]))
            )
        self.inside.append(tag)

    def handle_endtag(self, tag):
        self.inside.pop()


def records_by_cmark(lines):
    found, section = [], ""
    for tag, number in TopLevel("\n".join(lines) + "\n").starts:
        line = lines[number - 1]
        if tag in ("h1", "h2", "h3") and re.match(r" *#{1,3}( |$)", line):
            section = line.strip()
        elif (tag, line[:10]) == ("li", "- **Answer"):
            found += [number] if "Tower" in section else []
        elif tag == "h4" and "Q-1" in line and "Questions" in section:
            found.append(number)
    return found


def document(rng):
    lines = ["### Questions for the Tower"]
    for _ in range(rng.randint(2, 14)):
        line = rng.choice(LINES)
        # cmark-gfm lets a lone tag interrupt a lazy paragraph, which CommonMark
        # forbids. See spec/reading.md.
        lines += [""] * (line in ("<x>", "<br>", "</pre>")) + [
            rng.choice(PREFIXES) + line
        ]
    return lines


@pytest.mark.parametrize("seed", range(4))
def test_cmark_finds_the_same_records(seed):
    rng = random.Random(seed)
    counted = hidden = 0
    for _ in range(800):
        lines = document(rng)
        records = [record.line for record in order_of("\n".join(lines) + "\n").records]
        assert records == records_by_cmark(lines), lines
        counted += len(records)
        hidden += lines.count(LINES[0]) + lines.count(LINES[1]) > len(records)
    assert counted > 150
    assert hidden > 100
