"""The lint rules and their findings, for the doors: they do not import `lint`.

For machines, findings are written as SARIF 2.1.0 or as GitHub's annotations.
"""

import difflib
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from ticketd import __version__
from ticketd.errors import bad_input
from ticketd.lint import check, manual
from ticketd.lint.check import all_rules, order_rules
from ticketd.lint.rule import Finding, Rule, Severity

__all__ = ["Finding", "Severity", "all_rules", "any_fixable", "manual", "named"]


def sarif(findings: Sequence[Finding]) -> dict[str, object]:
    rules = check.all_rules()
    index = {name: position for position, name in enumerate(rules)}
    described = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": f"{rule.summary} {rule.why}"},
            "help": {"text": f"{rule.why} Run: ticketd explain {rule.name}"},
            "defaultConfiguration": {"level": rule.severity},
        }
        for rule in rules.values()
    ]
    results = [
        {
            "ruleId": each.rule,
            "ruleIndex": index[each.rule],
            "level": each.severity,
            "message": {"text": _message(each)},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": _uri(each.path)},
                        "region": {"startLine": each.line},
                    }
                }
            ],
        }
        for each in findings
    ]
    driver = {"name": "ticketd", "version": __version__, "rules": described}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def _uri(path: str) -> str:
    quoted = quote(path, errors="surrogateescape")
    if path.startswith("/"):
        return f"file://{quoted}"
    return quoted


def _message(finding: Finding) -> str:
    if finding.commit:
        return f"Commit {finding.commit[:10]}: {finding.message}"
    return finding.message


def github(finding: Finding) -> str:
    path = _escaped(finding.path).replace(":", "%3A").replace(",", "%2C")
    place = f"file={path},line={finding.line},title={finding.rule}"
    return f"::{finding.severity} {place}::{_escaped(_message(finding))}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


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
