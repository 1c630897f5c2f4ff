"""The files in earlier/ are what the first release's `init` wrote."""

import json
from pathlib import Path

import pytest

from ticketd.install import install
from ticketd.install.hosts import catalog, earlier, formats

FILES = {
    ".claude/settings.json": "claude",
    ".codex/config.toml": "codex",
    ".codex/hooks.json": "codex",
    ".gemini/settings.json": "gemini",
}


def released(name):
    path = Path(__file__).with_name("earlier") / name[1:].replace("/", "-")
    return path.read_bytes()


def comparable(tree):
    """The order of hooks and permissions means nothing."""
    if isinstance(tree, dict):
        return {key: comparable(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return sorted(json.dumps(each, sort_keys=True) for each in tree)
    return tree


def test_init_brings_the_first_releases_settings_up_to_date(repo):
    for name in FILES:
        repo.write(name, released(name))
    install.init(repo.home(), ["claude", "codex", "gemini"], None, dry_run=False)
    for name, host in FILES.items():
        fresh = {}
        for entry in catalog.hosts()[host].settings[name]:
            entry.add(fresh)
        updated = formats.load(name, (repo.root / name).read_bytes())
        assert comparable(updated) == comparable(fresh)
        assert not earlier.update(catalog.hosts()[host].settings[name], updated)


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [(b'"withdraw",', b"", "mcpServers"), (b"90000", b"91000", "hooks")],
)
def test_an_entry_that_the_user_has_edited_stays(old, new, kept):
    name = ".gemini/settings.json"
    edited = released(name).replace(old, new)
    tree = formats.load(name, edited)
    assert len(earlier.update(catalog.hosts()["gemini"].settings[name], tree)) == 1
    assert tree[kept] == formats.load(name, edited)[kept]
