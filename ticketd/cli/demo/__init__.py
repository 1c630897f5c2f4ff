"""`demo`: the whole story, told by real processes in temporary repositories."""

import signal
import tempfile
from pathlib import Path

import click

from ticketd.cli.demo import acts
from ticketd.cli.demo.stage import DemoRepository


@click.command()
def demo() -> None:
    """See the whole story, in a temporary repository.

    Questions get their answers, and then scripted workers run a small night.

    \b
    Example:
      ticketd demo
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="ticketd-demo-") as directory:
        for name, play in (("day", acts.play_day), ("night", acts.play_night)):
            stage = DemoRepository(Path(directory) / name)
            try:
                stage.open()
                play(stage)
            finally:
                stage.clear()
