"""A developer's day of git beside three workers, with the orders on their branch."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import program, until


class Worker:
    def __init__(self, repo, order_id):
        self.repo = repo
        self.order_id = order_id
        self.rounds = 0

    def work(self, evening):
        pinned = {"CT_HOME": str(self.repo.root / ".ticketd")}
        for number in itertools.count(1):
            question = {"question": f"Step {number}?", "options": ["Yes", "No"]}
            self.repo.run(f"ask {self.order_id}", question, env=pinned)
            waiter = self.repo.spawn(f"wait {self.order_id} --json", env=pinned)
            self.repo.answer(self.order_id, number)
            assert waiter.result().json["status"] == "answered"
            self.rounds = number
            if evening.is_set():
                return


def change(repo, path, content):
    repo.write(path, content)
    repo.commit(f"Change {path}")


def day(repo):
    """Yields in each state of the repository that ticketd once could not work in."""
    repo.git("switch", "-qc", "feature")
    for number in range(3):
        change(repo, "app.py", f"print({number})\n")
    stop_first = {"GIT_SEQUENCE_EDITOR": "sed -i.bak 1s/pick/edit/"}
    repo.git("rebase", "-qi", "main", env=stop_first)
    yield "rebase"
    repo.git("rebase", "--continue")

    repo.git("bisect", "start", "feature", "main")
    yield "bisect"
    repo.git("bisect", "reset")

    repo.write("app.py", "half done\n")
    repo.write("notes.txt", "untracked\n")
    repo.git("stash", "-q", "--all")
    repo.git("switch", "-q", "before-the-move")
    yield "stash, on a branch that has the old folder"
    repo.git("switch", "-q", "main")

    change(repo, "app.py", "print('main')\n")
    repo.git("merge", "feature", check=False)
    yield "conflict"
    repo.git("merge", "--abort")

    repo.git("merge", "-q", "--squash", "-Xtheirs", "feature")
    yield "squash"
    repo.git("commit", "-q", "--no-edit")
    assert "Squashed commit" in repo.git("log", "-1")

    repo.git("lfs", "track", "*.bin")
    change(repo, "model.bin", b"\0weights")
    repo.git("push", "-q", "origin", "main", "feature")
    repo.git("clean", "-qffdx", check=False)  # A worker may be writing there.
    yield "clean"


@pytest.mark.slow
def test_no_ask_fails_and_no_code_branch_gets_a_commit(repo, make_repo):
    program("git-lfs")
    origin = make_repo("origin.git")
    repo.git("init", "-q", "--bare", str(origin.root))
    repo.git("remote", "add", "origin", origin.root.as_uri())
    repo.git("lfs", "install", "--skip-repo")
    workers = [Worker(repo, repo.new(f"Part {number}")) for number in range(3)]
    repo.git("branch", "before-the-move")
    repo.run("init --branch --hosts none")
    moved = repo.head()

    evening = threading.Event()
    with ThreadPoolExecutor(3) as pool:
        running = [pool.submit(each.work, evening) for each in workers]
        try:
            for _ in day(repo):
                await_an_ask(repo, running)
        finally:
            evening.set()
        for each in running:
            each.result()

    code = ["main", "feature", "before-the-move", f"^{moved}"]
    assert repo.git("log", "--grep=Ticketd-Event", *code) == ""
    assert repo.git("status", "--porcelain") == ""
    assert [path.read_bytes() for path in lfs_objects(origin)] == [b"\0weights"]
    for worker in workers:
        questions = repo.order(worker.order_id).questions
        assert [each.undelivered for each in questions] == [False] * worker.rounds
    repo.run("audit")


def await_an_ask(repo, running):
    def asks():
        return repo.git("rev-list", "--count", "--grep= ask Q-", "ticketd/orders")

    before = asks()
    until(lambda: asks() != before or any(each.done() for each in running), 90)


def lfs_objects(origin):
    return [path for path in origin.root.glob("lfs/objects/**/*") if path.is_file()]
