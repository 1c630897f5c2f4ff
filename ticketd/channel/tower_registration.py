"""How the Tower that `run --tower` started is woken. It holds while that Tower lives.

Unlike a setting, it cannot be left behind to type into a pane that has another use now.
"""

import json
from contextlib import suppress
from pathlib import Path

from msgspec import to_builtins

from ticketd.channel.worker_routes import Pane
from ticketd.store import files, run_locks
from ticketd.store.home.home import Home


def register(home: Home, pane: Pane | None) -> None:
    """With no pane, the Tower's own hooks wake it."""
    token = _live_token(home)
    if token:
        facts = {"run": token, "pane": pane and to_builtins(pane)}
        files.save_state(_path(home), json.dumps(facts).encode())


def exists(home: Home) -> bool:
    return bool(_read(home))


def pane(home: Home) -> Pane | None:
    found = _read(home).get("pane")
    return Pane(**found) if found else None


def _path(home: Home) -> Path:
    return home.state_dir / "tower.json"


def _read(home: Home) -> dict[str, dict[str, str]]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        facts = json.loads(_path(home).read_bytes())
        if facts["run"] == _live_token(home):
            return dict(facts)
    return {}


def _live_token(home: Home) -> str | None:
    run = run_locks.of_tower(home).look()
    if run and run.alive:
        return run.token
    return None
