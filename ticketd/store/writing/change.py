"""What one write has done to an order."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ticketd.store.order_file import OrderFile

if TYPE_CHECKING:  # A warm `list` does without the model.
    from ticketd.protocol.model import Edit, Order


class Change(Struct, frozen=True):
    file: OrderFile
    before: "Order"
    order: "Order"
    edits: "Sequence[Edit]"
    now: datetime
    warnings: tuple[str, ...] = ()

    def warned(self, warnings: Sequence[str]) -> "Change":
        return replace(self, warnings=(*self.warnings, *warnings))
