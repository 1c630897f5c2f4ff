import difflib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ticketd.install.hosts import additions, catalog, formats

COMMENTED = """\
// Ours, see https://example.invalid/"x"
{
    "ui": {"theme": "a // b", "sizes": [1, 2e+3, 1.50]},

    /* The servers, } and all */
    "mcpServers": {
        "docs": {"command": "d\\u00e9"} // Keep this one
        // "old": {}
    },
    "hooks": {
        "AfterTool": [
            {"hooks": [{"command": "mine"}]}
        ]
    }  // The end
}
"""
TOML = """\
model   = 'x'  # Mine

[[profiles.a]]
n = 1

[mcp_servers.docs]
command = "docs"

# About the next table
[tui]
quiet = true

[[profiles.a]]
n = 2
"""
SAVED_AS = {
    "LF": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "mixed": lambda text: text.replace("\n", "\r\n", 2),
    "BOM": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
}


def there_and_back(host, name, old):
    """The file with ticketd's entries, and with them taken out again."""
    wanted = catalog.hosts()[host].settings[name]
    tree, original = formats.load(name, old), formats.load(name, old)
    for entry in wanted:
        entry.add(tree)
    new = formats.rewrite(name, old, tree)
    assert formats.load(name, new) == tree
    for entry in wanted:
        entry.remove(tree)
        additions.prune(tree, entry.path, original)
    return new, formats.rewrite(name, new, tree)


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("gemini", ".gemini/settings.json", COMMENTED),
        ("codex", ".codex/config.toml", TOML),
    ],
    ids=["json", "toml"],
)
def test_every_line_stays_but_for_a_comma(host, name, text, form):
    old = SAVED_AS[form](text).encode()
    new, back = there_and_back(host, name, old)
    lines = (each.decode().replace(",", "").splitlines() for each in (old, new))
    assert not [line for line in difflib.ndiff(*lines) if line.startswith("-")]
    assert back == old
    if form == "CRLF":
        assert new.count(b"\n") == new.count(b"\r\n")


def test_a_list_on_one_line_stays_on_one_line():
    old = b'{\n  "permissions": {\n    "allow": ["Read", "Edit"]\n  },\n\n  "a": []\n}'
    new, back = there_and_back("claude", ".claude/settings.json", old)
    assert new.splitlines()[2].startswith(b'    "allow": ["Read", "Edit", "mcp__')
    assert back == old


def test_a_new_file_is_laid_out_as_usual():
    new, _ = there_and_back("claude", ".claude/settings.json", None)
    assert new.decode() == json.dumps(json.loads(new), indent=2) + "\n"


WORDS = st.sampled_from(["a", "b", "//", "/*", '"', "],", "\\", "名"])
VALUES = st.recursive(
    WORDS | st.none() | st.integers(2, 4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner),
    max_leaves=8,
)
TREES = st.dictionaries(WORDS, VALUES, max_size=3)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(TREES, TREES, st.sampled_from([None, 0, 2]))
def test_any_tree_becomes_any_other_and_no_outer_comment_is_lost(old, new, indent):
    text = "{ // First\n" + json.dumps(old, indent=indent)[1:-1] + "/* Last */}"
    written = formats.rewrite("a.json", text.encode(), new)
    assert formats.load("a.json", written) == new
    assert b"// First" in written
    assert b"/* Last */" in written
