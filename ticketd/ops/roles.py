"""Who may do what. A role is a label on a process, and not authentication."""

from ticketd.errors import Refused, bad_input
from ticketd.protocol.model import By
from ticketd.store.home.home import Home


def refuse_worker(home: Home, action: str) -> None:
    if home.role == "worker":
        raise Refused(
            "wrong-role",
            f"A worker cannot {action} (TICKETD_ROLE=worker).",
            "That is for the Tower or the user.",
        )


def require_user(home: Home, action: str) -> None:
    refuse_worker(home, action)
    if home.role == "tower":
        raise Refused(
            "wrong-role",
            f"The Tower cannot {action} (TICKETD_ROLE=tower).",
            "That is for the user alone.",
        )


def decider(home: Home, action: str, by: str | None, on_terminal: bool = False) -> By:
    refuse_worker(home, action)
    if not by and home.role == "tower":
        return By.TOWER
    if not by and on_terminal:
        return By.USER
    if by not in (By.TOWER, By.USER):
        raise bad_input("Say who decided.", "Add --by tower or --by user.")
    return By(by)


def require_yolo(home: Home) -> None:
    mode = home.environ.get("CT_MODE", "").strip()
    if mode and mode.lower() != "yolo":
        raise Refused(
            "not-yolo",
            f"CT_MODE is {mode}, so the user is at hand.",
            "Ask the user directly.",
        )
