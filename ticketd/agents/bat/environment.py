"""The variables by which Control Tower's commands find the helpers and each other."""

import sys
from pathlib import Path

TOWER_TERMINAL = "ticketd-tower"
_HELPERS = Path(__file__).with_name("helpers")
_LAUNCHER = "launch.cmd" if sys.platform == "win32" else "launch"


def variables(role: str | None, order_id: str | None) -> dict[str, str | None]:
    """None means unset. The IDs are fixed: each command may run in a new shell."""
    tower = role == "tower"
    worker_terminal = "-".join(filter(None, ["ticketd-worker", order_id]))
    return {
        "TICKETD_BAT": "1",
        "TICKETD_PYTHON": sys.executable,
        "BAT_HELPER_NODE": str(_HELPERS / _LAUNCHER),
        "BAT_HELPER_DIR": str(_HELPERS),
        "BAT_TERMINAL_ID": TOWER_TERMINAL if tower else worker_terminal,
        # Control Tower takes a tab that has this for a worker's.
        "BAT_TOWER_TERMINAL_ID": None if tower else TOWER_TERMINAL,
        # Its skills check that these two are set. Nothing connects to the port, and
        # the token is no secret.
        "BAT_REMOTE_PORT": "0",
        "BAT_REMOTE_TOKEN": "ticketd",
    }
