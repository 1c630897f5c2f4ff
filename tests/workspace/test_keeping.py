"""DONE means that the work is on the branch, and nothing is thrown away."""

import shutil
import subprocess

import pytest

from tests.night import Agent, causes, until_parked, warnings
from tests.support import Repo, program
from ticketd.workspace import places

pytestmark = pytest.mark.slow


def hook(repo, name, text):
    repo.write(f".git/hooks/{name}", f"#!/bin/sh\n{text}\n")
    (repo.root / ".git/hooks" / name).chmod(0o755)


def files_kept(repo, order_id="T0001"):
    folder = places.kept(repo.home(), order_id)
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in found}


def test_an_ignored_result_is_there_in_the_morning_and_caches_are_not(repo):
    repo.write(".gitignore", "out/\n.env\n")
    repo.commit()
    repo.new()
    agent = Agent(
        repo,
        """mkdir __pycache__; touch __pycache__/x.pyc out/coverage
        echo 42 > out/result.csv; echo KEY=1 >> .env; finish""",
    )
    setup = "sh -c 'mkdir out; touch out/built .env'"
    said = agent.work(f'--setup "{setup}" --check "touch out/coverage"').out
    assert files_kept(repo) == {"out/result.csv": "42\n", ".env": "KEY=1\n"}
    assert "no change" in said and "merged" not in said
    assert str(places.kept(repo.home(), "T0001")) in said
    assert "files that the set-up made: .env" in warnings(repo)


def test_an_unfinished_result_keeps_its_commits_and_its_drafts(repo):
    repo.new()
    script = "save; echo half >> README.md; finish --status PARTIAL"
    Agent(repo, script).work(code=5)
    assert repo.git("show", "work/T0001:T0001.txt") == "T0001"
    assert files_kept(repo) == {"README.md": "A project.\nhalf\n"}


def test_work_in_the_stash_is_sent_back_and_the_users_stash_is_safe(repo):
    repo.new()
    repo.write("README.md", "My draft\n")
    repo.git("stash")
    script = """if [ $try = 1 ]; then git stash pop; echo x > new; git stash -u
      else git stash pop; save; fi; finish"""
    Agent(repo, script).work()
    assert causes(repo) == ["there is work in the stash"]
    changed = repo.git("diff", "--name-only", "HEAD...work/T0001").split()
    assert changed == ["T0001.txt", "new"]
    assert repo.git("show", "stash:README.md") == "My draft"


def test_commits_beside_the_branch_are_kept_and_named(repo):
    repo.new()
    script = "git switch -qc side; save side; git switch -q work/$id; save; finish"
    Agent(repo, script).work()
    [ref] = repo.git("for-each-ref", "--format=%(refname)", "refs/ticketd/kept").split()
    assert repo.git("show", f"{ref}:side") == "T0001"
    assert ref in warnings(repo)


def test_a_branch_that_has_dropped_its_dependency_is_sent_back(repo):
    repo.new()
    repo.run("new Second --after T0001")
    script = "[ $id.$try != T0002.1 ] || git reset -q --hard main; save; finish"
    Agent(repo, script).work()
    assert causes(repo, "T0002") == ["its branch does not hold the work of T0001"]
    assert repo.git("show", "work/T0002:T0001.txt") == "T0001"


def test_work_in_the_users_checkout_is_named(repo):
    repo.write("mine.txt", "From before\n")
    repo.new()
    Agent(repo, 'echo x >> "$TICKETD_CHECKOUT/README.md"; finish').work()
    assert warnings(repo).endswith("its branch lacks them: README.md")


def test_an_untouched_form_is_no_report(repo):
    form = "## 回報區\n\n> 以下由 sub-session 填寫\n\n### 完成狀態\nDONE / FAILED\n"
    heading = "---\nid: T0001\ntitle: Export\nstatus: PENDING\n---\n# Export\n\n"
    repo.write(f"{repo.folder}/T0001-export.md", heading + form)
    repo.commit()
    Agent(repo, "save; [ $try = 1 ] && ticketd finish $id || finish").work()
    assert causes(repo) == ["the report is empty"]


def test_a_change_to_the_orders_is_sent_back(repo):
    repo.new()
    script = """if [ $try = 1 ]; then save workorders/note.md
      else rm workorders/note.md; save; fi; finish"""
    Agent(repo, script).work()
    assert causes(repo) == ["its branch changes the orders: workorders/note.md"]


def test_commits_have_the_users_identity_and_name_their_order(repo):
    repo.git("config", "user.name", 'Local "Nick" Name')
    repo.write(".gitignore", ".hooks/\n")
    repo.commit()
    repo.new()
    repo.write(".hooks/commit-msg", '#!/bin/sh\necho "Hooked: yes" >> "$1"\n')
    (repo.root / ".hooks/commit-msg").chmod(0o755)
    repo.git("config", "core.hooksPath", ".hooks")
    agent = Agent(
        repo, 'env -u CT_HOME ticketd show $id > "$notes/shown"; save; finish'
    )
    agent.work()
    assert repo.git("log", "-1", "--format=%an%n%b", "work/T0001").split("\n") == [
        'Local "Nick" Name',
        "Work-Order: T0001",
        "Hooked: yes",
    ]
    assert "IN_PROGRESS" in (agent.notes / "shown").read_text()


def test_a_failing_post_checkout_hook_does_not_end_the_night(repo):
    repo.new()
    hook(repo, "post-checkout", "test -f ready")
    said = Agent(repo).work("--setup 'touch ready' --check true").err
    assert "post-checkout hook has failed until the set-up had run" in said


def test_a_workspace_is_set_up_again_for_new_commits_of_a_dependency(repo):
    repo.new()
    repo.run("new Second --after T0001")
    script = """cat seen > "$notes/$id.$try.seen"; save $id.$try.txt; finish"""
    agent = Agent(repo, script)
    repo.write(".gitignore", "seen\n")
    repo.commit()
    setup = "--setup \"sh -c 'ls > seen'\""
    agent.work(setup)
    repo.run("reopen T0001 --by user", "Once more")
    agent.work(setup)
    assert "T0001.2.txt" in (agent.notes / "T0002.2.seen").read_text()


def test_a_submodule_is_filled_and_its_commits_are_kept(repo, tmp_path):
    library = Repo(tmp_path / "library").init()
    allow = ("-c", "protocol.file.allow=always")
    repo.git(*allow, "submodule", "add", "-q", str(library.root), "lib")
    repo.commit()
    repo.new()
    script = """if [ $try = 1 ]; then echo fixed > lib/README.md
      else git -C lib commit -qam Fix; save; fi; finish"""
    Agent(repo, script).work("--check 'test -s lib/README.md'")
    assert causes(repo) == ["the workspace has uncommitted work"]
    assert "moves the submodule lib" in warnings(repo)
    repo.git("merge", "-q", "--no-edit", "work/T0001")
    repo.git("submodule", "update", "-q")
    assert (repo.root / "lib/README.md").read_text() == "fixed\n"


def test_a_nested_repository_is_sent_back(repo):
    repo.new()
    script = """if [ $try = 1 ]; then git init -q app; (cd app; save)
      else git rm -q --cached app; rm -rf app/.git; fi; save; finish"""
    Agent(repo, script).work()
    assert "app is a repository of its own" in causes(repo)[0]
    assert repo.git("show", "work/T0001:app/T0001.txt") == "T0001"


def test_large_files_work_and_are_kept(repo):
    program("git-lfs")
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.write("old.bin", "Old\n")
    repo.commit()
    repo.new()
    check = "sh -c 'grep Old old.bin && { [ ! -f new.bin ] || grep Older new.bin; }'"
    agent = Agent(repo, 'save new.bin "$(cat old.bin)er"; finish')
    agent.work(f'--check "{check}"')
    assert "oid sha256" in repo.git("show", "work/T0001:new.bin")
    repo.git("merge", "-q", "--no-edit", "work/T0001")
    assert (repo.root / "new.bin").read_text() == "Older\n"


def test_a_workspace_outlasts_a_clean_and_its_vanishing_is_told(repo):
    repo.new()
    agent = Agent(repo, "save $try.txt; [ $try = 1 ] && ask || finish")
    night = agent.spawn()
    until_parked(repo)
    repo.git("clean", "-ffdxq")
    path = places.existing(repo.home(), "T0001")
    assert not path.is_relative_to(repo.root)
    shutil.rmtree(path)
    repo.answer()
    night.result()
    assert "workspace has vanished" in agent.brief(attempt=2)
    assert "vanished" in warnings(repo)
    assert repo.git("show", "work/T0001:1.txt") == "T0001"


def test_the_users_commits_on_the_branch_of_a_parked_order_are_not_lost(repo, tmp_path):
    repo.new()
    night = Agent(repo, "save $try.txt; [ $try = 1 ] && ask || finish").spawn()
    until_parked(repo)
    beside = Repo(tmp_path / "beside")
    repo.git("worktree", "add", "-q", str(beside.root), "work/T0001")
    beside.write("mine.txt", "Mine\n")
    beside.commit()
    repo.git("worktree", "remove", str(beside.root))
    repo.answer()
    night.result()
    changed = repo.git("diff", "--name-only", "HEAD...work/T0001").split()
    assert changed == ["1.txt", "2.txt", "mine.txt"]


def test_an_order_goes_on_from_its_worktree_with_the_uncommitted_work(repo):
    repo.new()
    begin = "echo a > a; git add a; git commit -qm A; echo b > b; rm README.md"
    repo.run(["run", "T0001", "--worktree", "--", "sh", "-c", begin], code=None)
    night = Agent(repo).spawn("T0001")
    until_parked(repo)
    repo.answer(letters="A", text="")
    night.result()
    changed = repo.git("diff", "--name-status", "HEAD...work/T0001").split()
    assert changed == ["D", "README.md", "A", "T0001.txt", "A", "a", "A", "b"]
    assert not (repo.root / ".worktrees/T0001").exists()


def test_a_recorded_resolution_does_not_settle_a_conflict_unseen(repo):
    repo.git("config", "rerere.enabled", "true")
    repo.git("config", "rerere.autoUpdate", "true")
    repo.new()
    repo.new("Second")
    agent = Agent(repo, "save same.txt; finish")
    agent.work()
    repo.git("switch", "-q", "--detach", "work/T0001")
    subprocess.run(["git", "merge", "work/T0002"], cwd=repo.root, capture_output=True)
    repo.write("same.txt", "Both\n")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.run("new Third --after T0001 --after T0002")
    agent.work()
    assert "with conflicts in same.txt" in agent.brief("T0003")
