"""`audit`."""

import click

from ticketd.checks import verdicts
from ticketd.cli import findings, output
from ticketd.cli.arguments import directory, json_option
from ticketd.cli.checks.lint import format_option, report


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
    done, warnings = verdicts.on_history(directory(), revisions)
    output.warn(warnings)
    offending = len({each.commit for each in done.findings})
    commits = findings.counted(len(done.commits), "commit")
    closing = f"{commits} changed orders: {findings.tally(done.findings)}"
    if offending:
        closing += f" in {findings.counted(offending, 'commit')}"
    closing += "."
    return report(done.findings, "json" if as_json else form, closing, done.commits)
