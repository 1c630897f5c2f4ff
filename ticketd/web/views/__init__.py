"""The page's views. Each is a function from a scene and a wish to a list of blocks.

To add one, write its module, name it in `VIEWS`, and give its name a phrase in
words.toml. A new kind of block is a class in `blocks` and a template of that name.
The tabs, the address and live updates follow from the table.
"""

from collections.abc import Callable

from msgspec import Struct

from ticketd.errors import bad_input
from ticketd.web.views import digest, history, inbox, order, orders, rulings
from ticketd.web.views.blocks import PageBlock
from ticketd.web.views.scene import Scene, Wish


class View(Struct, frozen=True):
    blocks: Callable[[Scene, Wish], list[PageBlock]]
    tab: str  # The view whose tab is lit. A view that names itself has a tab.
    searchable: bool = False


VIEWS = {
    "inbox": View(inbox.blocks, tab="inbox"),
    "digest": View(digest.blocks, tab="digest"),
    "history": View(history.blocks, tab="history", searchable=True),
    "orders": View(orders.blocks, tab="orders", searchable=True),
    "rulings": View(rulings.blocks, tab="rulings"),
    "order": View(order.blocks, tab="orders"),
}


def blocks_of(scene: Scene, wish: Wish) -> list[PageBlock]:
    if wish.view not in VIEWS:
        raise bad_input(f"`view` is one of: {', '.join(VIEWS)}.", "Reload the page.")
    by_key = {block.key: block for block in VIEWS[wish.view].blocks(scene, wish)}
    return list(by_key.values())
