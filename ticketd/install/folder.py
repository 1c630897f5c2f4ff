"""The folder of orders, as `init` makes it."""

import re
from collections.abc import Sequence

from ticketd.errors import Refused, bad_input
from ticketd.protocol import config, text
from ticketd.protocol.text import newline_in
from ticketd.protocol.vocabulary import ZH
from ticketd.store import files
from ticketd.store.checkout import CONTROL_TOWER_FOLDER, Checkout, file_names
from ticketd.store.home.home import Home
from ticketd.store.touched import Touched
from ticketd.store.writing import commit, transaction
from ticketd.store.writing.commit import FileEdit, Plan

_LANGUAGE = re.compile(r"^(language[ \t]*:[ \t]*)[^\s#]*", re.M | re.I)


def set_up(home: Home, language: str | None, dry_run: bool) -> list[Touched]:
    """The team's language is committed: it has to reach every clone and worktree."""
    checkout = home.main
    # Control Tower's folder comes first, and would hide the orders in the other.
    has_folder = home.settings.text("dir") or file_names(checkout.directory)
    if language == ZH and not has_folder:
        checkout = Checkout(checkout.root, CONTROL_TOWER_FOLDER)
    touched = []
    if not checkout.directory.is_dir():
        touched.append(Touched(checkout.directory, "created", "for the orders"))
    if language and (edits := _language_edits(checkout, language)):
        action = "created" if edits[0].old is None else "changed"
        note = f"language: {language}, committed"
        touched.append(Touched(checkout.directory / config.FILE, action, note))
        if not dry_run:
            message = commit.message("set the language", "init", "user", home.door)
            transaction.transact(home, checkout, lambda: ([Plan(edits, message)], None))
    if not dry_run:
        checkout.directory.mkdir(parents=True, exist_ok=True)
    return touched


def _language_edits(checkout: Checkout, language: str) -> Sequence[FileEdit]:
    relative = f"{checkout.folder}/{config.FILE}"
    checkout.config  # noqa: B018 (It refuses a file that cannot be read, by name.)
    old = files.read(checkout.root / relative)
    values = config.values_of(old or b"")
    if values.get("language") == language:
        return []
    new = _with_language(text.decode(old or b""), language).encode()
    if config.values_of(new) != values | {"language": language}:
        raise bad_input(
            f"The language cannot be set in {relative} as it is written.",
            f"Add: language: {language}",
        )
    return [FileEdit(relative, old, new)]


def _with_language(written: str, language: str) -> str:
    if written.startswith(text.BOM):
        return text.BOM + _with_language(written.removeprefix(text.BOM), language)
    if _LANGUAGE.search(written):
        return _LANGUAGE.sub(lambda found: f"{found[1].rstrip()} {language}", written)
    newline = newline_in(written)
    if written and not written.endswith("\n"):
        written += newline
    return f"{written}language: {language}{newline}"


def remove_if_empty(home: Home, dry_run: bool) -> list[Touched]:
    try:
        directory = home.main.directory
    except Refused:  # This clone has not joined the orders' branch.
        return []
    if directory.is_symlink() or not directory.is_dir() or file_names(directory):
        return []
    if not dry_run:
        directory.rmdir()
    return [Touched(directory, "removed", "it is empty")]
