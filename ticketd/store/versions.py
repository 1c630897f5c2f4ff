"""Which numbers the history has used, so that none is used again.

Walking the history for each question is too slow. An index of every version of every order is kept instead,
and extended by the commits that it has not seen. It is rebuilt whenever HEAD has left one of them behind.
"""

import re
from contextlib import suppress

from ticketd.errors import Unreadable
from ticketd.protocol import names, read
from ticketd.protocol.situation import highest_number
from ticketd.protocol.vocabulary import REF
from ticketd.store import files, git
from ticketd.store.checkout import ARCHIVE, Checkout, OrderFile
from ticketd.store.history import GitProgram

_LOG = (
    "log",
    "--format=%m",
    "--raw",
    "-z",
    "--root",
    "--no-abbrev",
    "--no-renames",
    "--no-show-signature",
)
_EVERY_SIDE = (
    "--full-history",
    "--diff-merges=first-parent",
    "--no-color",
    "--no-relative",
    "--no-follow",
)
_CHANGE = re.compile(r":\d+ \d+ [0-9a-f]+ ([0-9a-f]+) [AMT]\0([^\0]*)\0")
_END = re.compile(r"\n@ ([0-9a-f]+) (.*)\n\Z")


def _index(checkout: Checkout) -> str:
    """Lines of `ID blob`, and last `@ commit folder`. Call it under the write lock."""
    head = GitProgram(checkout.root).head()
    if head is None:
        return ""
    path = checkout.git_dir / "ticketd" / "versions"
    index = ""
    with suppress(OSError, ValueError):
        index = path.read_text("utf-8")
    end = _END.search(index, max(0, len(index) - 4096))
    if end and end[2] == checkout.folder:
        if end[1] == head:
            return index
        news = git.attempt(
            checkout.root,
            *_LOG,
            *_EVERY_SIDE,
            "--left-right",
            f"{end[1]}...{head}",
            "--",
            checkout.folder,
        )
        if not news.returncode and not re.search(rb"(?:\A|\0)<\0", news.stdout):
            added = _lines(checkout, news.stdout, head)
            with suppress(OSError), path.open("a", encoding="utf-8") as file:
                file.write(added)
            return index + added
    index = "\n" + _lines(
        checkout,
        git.run(checkout.root, *_LOG, *_EVERY_SIDE, head, "--", checkout.folder),
        head,
    )
    files.save_state(path, index.encode())
    return index


def _lines(checkout: Checkout, log: bytes, head: str) -> str:
    lines: dict[str, None] = {}
    for blob, path in _CHANGE.findall(log.decode(errors="replace")):
        directory, _, name = path.rpartition("/")
        if directory in (checkout.folder, f"{checkout.folder}/{ARCHIVE}") and (
            order_id := names.id_of_file(name)
        ):
            lines[f"{order_id} {blob}\n"] = None
    return "".join(lines) + f"@ {head} {checkout.folder}\n"


def order_ids(checkout: Checkout) -> set[str]:
    """Every ID that was ever committed: in HEAD's history, or on another branch."""
    if not (index := _index(checkout)):
        return set()
    others = git.run(
        checkout.root,
        *_LOG,
        "--branches",
        "--remotes",
        "--not",
        "HEAD",
        "--",
        checkout.folder,
    )
    return set(re.findall(r"\n([^@ ]+) ", index + _lines(checkout, others, "")))


def highest_ever(file: OrderFile, highest: int) -> int:
    """The highest question number of any committed version, if that is above `highest`."""
    ids = dict.fromkeys(re.findall(f"\n{file.id} ([0-9a-f]+)", _index(file.checkout)))
    heading = re.compile(rf"####\s+(?:\*\*)?{REF}")
    blobs = list(ids)
    for start in range(0, len(blobs), 256):
        for blob in filter(
            None, GitProgram(file.checkout.root).blobs(blobs[start : start + 256])
        ):
            if any(
                int(number) > highest
                for number in heading.findall(blob.decode(errors="replace"))
            ):
                with suppress(Unreadable):
                    highest = max(highest, highest_number(read.read(blob, file.name)))
    return highest
