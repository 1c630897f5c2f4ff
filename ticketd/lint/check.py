"""Runs the rules, and makes the changes of `--fix`. None alters what a record says."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from ticketd.errors import TicketdError
from ticketd.lint import chain_rules, file_rules, line_rules, question_rules
from ticketd.lint.change import LintChange
from ticketd.lint.change_rules import RULES as CHANGE_RULES
from ticketd.lint.rule import Finding, Rule, RuleSet, Severity
from ticketd.lint.subject import LintSubject
from ticketd.protocol.model import SetField
from ticketd.protocol.moves.transitions import FLAG
from ticketd.protocol.reading.document import Document
from ticketd.protocol.writing import edit

T = TypeVar("T")

_ON_RECORDS = (question_rules.RULES, line_rules.RULES, chain_rules.RULES)


def order_rules() -> list[Rule]:
    return [
        rule
        for rules in (file_rules.READING, file_rules.RULES, *_ON_RECORDS)
        for rule, _ in rules.checks
    ]


def change_rules() -> list[Rule]:
    return [rule for rule, _ in CHANGE_RULES.checks]


def all_rules() -> dict[str, Rule]:
    return {rule.name: rule for rule in (*order_rules(), *change_rules())}


def _run(
    groups: Sequence[RuleSet[T]],
    target: T,
    subject: LintSubject,
    errors_only: bool = False,
) -> Iterator[Finding]:
    for rule, check in (each for group in groups for each in group.checks):
        if rule.name in subject.config.rules_off:
            continue
        if errors_only and rule.severity != Severity.ERROR:
            continue
        for line, message in check(target):
            source = subject.source(line)
            yield Finding(subject.path, line, rule.name, rule.severity, message, source)


def order(subject: LintSubject, errors_only: bool = False) -> list[Finding]:
    groups = [file_rules.READING]
    if subject.failure is None:
        groups.append(file_rules.RULES)
        if subject.has_records:
            groups += _ON_RECORDS
    return _by_line(_run(groups, subject, subject, errors_only))


def change(
    made: LintChange, errors_only: bool = False
) -> tuple[list[Finding], list[Finding]]:
    """The findings that the commit introduces, and those that it inherits."""
    introduced = _on_change(made)
    if stale := [each for each in introduced if each.rule == "stale-index"]:
        return stale, []
    after = made.after
    found = []
    if after and (after.failure or not made.archived):
        found = order(after, errors_only)
    inherited = []
    if found:
        known = _in_parents(made, errors_only)
    else:
        known = Counter()
    for finding in found:
        key = finding.rule, finding.message
        if known[key] > 0:
            known[key] -= 1
            inherited.append(finding)
        else:
            introduced.append(finding)
    return _by_line(introduced), inherited


def _on_change(made: LintChange) -> list[Finding]:
    if made.after and made.after.failure:
        return []
    subject = made.after or next(filter(None, made.parents))
    findings = []
    for finding in _run([CHANGE_RULES], made, subject):
        if finding.rule in ("record-deleted", "stale-index"):
            finding = replace(finding, source="")  # Its line is gone.
        findings.append(finding)
    return findings


def _in_parents(made: LintChange, errors_only: bool) -> Counter[tuple[str, str]]:
    """How often a parent already had each finding."""
    known: Counter[tuple[str, str]] = Counter()
    for parent in filter(None, made.given):
        findings = order(parent, errors_only)
        known |= Counter((each.rule, each.message) for each in findings)
    return known


def _by_line(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.line)


def fixed(subject: LintSubject) -> bytes | None:
    """The order's new bytes. None if there is nothing that can be fixed."""
    broken = {finding.rule for finding in order(subject)}
    # Where a question cannot be read, the flag may be the only sign that one waits.
    doubtful = broken & {"hidden-question", "near-miss", "conflict-markers"}
    if "missing-flag" not in broken and ("stale-flag" not in broken or doubtful):
        return None
    flag = SetField(FLAG, "open" if "missing-flag" in broken else None)
    try:
        return edit.apply(
            Document(subject.data), subject.order, [flag], subject.name, subject.now
        ).data
    except TicketdError:
        return None
