"""Starting, stopping and asking after the daemon."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from ticketd.channel import client
from ticketd.errors import GitFailure, Refused
from ticketd.protocol.views import Json
from ticketd.store import lock
from ticketd.store.home.home import Home
from ticketd.system import address, processes

_START_SECONDS = 30
_STOP_SECONDS = 5
_REPLY_SECONDS = 3
# The daemon serves everyone, so it takes neither the role nor the checkout of whoever
# happens to start it.
_PERSONAL = ("TICKETD_ROLE", "TICKETD_ORDER", "CT_HOME", "CT_MODE")


RESTART = client.RESTART
other_version = client.other_version


def answers(home: Home) -> bool:
    return client.request(home, "status") is not None


def look_again(home: Home) -> None:
    """Tells the daemon, if there is one, that the repository has changed."""
    client.nudge(home)


def log_path(home: Home) -> Path:
    return home.state_dir / "daemon.log"


def status(home: Home) -> Json:
    """A daemon is `running` if it answers, and `stuck` if it only holds its lock."""
    found: Json = {
        "running": False,
        "stuck": False,
        "pid": None,
        "socket": None,
        "url": None,
        "log": str(log_path(home)),
    }
    if unix := address.unix_socket(home.common_dir):
        found["socket"] = str(unix.path)
    reply = client.request(home, "status", _REPLY_SECONDS)
    if reply is not None:
        return found | {"running": True} | reply
    if lock.is_held(home.daemon_lock):
        return found | {"stuck": True, "pid": _pid(home)}
    return found


def _pid(home: Home) -> int | None:
    with suppress(OSError, ValueError):
        return int(home.daemon_lock.read_bytes())
    return None


def start(home: Home) -> Json:
    """Its status, with `started` false if it was running already."""
    found = status(home)
    if found["running"]:
        return found | {"started": False}
    child = _spawn(home)
    give_up = time.monotonic() + _START_SECONDS
    while time.monotonic() < give_up:
        found = status(home)
        if found["running"]:
            return found | {"started": processes.is_program(child, found["pid"])}
        if child.poll() is not None:
            if not found["stuck"]:
                break
            # Another start has the lock, and may be about to listen.
            give_up = min(give_up, time.monotonic() + _STOP_SECONDS)
        time.sleep(0.02)
    if found["stuck"]:
        message = f"A daemon (pid {found['pid']}) holds the lock but does not answer."
        raise Refused("daemon-stuck", message, client.RESTART)
    log = log_path(home).read_text("utf-8", errors="replace")
    last_line = log.strip().rpartition("\n")[2]
    message = f"The daemon did not start: {last_line}"
    raise Refused("daemon-failed", message, f"See {log_path(home)}")


def _spawn(home: Home) -> subprocess.Popen[bytes]:
    root = home.worktrees[0][0]
    environ = {key: value for key, value in os.environ.items() if key not in _PERSONAL}
    try:
        home.state_dir.mkdir(exist_ok=True)
        with log_path(home).open("ab") as log:
            return processes.detach(
                [*processes.TICKETD, "-C", str(root), "serve", "--background"],
                cwd=root.anchor,
                env=processes.outside_any_run(environ),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
    except OSError as error:
        message = f"The daemon cannot be started here: {error.strerror}."
        raise GitFailure("read-only", message) from None


def stop(home: Home) -> Json:
    """Its status, with `stopped` false if none was running."""
    answered = client.request(home, "stop", _REPLY_SECONDS) is not None
    was_running = answered or lock.is_held(home.daemon_lock)
    if answered:
        _wait_for_end(home)
    if lock.is_held(home.daemon_lock):
        _kill(home)
        _wait_for_end(home)
        if lock.is_held(home.daemon_lock):
            message = f"The daemon (pid {_pid(home)}) cannot be stopped from here."
            raise Refused("daemon-stuck", message)
    return status(home) | {"stopped": was_running}


def _wait_for_end(home: Home) -> None:
    give_up = time.monotonic() + _STOP_SECONDS
    while time.monotonic() < give_up:
        if not lock.is_held(home.daemon_lock) and not answers(home):
            return
        time.sleep(0.01)


def _kill(home: Home) -> None:
    from ticketd.system import tree  # psutil is slow to load, and rarely needed.

    if pid := _pid(home):
        tree.kill_holder(pid, home.daemon_lock)
