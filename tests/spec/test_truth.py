import json
import re

import pytest

from tests.protocol.orders import FORMS, assert_has
from tests.spec.pages import examples, page, table
from ticketd.errors import Refused
from ticketd.protocol import identity, views
from ticketd.protocol.merging import union, version

EXAMPLES = examples("truth.md")
COMMITTED = re.search(r"````markdown\n(.*?)````", page("truth.md"), re.S)[1]


def shown(draft):
    known = version.of(COMMITTED.encode(), "T0001-example.md", "en")
    try:
        order = union.unite(known.with_data(draft), known).version.order
    except Refused as error:
        return {"error": error.to_json()}
    return json.loads(json.dumps(views.order(order, known.name, 30)))


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    text, expected = EXAMPLES[name]
    for form, save in FORMS.items():
        assert_has(shown(save(text.encode())), expected, form)


def test_the_table_of_identity_is_the_codes():
    rows = table("truth.md", "A later version of a record that")
    in_code = re.findall(r"\| (.*?) +\| (\w+) +\|", identity.__doc__)[1:]
    assert [tuple(row.values()) for row in rows] == in_code
