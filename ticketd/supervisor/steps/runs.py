"""Carries out the scheduling table's steps that take time. Each runs on a thread."""

from pathlib import Path

from msgspec.structs import replace

from ticketd.errors import BadInput, TicketdError
from ticketd.guardian import guardian
from ticketd.ops import repair
from ticketd.ops.asking import brief
from ticketd.protocol.model import Edit, Order
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.printed import Printed
from ticketd.protocol.runs import supervision, supervision_moves
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.protocol.situation import Situation
from ticketd.store import outputs
from ticketd.store.git import worktrees
from ticketd.store.run_locks import RunNote
from ticketd.supervisor import jobs, sessions
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry, Snapshot
from ticketd.supervisor.sessions import Follower
from ticketd.supervisor.steps import fitting, fleet, preparing, strays, tidying
from ticketd.system import disk
from ticketd.workspace import workspace
from ticketd.workspace.runner import Failure, Interrupted

_TRIED_AGAIN = ("git-busy", "remote-unreachable", supervision_moves.CHANGED)


class CannotGoOn(Exception):
    """No order could get past this, so the night stops. The text says why."""


def start(night: Night, entry: Entry, snapshot: Snapshot) -> None:
    lock = guardian.of_order(night.home, entry.file, entry.order.id)
    if guardian.is_alive(lock):
        raise lock.already_running()
    entry = _take(night, entry)
    if not preparing.may_begin(night, entry):
        return
    kind = fitting.FitPreparation if entry.order.fitting else preparing.Preparation
    preparation = kind(night, entry, snapshot)
    try:
        prepared = preparation.run()
    except TicketdError as error:
        if error.code in _TRIED_AGAIN:
            raise
        prepared = Failure(f"a step was refused ({error.code})", Printed(str(error)))
    entry = preparation.entry
    if isinstance(prepared, Failure):
        over = Exit(Ending.NOT_SET_UP, prepared.cause, output=prepared.output)
        _record_end(night, entry, over)
    elif not night.interrupt.is_set():
        _launch(night, entry, prepared, preparation.moves)


def _take(night: Night, entry: Entry) -> Entry:
    ours = supervision.machine(entry.order) == night.machine
    if ours and entry.order.under_way:
        return entry
    if not ours:
        tidying.leave_behind(night, entry)
    facts = fleet.facts_of_taking(night, entry)

    def take(order: Order, at: Situation) -> list[Edit]:
        return supervision_moves.take(order, night.machine, at, **facts)

    return night.write_if_unchanged(entry, "take", take)


def _launch(night: Night, entry: Entry, path: Path, moves: list[Move]) -> None:
    home, order_id, chosen = night.home, entry.order.id, night.agent_for(entry.order)
    agent = chosen.driver
    session = sessions.recall(home, order_id, chosen.key)
    text = ""
    if agent.needs_brief:
        # Logged first: a quick worker could otherwise finish before its receipts.
        given = brief.of_file(home, entry.file, [])
        text = given.text
        moves.append(given.shown.receipts)
    confined = night.options.confines(agent)
    cap = night.caps.get((order_id, "run"))
    if cap and (capped := agent.with_cap(cap)):
        agent = capped
    else:
        cap = None
    moves.append(
        lambda order, at: supervision_moves.begin_run(
            order, agent.name, at, confined, chosen.name, cap
        )
    )
    job = jobs.of(night, entry, path, agent, session.id, text)
    launch = agent.worker(job)
    for place, content in launch.files.items():
        disk.write_private(place, content.encode())  # It may hold the user's secrets.

    entry = night.write_if_unchanged(entry, "run", *moves)
    begun = supervision.open_run(entry.order)
    assert begun
    note = RunNote(
        [agent.program, *agent.words],
        event=begun.number,
        cost_before=session.cost_usd,
        tokens_before=session.tokens,
        agent=chosen.name,
    )
    transcript = sessions.new_transcript(home, order_id, begun.number)
    environ = {**job.environ, **launch.environ}
    if entry.order.fitting:
        environ["TICKETD_FIT"] = "1"
    guarded = guardian.GuardedLaunch(
        launch.argv, path, environ, transcript, launch.stdin.encode(), note
    )
    try:
        guardian.start(
            guardian.of_order(home, entry.file, order_id), guarded, night.wake.set
        )
    except BadInput as error:
        _record_end(night, entry, Exit(Ending.STOPPED, "its agent cannot be started"))
        raise CannotGoOn(error.message) from None
    if supervision.runs(entry.order.events) == 1:
        night.say(order_id, f"started, on {worktrees.branch_of(order_id)} in {path}")
    else:
        night.say(order_id, f"resumed, by {chosen.key}" if chosen.name else "resumed")


def settle(
    night: Night, entry: Entry, follower: Follower | None, ended_as: Ending | None
) -> None:
    """Records how a run has ended. `ended_as` is why the supervisor ended it."""
    over = _exit_of(entry, follower, ended_as)
    _gather(night, entry)
    _record_end(night, entry, over)
    if over.ending == Ending.REJECTED:
        raise CannotGoOn(f"{over.detail}: {over.output.reveal()}")


def _gather(night: Night, entry: Entry) -> None:
    """Fetches the run's commits. A finished order that gets no check is tidied away."""
    order = entry.order
    is_last = order.finished and not supervision.has_a_claim(order)
    with workspace.held(night.home, order.id, night.recipe(entry)) as space:
        if not space.exists:
            return
        try:
            strays.note_after_run(space)
            space.bring_home()
            if is_last:
                tidying.remove(night, entry, space)
        except TicketdError as error:
            night.warn(order.id, f"its commits are only in {space.path}: {error}")
        except Interrupted:
            return


def _exit_of(entry: Entry, follower: Follower | None, ended_as: Ending | None) -> Exit:
    if follower is None:
        return Exit(Ending.LOST, "the supervisor ended before the worker began")
    # This record must then wait for the user's git, as the worker's own writes had to.
    if entry.file.checkout.operation():
        follower.reading = replace(follower.reading, write_refused=True)
    begun = supervision.open_run(entry.order)
    return follower.exit(ended_as, capped=bool(begun and begun.fact("cap")))


def _record_end(night: Night, entry: Entry, over: Exit) -> None:
    def end(order: Order, at: Situation) -> list[Edit]:
        same_run = supervision.open_run(order) == supervision.open_run(entry.order)
        if not same_run or supervision.machine(order) != night.machine:
            return []
        outputs.save(night.home, order, over.output, over.refused)
        return supervision_moves.end_run(order, over, at)

    order = night.write(entry, "ended", end).order
    if ended := supervision.latest(order, "ended"):
        night.say(order.id, supervision.describe(order, ended))
        if over.output and ended.value == over.ending:
            night.say(order.id, f"the last line: {over.output.reveal_last_line()}")


def give_up(night: Night, entry: Entry, why: str) -> None:
    def block(order: Order, at: Situation) -> list[Edit]:
        return supervision_moves.give_up(order, why, at)

    night.write_if_unchanged(entry, "gave-up", block)
    night.say(entry.order.id, f"is BLOCKED: {why}")


def give_back(night: Night, entry: Entry) -> None:
    night.write_if_unchanged(entry, "given-back", supervision_moves.give_back)
    night.say(entry.order.id, "has crashed as others have, so its tries are given back")


def mend(night: Night, entry: Entry) -> None:
    """Sets aside the draft that a worker has left damaged."""
    repair.repair(night.home, entry.order.id)
    entry.file.read()  # Raises if it is damaged still.
    night.say(entry.order.id, "was damaged. Its draft is set aside in _kept/")
