"""Reads a file as an order, in a repository or not."""

from pathlib import Path

from ticketd.errors import BadInput
from ticketd.protocol import config, views
from ticketd.protocol.model import Order
from ticketd.protocol.reading import read
from ticketd.store import files
from ticketd.store.checkout import config_of


def read_path(path: Path) -> tuple[Order, views.Json]:
    data = files.read(path)
    if data is None:
        raise BadInput("no-such-order", f"There is no file {path}.")
    team = config_of(path.absolute().parent)
    order = read.read(data, path.name, team.language)
    return order, views.order(
        order, str(path), config.timeout_minutes(order.timeout, team)
    )
