"""The time and the peak memory of whole commands."""

import os
import statistics
import subprocess
import tempfile
import time
from typing import NamedTuple

from bench.common import ENV, report


class Cost(NamedTuple):
    milliseconds: float
    megabytes: float  # Of the largest process, which may be one of git's.
    output: str


def cost(root, *command, stdin=""):
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(stdin.encode())
        given.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=root, env=ENV, stdin=given, stdout=printed, stderr=printed
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        output = printed.read().decode()
    assert process.returncode == 0, (command, output[-2000:])
    return Cost(1000 * seconds, usage.ru_maxrss / 1024, output)


def in_turns(actions, runs):
    """Reports and returns each action's median. An action gives its `Cost`."""
    samples = {name: [] for name in actions}
    for turn in range(runs):
        for name, action in actions.items():
            samples[name].append(action(turn))
    medians = {name: statistics.median_low(each) for name, each in samples.items()}
    for name, median in medians.items():
        show(name, median)
    return list(medians.values())


def show(what, spent, note=""):
    report(what, spent.milliseconds, note=f"{spent.megabytes:4.0f} MB  {note}".rstrip())


def compare(what, spent, yardstick, target=""):
    ratio = spent.milliseconds / yardstick.milliseconds
    report(f"  {what}", ratio, "times", target and f"target {target}")
