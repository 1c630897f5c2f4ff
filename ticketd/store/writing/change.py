"""What one write has done to an order."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol.model import Edit, Order
from ticketd.store.order_file import OrderFile


class Change(Struct, frozen=True):
    file: OrderFile
    before: Order
    order: Order
    edits: Sequence[Edit]
    now: datetime
    warnings: tuple[str, ...] = ()

    def warned(self, warnings: Sequence[str]) -> "Change":
        return replace(self, warnings=(*self.warnings, *warnings))
