"""Adds the push: starts the orders' branch on a remote, or joins it there."""

from functools import partial
from pathlib import Path

from ticketd.errors import GitFailure
from ticketd.store.checkout import Checkout
from ticketd.store.git import refs, trees, working
from ticketd.store.home import pointer
from ticketd.store.home.home import Home
from ticketd.store.moving import contents, target, to_branch
from ticketd.store.moving.contents import Contents, Moved
from ticketd.store.remote import hand_edits, network
from ticketd.store.remote.network import Link
from ticketd.store.settings import Remote
from ticketd.store.writing import commit, kept
from ticketd.store.writing.commit import Writer
from ticketd.store.writing.pushing import Branch

_RACES = 20


def share(home: Home, remote: Remote) -> list[str]:
    """Pushes the orders that only this clone has. Returns warnings."""
    link = Link(home, remote)
    target.require_usable(home, remote.branch, _other_name(remote))
    taken = network.patiently(link.branches)
    target.require_free_name(remote.branch, taken, remote.name, _other_name(remote))
    if home.settings.branch:
        return network.patiently(partial(_share_own_branch, link))
    return network.patiently(partial(_share_folder, link))


def _other_name(remote: Remote) -> str:
    command = f"ticketd remote setup {remote.name} --branch ticketd-orders"
    return f"Choose another name: {command}"


def _share_folder(link: Link) -> list[str]:
    """The orders are still on the code's branch, which gets no commit."""
    home, branch = link.home, link.remote.branch
    code = home.checkout(home.main_root)
    home.own_checkout(branch).require_room()
    contents.require_readable_elsewhere(code, contents.working_paths(code))
    is_pointed_to = pointer.branch_in(code) is not None
    with commit.exclusive(home, code) as writer:
        ours = to_branch.gather(home, code)
        for _ in range(_RACES):
            tip = link.fetch()
            if tip is None and is_pointed_to:
                raise to_branch.nothing_to_join(code, branch)
            folder = _folder_on(link, tip, code.folder)
            moved = contents.compare(ours, contents.of_commit(home.root, tip, folder))
            new_tip = target.import_commit(writer, tip, folder, moved)
            arrived = _bring_to(link, tip, new_tip)
            if arrived:
                break
        else:
            raise _kept_losing()
        to_branch.check_out(writer, branch, new_tip, folder)
        if is_pointed_to:
            writer.git.configure("ticketd.branch", branch)
        _start_pushing(writer, link.remote, new_tip)
    warnings = to_branch.clash_warnings(code, moved)
    if code.directory.is_dir() and not is_pointed_to:
        warnings.append(
            f"{code.directory} is no longer read."
            " You may remove it from the code's branch,"
            " or have a pointer put there: ticketd init --branch"
        )
    return warnings


def _share_own_branch(link: Link) -> list[str]:
    home, own = link.home, link.home.main
    warnings = []
    with commit.exclusive(home, own) as writer:
        for _ in range(_RACES):
            tip, head = link.fetch(), str(writer.head.commit)
            if tip is None or refs.contains(own.root, head, tip):
                Branch(writer, link).require_only_orders(tip)
                arrived = _bring_to(link, tip, head)
                if arrived:
                    break
            else:
                reconciled = _reconcile(writer, link, tip)
                if reconciled is not None:
                    warnings = reconciled
                    break
        else:
            raise _kept_losing()
        if home.settings.branch != link.remote.branch:
            _rename(writer, link.remote.branch)
            warnings += _pointer_warnings(home, link.remote)
        _start_pushing(writer, link.remote, str(writer.head.commit))
    return warnings


def _rename(writer: Writer, branch: str) -> None:
    head = str(writer.head.commit)
    target.keep_old_branch(writer.home, branch, head)
    writer.git.rename_branch(branch)
    writer.git.configure("ticketd.branch", branch)


def _reconcile(writer: Writer, link: Link, tip: str) -> list[str] | None:
    """The private copy joins the remote's branch. None if the push lost a race."""
    home, own = link.home, writer.checkout
    folder = _folder_on(link, tip, own.folder)
    ours = contents.of_checkout(own).without_drafts()
    moved = contents.compare(ours, contents.of_commit(home.root, tip, folder))
    _merge_clashes(own, ours, tip, moved)
    new_tip = target.import_commit(writer, tip, folder, moved)
    arrived = _bring_to(link, tip, new_tip)
    if not arrived:
        return None
    warnings = _adopt(writer, ours, moved, Checkout(own.root, folder), new_tip)
    target.set_folder(writer, str(home.settings.branch), folder)
    return warnings


def _merge_clashes(own: Checkout, mine: Contents, tip: str, moved: Moved) -> None:
    """An order that both sides have changed is taken too, if the changes fit."""
    fork = refs.merge_base(own.root, "HEAD", tip)
    if fork is None:
        return
    for name in list(moved.clashes):
        path = f"{own.folder}/{name}"
        base = working.content_at(own.root, fork, path)
        theirs = working.content_at(own.root, tip, path)
        if not (base and theirs and hand_edits.order_name(own, path)):
            continue
        ours = contents.data_of(own, name, mine.files[name])
        if merged := hand_edits.carry_over(own, path, base, ours, theirs):
            moved.taken[name] = trees.store(own.root, path, merged)
            moved.clashes.remove(name)


def _adopt(
    writer: Writer, ours: Contents, moved: Moved, shared: Checkout, tip: str
) -> list[str]:
    """Puts `tip` in the checkout. What clashed with it is kept beside the orders."""
    own = writer.checkout
    warnings = []
    for path in moved.clashes:
        data = contents.data_of(own, path, ours.files[path])
        copy = kept.keep(shared, Path(path).name, data)
        warnings.append(f"{path} differs from the shared one, and is kept as {copy}.")
    target.keep_old_branch(writer.home, str(writer.home.settings.branch), tip)
    writer.git.reset_all(tip)
    writer.read_head()
    present = contents.files_of(own.root, tip, own.folder)
    to_branch.remove_files(own, [path for path in ours.files if path not in present])
    return warnings


def _pointer_warnings(home: Home, remote: Remote) -> list[str]:
    code = home.checkout(home.main_root)
    named = pointer.branch_in(code)
    if named in (None, remote.branch):
        return []
    return [
        f"{code.folder}/{pointer.NAME} still names {named}."
        f" Change that to {remote.branch}, so that other clones find the orders."
    ]


def _folder_on(link: Link, tip: str | None, default: str) -> str:
    if tip is None:
        return default
    name = f"{link.remote.branch} on {link.remote.name}"
    return target.folder_on(link.home, name, tip, default, _other_name(link.remote))


def _start_pushing(writer: Writer, remote: Remote, tip: str) -> None:
    refs.update(writer.home.root, {refs.SYNCED: tip})
    writer.git.configure("ticketd.remoteBranch", remote.branch)
    writer.git.configure("ticketd.remote", remote.name)


def stop_pushing(writer: Writer) -> None:
    for key in ("ticketd.remote", "ticketd.remoteBranch", "ticketd.remoteCode"):
        unset(writer, key)
    refs.update(writer.home.root, {refs.SYNCED: None, refs.FETCHED: None})


def unset(writer: Writer, key: str) -> None:
    if writer.home.settings.text(key.removeprefix("ticketd.")):
        writer.git.unconfigure(key)


def _kept_losing() -> GitFailure:
    return GitFailure("git-busy", "Other machines kept pushing first.", "Try again.")


def _bring_to(link: Link, tip: str | None, commit: str) -> bool:
    """Pushes, unless the remote is there already. False if another machine won."""
    if commit == tip:
        return True
    return link.push(commit)
