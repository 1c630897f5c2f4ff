"""The examples, tables and schemas in spec/."""

import json
import re

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from tests.support import PROJECT

SPEC = PROJECT / "spec"
SCHEMAS = {
    path.name: json.loads(path.read_text("utf-8"))
    for path in (SPEC / "schemas").glob("*.json")
}
_REGISTRY = Registry().with_resources(
    (name, Resource.from_contents(each)) for name, each in SCHEMAS.items()
)
_EXAMPLE = re.compile(
    r"\*\*Example `([a-z-]+)`\*\*\n\n````markdown\n(.*?)^````\n\n```json\n(.*?)^```\n",
    re.S | re.M,
)


def page(name):
    return (SPEC / name).read_text("utf-8")


def examples(*names):
    """{name: (order, expected)}"""
    text = "".join(map(page, names))
    found = {
        name: (order, json.loads(expected))
        for name, order, expected in _EXAMPLE.findall(text)
    }
    assert len(found) == text.count("**Example") > 0, (
        "an example is malformed, or its name is taken"
    )
    return found


def table(name, *first_columns):
    """The rows of the table whose header starts so, as dictionaries."""
    text = page(name)
    lines = (
        text[text.index(f"| {' | '.join(first_columns)} |") :]
        .split("\n\n")[0]
        .splitlines()
    )
    header, _, *rows = (
        [cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def validator(name, part=""):
    return Draft202012Validator(
        {"$ref": f"{name}.json{part and f'#/$defs/{part}'}"}, registry=_REGISTRY
    )


def valid(name, value, part=""):
    validator(name, part).validate(value)
    return value
