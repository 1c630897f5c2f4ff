"""`doctor`."""

import textwrap
from itertools import chain

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option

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
    return int(any(check.verdict == examining.Verdict.ERROR for check in found))
