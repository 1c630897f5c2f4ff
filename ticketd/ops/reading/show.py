"""An order's Markdown, and any file read as an order, in a repository or not."""

from pathlib import Path

from ticketd.errors import BadInput
from ticketd.protocol import config, views
from ticketd.protocol.model import Order
from ticketd.protocol.reading import read
from ticketd.protocol.reading.document import Document
from ticketd.store import files
from ticketd.store.checkout import config_of
from ticketd.store.orders import OrderFile


def text_of_order(file: OrderFile) -> str:
    """As it stands: with any committed record that the working file lacks."""
    return file.read_with_text()[1]


def text_of_path(path: Path) -> str:
    return "\n".join([*Document(files.read(path) or b"").lines, ""])


def read_path(path: Path) -> tuple[Order, views.Json]:
    data = files.read(path)
    if data is None:
        raise BadInput("no-such-order", f"There is no file {path}.")
    team = config_of(path.absolute().parent)
    order = read.read(data, path.name, team.language)
    return order, views.order(
        order, str(path), config.timeout_minutes(order.timeout, team)
    )
