"""The failures that a user can expect. Anything else that is raised is a bug."""

from typing import Any


class TicketdError(Exception):
    exit_code = 2

    def __init__(self, code: str, message: str, hint: str = "", **data: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.data = data

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()

    def to_json(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "message": self.message,
            "hint": self.hint,
            **self.data,
        }


class BadInput(TicketdError):
    exit_code = 2


class Refused(TicketdError):
    exit_code = 3


class GitFailure(TicketdError):
    exit_code = 6


class Unreadable(BadInput):
    """A file that cannot be read. `cause` is encoding, limit, frontmatter or file."""

    def __init__(self, cause: str, line: int, message: str, hint: str = "") -> None:
        super().__init__(
            "too-large" if cause == "limit" else "bad-input", message, hint
        )
        self.cause = cause
        self.line = line

    def within(self, name: str) -> "Unreadable":
        return Unreadable(
            self.cause, self.line, f"{name}:{self.line}: {self.message}", self.hint
        )


def bad_input(message: str, hint: str = "") -> BadInput:
    return BadInput("bad-input", message, hint)


def io_failure(error: OSError) -> GitFailure:
    message = f"{error.filename or 'A file'}: {error.strerror or error}."
    return GitFailure("io-failed", message)
