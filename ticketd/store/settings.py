"""This machine's settings, `git config ticketd.*`.

Commands and URLs come only from here, never from a commit.
"""

from msgspec import Struct

from ticketd.errors import BadInput, bad_input
from ticketd.protocol import limits

DEFAULT_BRANCH = "ticketd/orders"
SIGNING = "commit.gpgsign"  # The one setting of git's own that is read with them.

# A mistake in one of these must stop no work: it gives the default and a warning.
_NUMBERS = {  # The default, the least and the most.
    "aliveSeconds": (900, 3, 86_400),
    "fetchSeconds": (2, 0.05, 3600),
    "pollSeconds": (0.2, 0.01, 3600),
    "leaseSeconds": (120, 0.1, 86_400),
    "silentSeconds": (600, 0.1, 86_400),
    "roundMinutes": (4 * 60, 0.01, 7 * 24 * 60),
    "maxQuestions": (limits.QUESTIONS, 1, limits.MOST_QUESTIONS),
    "webPort": (0, 0, 65_535),
}
_FLAGS = {
    "blockOnLapse": False,
    "notifyText": False,
    "remoteCode": False,
    "runHooks": False,
    "tcp": False,
    "web": True,
}


class Remote(Struct, frozen=True):
    name: str
    branch: str

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"


class Settings(Struct, frozen=True):
    pairs: tuple[tuple[str, str], ...] = ()

    def texts(self, name: str) -> list[str]:
        return [value for key, value in self.pairs if key == name.lower() and value]

    def text(self, name: str) -> str | None:
        return dict(self.pairs).get(name.lower()) or None

    def flag(self, name: str, default: bool) -> bool:
        value = (self.text(name) or str(default)).lower()
        if value not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise bad_input(
                f"ticketd.{name} must be true or false.",
                f"Run: git config ticketd.{name} {str(default).lower()}",
            )
        return value in ("true", "yes", "on", "1")

    def number(self, name: str, default: float, low: float, high: float) -> float:
        try:
            if low <= (value := float(self.text(name) or default)) <= high:
                return value
        except ValueError:
            pass
        message = f"ticketd.{name} must be a number from {low:g} to {high:g}."
        raise bad_input(message, f"Run: git config ticketd.{name} {default:g}")

    @property
    def remote(self) -> Remote | None:
        name = self.text("remote")
        if name is None:
            return None
        return Remote(name, self.text("remoteBranch") or DEFAULT_BRANCH)

    @property
    def shares_code(self) -> bool:
        return self.remote is not None and self.is_on("remoteCode")

    @property
    def alive_seconds(self) -> float:
        return self._number_or_default("aliveSeconds")

    @property
    def branch(self) -> str | None:
        """The orders' own branch, pushed or not. None if they are on the code's."""
        if remote := self.remote:
            return remote.branch
        return self.text("branch")

    @property
    def signs(self) -> bool:
        value = self.text(SIGNING) or "false"
        return value.lower() not in ("false", "no", "off", "0")

    @property
    def fetch_seconds(self) -> float:
        return self._number_or_default("fetchSeconds")

    @property
    def poll_seconds(self) -> float:
        return self._number_or_default("pollSeconds")

    @property
    def lease_seconds(self) -> float:
        return self._number_or_default("leaseSeconds")

    @property
    def silent_seconds(self) -> float:
        return self._number_or_default("silentSeconds")

    @property
    def round_minutes(self) -> float:
        return self._number_or_default("roundMinutes")

    @property
    def max_questions(self) -> int:
        return int(self._number_or_default("maxQuestions"))

    @property
    def web_port(self) -> int:
        return int(self._number_or_default("webPort"))

    def is_on(self, name: str) -> bool:
        try:
            return self.flag(name, _FLAGS[name])
        except BadInput:
            return _FLAGS[name]

    def _number_or_default(self, name: str) -> float:
        try:
            return self.number(name, *_NUMBERS[name])
        except BadInput:
            return _NUMBERS[name][0]

    @property
    def warnings(self) -> list[str]:
        """One for each bad value that its default stands in for."""
        found = []
        for name, (default, low, high) in _NUMBERS.items():
            try:
                self.number(name, default, low, high)
            except BadInput as error:
                found.append(f"{error.message} Using {default:g}. {error.hint}")
        for name, is_on in _FLAGS.items():
            try:
                self.flag(name, is_on)
            except BadInput as error:
                used = str(is_on).lower()
                found.append(f"{error.message} Using {used}. {error.hint}")
        return found
