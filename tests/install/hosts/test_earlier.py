"""The files in earlier/ are what the first release's `init` wrote."""

import json
from pathlib import Path

from ticketd.checks import host_settings
from ticketd.install import install
from ticketd.install.hosts import catalog, formats

FILES = {
    ".claude/settings.json": "claude",
    ".codex/config.toml": "codex",
    ".codex/hooks.json": "codex",
    ".gemini/settings.json": "gemini",
}


def released(name):
    path = Path(__file__).with_name("earlier") / name[1:].replace("/", "-")
    return path.read_bytes()


def fixes(repo):
    return [each.fix for each in host_settings.hosts(repo.home())]


def comparable(tree):
    """The order of hooks and permissions means nothing."""
    if isinstance(tree, dict):
        return {key: comparable(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return sorted(json.dumps(each, sort_keys=True) for each in tree)
    return tree


def test_doctors_advice_brings_the_first_releases_settings_up_to_date(repo):
    for name in FILES:
        repo.write(name, released(name))
    hosts = ["claude", "codex", "gemini"]
    for host in hosts:
        advice = f"Run: ticketd uninstall --hosts {host} && ticketd init --hosts {host}"
        assert advice in fixes(repo)
        install.uninstall(repo.home(), [host], dry_run=False)
        install.init(repo.home(), [host], None, dry_run=False)
        assert advice not in fixes(repo)
    for name, host in FILES.items():
        fresh = {}
        for entry in catalog.hosts()[host].settings[name]:
            entry.add(fresh)
        updated = formats.load(name, (repo.root / name).read_bytes())
        assert comparable(updated) == comparable(fresh)
