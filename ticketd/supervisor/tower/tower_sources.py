"""Looks the Tower's quotes up, in the commits at which `work` first took the order."""

import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import TicketdError
from ticketd.protocol import names
from ticketd.protocol.model import Citation, Order
from ticketd.protocol.runs import sources, tower_calls
from ticketd.store.checkout import CONTROL_TOWER_FOLDER
from ticketd.store.git import refs
from ticketd.store.git.objects import GitProgram
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile
from ticketd.supervisor.queue import Entry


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
        path, text = self._find(cited)
        if flaw := sources.flaw(cited.quote, text):
            if path == self.entry.file.relative:
                flaw += " (only the order's first instructions count)"
            elif _question_number(path):
                flaw += " (only the user's own words count)"
            raise tower_calls.unfounded(cited, flaw)
        return replace(cited, path=path)

    def _find(self, cited: Citation) -> tuple[str, str]:
        """The place's own name, and the text in it that may be quoted."""
        order, file = self.entry.order, self.entry.file
        if number := _question_number(cited.path):
            question = order.find(number)
            return f"Q-{number}", sources.users_words(question) if question else ""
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


def _question_number(path: str) -> int | None:
    found = re.fullmatch(r"Q-([0-9]{1,9})", path)
    return int(found[1]) if found else None
