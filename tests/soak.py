"""The long versions of the reliability tests.

    python -m tests.soak [PART...]

For a night of another size: python -m tests.soak night --orders 20 --jobs 4
For machines with fewer orders: python -m tests.soak fleet --fleet-orders 12

Each part is a process with a log of its own. One that fails does not stop the others.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

_FUZZ_SECONDS = "60"
_PYTEST = ("pytest", "-q", "-p", "no:cacheprovider")
# The first three are quick beside the last, so a run that is stopped has them whole.
_SIMULATIONS = ("supervisor", "stacking", "assuming", "simulation")
_IN_THE_OUTAGE = ("crowd", "fuzz")  # Their clocks fix how long they take.
_AFTERWARDS = ("fleet", "faults")


def _commands(options, folder):
    night = ["--orders", options.orders, "--jobs", options.jobs]
    fleet = ["--orders", options.fleet_orders]
    return {
        **{name: ["tests.reliability.episodes", name] for name in _SIMULATIONS},
        "night": ["tests.reliability.night", *night, "--into", folder / "night"],
        "crowd": [*_PYTEST, "-s", "tests/reliability/test_crowd.py"],
        "fuzz": ["tests.fuzz", _FUZZ_SECONDS],
        "fleet": ["tests.reliability.fleet", *fleet, "--into", folder / "fleet"],
        "faults": [*_PYTEST, "-n", "auto", "tests/reliability/test_faults.py"],
    }


class Part:
    def __init__(self, name, command, folder):
        self.name, self.command = name, command
        self.log = folder / f"{name}.log"
        self.process = None
        self.verdict = None
        self.line = f"{name:10} NOT RUN"

    @property
    def is_running(self):
        return self.process is not None and self.verdict is None

    def start(self):
        self._began = time.monotonic()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-m", *self.command],
                env={**os.environ, "TICKETD_SOAK": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        print(f"{self.name:10} begins", flush=True)

    def look(self):
        if self.is_running and self.process.poll() is not None:
            self._end("FAILED" if self.process.returncode else "passed")

    def stop(self):
        if self.is_running:
            said = self._last_words()
            self.process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(60)
            self.process.kill()
            self._end("STOPPED", said)

    def _last_words(self):
        return self.log.read_text(errors="replace").strip().rpartition("\n")[2][:300]

    def _end(self, verdict, said=None):
        self.verdict = verdict
        seconds = time.monotonic() - self._began
        said = self._last_words() if said is None else said
        self.line = f"{self.name:10} {verdict:7} {seconds:5.0f} s  {said}"
        print(self.line, flush=True)


def _may_start(name, parts, outage):
    """One part at a time has the processor. The simulations take what it leaves."""

    def are_over(*names):
        return all(parts[each].verdict for each in names if each in parts)

    if name == "night":
        return True
    lane = _SIMULATIONS if name in _SIMULATIONS else (*_IN_THE_OUTAGE, *_AFTERWARDS)
    if not are_over(*lane[: lane.index(name)]):
        return False
    if name in _IN_THE_OUTAGE and outage.exists():
        return True
    return name in _SIMULATIONS or are_over("night")


def _run(parts, folder):
    while not all(part.verdict for part in parts.values()):
        for name, part in parts.items():
            part.look()
            if not part.process and _may_start(
                name, parts, folder / "night/notes/down"
            ):
                part.start()
        time.sleep(1)


def main():
    names = (*_SIMULATIONS, "night", *_IN_THE_OUTAGE, *_AFTERWARDS)
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", metavar="|".join(names))
    parser.add_argument("--orders", default="200", help="of the night")
    parser.add_argument("--jobs", default="50", help="of the night")
    parser.add_argument("--fleet-orders", default="100", help="of the four machines")
    options = parser.parse_args()
    if unknown := set(options.names).difference(names):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    folder = Path(tempfile.mkdtemp(prefix="ticketd-soak-"))
    print(f"The logs and the repositories are kept, in {folder}", flush=True)
    commands = _commands(options, folder)
    parts = {n: Part(n, commands[n], folder) for n in options.names or names}
    if "fuzz" in parts:
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "atheris"])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        _run(parts, folder)
    except KeyboardInterrupt:
        for part in parts.values():
            part.stop()
    print("\n" + "\n".join(part.line for part in parts.values()))
    return any(part.verdict != "passed" for part in parts.values())


if __name__ == "__main__":
    sys.exit(main())
