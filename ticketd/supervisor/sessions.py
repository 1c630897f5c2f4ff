"""What is known of a worker's session: its transcript, its ID and its cost so far.

All of it is disposable. Without it, the next worker starts afresh from the brief.
"""

import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from ticketd.drivers import driver_for, events
from ticketd.drivers.events.reading import DETAIL_CHARS, Reading
from ticketd.guardian import transcript
from ticketd.protocol.printed import Printed
from ticketd.protocol.runs import endings, supervision
from ticketd.protocol.runs.endings import Ending, Usage
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.protocol.text import printable
from ticketd.store.checkout import file_names
from ticketd.store.home.home import Home
from ticketd.store.run_locks import Run
from ticketd.store.state import Table

_TRANSCRIPTS_KEPT = 5


class Session(Struct, frozen=True):
    host: str = ""  # The key of the agent.
    id: str | None = None
    cost_usd: float = 0  # Hosts report a session's total, not a run's.
    tokens: tuple[int, int] = (0, 0)


_SESSIONS = Table("work-session", Session)


def folder(home: Home, order_id: str) -> Path:
    return home.state_dir / "runs" / order_id


def new_transcript(home: Home, order_id: str, event_number: int) -> Path:
    directory = folder(home, order_id)
    old = sorted(name for name in file_names(directory) if name.startswith("run-"))
    for name in old[: 1 - _TRANSCRIPTS_KEPT]:
        with suppress(OSError):  # On Windows, while somebody has it open.
            (directory / name).unlink()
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
        self.host = driver_for(run.note.command).name
        self._position = 0

    @property
    def last_heard(self) -> datetime:
        moment = self.run.started_at
        with suppress(OSError):
            moment = max(moment, Path(self.run.transcript or "").stat().st_mtime)
        return datetime.fromtimestamp(moment).astimezone()

    @property
    def usage(self) -> Usage:
        """Of this run alone, so far."""
        note = self.run.note
        return self.reading.usage(Usage(*note.tokens_before, note.cost_before))

    @property
    def cost_usd(self) -> float | None:
        return self.usage.usd

    def catch_up(self) -> None:
        path = Path(self.run.transcript or "")
        data, self._position = transcript.read(path, self._position)
        lines = data.decode(errors="replace").split("\n")
        earlier = self.reading
        self.reading = events.read(self.host, lines, self._home.clock(), earlier)
        known = self.reading.session, self.reading.total
        if self.run.note.call is None and known != (earlier.session, earlier.total):
            self._remember(self.reading.total)

    def exit(self, ended_as: Ending | None, capped: bool = False) -> Exit:
        """Of a run that is over. `ended_as` is why the supervisor ended it."""
        self.catch_up()
        run, environ = self.run, self._home.environ
        reading = events.completed(self.host, self.reading, environ, run.started_at)
        told = (ended_as or Ending.STOPPED) if run.stopped else None
        signs = replace(reading.signs(run.exit_code, told), capped=capped)
        row = endings.sort(signs)
        if run.note.call is None and row.new_session:
            remember(self._home, self._order_id, Session())
        elif run.note.call is None and self.usage.estimated:
            self._remember(self._estimated_total())
        words = reading.detail or reading.action
        if row.ending == Ending.UNFINISHED:  # Often a question in prose.
            words = printable(" ".join((reading.reply or reading.action).split()))
        elif row.ending != Ending.CRASHED and not signs.complaint:
            words = ""
        likeness = zlib.crc32(supervision.without_numbers(words).encode()) & 0xFFFF
        return Exit(
            row.ending,
            endings.cause(row, signs),
            self.usage,
            tuple(map(Printed, reading.refused)),
            until=reading.resets_at,
            at=run.since if run.ended_at else self.last_heard.replace(microsecond=0),
            output=Printed(words[-DETAIL_CHARS:]),
            answered=reading.answered,
            like=f"{likeness:04x}",
        )

    def _estimated_total(self) -> Usage:
        """The next result counts a stopped run too, and so corrects its estimate."""
        note, own = self.run.note, self.usage
        return Usage(
            note.tokens_before[0] + (own.input or 0),
            note.tokens_before[1] + (own.output or 0),
            note.cost_before + (own.usd or 0),
        )

    def _remember(self, total: Usage) -> None:
        key = supervision.key_of(self.host, self.run.note.agent)
        session = recall(self._home, self._order_id, key)
        if self.reading.session not in (None, session.id):
            session = Session(key, self.reading.session)
        if total.usd or total.input:  # A run that fails at once may report nothing.
            tokens = total.input or 0, total.output or 0
            session = replace(session, cost_usd=total.usd or 0, tokens=tokens)
        remember(self._home, self._order_id, session)
