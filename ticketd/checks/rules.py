"""The lint rules and their findings, for the doors: they do not import `lint`."""

import difflib
from collections.abc import Iterable

from ticketd.errors import bad_input
from ticketd.lint import for_machines, manual
from ticketd.lint.check import all_rules, order_rules
from ticketd.lint.rule import Finding, Rule, Severity

__all__ = [
    "Finding",
    "Severity",
    "all_rules",
    "any_fixable",
    "for_machines",
    "manual",
    "named",
]


def named(name: str) -> Rule:
    """The name may be pasted from a finding, with its brackets."""
    rules = all_rules()
    rule = rules.get(name.strip("[] ").lower().replace("_", "-"))
    if rule is None:
        close = difflib.get_close_matches(name.lower(), rules, n=1)
        hint = " ".join(["Run: ticketd explain", *close])
        raise bad_input(f"There is no rule {name!r}.", hint)
    return rule


def any_fixable(findings: Iterable[Finding]) -> bool:
    fixable = {rule.name for rule in order_rules() if rule.fixable}
    return any(each.rule in fixable for each in findings)
