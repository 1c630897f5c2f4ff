"""What a detached guardian is to run, and the ways in which that can fail."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from ticketd.errors import BadInput, GitFailure, bad_input
from ticketd.guardian.transcript import LIMIT_BYTES
from ticketd.store.run_locks import RunNote


class GuardedLaunch(Struct, frozen=True):
    command: Sequence[str]
    cwd: Path
    environ: Mapping[str, str]
    transcript: Path
    stdin: bytes = b""
    note: RunNote = field(default_factory=RunNote)  # It comes back as `Run.note`.
    transcript_bytes: int = LIMIT_BYTES


def cannot_run(command: Sequence[str], error: OSError) -> BadInput:
    cause = error.strerror
    if error.filename and str(error.filename) != command[0]:
        cause = f"{error.filename}: {cause}"
    return bad_input(f"The program {command[0]} cannot be run: {cause}.")


def cannot_write(error: OSError) -> GitFailure:
    message = f"{error.filename} cannot be written: {error.strerror}."
    return GitFailure("read-only", message)
