"""The long versions of the reliability tests: python -m tests.soak [simulation]
[faults] [crowd] [fuzz]
"""

import multiprocessing
import os
import subprocess
import sys
from collections import Counter

from tests.reliability.simulation import STEPS, simulate

TOTAL_STEPS = 1_000_000
_EPISODES_A_JOB = 200
_FUZZ_SECONDS = 60


def simulation():
    jobs = [
        range(start, start + _EPISODES_A_JOB)
        for start in range(0, TOTAL_STEPS // STEPS, _EPISODES_A_JOB)
    ]
    happened = Counter()
    with multiprocessing.Pool() as pool:
        for each in pool.imap_unordered(simulate, jobs):
            happened += each
            print(f"{happened['steps']:,} steps", flush=True)
    print(dict(happened))


def _python(*args):
    subprocess.run(
        [sys.executable, "-m", *args],
        env={**os.environ, "TICKETD_SOAK": "1"},
        check=True,
    )


def faults():
    _python("pytest", "-q", "-n", "auto", "tests/reliability/test_faults.py")


def crowd():
    _python("pytest", "-q", "-s", "tests/reliability/test_crowd.py")


def fuzz():
    _python("pip", "install", "--quiet", "atheris")
    _python("tests.fuzz", str(_FUZZ_SECONDS))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (simulation, faults, crowd, fuzz)}
    for name in sys.argv[1:] or parts:
        print(f"== {name}", flush=True)
        parts[name]()
