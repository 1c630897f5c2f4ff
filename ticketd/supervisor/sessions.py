"""What is known of a worker's session: its transcript, its ID and its cost so far.

All of it is disposable. Without it, the next worker starts afresh from the brief.
"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from ticketd.drivers import Driver, Reading, driver_for
from ticketd.guardian import transcript
from ticketd.store.checkout import file_names
from ticketd.store.home.home import Home
from ticketd.store.run_locks import Run
from ticketd.store.state import Table

_TRANSCRIPTS_KEPT = 5


class Session(Struct, frozen=True):
    host: str = ""
    id: str | None = None
    cost_usd: float = 0  # Hosts report a session's total, not a run's.


_SESSIONS = Table("work-session", Session)


def folder(home: Home, order_id: str) -> Path:
    return home.state_dir / "runs" / order_id


def new_transcript(home: Home, order_id: str, event_number: int) -> Path:
    directory = folder(home, order_id)
    old = sorted(name for name in file_names(directory) if name.startswith("run-"))
    for name in old[: 1 - _TRANSCRIPTS_KEPT]:
        (directory / name).unlink(missing_ok=True)
    return directory / f"run-{event_number:04}.log"


def recall(home: Home, order_id: str, host: str) -> Session:
    session = _SESSIONS.get(home, order_id) or _from_file(home, order_id)
    return session if session and session.host == host else Session(host)


def _from_file(home: Home, order_id: str) -> Session | None:
    """Where format 2 has kept it, so that a night goes on across the upgrade."""
    with suppress(OSError, DecodeError):
        saved = (folder(home, order_id) / "session.json").read_bytes()
        return json.decode(saved, type=Session)
    return None


def remember(home: Home, order_id: str, session: Session) -> None:
    _SESSIONS.put(home, session, order_id)


class Follower:
    """Reads one run's transcript as it grows."""

    def __init__(self, home: Home, order_id: str, run: Run) -> None:
        self.run = run
        self.reading = Reading()
        self._home = home
        self._order_id = order_id
        self._driver: Driver = driver_for(run.note.command)
        self._position = 0

    @property
    def last_heard(self) -> datetime:
        moment = self.run.started_at
        with suppress(OSError):
            moment = max(moment, Path(self.run.transcript or "").stat().st_mtime)
        return datetime.fromtimestamp(moment).astimezone()

    @property
    def cost_usd(self) -> float | None:
        """Of this run alone."""
        total, before = self.reading.cost_usd, self.run.note.cost_before
        if total is None or total < before:
            return total
        return total - before

    def catch_up(self, exit_code: int | None = None) -> Reading:
        path = Path(self.run.transcript or "")
        data, self._position = transcript.read(path, self._position)
        lines = data.decode(errors="replace").split("\n")
        earlier = self.reading
        self.reading = self._driver.read(lines, exit_code, self._home.clock(), earlier)
        if (self.reading.session, self.reading.cost_usd) != (
            earlier.session,
            earlier.cost_usd,
        ):
            self._remember()
        return self.reading

    def _remember(self) -> None:
        session = recall(self._home, self._order_id, self._driver.name)
        if self.reading.session not in (None, session.id):
            session = Session(session.host, self.reading.session)
        if self.reading.cost_usd is not None:
            session = replace(session, cost_usd=self.reading.cost_usd)
        remember(self._home, self._order_id, session)
