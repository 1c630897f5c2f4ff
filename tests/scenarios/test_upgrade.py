"""A repository that the first release wrote opens whole, and goes on.

The release is taken from this project's own history, and really run.
"""

import io
import subprocess
import tarfile

import pytest

from tests.support import PROJECT, QUESTION

FORMAT_1 = "394dc7e"
AWKWARD = "30 seconds is enough\n  `retry()` is **never** called\n- [B] <b>&amp;</b>"
CHAIN = {
    "topic": "scope",
    "question": "Which parts?",
    "items": [{"label": f"Part {n}"} for n in range(5)],
}
READINGS = ("show T0001", "show T0002", "list", "inbox", "log", "pref list")
# These count the time that has passed between two readings.
CLOCKS = {"waited_seconds", "seconds_left"}


def release_at(commit, folder):
    """The environment in which the installed command is that release."""
    command = ["git", "archive", commit, "ticketd", "hooks"]
    archive = subprocess.run(command, cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone's history does not reach {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": str(folder)}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_at(FORMAT_1, tmp_path_factory.mktemp("release"))


def differences(old, new, path=""):
    """Where `new` has lost or changed something. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - CLOCKS:
            yield from differences(old[key], new.get(key, "missing"), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif old != new:
        yield path, old, new


def live_in(repo, release, remote):
    """Leaves one order in the middle of its questions, and one in a chain."""

    def old(command, stdin="", code=0):
        return repo.run(command, stdin, code, env=release)

    assert "digest" not in old("--help").out
    old("init --hosts claude")
    repo.commit()
    if remote:
        old("remote setup")
    else:
        old("new 'Export invoices'")
    old("new 發票匯出")
    others = [{"question": "How long?"}, {**QUESTION, "question": "Which font?"}]
    old("ask T0001", [QUESTION, *others])
    old("answer T0001 Q-1 A --by tower", "The ledger does")
    old("answer T0001 Q-2 --by user", AWKWARD)
    old("revise T0001 Q-1 B --by user", "1. Finance says so")
    old("wait T0001 --for 0", code=4)
    old("split T0002", CHAIN)
    old("answer T0002 Q-1 A --by user")
    old("pref set fonts never-ask --by user")


@pytest.mark.parametrize("home", ["_ct-workorders", "remote"])
def test_what_the_first_release_wrote_reads_the_same_and_goes_on(
    home, release, request, make_repo
):
    if home == "remote":
        repo = request.getfixturevalue("forge").first  # It has T0001 already.
    else:
        repo = make_repo(folder=home).init()
        (repo.root / home).mkdir()
    live_in(repo, release, home == "remote")
    head = repo.git("for-each-ref", "refs/heads")
    for command in READINGS:
        old = repo.json(command, env=release)
        assert list(differences(old, repo.json(command))) == [], command
    assert repo.git("for-each-ref", "refs/heads") == head

    repo.run("answer T0001 Q-3 A --by user")
    repo.run("tell T0001 --by user", "Keep the old export too")
    brief = repo.run("brief T0001", env={"TICKETD_ROLE": "worker"}).out
    assert "Finance says so" in brief
    repo.run("finish T0001 --file -", "Exported")
    shown = repo.json("show T0001")
    assert shown["status"] == "DONE"
    assert shown["questions"][1]["answer"]["text"] == AWKWARD
    repo.run("answer T0002 Q-2 A --by user")
    assert repo.json("show T0002")["questions"][2]["state"] != "answered"
    assert repo.run("new Third").out.strip() == "T0003"
    repo.run("audit")

    # The hooks are the ones that the first release installed.
    repo.write("code.py", "pass\n")
    repo.git("add", "code.py")
    repo.git("commit", "-m", "Code")
    assert repo.git("log", "-1", "--format=%s") == "Code"
