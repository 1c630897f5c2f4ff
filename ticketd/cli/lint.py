"""`lint` and `explain`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ticketd.cli import findings, output
from ticketd.cli.arguments import directory, json_option
from ticketd.errors import bad_input
from ticketd.lint import check
from ticketd.lint.rule import Finding, Severity
from ticketd.ops.home import system_clock

if TYPE_CHECKING:
    from ticketd.store.history import Commit

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif", "github"], case_sensitive=False),
    default="text",
    help="sarif is SARIF 2.1.0; github is annotations for GitHub Actions.",
)


def report(
    found: Sequence[Finding],
    form: str,
    closing: str,
    commits: Mapping[str, "Commit"] = {},
) -> int:
    """Prints the findings, and gives the exit code."""
    if form == "json":
        output.json([each.to_json() for each in found])
    elif form == "text":
        for line in findings.lines(
            found, commits, lambda text, colour: click.style(text, fg=colour)
        ):
            click.echo(line)
        output.say("\n" * bool(found) + closing)
    else:
        from ticketd.lint import formats

        if form == "sarif":
            output.json(formats.sarif(found))
        for each in found if form == "github" else ():
            output.say(formats.github(each))
    return 1 if findings.errors(found) else 0


@click.command()
@click.argument("paths", metavar="[PATH|ID]...", nargs=-1)
@click.option(
    "--staged",
    is_flag=True,
    help="Check what is about to be committed, and how it changes each order.",
)
@click.option(
    "--fix",
    is_flag=True,
    help="Set or remove the tower_question flag. Nothing is committed.",
)
@format_option
@json_option
def lint(
    paths: tuple[str, ...], staged: bool, fix: bool, form: str, as_json: bool
) -> int:
    """Check orders against the protocol.

    It takes files, folders and IDs, and by default the active orders. The exit code is 1 if there is an error.

    \b
    Example:
      ticketd lint
      ticketd lint --staged --format github
    """
    if staged and (paths or fix):
        hint = (
            "Run ticketd lint --fix, then git add the orders."
            if fix
            else "Leave out one or the other."
        )
        raise bad_input(
            f"--staged reads the index, so it takes no {'--fix' if fix else 'paths'}.",
            hint,
        )
    if staged:
        found, closing = _staged()
    else:
        from ticketd.ops.checks.lint import lint as run

        done = run(directory(), paths, system_clock(), fix)
        output.warn(done.warnings)
        found, closing = (
            done.findings,
            (
                f"{findings.counted(done.orders, 'order')}:"
                f" {findings.tally(done.findings)}."
            ),
        )
        closing = (
            "".join(f"Fixed {path}; it is not committed.\n" for path in done.fixed)
            + closing
        )
    if found:
        fixable = {rule.name for rule in check.order_rules() if rule.fixable} & {
            each.rule for each in found
        }
        closing += (
            " To mend the flag: ticketd lint --fix." if fixable and not fix else ""
        )
        closing += f" To read about a rule: ticketd explain {found[0].rule}"
    return report(found, "json" if as_json else form, closing)


def _staged() -> tuple[list[Finding], str]:
    from ticketd.ops.checks import audit
    from ticketd.store.repository import open_repository

    done = audit.staged(open_repository(directory()), system_clock(), os.environ)
    # An error that is committed already must not stop the next commit.
    old = [
        (
            replace(
                each,
                severity=Severity.WARNING,
                message=f"Already committed: {each.message}",
            )
            if each.severity == Severity.ERROR
            else each
        )
        for each in done.inherited
    ]
    found = sorted([*done.introduced, *old], key=lambda each: (each.path, each.line))
    return (
        found,
        f"{findings.counted(done.orders, 'staged order')}: {findings.tally(found)}.",
    )


@click.command()
@click.argument("name", metavar="[RULE]", required=False)
@click.option(
    "--all",
    "whole",
    is_flag=True,
    help="Print every rule with its examples, as Markdown.",
)
@json_option
def explain(name: str | None, whole: bool, as_json: bool) -> None:
    """Say what a lint rule finds and why, or list the rules.

    \b
    Example:
      ticketd explain missing-flag
    """
    from ticketd.lint import manual

    rules = check.all_rules()
    rule = rules.get((name or "").strip("[] ").lower().replace("_", "-"))
    if name is not None and rule is None:
        import difflib

        close = difflib.get_close_matches(name.lower(), rules, n=1)
        raise bad_input(
            f"There is no rule {name!r}.",
            f"Run: ticketd explain {''.join(close)}".strip(),
        )
    if as_json:
        output.json(
            manual.view(rule)
            if rule
            else [manual.view(each) for each in rules.values()]
        )
    elif rule:
        output.say(manual.explanation(rule))
    elif whole:
        output.say(manual.page())
    else:
        for each in rules.values():
            output.say(f"{each.name:24} {each.severity:8} {each.summary}")
