"""Promise 6: an unfinished order is worked on, is queued, or waits for someone who has
been told, and `status` says which. Promise 7: no result stays stale unseen.
"""

from tests.reliability.promises import require
from tests.reliability.supervisor_world import HOST, occasions
from ticketd.protocol.model import Status
from ticketd.protocol.notices.notifications import Audience
from ticketd.protocol.runs import fits, supervision
from ticketd.protocol.runs.accounting import Activity
from ticketd.protocol.runs.dependencies import Node
from ticketd.protocol.runs.scheduling import Step

_LONGEST_WAIT_SECONDS = 24 * 3600
_FOR_A_LIVE_WORKER = {Step.WATCH, Step.PARK, Step.END, Step.END_SILENT}
_ON_ITS_WAY = {Step.SETTLE, Step.CHECK, Step.GIVE_BACK, Step.GIVE_UP, Step.READY}


def after_a_step(world):
    """A notice that is due counts here, since whoever looks next sends it."""
    alive = sum(map(world.is_alive, world.orders))
    require(6, alive <= world.jobs, f"{alive} workers share {world.jobs} slots")
    for planned in world.next_steps():
        order = planned.case.order
        for fault in _unaccounted(world, planned):
            require(6, False, f"{order.id} ({order.status}, {planned.step}) {fault}")
        for fault in _untold(world, order, world.due(order)):
            require(6, False, f"{order.id} {fault}, and none is due")


def in_the_morning(world, plan):
    """Nothing moves any more. So whoever is waited for must have been told."""
    for planned in plan:
        order = planned.case.order
        for fault in _untold(world, order, []):
            require(6, False, f"{order.id} {fault}")
        if planned.step == Step.HELD_BACK and not planned.case.waits_for:
            require(6, world.knows_of_pause, f"{order.id} is held back unannounced")
        if Node.of(order).released:
            lost = [each.ref for each in order.questions if each.undelivered]
            if any(fit.state != "passed" for fit in fits.of(order)):
                lost = []  # A fit is parked on another question, or is over.
            require(6, not lost, f"{order.id} is done without the answer to {lost}")
            require(6, order.id not in world.bad_work, f"{order.id} fails its check")
            waits = planned.step == Step.HELD_BACK
            sound = world.is_sound(order.id)
            require(7, sound != waits, f"{order.id} is stale unseen, or waits in vain")


def _unaccounted(world, planned):
    order, step = planned.case.order, planned.step
    state = world.account(order).state
    if world.is_alive(order.id):
        if step not in _FOR_A_LIVE_WORKER:
            yield "has a worker that nobody watches"
        if state != Activity.RUNNING and not order.finished:
            yield f"has a worker, and is shown as {state}"
    elif supervision.awaits_check(order):
        if step not in (Step.SETTLE, Step.CHECK) or state == Activity.NONE:
            yield f"will not be checked, or does not say so: {state}"
    elif order.finished or order.status == Status.BLOCKED:
        return
    elif order.status == Status.PAUSED:
        if state != Activity.PAUSED:
            yield f"is shown as {state}"
    elif state == Activity.PARKED:
        if not order.unsettled:
            yield "is parked, with no question open"
        if step not in (Step.PARKED, Step.ASSUME, Step.SETTLE):
            yield "is shown as parked, but is not"
    elif state in (Activity.QUEUED, Activity.PAUSED, Activity.EXITED):
        if not _will_go_on(world, planned):
            yield f"is shown as {state}, but nothing will start it"
    else:
        yield f"has no worker, and is shown as {state}"


def _will_go_on(world, planned):
    if planned.step == Step.PAUSED and not planned.look_again:
        testing = any(map(supervision.open_run, world.orders.values()))
        return testing or world.rules().pauses[HOST].hopeless
    if planned.step in (Step.BACK_OFF, Step.PAUSED):
        wait = planned.look_again and planned.look_again - world.clock()
        return wait and 0 < wait.total_seconds() <= _LONGEST_WAIT_SECONDS
    if planned.step == Step.HELD_BACK:
        return not all(map(world.is_sound, planned.case.order.depends_on))
    return planned.step in _ON_ITS_WAY


def _untold(world, order, due):
    told = {audience: set(heard) for audience, heard in world.told.items()}
    for notice in due:
        told[notice.row.audience] |= occasions(order, notice.questions)
    if order.status == Status.BLOCKED and not occasions(order) <= told[Audience.USER]:
        yield "is BLOCKED, with no notice to the user"
    for question in order.unsettled:
        knowing = {each for each in told if (order.id, question.number) in told[each]}
        if question.user_only:
            knowing &= {Audience.USER}
        if not knowing:
            yield f"waits on {question.ref}, with no notice to whoever can answer"
