import shlex
import subprocess

import pytest

from tests.results import branches, code, done, state, tip
from tests.spec.pages import table
from tests.support import posix_only, program
from ticketd.errors import Refused
from ticketd.morning import land, plan
from ticketd.protocol.runs import landing

pytestmark = posix_only("the checks and hooks are shell scripts")


def left(outcome):
    return {each["id"]: each["why"] for each in outcome["left"]}


def hook(repo, name, script, folder=".git/hooks"):
    repo.write(f"{folder}/{name}", f"#!/bin/sh\n{script}\n")
    (repo.root / folder / name).chmod(0o755)


def checking(script):
    return ["land", "--json", "--check", shlex.join(["sh", "-c", script])]


def test_the_spec_prints_the_table():
    printed = [row["It is left when"] for row in table("results.md", "It is left when")]
    assert printed == [row.when.strip("`") for row in landing.LEFT]


def test_git_log_explains_the_code(repo):
    done(repo, {"a": "1\n"}, "Export invoices", report="# Result\n\nOne file a month.")
    repo.run("reopen T0001 --by user", "Ask first")
    repo.run("start T0001")
    repo.ask()
    repo.answer()
    order, trailer = repo.order(), ("Ticketd-Result", "T0001 abc")
    assert landing.message(order, order.report.text, trailer, squash=False) == (
        "Merge T0001: Export invoices\n\n# Result\n\nOne file a month.\n\n"
        "Decisions:\n- Round half up, or truncate?\n"
        "  Half up: As the ledger does (by the user)\n\nTicketd-Result: T0001 abc\n"
    )


def test_an_answer_in_own_words_lands_with_the_options_that_it_may_name(repo):
    repo.new()
    repo.ask()
    repo.answer(letters="", text="a, but to the cent")
    assert (
        "    [A] Half up\n    [B] Truncate\n  a, but to the cent (by the user)\n"
        in landing.message(repo.order(), "", ("Ticketd-Result", "T0001 abc"), False)
    )


def test_all_that_is_ready_lands_once_and_the_branches_go(repo):
    repo.config(check="test -f README.md")
    done(repo, {"a": "1\n"}, "First")
    done(repo, {"a": "2\n"}, "Second", after=["T0001"])
    done(repo, {})
    done(repo, {"p": "half\n"}, status="PARTIAL")
    before, second = repo.head(), tip(repo, "T0002")
    assert "T0002  Second" in repo.run("land --dry-run").out
    assert repo.head() == before
    outcome = repo.json("land")
    assert (outcome["landed"], outcome["commit"]) == (["T0001", "T0002"], repo.head())
    assert left(outcome)["T0003"] == "no change"
    assert "PARTIAL" in left(outcome)["T0004"]
    subjects = repo.git("log", "--first-parent", "--format=%s", f"{before}..")
    assert subjects == "Merge T0002: Second\nMerge T0001: First"
    trailer = repo.git("log", "-1", "--format=%(trailers:key=Ticketd-Result,valueonly)")
    assert trailer == f"T0002 {second}"
    assert (repo.root / "a").read_text() == "2\n"
    assert repo.git("status", "--porcelain") == ""
    assert branches(repo) == ["work/T0004"]
    assert state(repo, "T0001") == "landed"
    assert repo.json("land T0001")["commit"] is None
    assert repo.json("land T0004")["landed"] == ["T0004"]


def test_a_squash_has_the_same_trees_and_a_dependant_can_follow_it(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"a": "2\n"}, after=["T0001"])
    before = repo.head()
    repo.run("land --branch merged")
    assert repo.head() == before
    assert state(repo, "T0001") == "ready"
    assert repo.json("land T0001 --squash")["landed"] == ["T0001"]
    assert repo.json("land --squash")["landed"] == ["T0002"]
    trees = ("log", "--first-parent", "--format=%T")
    assert repo.git(*trees, "main") == repo.git(*trees, "merged")
    assert repo.git("rev-list", "--count", f"{before}..main") == "2"


def test_what_is_left_out_lands_through_no_other_order(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"}, after=["T0001"])
    done(repo, {"c": "3\n"}, after=["T0001"])
    done(repo, {"d": "4\n"})
    done(repo, {"e": "5\n"})
    assert repo.run("land T0002 --except T0001 --json", code=3).error == "not-ready"
    outcome = repo.json("land --except T0001 T0004")
    assert outcome["landed"] == ["T0005"]
    assert left(outcome)["T0002"] == "it needs T0001"
    assert code(repo) == ["README.md", "e"]
    assert repo.json("land T0002")["landed"] == ["T0001", "T0002"]


def test_a_conflict_is_left_and_no_marker_is_committed(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"a": "2\n"})
    before = repo.head()
    assert repo.run("land T0001 T0002 --json", code=3).error == "not-ready"
    assert repo.head() == before
    outcome = repo.json("land")
    assert "conflicts with T0001 in a. It needs a fit" in left(outcome)["T0002"]
    assert repo.git("show", "main:a") == "1"
    assert branches(repo) == ["work/T0002"]
    assert state(repo, "T0002") != "landed"


def test_a_failed_check_records_no_merge_and_deletes_no_branch(repo):
    repo.config(check="true")
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"})
    before = repo.head()
    ran = repo.run(checking("echo too many; ! cat a b"), code=3)
    assert ran.error == "check-failed"
    assert "too many" in ran.json["error"]["message"]
    repo.git("config", "--unset", "ticketd.check")
    assert "knows no check" in repo.run("land", code=3).err
    assert (repo.head(), len(branches(repo))) == (before, 2)
    assert state(repo, "T0001") == "ready"


def test_a_check_that_names_the_order_runs_for_each(repo):
    done(repo, {"T0001": "1\n"})
    done(repo, {"other": "2\n"})
    assert (
        repo.run(checking('test -f "$TICKETD_ORDER"'), code=3).error == "check-failed"
    )
    repo.run("cancel T0002")
    assert repo.run(checking('test -f "$TICKETD_ORDER"')).json["landed"] == ["T0001"]


def test_a_report_cannot_make_another_order_count_as_landed(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"}, report=f"Ticketd-Result: T0001 {tip(repo, 'T0001')}")
    repo.run("land T0002")
    assert state(repo, "T0001") == "ready"


def test_only_the_user_lands_and_only_what_is_checked_and_fresh(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"}, after=["T0001"])
    for role in "worker", "tower":
        ran = repo.run("land --json", code=3, env={"TICKETD_ROLE": role})
        assert ran.error == "wrong-role"
    repo.git("switch", "-q", "work/T0001")
    repo.write("a", "by hand\n")
    repo.commit()
    repo.git("switch", "-q", "main")
    why = left(repo.json("land"))
    assert why["T0001"].startswith("unchecked") and why["T0002"].startswith("stale")
    assert code(repo) == ["README.md"]


# The user's checkout


def test_staged_and_uncommitted_work_is_kept(repo):
    done(repo, {"a": "1\n"})
    repo.write("README.md", "staged\n")
    repo.git("add", "README.md")
    repo.write("README.md", "edited\n")
    repo.write("notes", "mine\n")
    status = repo.git("status", "--porcelain")
    repo.run("land")
    assert repo.git("status", "--porcelain") == status
    assert repo.git("show", ":README.md") == "staged"
    assert (repo.root / "README.md").read_text() == "edited\n"


@pytest.mark.parametrize("path", ["README.md", "new", ".env", "build"])
def test_work_that_is_in_the_way_stops_it(repo, path):
    done(repo, dict.fromkeys(["README.md", "new", ".env", "build/x"], "theirs\n"))
    repo.write(".git/info/exclude", ".env\nbuild\n")
    repo.write(path, "mine\n")
    before = repo.head()
    assert path in repo.run("land", code=3).err
    assert (repo.head(), branches(repo)) == (before, ["work/T0001"])
    assert (repo.root / path).read_text() == "mine\n"


def test_the_base_may_be_in_another_worktree_or_in_none(repo, tmp_path):
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"})
    repo.git("switch", "-qc", "feature")
    repo.run("land T0001")
    assert code(repo) == ["README.md", "a"]
    other = tmp_path / "other"
    repo.git("worktree", "add", "-q", str(other), "main")
    repo.run("land")
    assert (other / "b").exists()
    assert repo.git("-C", str(other), "status", "--porcelain") == ""
    assert code(repo, "feature") == ["README.md"]
    assert repo.git("status", "--porcelain") == ""


def test_a_base_that_moves_during_the_check_is_checked_again(repo, tmp_path):
    done(repo, {"a": "1\n"})
    runs, root = tmp_path / "runs", repo.root
    colleague = f"cd {root}; touch late; git add late; git commit -qm Late"
    repo.run(checking(f"echo >> {runs}; test -f late || ({colleague})"))
    assert code(repo) == ["README.md", "a", "late"]
    assert runs.read_text() == "\n\n"


def test_only_what_was_shown_lands(repo):
    done(repo, {"a": "1\n"})
    shown = plan.make(repo.home(), plan.Request())
    done(repo, {"b": "2\n"})
    assert land.land(repo.home(), shown).plan.stack.ids == ["T0001"]
    shown = plan.make(repo.home(), plan.Request())
    repo.run("cancel T0002")
    with pytest.raises(Refused, match="T0002 can no longer land"):
        land.land(repo.home(), shown)
    assert code(repo) == ["README.md", "a"]


# Hooks and signing


def test_the_users_hooks_apply_but_none_that_a_result_has_changed(repo, tmp_path):
    ran = tmp_path / "ran"
    hook(repo, "commit-msg", 'echo "Reviewed: yes" >> "$1"', ".hooks")
    inspect = f"git diff --cached --name-only >> {ran}; git checkout -q -- .; sh lint"
    hook(repo, "pre-merge-commit", inspect, ".hooks")
    hook(repo, "post-merge", f"echo after >> {ran}", ".hooks")
    repo.write("lint", f"echo lint >> {ran}\n")
    repo.commit()
    changed = f"#!/bin/sh\necho changed >> {ran}\n"
    done(repo, {".hooks/commit-msg": changed, "lint": changed})
    done(repo, {"b": "2\n"})
    repo.git("config", "core.hooksPath", ".hooks")
    repo.run("land")
    staged = [".hooks/commit-msg", "b", "lint"]
    assert ran.read_text().split() == [*staged, "lint", "after"]
    assert repo.git("log", "-1", "--format=%B").endswith("Reviewed: yes")
    assert len(repo.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("name", ["pre-commit", "commit-msg"])
def test_a_hook_can_refuse(repo, name):
    done(repo, {"a": "1\n"})
    hook(repo, name, "echo Not today; exit 1")
    before = repo.head()
    assert "Not today" in repo.run("land --squash", code=3).err
    assert (repo.head(), branches(repo)) == (before, ["work/T0001"])
    assert repo.json("land --squash --no-verify")["landed"] == ["T0001"]


def test_the_commits_are_signed(repo, tmp_path):
    done(repo, {"a": "1\n"})
    key = tmp_path / "key"
    repo.git("config", "gpg.format", "ssh")
    repo.git("config", "user.signingKey", str(key))
    repo.git("config", "commit.gpgSign", "true")
    repo.run("land", code=6)
    assert code(repo) == ["README.md"]
    keygen = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key]
    subprocess.run(keygen, check=True)
    repo.run("land --squash")
    assert "gpgsig" in repo.git("cat-file", "commit", "main")


# Merged by others


@pytest.mark.parametrize("squash", ["", "--squash"])
@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "mended squash"])
def test_a_merged_pull_request_counts_as_landed(repo, method, squash):
    done(repo, {"a": "1\n"})
    done(repo, {"a": "2\n"}, after=["T0001"])
    done(repo, {"b": "3\n"})
    repo.run(f"land --branch night {squash}")
    assert repo.run("land --branch night --json", code=3).error == "conflict"
    repo.write("other", "A colleague's\n")
    repo.commit()
    if method == "mended squash":
        repo.git("switch", "-q", "night")
        repo.write("b", "as the reviewer wants it\n")
        repo.commit()
        repo.git("switch", "-q", "main")
    if method == "rebase":
        repo.git("rebase", "-q", "main", "night")
        repo.git("switch", "-q", "main")
    if method.endswith("squash"):
        repo.git("merge", "--squash", "night")
        repo.commit("The night")
    else:
        repo.git("merge", "-q", "--no-edit", "night")
    outcome = repo.json("land")
    assert (outcome["landed"], outcome["left"], branches(repo)) == ([], [], [])
    repo.git("branch", "-qD", "night")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    assert [state(repo, f"T000{number}") for number in (1, 2, 3)] == ["landed"] * 3
