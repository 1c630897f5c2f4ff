"""Findings as text. It imports no command-line library, because the git hooks print with it too."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ticketd.lint.rule import Finding, Severity
from ticketd.protocol.text import printable, summary

if TYPE_CHECKING:
    from ticketd.store.history import Commit

_SOURCE_WIDTH = 160
Paint = Callable[[str, str], str]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def errors(findings: Sequence[Finding]) -> int:
    return sum(each.severity == Severity.ERROR for each in findings)


def tally(findings: Sequence[Finding]) -> str:
    counts = (errors(findings), "error"), (len(findings) - errors(findings), "warning")
    return ", ".join(counted(*each) for each in counts if each[0]) or "no findings"


def lines(
    findings: Sequence[Finding],
    commits: Mapping[str, "Commit"] = {},
    paint: Paint = lambda text, _: text,
) -> Iterator[str]:
    """Safe for a terminal. `paint` gets a text and the name of a colour."""
    last = None
    for each in findings:
        if each.commit and each.commit != last:
            commit, last = commits.get(each.commit), each.commit
            about = (
                f" {summary(commit.message.partition(chr(10))[0], 72)}"
                f" ({commit.author})"
                if commit
                else ""
            )
            yield paint(f"commit {each.commit[:10]}", "cyan") + printable(about)
        label = paint(
            f"{each.severity} [{each.rule}]",
            "red" if each.severity == Severity.ERROR else "yellow",
        )
        yield f"{printable(each.path)}:{each.line}: {label} {printable(each.message)}"
        if each.source.strip():
            source = (
                each.source
                if len(each.source) <= _SOURCE_WIDTH
                else each.source[:_SOURCE_WIDTH] + "…"
            )
            yield f"{each.line:6} | {printable(source)}"
