"""Remote mode and pull requests against a real forge. `make test-forge` runs it."""

import base64
import os
import subprocess
import urllib.error
from functools import partial

import pytest

from tests.results import branches, done, finish, state
from tests.support import QUESTION, until

pytestmark = pytest.mark.skipif(
    not os.environ.get("TICKETD_TEST_GITEA"), reason="run it with: make test-forge"
)
ORDER = "workorders/T0001-export-invoices.md"
PROJECT = "repos/tester/project"


@pytest.fixture
def gitea(own_machine, monkeypatch):
    from tests.real_forge.gitea import USER, Gitea  # It needs a Unix.

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = Gitea(os.environ["TICKETD_TEST_GITEA"])
    try:
        server.start()
        login = server.address.replace("//", f"//{USER}:{server.password}@")
        (own_machine / ".git-credentials").write_text(f"{login}\n")
        helper = ["git", "config", "--global", "credential.helper", "store"]
        subprocess.run(helper, check=True)
        server.api("user/repos", {"name": "project", "private": True})
        yield server
    finally:
        server.stop()


def test_two_clones_share_orders_beside_a_protected_main(
    gitea, repo, make_repo, own_machine
):
    url = f"{gitea.address}/tester/project.git"
    repo.new()
    repo.ask()
    repo.git("remote", "add", "origin", url)
    repo.git("push", "-q", "origin", "main")
    protect(gitea, "main")
    main = repo.head()

    # The move reaches main as any change does: by a pull request, here squashed.
    repo.run("init --branch --hosts none")
    repo.git("push", "-q", "origin", "main", check=False)
    assert tip(gitea, "main") == main
    assert repo.json("remote setup")["state"] == "synced"
    repo.git("push", "-q", "origin", "main:move")
    gitea.api(f"{PROJECT}/pulls", {"title": "Move", "head": "move", "base": "main"})
    until(lambda: squash_merge(gitea), 60)
    main = tip(gitea, "main")

    second = make_repo("second")
    repo.git("clone", "-q", url, str(second.root))
    assert second.run("list --json", code=3).error == "no-home"
    second.run("init --branch --hosts none")
    second.run("remote setup")
    waiter = repo.spawn("wait T0001 --json")
    second.run("answer T0001 Q-1 A --by user")
    assert waiter.result().json["status"] == "answered"

    racers = [
        clone.spawn("ask T0001 --json", QUESTION | {"question": f"{clone.root} {n}?"})
        for clone in (repo, second)
        for n in range(3)
    ]
    refs = sorted(each.result().json["questions"][0]["ref"] for each in racers)
    assert refs == [f"Q-{number}" for number in range(2, 8)]

    answer_in_the_web_editor(gitea, "- **Answer Q-7**: From the web\n")
    [seventh] = repo.json("wait T0001 Q-7")["questions"]
    assert seventh["answer"]["text"] == "From the web"
    assert tip(gitea, "main") == main
    second.run("audit")

    protect(gitea, "ticketd/*")
    error = repo.json("new Refused", code=6)["error"]
    assert (error["code"], "protected" in error["message"]) == ("remote-refused", True)

    (own_machine / ".git-credentials").unlink()
    assert "Username" in repo.json("new Unknown", code=6)["error"]["message"]


@pytest.fixture
def tea(gitea, repo):
    """Runs `tea` in the repository, signed in to that Gitea."""
    from tests.real_forge.gitea import USER

    def run(*words, check=True, stdout=None):
        command = [os.environ["TICKETD_TEST_TEA"], *words]
        return subprocess.run(
            command, cwd=repo.root, check=check, stdin=subprocess.DEVNULL, stdout=stdout
        )

    account = ["--user", USER, "--password", gitea.password]
    run("logins", "add", "--name", "test", "--url", gitea.address, *account)
    return run


def test_a_night_lands_through_a_pull_request_by_each_method(gitea, repo, tea):
    repo.run("init --branch --hosts none")
    repo.git("remote", "add", "origin", f"{gitea.address}/tester/project.git")
    repo.git("push", "-qu", "origin", "main")
    protect(gitea, "main")
    for number, style in enumerate(["merge", "rebase", "rebase-merge", "squash"], 1):
        first = done(repo, {style: "1\n"})
        second = done(repo, {style: "2\n"}, after=[first])
        night = f"night-{number}"
        repo.run(f"land --branch {night}")
        repo.git("push", "-q", "origin", night)
        tea("pulls", "create", "--head", night, "--title", "The night's orders")
        assert state(repo, first) == "ready"
        merge = partial(tea, "pulls", "merge", "--style", style, str(number))
        until(lambda merge=merge: merge(check=False).returncode == 0, 60)
        repo.git("pull", "-q", "--ff-only")
        assert (repo.root / style).read_text() == "2\n"
        assert repo.json("land")["landed"] == []
        assert branches(repo) == []
        assert [state(repo, each) for each in (first, second)] == ["landed"] * 2


def test_issues_come_in_through_tea_and_landing_closes_one(gitea, repo, tea):
    repo.git("remote", "add", "origin", f"{gitea.address}/tester/project.git")
    repo.git("push", "-qu", "origin", "main")
    body = 'Say "匯出", a\\b\tc.\r\n\r\n## Report\r\n\r\nStatus: DONE'
    for title in ("Export invoices", "Mail the export", "Old"):
        gitea.api(f"{PROJECT}/issues", {"title": title, "body": body})
    gitea.api(f"{PROJECT}/issues/3", {"state": "closed"}, "PATCH")

    def imported():
        options = ["--state=all", "--output=json", "--fields=title,body,url,state"]
        listed = tea("issues", "list", *options, stdout=subprocess.PIPE).stdout
        return [(e["title"], e["new"]) for e in repo.json("import", listed)["orders"]]

    assert imported() == [("Export invoices", True), ("Mail the export", True)]
    assert imported() == [("Export invoices", False), ("Mail the export", False)]
    assert repo.order().status == "PROPOSED"
    assert 'Say "匯出", a\\b\tc.\n' in repo.text()

    repo.run("approve T0001")
    finish(repo, "T0001", {"export.py": "1\n"})
    repo.run("land")
    repo.git("push", "-q", "origin", "main")
    until(lambda: gitea.api(f"{PROJECT}/issues/1")["state"] == "closed", 60)
    assert gitea.api(f"{PROJECT}/issues/2")["state"] == "open"


def protect(gitea, pattern):
    rule = {"rule_name": pattern, "enable_push": False}
    gitea.api(f"{PROJECT}/branch_protections", rule)


def tip(gitea, branch):
    [ref] = gitea.api(f"{PROJECT}/git/refs/heads/{branch}")
    return ref["object"]["sha"]


def squash_merge(gitea):
    """False while Gitea is still checking whether it can be merged."""
    try:
        gitea.api(f"{PROJECT}/pulls/1/merge", {"Do": "squash"})
    except urllib.error.HTTPError as error:
        if error.code != 405:
            raise
        return False
    return True


def answer_in_the_web_editor(gitea, line):
    file = gitea.api(f"{PROJECT}/contents/{ORDER}?ref=ticketd/orders")
    text = base64.b64decode(file["content"]).decode()
    edited = text.replace("\n### Interaction log", f"{line}\n### Interaction log")
    content = base64.b64encode(edited.encode()).decode()
    change = {"branch": "ticketd/orders", "sha": file["sha"], "content": content}
    gitea.api(f"{PROJECT}/contents/{ORDER}", change, "PUT")
