"""Whatever is written, into whatever order, is read back exactly and changes nothing
else.
"""

import random

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from msgspec.structs import replace

from tests.fuzz import generate, targets
from tests.protocol.orders import NOW
from ticketd.protocol.model import Answered, Asked, Receipt, Source
from ticketd.protocol.writing.render import Renderer


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_hostile_text_in_littered_orders(seed):
    rng = random.Random(seed)
    for _ in range(25):
        targets.exchange(rng, generate.order(rng))


@pytest.mark.parametrize("language", ["en", "zh-TW"])
def test_no_text_becomes_html_in_a_viewer(language, monkeypatch):
    pieces = [
        "<live>",
        "<live>",
        "`<live>`",
        "`",
        "``",
        "```",
        "~~~",
        "\n```\n",
        "\\",
        "\n",
        "\n",
        "  ",
        "- ",
        "a",
        "[A]",
    ]
    monkeypatch.setattr(generate, "PIECES", pieces)
    rng, write = random.Random(language), Renderer(language)
    for _ in range(500):
        asked = replace(
            generate.question(rng, 1),
            detail="\n".join(generate.text(rng) for _ in range(3)),
        )
        given = generate.answer(rng, asked)
        receipt = Receipt(1, replace(given, at=None, source=Source.LOG, relayed=False))
        text = "\n".join(
            [
                *write.question(asked),
                *write.item(Answered(1, given), asked),
                *write.receipt(receipt, asked, NOW),
            ]
        )
        assert "<live" not in cmarkgfm.markdown_to_html(
            text, options=Options.CMARK_OPT_UNSAFE
        ), text


def test_code_stays_readable():
    lines = Renderer("en").question(
        Asked(1, "Use `<b>` or <i>?", detail="Like `<a>`:\n```html\n<p>\n```\nNot <p>.")
    )
    assert lines[0] == "#### Q-1: Use `<b>` or &lt;i>?"
    assert [line[4:] for line in lines[2:]] == [
        "Like `<a>`:",
        "```html",
        "<p>",
        "```",
        "Not &lt;p>.",
    ]
