"""From the code's branch to the orders' own: starting that branch, or joining it."""

import os
from contextlib import suppress

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.errors import GitFailure, Refused
from ticketd.store import files
from ticketd.store.checkout import Checkout
from ticketd.store.git import config, refs, working
from ticketd.store.home import own_checkout, pointer
from ticketd.store.home.home import Home
from ticketd.store.moving import contents, target
from ticketd.store.moving.contents import Contents
from ticketd.store.remote.network import Link
from ticketd.store.settings import Remote
from ticketd.store.writing import commit, kept
from ticketd.store.writing.commit import Writer

_OTHER_NAME = "Choose another name: ticketd init --branch-name ticketd-orders"


class MoveOutcome(Struct):
    joined: str | None = None  # The remote that had the branch.
    pointer: bool = False  # Whether one was committed to the code's branch.
    warnings: list[str] = field(default_factory=list)


def check(home: Home, branch: str) -> None:
    target.require_usable(home, branch, _OTHER_NAME)
    home.own_checkout(branch).require_room()
    code = home.checkout(home.main_root)
    contents.require_readable_elsewhere(code, contents.working_paths(code))


def move(home: Home, branch: str) -> MoveOutcome:
    check(home, branch)
    code = home.checkout(home.main_root)
    outcome = MoveOutcome()
    with commit.exclusive(home, code) as writer:
        tip = refs.commit_of(home.root, refs.of_branch(branch))
        if tip is None:
            outcome.joined, tip = _find_on_remotes(home, code, branch)
        folder = code.folder
        if tip:
            folder = target.folder_on(home, branch, tip, folder, _OTHER_NAME)
        ours = gather(home, code)
        moved = contents.compare(ours, contents.of_commit(home.root, tip, folder))
        check_out(
            writer, branch, target.import_commit(writer, tip, folder, moved), folder
        )
        writer.git.configure("ticketd.branch", branch)
        outcome.warnings += clash_warnings(code, moved)
        gone = [path for path in ours.files if path not in moved.clashes]
        leave_pointer(writer, branch, gone, outcome)
    return outcome


def replace_old_folder(home: Home, branch: str) -> MoveOutcome:
    """For orders that `remote setup` has moved, which leaves the old folder there."""
    code = home.checkout(home.main_root)
    outcome = MoveOutcome()
    with commit.exclusive(home, code) as writer:
        ours = contents.of_checkout(code).without_drafts()
        shared = contents.of_checkout(home.main)
        moved = contents.compare(ours, shared)
        moved.clashes += moved.taken  # Written there since, and so never shared.
        outcome.warnings += clash_warnings(code, moved)
        writer.git.configure("ticketd.branch", branch)
        gone = [path for path in ours.files if path not in moved.clashes]
        leave_pointer(writer, branch, gone, outcome)
    return outcome


def left_out(home: Home, code: Checkout) -> list[str]:
    """The files in an old folder that are no version of anything that has moved."""
    own = home.main
    known = contents.of_commit(own.root, "HEAD", own.folder).past
    former = refs.commit_of(home.root, refs.FORMER_CODE)
    known |= contents.of_commit(home.root, former, code.folder).past
    paths = [path for path in contents.working_paths(code) if not kept.holds(path)]
    present = contents.store(code, paths)
    return [path for path, entry in present.items() if entry.blob not in known]


def _find_on_remotes(
    home: Home, code: Checkout, branch: str
) -> tuple[str | None, str | None]:
    """The remote that has the branch, and its tip. Offline, as it was last fetched."""
    is_pointed_to = pointer.branch_in(code) is not None
    remotes = config.remotes(home.root)
    trouble = ""
    for name in sorted(remotes, key=lambda each: each != "origin"):
        tip = refs.commit_of(home.root, f"refs/remotes/{name}/{branch}")
        if tip or is_pointed_to:
            try:
                tip = Link(home, Remote(name, branch)).fetch()
            except GitFailure as error:
                trouble = f" {error.message}"
        if tip:
            return name, tip
    if is_pointed_to:
        raise nothing_to_join(code, branch, trouble)
    return None, None


def nothing_to_join(code: Checkout, branch: str, trouble: str = "") -> Refused:
    return Refused(
        "no-home",
        f"The orders have moved to {branch}, which no remote has given.{trouble}",
        "Run ticketd remote setup in the clone that has them, then try again here."
        f" To start without them, delete {code.folder}/{pointer.NAME}.",
    )


def gather(home: Home, code: Checkout) -> Contents:
    """The main checkout's folder, and the orders that live only in another worktree."""
    found = contents.of_checkout(code).without_drafts()
    known = set(map(contents.identity, found.files))
    for root, _ in home.worktrees[1:]:
        if root.name == own_checkout.NAME:
            continue
        other = home.checkout(root)
        orders = filter(contents.is_active_order, contents.working_paths(other))
        new = [path for path in orders if contents.identity(path) not in known]
        found.files |= contents.store(other, new)
        known.update(map(contents.identity, new))
    return found


def check_out(writer: Writer, branch: str, tip: str, folder: str) -> None:
    """Points the branch at `tip` and shows it in `.ticketd/`."""
    home = writer.home
    own = home.own_checkout(branch)
    target.keep_old_branch(home, branch, tip)
    if own.git_dir_if_sound():
        # It is left from an earlier time there. This keeps the edits in it.
        replace(writer.git, root=own.root).reset_but_for_edits(tip)
    else:
        refs.update(home.root, {refs.of_branch(branch): tip})
        own.mend()
    target.set_folder(writer, branch, folder)
    if head := refs.commit_of(home.main_root, "HEAD"):
        refs.update(home.root, {refs.FORMER_CODE: head})


def clash_warnings(code: Checkout, moved: contents.Moved) -> list[str]:
    return [
        f"{code.folder}/{path} differs from the shared order, and was left where it is."
        for path in moved.clashes
    ]


def leave_pointer(
    writer: Writer, branch: str, gone: list[str], outcome: MoveOutcome
) -> None:
    """Replaces the moved files with the pointer, in one commit of only those."""
    code = writer.checkout
    committed = _committed_paths(code)
    remove_files(code, gone)
    if not needs_pointer(code):
        return
    files.replace(code.directory / pointer.NAME, pointer.text(branch), None)
    staged = working.tracked(code.root, code.folder)
    known = {*staged, *(f"{code.folder}/{path}" for path in committed)}
    paths = [path for path in sorted(known) if not os.path.lexists(code.root / path)]
    subject = f"move the orders to {branch}"
    message = commit.message(subject, "move", "user", writer.home.door)
    try:
        writer.commit([f"{code.folder}/{pointer.NAME}", *paths], message)
        outcome.pointer = True
    except GitFailure as error:
        outcome.warnings.append(
            f"The orders have moved, but their removal from {code.folder}/ is not"
            f" committed. Commit that folder yourself. {error.message}"
        )


def needs_pointer(code: Checkout) -> bool:
    """Whether the code's branch has anything in the folder besides a pointer."""
    return bool(set(_committed_paths(code)) - {pointer.NAME})


def _committed_paths(code: Checkout) -> list[str]:
    head = refs.commit_of(code.root, "HEAD")
    return list(contents.files_of(code.root, head, code.folder))


def remove_files(checkout: Checkout, paths: list[str]) -> None:
    """The folders that this empties go too."""
    for path in paths:
        (checkout.directory / path).unlink(missing_ok=True)
    for folder, _, _ in os.walk(checkout.directory, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)
