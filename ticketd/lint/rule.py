"""What a rule is, and what it finds."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Hit(NamedTuple):
    """Its message names no line, so a fault keeps its message when it moves."""

    line: int
    message: str


Hits = Iterator[Hit]


class Rule(NamedTuple):
    name: str
    severity: Severity
    summary: str
    why: str
    fixable: bool


class Finding(Struct, frozen=True):
    path: str
    line: int
    rule: str
    severity: Severity
    message: str
    source: str = ""  # The line's text.
    commit: str | None = None

    def to_json(self) -> dict[str, object]:
        where = {"path": self.path, "line": self.line}
        what = {"rule": self.rule, "severity": self.severity, "message": self.message}
        if self.commit:
            return {**where, **what, "commit": self.commit}
        return {**where, **what}


class RuleSet(Generic[T]):
    """Rules that look at the same kind of thing.

    A function's name is its rule's. Its docstring says what it finds, and then why.
    """

    def __init__(self) -> None:
        self.checks: list[tuple[Rule, Callable[[T], Hits]]] = []

    def error(self, check: Callable[[T], Hits]) -> Callable[[T], Hits]:
        return self._add(check, Severity.ERROR)

    def warning(self, check: Callable[[T], Hits]) -> Callable[[T], Hits]:
        return self._add(check, Severity.WARNING)

    def _add(
        self, check: Callable[[T], Hits], severity: Severity
    ) -> Callable[[T], Hits]:
        what, _, rest = (check.__doc__ or "").partition("\n\n")
        why = " ".join(rest.split())
        rule = Rule(
            name=check.__name__.replace("_", "-"),
            severity=severity,
            summary=" ".join(what.split()),
            why=why,
            fixable="`--fix`" in why,
        )
        self.checks.append((rule, check))
        return check
