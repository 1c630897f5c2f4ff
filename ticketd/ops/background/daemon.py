"""Starting, stopping and asking after the daemon."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from ticketd.channel import client, wire
from ticketd.errors import GitFailure, Refused
from ticketd.protocol.views import Json
from ticketd.store import lock
from ticketd.store.home import Home
from ticketd.system import processes

_START_SECONDS = 30
_STOP_SECONDS = 5


def log_path(home: Home) -> Path:
    return home.state_dir / "daemon.log"


def require_address(home: Home) -> wire.Address:
    address = wire.address(home.common_dir)
    if address is None:
        raise Refused(
            "no-sockets",
            "The daemon needs Unix sockets.",
            "Everything else works through the file.",
        )
    return address


def status(home: Home) -> Json:
    """`running` is true only for a daemon that answers. `stuck` is one that holds the lock and does not."""
    address = wire.address(home.common_dir)
    reply = client.request(home, "status", seconds=3)
    stuck = reply is None and lock.is_held(home.daemon_lock)
    blank = {
        "pid": _pid(home) if stuck else None,
        "socket": address and str(address.socket),
        "url": None,
    }
    return {
        "running": reply is not None,
        "stuck": stuck,
        **blank,
        "log": str(log_path(home)),
        **(reply or {}),
    }


def _pid(home: Home) -> int | None:
    with suppress(OSError, ValueError):
        return int(home.daemon_lock.read_text())
    return None


def start(home: Home) -> Json:
    """Its status, with `started` false if it was running already."""
    require_address(home)
    if (found := status(home))["running"]:
        return found | {"started": False}
    # It serves everyone, so it takes neither the role nor the checkout of whoever happens to start it.
    personal = ("TICKETD_ROLE", "TICKETD_ORDER", "CT_HOME", "CT_MODE")
    environ = {key: value for key, value in os.environ.items() if key not in personal}
    try:
        home.state_dir.mkdir(exist_ok=True)
        with log_path(home).open("ab") as log:
            command = [
                sys.executable,
                "-m",
                "ticketd",
                "-C",
                str(home.worktrees[0][0]),
                "serve",
                "--background",
            ]
            child = processes.detach(
                command,
                cwd="/",
                env=processes.outside_any_run(environ),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
    except OSError as error:
        raise GitFailure(
            "read-only", f"The daemon cannot be started here: {error.strerror}."
        ) from None
    until = time.monotonic() + _START_SECONDS
    while time.monotonic() < until:
        if (found := status(home))["running"]:
            return found | {"started": found["pid"] == child.pid}
        if child.poll() is not None:
            if not found["stuck"]:
                break
            until = min(
                until, time.monotonic() + _STOP_SECONDS
            )  # Another start may be just ahead.
        time.sleep(0.02)
    if found["stuck"]:
        raise Refused(
            "daemon-stuck",
            f"A daemon (pid {found['pid']}) holds the lock but does not answer.",
            client.RESTART,
        )
    said = log_path(home).read_text(errors="replace").strip().rpartition("\n")[2]
    raise Refused(
        "daemon-failed", f"The daemon did not start: {said}", f"See {log_path(home)}"
    )


def stop(home: Home) -> Json:
    """Its status, with `stopped` false if none was running."""
    asked = client.request(home, "stop", seconds=3) is not None
    held = lock.is_held(home.daemon_lock)
    if held and not (asked and _ended(home)):
        _kill(home)
        if not _ended(home):
            raise Refused(
                "daemon-stuck",
                f"The daemon (pid {_pid(home)}) cannot be stopped from here.",
            )
    return status(home) | {"stopped": asked or held}


def _ended(home: Home) -> bool:
    until = time.monotonic() + _STOP_SECONDS
    while lock.is_held(home.daemon_lock):
        if time.monotonic() > until:
            return False
        time.sleep(0.01)
    return True


def _kill(home: Home) -> None:
    """The pid may be another namespace's, so it counts only if that process has this lock open."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(_pid(home) or 0)
        if any(
            Path(each.path) == home.daemon_lock.resolve()
            for each in process.open_files()
        ):
            process.kill()
