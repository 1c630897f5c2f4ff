"""Workers in worktrees who save stale copies of their orders, a Tower, and someone who
commits other files, while the daemon is killed again and again.
"""

import random
import shlex
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.support import until
from ticketd.errors import TicketdError
from ticketd.ops.answering import decide
from ticketd.protocol.model import Answered, By, Receipt
from ticketd.protocol.reading import read
from ticketd.store.orders import locate


def _save_stale(path, copy, turn):
    """As an editor does: all of it, whatever has been written there since."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(copy + b"\nWorked %d.\n" % turn)
    draft.replace(path)


def _worker(repo, order_id, tree, over):
    received = []
    path = repo.path(order_id)
    while not over.is_set():
        text = f"{order_id} asks {len(received) + 1}?"
        copy = path.read_bytes()
        running = repo.spawn(f"ask {order_id} --json", {"question": text}, cwd=tree)
        ran = running.result(None)
        while ran.code in (0, 4) and ran.json["status"] == "pending":
            running.close()
            _save_stale(path, copy, len(received))
            running = repo.spawn(
                f"wait {order_id} {ran.json['questions'][0]['ref']} --for 60 --json",
                cwd=tree,
            )
            ran = running.result(None)
        running.close()
        if ran.code != 6:  # "Try again" repeats the same question.
            [question] = ran.json["questions"]
            assert (ran.code, question["answer"]["text"]) == (0, f"To: {text}"), ran
            received.append(text)
            _save_stale(path, copy, len(received))
    return received


def _tower(repo, done):
    """It sleeps unless woken, and answers only what was in HEAD at that moment.

    A wake-up too early stalls a worker.
    """
    handled = 0
    while not done.is_set():
        for line in repo.wakes[handled:]:
            commit, order_id, _ = line.split()
            file = locate(repo.home(), order_id)
            order = read.read(
                repo.git("show", f"{commit}:{file.relative}").encode(), file.name
            )
            assert order.questions, f"{order_id} woke the Tower before its commit"
            try:
                for each in order.unsettled:
                    decision = decide.decision(
                        repo.home(), [], f"To: {each.asked.text}", By.TOWER
                    )
                    decide.answer(repo.home(), order_id, {each.number: decision})
            except TicketdError as error:
                assert error.exit_code == 6, error
                break
            handled += 1
        time.sleep(0.02)


def _bystander(repo, over):
    turn = 0
    while not over.wait(0.3):
        repo.write("other.txt", f"{(turn := turn + 1)}\n")
        repo.git("add", "other.txt", check=False)
        repo.git("commit", "-qm", "Other work", check=False)


def _usage(process):
    return process.num_fds(), process.memory_info().rss // 10**6


def run(repo, workers, seconds, calm_seconds):
    """After `seconds` of kills, one daemon lives through `calm_seconds`, in which a
    leak would show.
    """
    script = f'echo "$(git rev-parse HEAD) $0" >> {shlex.quote(str(repo.wake_log))}'
    repo.config(wake=f"sh -c {shlex.quote(script)}")
    repo.run("hooks install")
    ids = [repo.new(f"Order {n}") for n in range(workers)]
    for each in ids:
        repo.git("worktree", "add", "-q", "-b", each, str(repo.root.with_name(each)))
    over, done, rng = threading.Event(), threading.Event(), random.Random(1)
    kills = 0
    with ThreadPoolExecutor(workers + 2) as pool:
        try:
            daemon = repo.start_daemon()
            helpers = [
                pool.submit(_tower, repo, done),
                pool.submit(_bystander, repo, over),
            ]
            jobs = {
                each: pool.submit(_worker, repo, each, repo.root.with_name(each), over)
                for each in ids
            }
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                time.sleep(rng.uniform(1, 4))
                daemon.close()
                kills += 1
                daemon = repo.start_daemon()
            process = psutil.Process(daemon.process.pid)
            time.sleep(calm_seconds / 2)
            early = _usage(process)
            time.sleep(calm_seconds / 2)
            over.set()
            until(
                lambda: helpers[0].done() or all(job.done() for job in jobs.values()),
                300,
            )
        finally:
            over.set()
            done.set()
            late = _usage(psutil.Process(daemon.process.pid))
            for child in repo.children:
                child.process.kill()
        for each in helpers:
            each.result()
        received = {each: job.result() for each, job in jobs.items()}
    for each, texts in received.items():
        file = locate(repo.home(), each)
        order = read.read(repo.git("show", f"HEAD:{file.relative}").encode(), file.name)
        assert [question.asked.text for question in order.questions][
            : len(texts)
        ] == texts
        assert len(order.questions) <= len(texts) + 1
        for kind in (Answered, Receipt):
            numbers = [
                record.number for record in order.records if isinstance(record, kind)
            ]
            assert len(numbers) == len(set(numbers))
        assert all(question.answer for question in order.questions[: len(texts)])
    assert repo.json("audit") == []
    repo.git("fsck", "--strict")
    return {
        "questions": sum(map(len, received.values())),
        "kills": kills,
        "(descriptors, MB)": (early, late),
    }
