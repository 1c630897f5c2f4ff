"""Work does not grow with the history, and no cache changes a result."""

import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from tests.lint.scenes import HEAD, NOW, PATH, answer, audited, commit, question, staged
from ticketd.checks import audit
from ticketd.ops.reading import listing, log
from ticketd.store import listing as cache
from ticketd.store.git import program
from ticketd.store.git.repository import open_repository
from ticketd.store.history import versions


def add_commits(repo, texts, start=1_740_000_000):
    """One commit for each path and text, by default a year before the scenes' time."""
    stream = []
    for count, (path, text) in enumerate(texts):
        stream.append("commit refs/heads/main\n")
        stream.append(f"committer a <a@example.invalid> {start + count} +0000\n")
        stream.append("data 4\nWork\n")
        if count == 0:
            stream.append("from refs/heads/main^0\n")
        stream.append(f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n")
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(command, cwd=repo.root, input="".join(stream).encode(), check=True)
    repo.git("reset", "-q", "--hard")


def other_orders(numbers):
    head = HEAD.replace("id: T0001\n", "")
    return [(f"workorders/T{n:04}-other.md", head + question(1)) for n in numbers]


def long_order(count):
    text = HEAD
    yield PATH, text
    for number in range(1, count + 1):
        for part in (question(number), answer(number)):
            text += part
            yield PATH, text


@pytest.fixture
def work_of(monkeypatch):
    """Counts an action's calls of git, and the commits and blobs given to it."""
    counted = []
    attempt = program.attempt

    def counting(cwd, *args, stdin=b"", **options):
        done = attempt(cwd, *args, stdin=stdin, **options)
        objects = 0
        if args[0] in ("diff-tree", "cat-file"):
            objects = stdin.count(b"\n")
        if args[0] == "log":  # It reads all that it is not told to stop before.
            assert "-1" in args or "--not" in args or "--left-right" in args, args
        counted.append(objects)
        return done

    def work_of(action):
        counted.clear()
        with monkeypatch.context() as patch:
            patch.setattr(program, "attempt", counting)
            action()
        return len(counted), sum(counted)

    return work_of


def test_checks_and_logs_cost_the_same_after_many_more_commits(
    make_repo, work_of, monkeypatch
):
    # The cache would not yet trust files as new as these.
    monkeypatch.setattr(cache, "_SETTLE_NS", 0)

    def costs(name, others):
        repo = make_repo(name).init()
        commit(repo, "Read me\n", path="README.md")
        add_commits(repo, [*long_order(2), *other_orders(range(2, others))])
        pushed = repo.head()
        text = repo.text() + "\n* A bullet that looks formatted.\n"
        new = commit(repo, text + question(3))
        listing.list_orders(repo.home())
        repo.write(PATH, text + question(3) + question(4))
        repo.git("add", "-A")
        repository = open_repository(repo.root)
        since = log.parse_since("2025-06-01", NOW)
        return [
            work_of(lambda: staged(repo)),
            work_of(lambda: audit.push(repository, [(pushed, new)], "--remotes", NOW)),
            work_of(lambda: log.log(repo.home(), since=since)),
            work_of(lambda: log.log(repo.home(), "T0001")),
        ]

    assert costs("short", 30) == costs("long", 150)


def test_an_ask_reads_only_the_versions_that_are_new(repo, work_of):
    add_commits(repo, long_order(30))
    repo.ask(questions={"question": "First?"})
    _, objects = work_of(lambda: repo.ask(questions={"question": "Second?"}))
    assert objects < 12


def test_the_commit_hook_reads_each_version_only_once(repo, work_of):
    add_commits(repo, long_order(30))
    listing.list_orders(repo.home())
    repo.write(PATH, repo.text() + question(31))
    repo.git("add", "-A")
    assert work_of(lambda: staged(repo))[1] > 60
    assert work_of(lambda: staged(repo))[1] < 12


def test_a_commit_with_a_slow_clock_hides_no_recent_one(repo):
    add_commits(repo, long_order(1))
    asked = commit(repo, repo.text() + question(2).replace("- Asked:", "- Note:"))
    made = int(repo.git("log", "-1", "--format=%ct"))
    late = [("notes.txt", f"Note {n}\n") for n in range(9)]
    add_commits(repo, late, start=made - 3 * 86_400)
    since = datetime.fromtimestamp(made - 60, UTC)
    assert [each.commit for each in log.log(repo.home(), since=since)] == [asked]


@pytest.mark.slow
def test_no_cache_changes_a_result(repo, monkeypatch):
    monkeypatch.setattr(versions, "_COMMITS_A_CALL", 7)
    add_commits(repo, [*long_order(10), *other_orders([2, 3])])
    whole = repo.text()
    without_last = whole.replace(question(10) + answer(10), "")
    state = repo.root / ".git" / "ticketd"

    def results():
        return {
            "list": listing.list_orders(repo.home()),
            "log": log.log(repo.home(), "T0001"),
            "hook": staged(repo),
            "audit": audited(repo, "HEAD~2..HEAD"),
        }

    def results_whatever_the_cache():
        warm = results()
        for path in [*(state / "sums").iterdir(), *(state / "numbers").iterdir()]:
            path.write_bytes(path.read_bytes()[:-300])
        shutil.rmtree(state / "cache")
        assert results() == warm
        shutil.rmtree(state)
        assert results() == warm
        return warm

    results()
    lost = commit(repo, without_last)
    repo.write(PATH, without_last + question(10, "Another one?"))
    repo.git("add", "-A")
    found = results_whatever_the_cache()
    assert found["hook"] == ["number-reused"]
    assert found["audit"] == [("record-deleted", lost)]
    assert "has lost Q-10" in found["list"][1][0]

    repo.git("reset", "-q", "--hard", "HEAD~5")  # Q-10 was never asked on this branch.
    repo.write(PATH, repo.text() + question(10, "Another one?"))
    repo.git("add", "-A")
    found = results_whatever_the_cache()
    assert (found["hook"], found["audit"], found["list"][1]) == ([], [], [])


def test_only_the_first_list_of_many_orders_shows_its_progress(repo, monkeypatch):
    monkeypatch.setattr(versions, "_COMMITS_A_CALL", 2)
    monkeypatch.setattr(cache, "_WORTH_SHOWING", 3)
    monkeypatch.setattr(cache, "_SETTLE_NS", -(10**9))
    add_commits(repo, other_orders(range(1, 5)))
    shown = []

    def progress(steps, total, label):
        for step in steps:
            shown.append(label.strip())
            yield step
        assert shown.count(label.strip()) == total

    for _ in range(2):
        listing.list_orders(repo.home(), progress=progress)
    assert shown == ["Reading the history"] * 3 + ["Reading the orders"] * 4
