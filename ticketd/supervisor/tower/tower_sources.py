"""Looks the Tower's quotes up.

Files are read as `work` first found them. What the user has said is read as it is now.
"""

import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import TicketdError, Unreadable
from ticketd.ops.reading import precedents
from ticketd.protocol import names
from ticketd.protocol.model import Citation, Order
from ticketd.protocol.runs import sources, tower_calls
from ticketd.store import rulings
from ticketd.store.checkout import CONTROL_TOWER_FOLDER
from ticketd.store.git import refs
from ticketd.store.git.objects import GitProgram
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile
from ticketd.supervisor.queue import Entry

_RULING = re.compile(r"(?i)ruling[ #-]*([0-9]{1,9})")
_ANSWER = re.compile(r"(?:([A-Za-z0-9-]+) )?Q-([0-9]{1,9})")


def first_commit(order: Order, fact: str) -> str | None:
    """`fact` is base or orders."""
    taken = tower_calls.first_taken(order)
    commit = taken and taken.fact(fact)
    if commit and re.fullmatch(r"[0-9a-f]{40,64}", commit):
        return commit
    return None


class Sources(Struct, frozen=True):
    home: Home
    entry: Entry
    view: Path  # Where the Tower has read the base.

    def verify(self, cited: Citation) -> Citation:
        if ruling := _RULING.fullmatch(cited.path):
            return self._verify_ruling(cited, int(ruling[1]))
        path, text = self._find(cited)
        if flaw := sources.flaw(cited.quote, text):
            if path == self.entry.file.relative:
                flaw += " (only the order's first instructions count)"
            elif _ANSWER.fullmatch(path):
                flaw += " (only the user's own words count)"
            raise tower_calls.unfounded(cited, flaw)
        return replace(cited, path=path)

    def _verify_ruling(self, cited: Citation, number: int) -> Citation:
        """One that was removed during the call no longer counts."""
        texts = {}
        with suppress(Unreadable):
            texts = {each.number: each.text for each in rulings.read(self.home)}
        if number not in texts:
            raise tower_calls.unfounded(cited, "names no ruling that stands")
        if flaw := sources.flaw_in_ruling(cited.quote, texts[number]):
            raise tower_calls.unfounded(cited, flaw)
        return replace(cited, path=f"ruling {number}")

    def _users_words(self, order_id: str | None, number: int) -> tuple[str, str]:
        order, ref = self.entry.order, f"Q-{number}"
        if order_id in (None, order.id):
            question = order.find(number)
            return ref, sources.users_words(question) if question else ""
        path = f"{order_id} {ref}"
        known = precedents.committed(self.home, lambda row: row.id == order_id)
        cited = [each.question for each in known if each.path == path]
        return path, "\n\n".join(map(sources.users_words, cited))

    def _find(self, cited: Citation) -> tuple[str, str]:
        """The place's own name, and the text in it that may be quoted."""
        order, file = self.entry.order, self.entry.file
        if answer := _ANSWER.fullmatch(cited.path):
            return self._users_words(answer[1], int(answer[2]))
        if not cited.path.isprintable():
            raise tower_calls.unfounded(cited, "has no usable path")
        path = self._from_the_root(cited.path)
        if cited.path in ("order", order.id) or path.name == file.name:
            return file.relative, self._instructions()
        folders = {file.checkout.folder, self.home.main.folder, CONTROL_TOWER_FOLDER}
        if any(map(path.is_relative_to, folders)):
            flaw = "is in the orders' folder, where workers write"
            raise tower_calls.unfounded(cited, flaw)
        data = self._blob(first_commit(order, "base"), str(path))
        if data is None:
            raise tower_calls.unfounded(cited, "names no file of the base")
        return str(path), data.decode("utf-8-sig", errors="replace")

    def _from_the_root(self, path: str) -> PurePosixPath:
        """Follows links, as from CLAUDE.md to AGENTS.md. `path` may be absolute."""
        view = Path(os.path.realpath(self.view))
        place = Path(os.path.realpath(view / path))
        if place.is_relative_to(view):
            place = place.relative_to(view)
        return PurePosixPath(place.as_posix())

    def _instructions(self) -> str:
        """The file is found by its ID, as it may have been renamed since."""
        commit, file = first_commit(self.entry.order, "orders"), self.entry.file
        if commit is None or not refs.commit_of(self.home.root, f"{commit}^{{commit}}"):
            return ""
        folder = file.checkout.folder
        for name in GitProgram(self.home.root).names(commit, folder):
            if names.id_of_file(name) != file.id:
                continue
            data = self._blob(commit, f"{folder}/{name}") or b""
            with suppress(TicketdError):
                if OrderFile(file.checkout, name).parse(data).id == self.entry.order.id:
                    return sources.instructions(data)
        return ""

    def _blob(self, commit: str | None, path: str) -> bytes | None:
        if commit is None or "\n" in path:  # Git is asked for one name a line.
            return None
        return GitProgram(self.home.root).blobs([f"{commit}:{path}"])[0]
