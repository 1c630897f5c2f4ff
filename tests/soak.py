"""The long versions of the reliability tests.

    python -m tests.soak [simulation] [supervisor] [faults] [crowd] [night] [fleet]
                         [fuzz]

For a night of another size: python -m tests.soak night --orders 20 --jobs 4
For machines with fewer orders: python -m tests.soak fleet --fleet-orders 12
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
from collections import Counter
from functools import partial

from tests.reliability import stacking_simulation, supervisor_simulation
from tests.reliability.assuming_simulation import AssumingNight
from tests.reliability.simulation import STEPS, simulate

TOTAL_STEPS = 1_000_000
_EPISODES_A_JOB = 200
_NIGHTS = 6_000
_FUZZ_SECONDS = 60


def _in_parallel(play, episodes):
    jobs = [
        range(start, start + _EPISODES_A_JOB)
        for start in range(0, episodes, _EPISODES_A_JOB)
    ]
    happened = Counter()
    with multiprocessing.Pool() as pool:
        for each in pool.imap_unordered(play, jobs):
            happened += each
            print(f"{happened['steps']:,} steps", flush=True)
    print(dict(happened))


def simulation():
    _in_parallel(simulate, TOTAL_STEPS // STEPS)


def supervisor():
    _in_parallel(supervisor_simulation.simulate, _NIGHTS)
    _in_parallel(stacking_simulation.simulate, _NIGHTS // 10)
    assuming = partial(supervisor_simulation.simulate, kind=AssumingNight)
    _in_parallel(assuming, _NIGHTS // 3)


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


def night(*size):
    _python("tests.reliability.night", *size)


def fleet(*size):
    _python("tests.reliability.fleet", *size)


def fuzz():
    _python("pip", "install", "--quiet", "atheris")
    _python("tests.fuzz", str(_FUZZ_SECONDS))


def main():
    every = (simulation, supervisor, faults, crowd, night, fleet, fuzz)
    parts = {each.__name__: each for each in every}
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", metavar="|".join(parts))
    parser.add_argument("--orders", default="200", help="of the night")
    parser.add_argument("--jobs", default="50", help="of the night")
    parser.add_argument("--fleet-orders", default="100", help="of the four machines")
    options = parser.parse_args()
    parts["fleet"] = partial(fleet, "--orders", options.fleet_orders)
    parts["night"] = partial(night, "--orders", options.orders, "--jobs", options.jobs)
    for name in options.names or parts:
        print(f"== {name}", flush=True)
        parts[name]()


if __name__ == "__main__":
    main()
