"""An order's Markdown."""

from pathlib import Path

from ticketd.protocol.reading.document import Document
from ticketd.store import files
from ticketd.store.orders import OrderFile


def text_of_order(file: OrderFile) -> str:
    """As it stands: with any committed record that the working file lacks."""
    return file.read_with_text()[1]


def text_of_path(path: Path) -> str:
    return "\n".join([*Document(files.read(path) or b"").lines, ""])
