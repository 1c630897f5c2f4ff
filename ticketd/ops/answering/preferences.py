"""The user's standing preferences."""

from ticketd.errors import Refused
from ticketd.ops import roles
from ticketd.ops.reading import precedents
from ticketd.protocol import inputs
from ticketd.protocol.model import Asked, By
from ticketd.protocol.moves import policy
from ticketd.store import preferences
from ticketd.store.home.home import Home


def list_preferences(home: Home) -> dict[str, str]:
    return preferences.read(home.main)


def set_preference(home: Home, key: str, value: str | None, by: By) -> None:
    """None clears it."""
    roles.refuse_worker(home, "set a preference")
    if by != By.USER:
        raise Refused(
            "user-only",
            "Only the user sets preferences.",
            "Ask the user, then add --by user.",
        )
    preference = None
    if value is not None:
        preference = inputs.member(policy.Preference, value, "The preference")
    preferences.write(home, inputs.key(key), preference)


def check(home: Home, key: str, asked: Asked | None = None) -> policy.Judgement:
    checked = inputs.key(key) if key else None
    answered = precedents.latest_by_key(home, [checked] if checked and asked else [])
    return policy.rule(checked, preferences.read(home.main), asked, answered)
