"""Any other command: it gets its input on stdin, and only its exit code is read."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from ticketd.drivers import base, prompts
from ticketd.drivers.base import Driver, Ending, Event, Job, Launch, Reading


class Other(Driver):
    name = "other"
    needs_brief = True

    def worker(self, job: Job) -> Launch:
        return Launch([self.program, *self.words], job.brief)

    def permissions(self, commands: Sequence[str] = ()) -> str:
        return "whatever you may do: ticketd does not restrict this program"

    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str
    ) -> Launch:
        return Launch([self.program, *self.words], input_text)

    def read(
        self,
        lines: Iterable[str],
        exit_code: int | None,
        now: datetime,
        earlier: Reading | None = None,
    ) -> Reading:
        reading = earlier or Reading()
        for line in lines:
            reading = reading.doing(line)
        if exit_code is None:
            return reading
        if exit_code == 0:
            return replace(reading, ending=Ending.FINISHED)
        return base.crashed(replace(reading, detail=reading.action), exit_code)

    def reply(
        self, role: prompts.Role, lines: Iterable[str], now: datetime
    ) -> Event | None:
        return base.find_reply(role, "\n".join(lines))
