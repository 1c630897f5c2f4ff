"""What must be true in the morning after `night.py`."""

import os
import subprocess
import tempfile
import time
from collections import Counter

import psutil

from tests.reliability import night_timeline
from ticketd.ops import daemon
from ticketd.protocol import names, vocabulary
from ticketd.protocol.model import Status
from ticketd.protocol.runs import results, supervision
from ticketd.protocol.runs.dependencies import Node
from ticketd.store.orders import locate
from ticketd.workspace import places

SECRET = "tk-made-up-9c1e"  # The check and the workers print it.
_LAST_NOTICE_SECONDS = 60


def wake_line(order, kind):
    return vocabulary.notification(names.parse_id(order.id), kind, order.language)


def processes_of(notes):
    """All that the night has started: they inherit its variable."""
    found = psutil.process_iter(["environ"])
    return [
        each
        for each in found
        if (each.info["environ"] or {}).get("NIGHT_NOTES") == str(notes)
        and each.pid != os.getpid()
    ]


def _committed(night):
    home = night.repo.home()
    return {order_id: locate(home, order_id).committed() for order_id in night.parts}


def faults(night):
    yield from _of_processes(night)
    orders = _committed(night)
    for order_id, order in orders.items():
        for fault in (*_of_workers(night, order), *_of_ending(night, order, orders)):
            yield f"{order_id}: {fault}"
    yield from night_timeline.faults(night.repo)
    for child in night.repo.children:
        for line in child.printed(2).splitlines():
            if "bug in ticketd" in line or "Traceback" in line:
                yield f"work printed: {line}"
    if findings := night.repo.json("audit", code=None):
        yield f"audit: {findings}"
    if SECRET in night.repo.git("log", "--all", "--patch", "--format=%B"):
        yield "the secret is in a commit"
    if SECRET in str([night.service.notices, night.repo.wakes]):
        yield "the secret is in a notice"
    night.repo.git("fsck", "--strict")


def _of_processes(night):
    """The daemon stays for an open question, and a notice may be on its way."""
    if (code := night.supervisor.process.returncode) not in (0, 4, 5):
        yield f"work exited with {code}"
    daemon.stop(night.repo.home())
    give_up = time.monotonic() + _LAST_NOTICE_SECONDS
    while processes_of(night.notes) and time.monotonic() < give_up:
        time.sleep(0.5)
    for process in processes_of(night.notes):
        yield f"a process is left: {process.cmdline()}"


def _of_workers(night, order):
    journal = night.journal(order.id)
    yield from (line for line in journal if line.startswith("fault"))
    starts = sum(line.startswith("start") for line in journal)
    if starts > supervision.runs(order.events):
        yield "a worker ran, and the order does not show it"
    sessions = {line.split()[1] for line in journal if line.startswith("resumed")}
    if sessions - {f"session-{order.id}"}:
        yield f"it was resumed in another's session: {sessions}"


def _of_ending(night, order, orders):
    ends = night.parts[order.id].ends
    if ends == "done":
        yield from _of_result(night, order)
    elif ends == "held back":
        waits = any(not Node.of(orders[each]).released for each in order.depends_on)
        if order.events or not waits:
            yield "it should be waiting for its dependency"
    elif ends == "asking":
        if not order.unsettled or wake_line(order, "question") not in night.repo.wakes:
            yield "it should be waiting for a Tower that was woken"
    else:
        notices = [each["message"].splitlines()[0] for each in night.service.notices]
        if order.status != Status.BLOCKED or f"{order.id} is BLOCKED." not in notices:
            yield "it should be BLOCKED, and the user told"


def _of_result(night, order):
    repo, branch = night.repo, f"work/{order.id}"
    if not Node.of(order).released:
        yield f"it is {order.status}: {supervision.why_blocked(order)}"
        return
    if supervision.latest(order, "check").fact("commit") != repo.git(
        "rev-parse", branch
    ):
        yield "its branch is not at the commit that was checked"
    verdict, *read = repo.git("show", f"{branch}:{order.id}.txt").split()
    if verdict != "good":
        yield "work that fails the check stands as DONE"
    if lost := night.given[order.id] - set(read):
        yield f"its worker never got {sorted(lost)}"
    if not all(each.answer and each.delivered for each in order.questions):
        yield "a question lacks its answer or its receipt"
    for needed in order.depends_on:
        if not repo.git("ls-tree", branch, f"{needed}.txt"):
            yield f"it lacks the work of {needed}"
    yield from _of_promise_seven(night, order)


def _of_promise_seven(night, order):
    """A result is what it says, and no work is deleted."""
    repo, home, journal = night.repo, night.repo.home(), night.journal(order.id)
    with tempfile.TemporaryDirectory() as clean:
        repo.git("clone", "-q", "--shared", "-b", f"work/{order.id}", ".", clean)
        check = subprocess.run(["sh", "check.sh"], cwd=clean, capture_output=True)
        if check.returncode:
            yield "its checked commit fails in a clean checkout"
    warnings = " ".join(results.warnings(order))
    if "rewrote" in journal and "edits the check" not in warnings:
        yield "it has rewritten the check, and nobody is warned"
    kept = places.keeping(home, order.id)
    if "ignored" in journal and not list(kept.rglob(f"{order.id}.csv")):
        yield "its ignored file is gone"
    refs = f"--glob=refs/ticketd/kept/{order.id}"
    holders = repo.git("log", "--full-history", refs, "--", f"{order.id}.stashed")
    if "stashed" in journal and not holders:
        yield "its stash is gone"
    if places.existing(home, order.id):
        yield "its workspace is still there"


def figures(night):
    counts = Counter(night.happened)
    del counts["kills"]
    for order in _committed(night).values():
        counts[f"orders {order.status}"] += 1
        counts["questions"] += len(order.questions)
        for event in order.events:
            if event.kind == "ended":
                counts[f"runs {event.value}"] += 1
            elif event.kind == "check":
                counts[f"checks {event.value}"] += 1
        counts["stale saves"] += sum("stale" in x for x in night.journal(order.id))
        counts["answers and messages"] += len(night.given[order.id])
    return "\n".join(f"{count:6} {name}" for name, count in sorted(counts.items()))
