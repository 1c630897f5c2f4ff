"""Runs the rules."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from ticketd.lint import chain_rules, file_rules, line_rules, question_rules
from ticketd.lint.rule import Finding, Rule, Rules, Severity
from ticketd.lint.subject import Subject

if TYPE_CHECKING:
    from ticketd.lint.change import Change

T = TypeVar("T")

_ON_RECORDS = (question_rules.RULES, line_rules.RULES, chain_rules.RULES)


def order_rules() -> list[Rule]:
    return [
        rule
        for rules in (file_rules.READING, file_rules.RULES, *_ON_RECORDS)
        for rule, _ in rules.checks
    ]


def change_rules() -> list[Rule]:
    from ticketd.lint.change_rules import RULES

    return [rule for rule, _ in RULES.checks]


def all_rules() -> dict[str, Rule]:
    return {rule.name: rule for rule in (*order_rules(), *change_rules())}


def _run(
    groups: Sequence[Rules[T]], target: T, subject: Subject, errors_only: bool = False
) -> Iterator[Finding]:
    off = subject.config.rules_off
    for rule, check in (each for group in groups for each in group.checks):
        if rule.name not in off and not (
            errors_only and rule.severity != Severity.ERROR
        ):
            for line, message in check(target):
                yield Finding(
                    subject.path,
                    line,
                    rule.name,
                    rule.severity,
                    message,
                    subject.source(line),
                )


def order(subject: Subject, errors_only: bool = False) -> list[Finding]:
    groups = [file_rules.READING]
    if subject.failure is None:
        groups += [file_rules.RULES, *(_ON_RECORDS if subject.has_records else ())]
    return sorted(
        _run(groups, subject, subject, errors_only), key=lambda finding: finding.line
    )


def change(
    made: "Change", errors_only: bool = False
) -> tuple[list[Finding], list[Finding]]:
    """The findings that the commit introduces, and those that it inherits."""
    from ticketd.lint.change_rules import RULES

    after = made.after
    subject = after or next(filter(None, made.parents))
    broken = [] if after and after.failure else list(_run([RULES], made, subject))
    # What is deleted has no line to show.
    broken = [
        (
            replace(each, source="")
            if each.rule in ("record-deleted", "stale-index")
            else each
        )
        for each in broken
    ]
    if stale := [each for each in broken if each.rule == "stale-index"]:
        return stale, []
    found = (
        order(after, errors_only)
        if after and (after.failure or not made.archived)
        else []
    )
    known: Counter[tuple[str, str]] = Counter()
    for parent in filter(None, made.given if found else ()):
        known |= Counter(
            (each.rule, each.message) for each in order(parent, errors_only)
        )
    inherited: list[Finding] = []
    for finding in found:
        known[finding.rule, finding.message] -= 1
        (inherited if known[finding.rule, finding.message] >= 0 else broken).append(
            finding
        )
    return sorted(broken, key=lambda finding: finding.line), inherited
