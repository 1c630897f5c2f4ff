"""The file that stays in the old folder when the orders move to their own branch."""

import re

from ticketd.store import files
from ticketd.store.checkout import POINTER, Checkout

NAME = POINTER

_TEXT = """\
# The orders have moved

ticketd keeps this project's work orders on the branch `{branch}`,
which it checks out in `.ticketd/`. To use them in this clone, run:

    ticketd remote setup

Add `--code` if your machines share their `work/*` branches too.
"""
# A formatter may wrap the lines anew.
_BRANCH = re.compile(r"ticketd\s+keeps\s[^`]*\sbranch\s+`([^`\s]+)`")


def text(branch: str) -> bytes:
    return _TEXT.format(branch=branch).encode()


def branch_in(checkout: Checkout) -> str | None:
    """The branch that this checkout's pointer names, if it has one."""
    data = files.read(checkout.directory / NAME) or b""
    found = _BRANCH.search(data.decode(errors="replace"))
    return found[1] if found else None
