"""Runs one simulation at full size, on whatever processor time others leave.

python -m tests.reliability.episodes simulation|supervisor|stacking|assuming
"""

import gc
import multiprocessing
import os
import signal
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

from tests.reliability import simulation, stacking_simulation, supervisor_simulation
from tests.reliability.assuming_simulation import AssumingNight

_EPISODES_A_JOB = 50
SIZES = {
    "simulation": (simulation.simulate, 1_000_000 // simulation.STEPS),
    "supervisor": (supervisor_simulation.simulate, 6_000),
    "stacking": (stacking_simulation.simulate, 600),
    "assuming": (partial(supervisor_simulation.simulate, kind=AssumingNight), 2_000),
}


def _give_way():
    """Linux may share the processor among sessions first, and each git has its own."""
    os.nice(19)
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text("19")


def _prepare_a_worker():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # Or every collection walks all that is imported.


def main(name):
    play, episodes = SIZES[name]
    starts = range(0, episodes, _EPISODES_A_JOB)
    jobs = [range(start, start + _EPISODES_A_JOB) for start in starts]
    happened = Counter()
    _give_way()
    with multiprocessing.Pool(initializer=_prepare_a_worker) as pool:
        for count, each in enumerate(pool.imap_unordered(play, jobs), 1):
            happened += each
            if count == len(jobs):
                print(dict(happened))
            done = f"{count * _EPISODES_A_JOB:,} of {episodes:,} episodes"
            print(f"{done}, {happened['steps']:,} steps", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in SIZES:
        sys.exit(__doc__)
    main(sys.argv[1])
