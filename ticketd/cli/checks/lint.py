"""`lint` and `explain`."""

from collections.abc import Mapping, Sequence

import click

from ticketd.checks import lint as linting
from ticketd.checks import rules, verdicts
from ticketd.checks.rules import Finding, formats, manual
from ticketd.checks.verdicts import Commit
from ticketd.cli import findings, output
from ticketd.cli.arguments import directory, json_option
from ticketd.errors import bad_input
from ticketd.ops.home import system_clock

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif", "github"], case_sensitive=False),
    default="text",
    help="sarif is SARIF 2.1.0; github is annotations for GitHub Actions.",
)


def _paint(text: str, colour: str) -> str:
    return click.style(text, fg=colour)


def report(
    found: Sequence[Finding],
    form: str,
    closing: str,
    commits: Mapping[str, Commit] = {},
) -> int:
    """Prints the findings, and gives the exit code."""
    if form == "json":
        output.json([each.to_json() for each in found])
    elif form == "text":
        for line in findings.lines(found, commits, _paint):
            click.echo(line)
        if found:
            click.echo()
        output.say(closing)
    elif form == "sarif":
        output.json(formats.sarif(found))
    else:
        for each in found:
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

    It takes files, folders and IDs, and by default the active orders. The exit code is
    1 if there is an error.

    \b
    Example:
      ticketd lint
      ticketd lint --staged --format github
    """
    if staged and fix:
        hint = "Run ticketd lint --fix, then git add the orders."
        raise bad_input("--staged reads the index, so it takes no --fix.", hint)
    if staged and paths:
        hint = "Leave out one or the other."
        raise bad_input("--staged reads the index, so it takes no paths.", hint)
    if staged:
        found, closing = _staged()
    else:
        found, closing = _files(paths, fix)
    if found:
        if not fix and rules.any_fixable(found):
            closing += " To mend the flag: ticketd lint --fix."
        closing += f" To read about a rule: ticketd explain {found[0].rule}"
    return report(found, "json" if as_json else form, closing)


def _files(paths: Sequence[str], fix: bool) -> tuple[Sequence[Finding], str]:
    done = linting.lint(directory(), paths, system_clock(), fix)
    output.warn(done.warnings)
    said = [f"Fixed {path}; it is not committed." for path in done.fixed]
    orders = findings.counted(done.orders, "order")
    said.append(f"{orders}: {findings.tally(done.findings)}.")
    return done.findings, "\n".join(said)


def _staged() -> tuple[Sequence[Finding], str]:
    found, count = verdicts.on_index(directory())
    orders = findings.counted(count, "staged order")
    return found, f"{orders}: {findings.tally(found)}."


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
    rule = None if name is None else rules.named(name)
    if as_json and rule:
        output.json(manual.view(rule))
    elif as_json:
        output.json([manual.view(each) for each in rules.all_rules().values()])
    elif rule:
        output.say(manual.explanation(rule))
    elif whole:
        output.say(manual.page())
    else:
        for each in rules.all_rules().values():
            output.say(f"{each.name:24} {each.severity:8} {each.summary}")
