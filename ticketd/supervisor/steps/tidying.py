"""Removes the workspaces of finished orders, so that disk follows `--jobs`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ticketd.errors import Refused, TicketdError
from ticketd.guardian import guardian
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits, machines, supervision
from ticketd.protocol.text import few_names
from ticketd.store import supervisors
from ticketd.store.git import work_branches, worktrees
from ticketd.store.remote import code
from ticketd.supervisor.night import Night, warning
from ticketd.supervisor.queue import Entry
from ticketd.workspace import places, workspace
from ticketd.workspace.workspace import Workspace


@contextmanager
def workspace_for(night: Night, entry: Entry) -> Iterator[Workspace]:
    """For the order's own work, or for its fit. One for anything else goes first."""
    home, order, recipe = night.home, entry.order, night.recipe(entry)
    fit = fits.unfinished(order)
    wanted = fit.number if fit else 0
    with workspace.held(home, order.id, recipe) as space:
        if space.note.fit == wanted:
            yield space
            return
        remove(night, entry, space)
        if space.exists:
            raise Refused("conflict", f"{space.path} is in the way.", "Remove it.")
        space = Workspace(home, order.id, recipe)
        space.note.fit = wanted
        yield space


def remove(night: Night, entry: Entry, space: Workspace) -> None:
    """One whose work cannot all be kept stays where it is."""
    if not space.exists:
        places.forget(night.home, space.order_id)
        return
    try:
        if refs := space.keep_commits():
            text = f"commits that are not on its branch are kept as {few_names(refs)}"
            if not _is_lost(night, entry.order):
                night.write(entry, "warning", warning([text]))
            night.warn(space.order_id, text)
        space.remove()
    except (TicketdError, OSError) as error:
        night.warn(space.order_id, f"{space.path} is not removed: {error}")


def _is_lost(night: Night, order: Order) -> bool:
    return supervision.machine(order) not in (None, night.machine)


def leave_behind(night: Night, entry: Entry) -> None:
    """Ends what is here of another machine's order. Its commits are kept aside."""
    home, order = night.home, entry.order
    if not _is_lost(night, order) or order.id not in places.order_ids(home):
        return
    lock = guardian.of_order(home, entry.file, order.id)
    run = guardian.look(lock)
    if run and run.alive and run.note.event is not None:
        guardian.stop(lock)
        run = guardian.wait(lock)
    if run and run.alive:
        raise lock.already_running()
    if home.settings.shares_code and machines.is_shared(order):
        with workspace.held(home, order.id, night.recipe(entry)) as space:
            code.abandon(home, order.id)
            remove(night, entry, space)


def remove_finished(night: Night, entries: Sequence[Entry]) -> None:
    """Those that a kill has left, or whose orders somebody else has finished."""
    home = night.home
    left = places.order_ids(home) | work_branches.ids_with_worktrees(home)
    for entry in entries:
        if entry.order.id not in left:
            continue
        held = supervisors.attend(home, entry.file, entry.order.id)
        if held:
            with held:
                leave_behind(night, entry)
                _remove_if_over(night, entry)


def _remove_if_over(night: Night, entry: Entry) -> None:
    home, order = night.home, entry.file.read()
    is_running = guardian.is_alive(guardian.of_order(home, entry.file, order.id))
    in_use = supervision.has_a_claim(order) or supervision.open_run(order)
    if is_running or in_use or not order.finished:
        return
    with workspace.held(home, order.id, night.recipe(entry)) as space:
        if order.supervised and work_branches.own_worktree(home, order.id):
            space.open(worktrees.base_commit(home, night.options.base))
        remove(night, entry, space)
