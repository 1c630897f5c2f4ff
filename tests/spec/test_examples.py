import json
import re

import pytest

from tests.protocol.orders import FORMS, assert_has, order_of, view_of
from tests.spec.pages import SPEC, examples, page, valid
from ticketd.protocol import vocabulary
from ticketd.protocol.model import Asked, Chain, Renewal
from ticketd.protocol.writing import linecheck
from ticketd.protocol.writing.render import Renderer

WRITTEN = examples("records.md", "chains.md")
ALL = examples("records.md", "chains.md", "reading.md")


@pytest.mark.parametrize("name", ALL)
def test_example(name):
    text, expected = ALL[name]
    for form, save in FORMS.items():
        view = json.loads(json.dumps(view_of(save(text.encode()), "T0001-example.md")))
        assert_has(valid("order", view), expected, form)


@pytest.mark.parametrize("name", WRITTEN)
def test_the_forms_given_are_those_that_are_written(name):
    text = WRITTEN[name][0]
    order = order_of(text)
    write = Renderer(order.language)
    assert order.records
    for record in order.records:
        if isinstance(record, Asked | Chain):
            lines = (
                write.question(record)
                if isinstance(record, Asked)
                else write.chain(record)
            )
        elif isinstance(record, Renewal):
            lines = write.renewal(record)
        else:
            lines = write.item(record, order.question(record.number).asked)
            lines[0] = lines[0].removeprefix("- ")
        assert "\n".join(lines) + "\n" in text


def test_the_comment_shows_the_answer_to_control_tower():
    text = WRITTEN["in-step"][0]
    assert list(linecheck.answer_lines(text.splitlines()).values()) == [1]
    assert not linecheck.answer_lines(
        text.replace("```\n### 待塔台決策\n", "").splitlines()
    )


@pytest.mark.parametrize("language", vocabulary.LANGUAGES)
def test_every_word_that_is_written_is_specified(language):
    text = "".join(
        map(
            page,
            [
                "records.md",
                "reading.md",
                "chains.md",
                "life.md",
                "messages.md",
                "notifications.md",
            ],
        )
    )
    words = {vocabulary.word(name, language) for name in vocabulary._WORDS}
    assert {word for word in words if word not in text and "{}" not in word} == set()


def test_links_lead_somewhere_and_every_schema_has_one():
    linked = {
        link
        for path in SPEC.glob("*.md")
        for link in re.findall(r"\]\(([\w/.-]+)", page(path.name))
    }
    assert [link for link in linked if not (SPEC / link).is_file()] == []
    files = {path.relative_to(SPEC).as_posix() for path in SPEC.rglob("*.*")}
    assert files - linked == {"README.md"}
