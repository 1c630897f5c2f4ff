"""One order's file in a checkout."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import BadInput
from ticketd.protocol import config, names
from ticketd.store import files
from ticketd.store.checkout import Checkout, file_names
from ticketd.store.home import own_checkout

if TYPE_CHECKING:
    from ticketd.protocol.model import Edit, Order
    from ticketd.store.current import Current


class OrderFile(Struct, frozen=True):
    checkout: Checkout
    name: str

    @property
    def id(self) -> str:
        return names.id_of_file(self.name) or self.name

    @property
    def path(self) -> Path:
        return self.checkout.directory / self.name

    @property
    def relative(self) -> str:
        return f"{self.checkout.folder}/{self.name}"

    def data(self) -> bytes:
        data = files.read(self.path)
        if data is None:
            raise BadInput(
                "no-such-order",
                f"{self.relative} is no longer there.",
                "Run: ticketd list",
            )
        return data

    def parse(self, data: bytes) -> "Order":
        from ticketd.protocol.reading import read

        return read.read(data, self.name, self.checkout.config.language)

    def standing(self) -> "Current":
        from ticketd.store import current  # A warm listing does without the reader.

        return own_checkout.steadily(
            self.checkout, lambda: current.standing(self.checkout, self.name)
        )

    def read(self) -> "Order":
        """The working file, plus every committed record that it lacks."""
        return self.standing().order

    def read_with_text(self) -> tuple["Order", str]:
        version = self.standing().union.version
        return version.order, "\n".join([*version.document.lines, ""])

    def committed(self) -> "Order | None":
        """The order without what is uncommitted. None if git has no readable one."""
        from ticketd.store import current

        checkout = self.checkout
        found = own_checkout.steadily(
            checkout, lambda: next(current.committed(checkout, [self.name]))
        )
        return found.order if found else None

    def view(self, order: "Order") -> dict[str, Any]:
        from ticketd.protocol import views

        timeout = config.timeout_minutes(order.timeout, self.checkout.config)
        return views.order(order, self.relative, timeout) | {
            "checkout": str(self.checkout.root)
        }


def files_of(checkout: Checkout, order_id: str) -> list[OrderFile]:
    """The files with this ID or, for an unprefixed one, with this number."""
    found = (
        (name, names.id_of_file(name))
        for name in file_names(checkout.directory)
        if order_id in name and (checkout.directory / name).is_file()
    )
    return [
        OrderFile(checkout, name)
        for name, each in sorted(found)
        if each and order_id in (each, names.unprefixed(each))
    ]


class Change(Struct, frozen=True):
    """What one write has done to an order."""

    file: OrderFile
    before: "Order"
    order: "Order"
    edits: "Sequence[Edit]"
    now: datetime
    warnings: tuple[str, ...] = ()

    def warned(self, warnings: Sequence[str]) -> "Change":
        return replace(self, warnings=(*self.warnings, *warnings))
