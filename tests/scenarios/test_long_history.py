"""Work does not grow with the history, and no cache changes a result."""

import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.lint.scenes import HEAD, NOW, PATH, answer, audited, commit, question, staged
from ticketd.checks import audit
from ticketd.ops.reading import listing, log
from ticketd.store import current, lock, state
from ticketd.store import listing as cache
from ticketd.store.git import libgit2, objects, program, walks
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
        asked = 0
        if args[0] in ("diff-tree", "cat-file"):
            asked = stdin.count(b"\n")
        if args[0] == "log":  # It reads all that it is not told to stop before.
            assert "-1" in args or "--not" in args, args
        counted.append(asked)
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
    _, asked = work_of(lambda: repo.ask(questions={"question": "Second?"}))
    assert asked < 12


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


def small_spans(monkeypatch):
    monkeypatch.setattr(versions, "_FIRST_COMMITS", 2)
    monkeypatch.setattr(versions, "_COMMITS_A_SPAN", 5)
    monkeypatch.setattr(versions, "_SMALL_SPAN_BYTES", 300)
    monkeypatch.setattr(cache, "_SETTLE_NS", -(10**9))


def in_database(repo, sql):
    with closing(sqlite3.connect(state.path(repo.root / ".git"))) as db, db:
        indexed = db.execute("SELECT * FROM state WHERE kind = 'history'").fetchall()
        assert len(indexed) > 1
        assert db.execute(sql).rowcount


def change_values(repo):
    swapped = "CAST(replace(value, 'T0001', 'T0009') AS BLOB)"
    in_database(repo, f"UPDATE state SET value = {swapped}")


def drop_rows(repo):
    in_database(repo, "DELETE FROM state WHERE rowid % 2 OR kind = 'listing'")


def overwrite_pages(repo):
    path = state.path(repo.root / ".git")
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


def delete_state(repo):
    shutil.rmtree(repo.root / ".git" / "ticketd")


@pytest.mark.slow
def test_no_cache_changes_a_result(repo, monkeypatch):
    small_spans(monkeypatch)
    add_commits(repo, [*long_order(10), *other_orders([2, 3])])
    whole = repo.text()
    without_last = whole.replace(question(10) + answer(10), "")

    def results():
        return {
            "list": listing.list_orders(repo.home()),
            "log": log.log(repo.home(), "T0001"),
            "hook": staged(repo),
            "audit": audited(repo, "HEAD~2..HEAD"),
        }

    def results_whatever_the_cache():
        warm = results()
        for damage in (change_values, drop_rows, overwrite_pages, delete_state):
            damage(repo)
            assert results() == warm, damage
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
    assert shown == ["Reading the orders"] * 4


def lose_the_question(repo):
    """Returns the commit that loses it."""
    commit(repo, HEAD)
    commit(repo, HEAD + question(1))
    return commit(repo, HEAD)


def warnings(repo):
    return listing.list_orders(repo.home())[1]


def test_a_clone_that_is_deepened_finds_the_loss_below(repo, make_repo, monkeypatch):
    small_spans(monkeypatch)
    lose_the_question(repo)
    clone = make_repo("clone")
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), str(clone.root))
    assert warnings(clone) == []
    history = versions.History(clone.home().main)
    assert current.highest_ever(history, repo.path().name, "T0001", 0) == 0
    clone.git("fetch", "-q", "--unshallow")
    assert "has lost Q-1" in warnings(clone)[0]
    assert "Q-1" in clone.run("repair --dry-run").out
    clone.ask(questions={"question": "Another one?"})
    assert [each.number for each in clone.order().questions] == [1, 2]


@pytest.mark.parametrize("in_process", [False, True])
@pytest.mark.parametrize("means", ["replace", "graft"])
def test_a_graft_hides_a_loss_only_while_it_is_there(
    repo, monkeypatch, means, in_process
):
    small_spans(monkeypatch)
    monkeypatch.setattr(libgit2, "is_on", in_process)
    lost = lose_the_question(repo)
    kept = cache.Listing(repo.home())
    assert cache.losses(kept.rows())
    if means == "replace":
        repo.git("replace", "--graft", lost)
    else:
        repo.write(".git/info/grafts", f"{lost}\n")
    assert cache.losses(kept.rows()) == warnings(repo) == []
    repo.git("replace", "-d", lost, check=False)
    (repo.root / ".git/info/grafts").unlink(missing_ok=True)
    assert cache.losses(kept.rows()) == warnings(repo) != []


@pytest.mark.slow
@pytest.mark.parametrize("in_process", [False, True])
def test_the_index_is_the_same_however_it_grew(repo, monkeypatch, in_process):
    small_spans(monkeypatch)
    monkeypatch.setattr(libgit2, "is_on", in_process)
    chance = random.Random(1)
    main = repo.home().main
    commit(repo, HEAD)
    repo.git("branch", "side")
    branch, other = "main", "side"
    before = versions.History(main)
    lines_before = before.lines_of_id("T0001")
    for number in range(30):
        match chance.choice(["commit", "commit", "switch", "merge", "rewrite"]):
            case "commit":
                commit(repo, HEAD + question(number + 1))
            case "switch":
                branch, other = other, branch
                repo.git("switch", "-q", branch)
            case "merge":
                repo.git("merge", "-q", "--no-edit", "-Xtheirs", other)
            case "rewrite":
                repo.git("commit", "-q", "--amend", "-m", f"Again {number}")
                repo.git("reflog", "expire", "--expire=now", "--all")
                repo.git("prune")
        grown = versions.History(main)
        lines, touched = grown.lines_of_id("T0001"), grown.touched_since(before.tip)
        with monkeypatch.context() as patch:
            patch.setattr(state, "_run", lambda *_: [])
            patch.setattr(versions, "_FIRST_COMMITS", 100)
            assert lines == versions.History(main).lines_of_id("T0001")
        assert lines == lines_before or touched in (None, {repo.path().name})
        before, lines_before = grown, lines


def test_the_index_of_the_orders_own_branch_is_with_the_other_state(repo):
    repo.run("init --branch")
    repo.new()
    repo.ask()
    assert versions._SPANS.items(repo.home())
    assert not list((repo.root / ".git" / "worktrees").glob("*/ticketd/history*"))
    delete_state(repo)
    assert not versions._SPANS.items(repo.home())
    assert repo.order().questions


def test_a_first_list_reads_no_history_below_the_unfinished_orders(
    repo, monkeypatch, work_of
):
    small_spans(monkeypatch)
    done = HEAD.replace("IN_PROGRESS", "DONE")
    add_commits(repo, [*long_order(20), (PATH, done + question(1) + answer(1))])
    repo.new()
    before = repo.text("T0002")
    repo.ask("T0002")
    commit(repo, before, path=repo.path("T0002").relative_to(repo.root))
    delete_state(repo)
    found = []
    _, asked = work_of(lambda: found.extend(warnings(repo)))
    assert asked < 20
    [warning] = found
    assert "Q-1" in warning
    assert warning.endswith("ticketd repair T0002")
    rows = cache.Listing(repo.home()).rows()
    assert [row.id for row in cache.with_losses(rows)] == ["T0001", "T0002"]


def test_a_prepared_history_is_not_read_again(repo, work_of):
    add_commits(repo, long_order(10))
    main = repo.home().main
    assert work_of(lambda: versions.prepare(main))[1] > 20
    assert work_of(lambda: versions.prepare(main)) == (0, 0)
    assert work_of(lambda: versions.order_ids(main))[1] == 0


def test_a_process_that_lives_long_polls_without_git(repo, work_of, monkeypatch):
    monkeypatch.setattr(libgit2, "is_on", True)
    repo.new()
    repo.ask()
    kept = cache.Listing(repo.home())
    kept.rows()
    repo.answer()
    rows = []
    assert work_of(lambda: rows.extend(kept.rows())) == (0, 0)
    assert rows[0].order().questions[0].answer


def test_a_shallow_history_is_not_taken_for_a_rewritten_one(repo, make_repo):
    old = commit(repo, HEAD + question(1))
    clone = make_repo("clone")
    repo.git("clone", "-q", repo.root.as_uri(), str(clone.root))
    commit(repo, HEAD + question(1) + answer(1))
    new = commit(repo, HEAD + question(1) + answer(1) + question(2))
    clone.git("fetch", "-q", "--depth=1")
    history = objects.GitProgram(clone.root)
    assert not history.leads_to(old, new)
    assert not history.is_rewrite(old, new)
    assert objects.GitProgram(repo.root).is_rewrite(new, old)


@pytest.mark.slow
def test_a_clone_that_is_made_shallow_goes_on_with_its_remote(pair):
    one, other = pair
    one.ask()
    one.answer()
    one.ask(questions={"question": "And then?"})
    branch = other.home().settings.branch
    other.git("fetch", "-q", "--depth=1", "origin", branch)
    assert other.git("rev-parse", "--is-shallow-repository") == "true"
    other.ask(questions={"question": "A third?"})
    assert [each.number for each in other.order().questions] == [1, 2, 3]


def test_a_first_write_reads_the_history_before_it_takes_the_lock(repo, monkeypatch):
    add_commits(repo, long_order(10))
    write_lock, steps = repo.home().lock_path("write"), walks.steps
    read = {True: 0, False: 0}

    def counting(root, commits, folder):
        read[lock.is_held(write_lock)] += len(commits)
        return steps(root, commits, folder)

    monkeypatch.setattr(walks, "steps", counting)
    repo.ask()
    assert read[False] > 20
    assert read[True] <= 1


def test_the_database_may_go_in_the_middle_of_a_read(repo, monkeypatch):
    small_spans(monkeypatch)
    add_commits(repo, long_order(10))
    history = versions.History(repo.home().main)
    expected = history.lines_of_id("T0001")
    run, calls = state._run, []

    def damaging(*args):
        calls.append(args)
        if len(calls) == 2:
            overwrite_pages(repo)
        if len(calls) == 6:
            delete_state(repo)
        return run(*args)

    monkeypatch.setattr(state, "_run", damaging)
    assert history.lines_of_id("T0001") == expected
    assert len(calls) > 6
