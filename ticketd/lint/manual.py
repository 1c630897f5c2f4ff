"""`explain` and docs/rules.md, written from the rules.

To renew the page, run: ticketd explain --all > docs/rules.md
"""

import difflib
import textwrap

from ticketd.lint import check, examples
from ticketd.lint.examples import Example
from ticketd.lint.rule import Rule

_INTRODUCTION = f"""\
# Lint rules

An error breaks the protocol, and a warning marks a likely mistake. \
[Hooks and lint](hooks-and-lint.md) says how to
run the rules and turn them off. Each example is the file `{examples.NAME}`.

This page is the output of `ticketd explain --all`."""


def _shown(example: Example) -> tuple[str, str]:
    """The language and the text of an example's code block."""
    text = example.text
    if isinstance(text, bytes):
        text = text.decode("utf-16")
    if example.before is None:
        return "markdown", text.rstrip("\n")
    before, after = example.before.splitlines(), text.splitlines()
    diff = list(difflib.unified_diff(before, after, n=2, lineterm=""))
    hunks = diff[3:]  # After the two file names and the first @@ line.
    lines = ["…" if line.startswith("@@") else line.rstrip() for line in hunks]
    return "diff", "\n".join(lines)


def _headed(rule: Rule) -> list[tuple[str, Example]]:
    pair = zip(("Bad", "Good"), examples.of(rule.name), strict=True)
    return [(f"{label}: {example.note}".rstrip(), example) for label, example in pair]


def explanation(rule: Rule) -> str:
    parts = [
        f"{rule.name} ({rule.severity})",
        textwrap.fill(f"{rule.summary} {rule.why}", 100),
    ]
    parts += [
        f"{label}\n{textwrap.indent(_shown(example)[1], '    ')}"
        for label, example in _headed(rule)
    ]
    return "\n\n".join(parts)


def page() -> str:
    parts = [_INTRODUCTION]
    groups = {
        "Rules on an order": check.order_rules(),
        "Rules over a change": check.change_rules(),
    }
    for heading, rules in groups.items():
        rows = [
            f"| [{rule.name}](#{rule.name}) | {rule.severity} | {rule.summary} |"
            for rule in rules
        ]
        parts += [
            f"## {heading}",
            "\n".join(["| Rule | Severity | Finds |", "|---|---|---|", *rows]),
        ]
    parts.append("## Each rule")
    for rule in check.all_rules().values():
        parts += [
            f"### {rule.name}",
            textwrap.fill(
                f"{rule.severity.capitalize()}. {rule.summary} {rule.why}", 120
            ),
        ]
        for label, example in _headed(rule):
            language, text = _shown(example)
            parts += [label, f"````{language}\n{text}\n````"]
    return "\n\n".join(parts)


def view(rule: Rule) -> dict[str, object]:
    bad, good = (_shown(example)[1] for example in examples.of(rule.name))
    return {**rule._asdict(), "bad": bad, "good": good}
