"""`demo`: the whole story, told by real processes in temporary repositories."""

import os
import signal
from contextlib import ExitStack

import click

from ticketd.checks.scratch import StepFailed
from ticketd.cli.demo import acts
from ticketd.errors import GitFailure


@click.command()
def demo() -> None:
    """See the whole story, in a temporary repository.

    Questions get their answers, and then scripted workers run a small night.

    \b
    Example:
      ticketd demo
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for play in (acts.play_day, acts.play_night):
        try:
            with ExitStack() as stack:
                play(acts.Stage(stack, os.environ, acts.PATIENCE_SECONDS))
        except StepFailed as cause:
            message = f"The demo went wrong: {cause.printed.strip() or cause}"
            raise GitFailure("demo-failed", message) from None
