"""`audit` and `log`."""

from typing import TYPE_CHECKING

import click

from ticketd.cli import findings, output
from ticketd.cli.arguments import current_home, directory, json_option
from ticketd.cli.lint import format_option, report
from ticketd.protocol.model import By
from ticketd.protocol.text import aware, summary

if TYPE_CHECKING:
    from datetime import datetime

    from ticketd.ops.reading.log import Event


@click.command()
@click.argument("revisions", metavar="[RANGE]", required=False)
@format_option
@json_option
def audit(revisions: str | None, form: str, as_json: bool) -> int:
    """Name each commit that broke the protocol.

    RANGE is a revision or a range, as git writes them; by default, the whole history of HEAD and of the
    orders' shared branch. It also works in a bare repository. The exit code is 1 if there is an error.

    \b
    Example:
      ticketd audit origin/main..HEAD
    """
    from ticketd.ops.checks import verdicts

    done, warnings = verdicts.on_history(directory(), revisions)
    output.warn(warnings)
    offending = len({each.commit for each in done.findings})
    closing = (
        f"{findings.counted(len(done.commits), 'commit')} changed orders:"
        f" {findings.tally(done.findings)}"
    )
    closing += f" in {findings.counted(offending, 'commit')}." if offending else "."
    return report(done.findings, "json" if as_json else form, closing, done.commits)


@click.command()
@click.argument("order_id", metavar="[ID]", required=False)
@click.option(
    "--by",
    type=click.Choice([each.value for each in By], case_sensitive=False),
    help="Only this party's decisions.",
)
@click.option(
    "--since",
    metavar="TIME",
    help="Only from then on: 2026-03-02, 2026-03-02T09:00, 2h, yesterday.",
)
@json_option
def log(order_id: str | None, by: str | None, since: str | None, as_json: bool) -> None:
    """Show who asked and answered what, when, and in which commit.

    \b
    Example:
      ticketd log T0007
      ticketd log --by tower --since yesterday
    """
    from ticketd.ops.reading.log import log as run
    from ticketd.ops.reading.log import parse_since

    home = current_home()
    events = run(
        home,
        order_id,
        By(by) if by else None,
        None if since is None else parse_since(since, home.now()),
    )
    if as_json:
        return output.json([each.to_json() for each in events])
    if not events:
        return output.say(
            "Nothing matches." if by or since else "No question has been asked."
        )
    rows = [_row(each, home.now()) for each in events]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    asked = {(each.order, each.number) for each in events if each.event == "asked"}
    for row, event in zip(rows, events, strict=True):
        lead = "  ".join(
            cell.ljust(width) for cell, width in zip(row, widths, strict=True)
        )
        # A decision means little without its question, which a filter may have left out.
        context = (
            f"{summary(event.question or '')} → "
            if (event.order, event.number) not in asked
            else ""
        )
        letters = (
            "".join(f"[{letter}] " for letter in event.answer.choices)
            if event.answer
            else ""
        )
        output.say(
            f"{lead}  {context}{letters}{' '.join(event.text.split())}".rstrip(),
            dim=event.event == "received",
        )
    return None


def _row(event: "Event", now: "datetime") -> list[str]:
    answer = event.answer
    revision = f" #{answer.revision}" if answer and answer.revision > 1 else ""
    who = (f" by {event.by}" if event.by else "") + (
        ", relayed" if answer and answer.relayed else ""
    )
    return [
        f"{aware(event.at, now).astimezone():%Y-%m-%d %H:%M}" if event.at else "",
        event.commit[:7] if event.commit else "uncommitted",
        f"{event.order} Q-{event.number}",
        f"{event.event}{revision}{who}",
    ]
