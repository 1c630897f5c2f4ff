"""The variables by which Control Tower's commands find the helpers and each other."""

import sys
from pathlib import Path

TOWER_TERMINAL = "ticketd-tower"
_HELPERS = Path(__file__).with_name("helpers")
if sys.platform == "win32":
    _LAUNCHER = "launch.cmd"
else:
    _LAUNCHER = "launch"


def variables(role: str | None, order_id: str | None) -> dict[str, str | None]:
    """None means unset. The IDs are fixed: each command may run in a new shell."""
    own_terminal, tower_terminal = TOWER_TERMINAL, None
    if role != "tower":
        own_terminal = "-".join(filter(None, ["ticketd-worker", order_id]))
        tower_terminal = TOWER_TERMINAL
    return {
        "TICKETD_BAT": "1",
        "TICKETD_PYTHON": sys.executable,
        "BAT_HELPER_NODE": str(_HELPERS / _LAUNCHER),
        "BAT_HELPER_DIR": str(_HELPERS),
        "BAT_TERMINAL_ID": own_terminal,
        # Control Tower takes a tab that has this for a worker's.
        "BAT_TOWER_TERMINAL_ID": tower_terminal,
        # Its skills check that these two are set. Nothing connects to the port, and
        # the token is no secret.
        "BAT_REMOTE_PORT": "0",
        "BAT_REMOTE_TOKEN": "ticketd",
    }
