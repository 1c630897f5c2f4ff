import json
import os

import pytest

from tests.support import program
from ticketd.checks import doctor, host_settings
from ticketd.install import install


def errors(repo):
    found = [*doctor.repository(repo.home()), *host_settings.hosts(repo.home())]
    assert all(each.fix for each in found if each.verdict != "ok")
    return [
        f"{each.subject}: {each.message}" for each in found if each.verdict == "error"
    ]


@pytest.fixture
def ready(repo):
    install.init(repo.home(), ["claude", "codex", "gemini"], None, dry_run=False)
    return repo


@pytest.mark.slow
def test_the_round_trip_is_real_and_wakes_nobody(ready, own_machine):
    ready.record_wakes()
    ready.git("config", "--global", "ticketd.wake", ready.git("config", "ticketd.wake"))
    head = ready.head()
    found = ready.json(
        "doctor", env={"TICKETD_ROLE": "worker", "CT_HOME": str(ready.root)}
    )
    assert [each["verdict"] for each in found if each["subject"] == "round trip"] == [
        "ok"
    ] * 3
    assert (ready.wakes, ready.head()) == ([], head)


def test_a_failed_round_trip_is_an_error_with_its_fix(ready, tmp_path):
    broken = 'case " $* " in *" commit-tree "*) echo Broken >&2; exit 1;; esac'
    ready.write("../bin/git", f'#!/bin/sh\n{broken}\nexec {program("git")} "$@"\n')
    (tmp_path / "bin/git").chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    first, fix = ready.run("doctor", code=1, env={"PATH": path}).out.splitlines()[:2]
    assert first.split()[:3] == ["error", "round", "trip"]
    assert "Broken" in first
    assert "ticketd demo" in fix


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("ticketd.wake", "no-such-program --now", "runs no-such-program"),
        ("ticketd.wake", "echo 'open", "cannot be split"),
        ("ticketd.tmuxPane", "%99", "tmux pane %99"),
        ("ticketd.notifyUrl", "nonsense://secret", "Value 1 of ticketd.notifyUrl"),
        ("ticketd.pollSeconds", "soon", "pollSeconds"),
        ("core.hooksPath", "elsewhere", "core.hooksPath"),
        ("user.name", "", "identity"),
    ],
)
def test_a_bad_setting_is_named(ready, tmp_path, key, value, said):
    ready.config(tmuxSocket=tmp_path / "tmux")
    ready.git("config", key, value)
    (only,) = errors(ready)
    assert said in only
    assert "secret" not in only


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        (".claude/settings.json", "ticketd hook Stop", "true", "lacks ticketd's hooks"),
        (
            ".claude/settings.json",
            '"timeout": 600',
            '"timeout": 60',
            "a dialog would open",
        ),
        (".claude/settings.json", "{", "{,", "cannot be read"),
        (
            ".mcp.json",
            '"command": "ticketd"',
            '"command": "/gone/ticketd"',
            "/gone/ticketd",
        ),
        (".codex/config.toml", "required", "enabled = false\nrequired", "enabled"),
        (
            ".gemini/settings.json",
            '"timeout": 600000',
            '"timeout": 600',
            "a dialog would open",
        ),
    ],
)
def test_host_settings_that_would_not_work_are_named(ready, name, old, new, said):
    assert not errors(ready)
    ready.write(name, (ready.root / name).read_text().replace(old, new, 1))
    (only,) = errors(ready)
    assert said in only


def test_the_strongest_of_the_hosts_files_decides_whether_hooks_run(ready, own_machine):
    ready.write(
        own_machine / ".claude/settings.json", json.dumps({"disableAllHooks": True})
    )
    assert "disableAllHooks in ~/.claude/settings.json" in errors(ready)[0]
    ready.write(".claude/settings.local.json", json.dumps({"disableAllHooks": False}))
    assert not errors(ready)
