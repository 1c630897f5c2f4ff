"""Clones of one repository, served by `git daemon` on loopback: an answer's latency,
and writes a second.
"""

import json
import multiprocessing
import os
import signal
import socket
import statistics
import subprocess
import time
from pathlib import Path

from bench.common import ENV, TICKETD, report, repository, run
from ticketd.errors import GitFailure
from ticketd.ops.answering import decide
from ticketd.ops.asking import ask
from ticketd.protocol import inputs
from ticketd.protocol.model import By
from ticketd.store.home.home import open_home

_WRITES = 96


def _clone(url, root):
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    run(root.parent, "git", "clone", "-q", *identity, url, str(root))
    run(root, TICKETD, "remote", "setup")
    return root


def _write(root, order_id, count):
    """How many of the writes gave up."""
    home, failures = open_home(Path(root), environ={}), 0
    for _ in range(count):
        try:
            ask.ask(
                home,
                order_id,
                inputs.questions({"question": f"Is {time.time()} right?"}),
            )
        except GitFailure:
            failures += 1
    return failures


def _latency(worker, tower, turn):
    asked = json.loads(
        run(
            worker,
            TICKETD,
            "ask",
            "T0099",
            "--json",
            stdin=json.dumps({"question": f"Turn {turn}?"}),
        )
    )
    with subprocess.Popen(
        [TICKETD, "wait", "T0099"], cwd=worker, env=ENV, stdout=subprocess.DEVNULL
    ) as waiter:
        time.sleep(1 + turn / 5)  # At every point of the poll's cycle in turn.
        home, number = (
            open_home(tower, environ={}),
            int(asked["questions"][0]["ref"][2:]),
        )
        decide.answer(
            home, "T0099", {number: decide.decision(home, [], "Yes", By.TOWER)}
        )
        pushed = time.perf_counter()
        assert waiter.wait() == 0
    return (time.perf_counter() - pushed) * 1000


def main():
    with repository(99) as root, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        run(root.parent, "git", "clone", "-q", "--bare", "project", "forge.git")
        options = [
            "--listen=127.0.0.1",
            f"--port={port}",
            "--export-all",
            "--enable=receive-pack",
            "--max-connections=0",
        ]
        command = ["git", "daemon", *options, f"--base-path={root.parent}"]
        server = subprocess.Popen(
            command, env=ENV, start_new_session=True, stderr=subprocess.DEVNULL
        )
        try:
            time.sleep(0.5)
            clones = [
                _clone(
                    f"git://127.0.0.1:{port}/forge.git", root.with_name(f"clone-{n}")
                )
                for n in range(32)
            ]
            samples = [_latency(clones[0], clones[1], turn) for turn in range(11)]
            report(
                "answer pushed to the waiter's exit on another clone, median",
                statistics.median(samples),
            )
            report("the same, longest", max(samples), note="target 2,500")
            for count in (2, 8, 32):
                jobs = [
                    (clone, f"T{n:04}", _WRITES // count)
                    for n, clone in enumerate(clones[:count], 1)
                ]
                with multiprocessing.get_context("fork").Pool(count) as pool:
                    started = time.perf_counter()
                    failures = sum(pool.starmap(_write, jobs, chunksize=1))
                    rate = (_WRITES - failures) / (time.perf_counter() - started)
                report(
                    f"{count} clones writing flat out",
                    rate,
                    "a sec",
                    f"{failures} of {_WRITES} gave up",
                )
        finally:
            os.killpg(server.pid, signal.SIGTERM)
            server.wait()
