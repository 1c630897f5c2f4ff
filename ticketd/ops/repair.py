"""Mends orders: lost records come back, and a damaged draft is set aside."""

from msgspec import Struct

from ticketd.ops import roles
from ticketd.protocol import names
from ticketd.protocol.merging import losses
from ticketd.protocol.views import Json
from ticketd.store.checkout import Checkout
from ticketd.store.home.home import Home
from ticketd.store.listing import with_losses
from ticketd.store.order_file import files_of
from ticketd.store.orders import Listing, locate
from ticketd.store.writing import repair as repairs
from ticketd.store.writing.repair import Repair


class Repaired(Struct, frozen=True):
    orders: list[Repair]  # Only those that needed it.
    dry_run: bool
    warnings: list[str]  # The orders that no committed version can mend.

    def to_json(self) -> Json:
        orders = [_view(each) for each in self.orders]
        return {"dry_run": self.dry_run, "orders": orders, "warnings": self.warnings}


def repair(
    home: Home, order_id: str | None = None, dry_run: bool = False, accept: bool = False
) -> Repaired:
    """Mends one order, or all. One that is sound is left alone, draft and all.

    With `accept` nothing comes back: a record says that the loss was meant.
    """
    if accept:
        roles.refuse_worker(home, "accept a loss")
    done = []
    if not accept:
        done = _bring_back(home, order_id, dry_run)
    if order_id and done and dry_run:
        return Repaired(done, dry_run, [])
    rows = []
    if order_id:
        files = [locate(home, order_id)]
    else:
        # Without an ID, a stale copy must not pass for a loss that someone meant.
        rows = Listing(home).rows()
        if accept:
            rows = with_losses(rows)
        files = [row.file for row in rows]
    by_checkout: dict[Checkout, list[str]] = {}
    for file in files:
        by_checkout.setdefault(file.checkout, []).append(file.name)
    for checkout, own in by_checkout.items():
        done += repairs.repair(home, checkout, own, accept, dry_run)
    if order_id and not done:
        files[0].read()  # If it is beyond mending, this says why.
    mended = {each.file for each in done}
    left = [row for row in rows if row.problem and row.file not in mended]
    return Repaired(done, dry_run, [f"Not mended: {row.problem}" for row in left])


def _bring_back(home: Home, order_id: str | None, dry_run: bool) -> list[Repair]:
    if not order_id:
        return repairs.bring_back(home, None, dry_run)
    if names.is_path(order_id):
        return []
    wanted = names.parse_id(order_id)
    if any(files_of(checkout, wanted) for checkout in home.checkouts()):
        return []
    return repairs.bring_back(home, wanted, dry_run)


def _view(each: Repair) -> Json:
    return {
        "id": each.file.id,
        "path": each.file.relative,
        "restored": losses.names(each.restored),
        "accepted": losses.names(each.accepted),
        "deleted": each.deleted,
        "damage": each.damage,
        "kept": str(each.kept) if each.kept else None,
    }
