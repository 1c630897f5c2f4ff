"""The rulings that stand, and the form for a new one."""

from ticketd.ops.answering import rulings
from ticketd.web.views.blocks import PageBlock, Rulings, section
from ticketd.web.views.scene import Scene, Wish


def blocks(scene: Scene, _: Wish) -> list[PageBlock]:
    found = tuple(rulings.standing(scene.home))
    return section("rulings", [Rulings("standing", found)], len(found))
