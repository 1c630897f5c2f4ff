"""From a tap to the parked worker's start, through a real ntfy server on loopback."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.common import BIN, ENV, TICKETD, report, repository, run
from tests.ntfy import App, Ntfy

TAPS = 7
WORKER = Path(__file__).parent.parent / "tests/phone/worker.py"


def ntfy_program():
    prefix = BIN.parent / "ntfy"
    found = shutil.which("ntfy") or shutil.which("ntfy", path=prefix / "bin")
    if not found:
        create = "micromamba", "create", "--yes", "--prefix", str(prefix)
        run(BIN, *create, "-c", "conda-forge", "ntfy")
    return found or str(prefix / "bin" / "ntfy")


def until(condition):
    give_up = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.1)
    return value


def tap_to_start(root, app):
    """Milliseconds, for a new order whose worker has asked and exited."""
    order = json.loads(run(root, TICKETD, "new", "Tidy the schema", "--json"))["id"]
    starts, printed = root.with_name(f"{order}.starts"), root.with_name(f"{order}.log")
    command = [TICKETD, "work", order, "--", sys.executable, str(WORKER), str(starts)]
    with printed.open("wb") as log:
        night = subprocess.Popen(command, cwd=root, env=ENV, stdout=log, stderr=log)
    try:
        notice = until(lambda: app.find(f"{order} Q-1"))
        until(lambda: "parked" in printed.read_text("utf-8"))
        time.sleep(2)  # A person comes later, when the supervisor has gone idle.
        tapped_at = time.time()
        app.tap(notice, "B")
        assert night.wait(60) == 0, printed.read_text("utf-8")
    finally:
        night.terminate()
    return (float(starts.read_text().split()[1]) - tapped_at) * 1000


def main():
    with repository() as root:
        server = Ntfy(ntfy_program(), root.with_name("ntfy"))
        try:
            setup = run(root, TICKETD, "phone", "setup", server.url, "--json")
            app = App(server, json.loads(setup)["topic"])
            times = [tap_to_start(root, app) for _ in range(TAPS)]
        finally:
            run(root, TICKETD, "phone", "off")
            server.stop()
    what = "phone: from a tap to the parked worker's start"
    report(f"{what}, median", statistics.median(times), note="target 3000")
    report(f"{what}, slowest of {TAPS}", max(times))
