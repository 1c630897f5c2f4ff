"""Keeps git from committing a stale copy, saved just before git reads the file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ticketd.errors import GitFailure
from ticketd.store import files, intent
from ticketd.store.checkout import Checkout
from ticketd.system import disk

VETO = "the file changed as git read it"
# cmp exits with 1 for a difference. Any other trouble must not stop the commit.
_COMPARE = (
    'cmp -s "$TICKETD_EXPECTED" "$TICKETD_WRITTEN"; '
    f'if [ $? = 1 ]; then echo "{VETO}" >&2; exit 1; fi; :'
)


@contextmanager
def guarded(checkout: Checkout, path: str) -> Iterator[dict[str, str]]:
    """Commit inside it. If it gives an environment, use that, and `--edit`.

    If the file is no longer as it was written, the commit fails with `VETO`.
    """
    under_way = intent.load(checkout.git_dir)
    written = checkout.root / path
    if under_way is None or not under_way.changes(path):
        yield {}
    elif sys.platform == "win32":
        # Git may have no sh here, but the file can be kept as it is.
        with disk.writers_barred(written):
            if files.read(written) != under_way.new_data:
                raise GitFailure("git-failed", f"git failed: {VETO}")
            yield {}
    else:
        yield _comparing_editor(checkout, written, under_way.new_data)


def _comparing_editor(checkout: Checkout, written: Path, data: bytes) -> dict[str, str]:
    """Git runs the editor after it has read the file, and stops if that fails."""
    expected = intent.path_in(checkout.git_dir).with_name("expected")
    files.save_state(expected, data)
    return {
        "GIT_EDITOR": _COMPARE,
        "TICKETD_EXPECTED": str(expected),
        "TICKETD_WRITTEN": str(written),
    }
