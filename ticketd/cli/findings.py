"""Findings as text. The git hooks print with it too, so it does not import click."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from ticketd.checks.audit import Commit
from ticketd.checks.rules import Finding, Severity
from ticketd.protocol.text import counted, printable, summary

_SOURCE_WIDTH = 160
_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
Paint = Callable[[str, str], str]


def errors(findings: Sequence[Finding]) -> int:
    return sum(each.severity == Severity.ERROR for each in findings)


def tally(findings: Sequence[Finding]) -> str:
    counts = {"error": errors(findings), "warning": len(findings) - errors(findings)}
    parts = [counted(number, noun) for noun, number in counts.items() if number]
    return ", ".join(parts) or "no findings"


def lines(
    findings: Sequence[Finding],
    commits: Mapping[str, Commit] = {},
    paint: Paint = lambda text, _: text,
) -> Iterator[str]:
    """Safe for a terminal. `paint` gets a text and the name of a colour."""
    last = None
    for each in findings:
        if each.commit and each.commit != last:
            last = each.commit
            yield paint(f"commit {last[:10]}", "cyan") + _about(commits.get(last))
        label = paint(f"{each.severity} [{each.rule}]", _COLOURS[each.severity])
        yield f"{printable(each.path)}:{each.line}: {label} {printable(each.message)}"
        if each.source.strip():
            yield f"{each.line:6} | {printable(_shortened(each.source))}"


def _about(commit: Commit | None) -> str:
    if commit is None:
        return ""
    subject = commit.message.partition("\n")[0]
    return printable(f" {summary(subject, 72)} ({commit.author})")


def _shortened(source: str) -> str:
    if len(source) <= _SOURCE_WIDTH:
        return source
    return source[:_SOURCE_WIDTH] + "…"
