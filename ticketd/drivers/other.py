"""Any other command: it gets its input on stdin, and only its exit code is read."""

from pathlib import Path

from ticketd.drivers import prompts
from ticketd.drivers.base import Driver, Job, Launch


class Other(Driver):
    name = "other"
    needs_brief = True

    def worker(self, job: Job) -> Launch:
        return Launch([self.program, *self.words], job.brief)

    def permissions(self, job: Job) -> str:
        return "whatever you may do: ticketd does not restrict this program"

    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str, job: Job
    ) -> Launch:
        return Launch([self.program, *self.words], input_text)
