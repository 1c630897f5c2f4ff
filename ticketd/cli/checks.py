"""`lint`, `explain`, `audit` and `doctor`."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import chain

import click

from ticketd.checks import audit as auditing
from ticketd.checks import lint as linting
from ticketd.checks import rules
from ticketd.checks.audit import Commit
from ticketd.checks.rules import Finding, manual
from ticketd.cli import findings, output
from ticketd.cli.arguments import current_home, directory, json_option
from ticketd.errors import bad_input
from ticketd.ops.home import system_clock
from ticketd.protocol.text import counted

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
        output.json(rules.sarif(found))
    else:
        for each in found:
            output.say(rules.github(each))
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
    orders = counted(done.orders, "order")
    said.append(f"{orders}: {findings.tally(done.findings)}.")
    return done.findings, "\n".join(said)


def _staged() -> tuple[Sequence[Finding], str]:
    found, count = auditing.on_index(directory())
    orders = counted(count, "staged order")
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


@click.command()
@click.argument("revisions", metavar="[RANGE]", required=False)
@format_option
@json_option
def audit(revisions: str | None, form: str, as_json: bool) -> int:
    """Name each commit that broke the protocol.

    RANGE is a revision or a range, as git writes them; by default, the whole history
    of HEAD and of the orders' shared branch. It also works in a bare repository. The
    exit code is 1 if there is an error.

    \b
    Example:
      ticketd audit origin/main..HEAD
    """
    done, warnings = auditing.on_history(directory(), revisions)
    output.warn(warnings)
    offending = len({each.commit for each in done.findings})
    commits = counted(len(done.commits), "commit")
    closing = f"{commits} changed orders: {findings.tally(done.findings)}"
    if offending:
        closing += f" in {counted(offending, 'commit')}"
    closing += "."
    return report(done.findings, "json" if as_json else form, closing, done.commits)


_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> int:
    """Check that a question would really get its answer.

    It takes a question through a scratch repository, then checks this one's git hooks,
    daemon, wake-up route and host settings. It wakes nobody. Exit code 1: something
    would fail.

    \b
    Example:
      ticketd doctor
    """
    # These are slow to load, and `ticketd --help` does without them.
    from ticketd.checks import doctor as examining
    from ticketd.checks import host_settings, round_trip
    from ticketd.overview import health

    home, found = current_home(), []
    for check in chain(
        round_trip.round_trip(home),
        examining.repository(home),
        health.workers(home),
        host_settings.hosts(home),
    ):
        found.append(check)
        if not as_json:
            verdict = output.styled(f"{check.verdict:9}", fg=_COLOURS[check.verdict])
            click.echo(f"{verdict}{check.subject:14}{output.styled(check.message)}")
            if check.fix:
                output.say(textwrap.indent(check.fix, " " * 23))
    if as_json:
        output.json([check.to_json() for check in found])
    return int(any(check.verdict == examining.Health.ERROR for check in found))
