"""Carries out the scheduling table's steps that take time. Each runs on a thread."""

import shlex
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from ticketd import drivers
from ticketd.errors import BadInput, TicketdError
from ticketd.guardian import guardian
from ticketd.ops import repair
from ticketd.ops.asking import brief
from ticketd.protocol.model import Edit, Order, Status
from ticketd.protocol.moves import reports
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.names import refs
from ticketd.protocol.runs import supervision, supervision_moves
from ticketd.protocol.runs.supervision import Ending
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import printable
from ticketd.store import files
from ticketd.store.git import work_branches, worktrees
from ticketd.store.run_locks import RunNote
from ticketd.supervisor import lent_files, sessions, workspace
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry
from ticketd.supervisor.sessions import Follower, Session

# For a host that does not say when its usage limit resets, or names a time now past.
_UNKNOWN_RESET = timedelta(minutes=15)
_PAST_RESET = timedelta(seconds=30)
_PATHS_NAMED = 10
_LAST_WORDS_CHARS = 200
_ENDINGS = {
    drivers.Ending.FINISHED: Ending.UNFINISHED,
    drivers.Ending.CRASHED: Ending.CRASHED,
    drivers.Ending.LIMIT: Ending.LIMIT,
    drivers.Ending.SIGN_IN: Ending.SIGN_IN,
    drivers.Ending.SESSION_LOST: Ending.LOST,
}


class CannotGoOn(Exception):
    """No order could get past this, so the night stops. The text says why."""


def _if_unchanged(entry: Entry) -> Move:
    def require(order: Order, _: Situation) -> list[Edit]:
        supervision_moves.require_unchanged(order, entry.order)
        return []

    return require


def start(night: Night, entry: Entry, needs: Sequence[str]) -> None:
    lock = guardian.of_order(night.home, entry.file, entry.order.id)
    run = guardian.look(lock)
    if run and run.alive:
        raise lock.already_running()
    entry = _take(night, entry)
    try:
        path = workspace.prepare(night, entry, needs)
    except TicketdError as error:
        if error.code in ("git-busy", "remote-unreachable"):
            raise
        _record_end(night, entry, Exit(Ending.NOT_SET_UP, str(error)))
        return
    if path and not night.interrupt.is_set():
        _launch(night, entry, path)


def _take(night: Night, entry: Entry) -> Entry:
    ours = supervision.machine(entry.order) == night.machine
    if ours and entry.order.status == Status.IN_PROGRESS:
        return entry
    facts = {
        "base": worktrees.base_commit(night.home, night.options.base),
        "orders": work_branches.head(entry.file.checkout.root),
    }
    if not supervision.has_run_on(entry.order, night.machine):
        facts["found"] = workspace.unknown_work(night, entry.order.id)

    def take(order: Order, at: Situation) -> list[Edit]:
        return supervision_moves.take(order, night.machine, at, **facts)

    return night.write(entry, "take", _if_unchanged(entry), take)


def _launch(night: Night, entry: Entry, path: Path) -> None:
    home, agent, order_id = night.home, night.options.agent, entry.order.id
    session = sessions.recall(home, order_id, agent.name)
    moves: list[Move] = [_if_unchanged(entry)]
    text = ""
    if agent.needs_brief:
        # Logged first: a quick worker could otherwise finish before its receipts.
        given = brief.of_file(entry.file, [])
        text = given.text
        moves.append(given.receipts)
    moves.append(lambda order, at: supervision_moves.begin_run(order, agent.name, at))
    allowed = [shlex.join(night.options.check)] if night.options.check else []
    scratch = sessions.folder(home, order_id)
    launch = agent.worker(
        drivers.Job(order_id, path, scratch, session.id, text, allowed)
    )
    for place, content in launch.files.items():
        files.save_state(place, content.encode())

    entry = night.write(entry, "run", *moves)
    begun = supervision.open_run(entry.order)
    assert begun
    note = RunNote(
        [agent.program, *agent.words], event=begun.number, cost_before=session.cost_usd
    )
    transcript = sessions.new_transcript(home, order_id, begun.number)
    environ = night.environment(entry, path)
    guarded = guardian.Launch(
        launch.argv, path, environ, transcript, launch.stdin.encode(), note
    )
    try:
        guardian.start(
            guardian.of_order(home, entry.file, order_id), guarded, night.wake.set
        )
    except BadInput as error:
        _record_end(night, entry, Exit(Ending.STOPPED, error.message))
        raise CannotGoOn(error.message) from None
    if supervision.runs(entry.order.events) == 1:
        night.say(order_id, f"started, on {worktrees.branch_of(order_id)}")
    else:
        night.say(order_id, "resumed")


def settle(
    night: Night, entry: Entry, follower: Follower | None, ended_as: Ending | None
) -> None:
    """Records how a run has ended. `ended_as` is why the supervisor ended it."""
    over = _exit_of(night, entry, follower, ended_as)
    _record_end(night, entry, over)
    if over.ending == Ending.SIGN_IN:
        name = night.options.agent.name
        raise CannotGoOn(f"{name} cannot sign in: {over.detail}")


def _exit_of(
    night: Night, entry: Entry, follower: Follower | None, ended_as: Ending | None
) -> Exit:
    if follower is None:
        return Exit(Ending.LOST, "the supervisor ended before the worker began")
    run = follower.run
    reading = follower.catch_up(run.exit_code)
    detail = reading.detail
    if run.exit_code is None or reading.ending is None:
        ending, detail = Ending.LOST, "it was killed, or the machine went down"
    elif run.stopped:
        ending, detail = ended_as or Ending.STOPPED, ""
    else:
        ending = _ENDINGS[reading.ending]
    if ending == Ending.UNFINISHED:
        detail = _last_words(reading)
    if reading.ending == drivers.Ending.SESSION_LOST:
        sessions.remember(night.home, entry.order.id, Session())
    reset = _reset_time(reading.resets_at, night.home.now())
    ended_at = run.since if run.ended_at else None
    return Exit(ending, detail, follower.cost_usd, reading.refused, reset, ended_at)


def _last_words(reading: drivers.Reading) -> str:
    """Often a question in prose, which is then all that the user needs to know."""
    words = " ".join((reading.reply or reading.action).split())
    if len(words) > _LAST_WORDS_CHARS:
        words = "…" + words[-_LAST_WORDS_CHARS:]
    return printable(f'it ended with "{words}"') if words else ""


def _reset_time(stated: datetime | None, now: datetime) -> datetime:
    if stated is None:
        return now + _UNKNOWN_RESET
    if stated < now - _PAST_RESET:
        return now + _PAST_RESET
    return stated


def _record_end(night: Night, entry: Entry, over: Exit) -> None:
    def end(order: Order, at: Situation) -> list[Edit]:
        same_run = supervision.open_run(order) == supervision.open_run(entry.order)
        if not same_run or supervision.machine(order) != night.machine:
            return []
        return supervision_moves.end_run(order, over, at)

    order = night.write(entry, "ended", end).order
    if ended := supervision.latest(order, "ended"):
        night.say(order.id, supervision.describe(order, ended))


def check(night: Night, entry: Entry) -> None:
    """Tests a claim of DONE, and reopens the order if it does not stand."""
    order = entry.order
    path = workspace.for_checking(night, entry)
    if work_branches.was_being_checked(path, str(order.next_event)):
        work_branches.mark_prepared(path)
    if not night.options.agent.can_commit:
        work_branches.commit_all(path, f"{order.id}: {order.title or 'work'}")
    base = worktrees.base_commit(night.home, night.options.base)
    lent_files.take_off_branch(path, base)
    commit = work_branches.head(path)
    failure = _failure(night, entry, path)

    def record(order: Order, at: Situation) -> list[Edit]:
        if failure:
            return supervision_moves.fail_check(order, commit, failure, at)
        return supervision_moves.pass_check(
            order, commit, bool(night.options.check), at
        )

    night.write(entry, "check", _if_unchanged(entry), record)
    if failure:
        night.say(order.id, f"is reopened: {failure.splitlines()[0]}")
    else:
        night.say(order.id, f"is {order.status}, and checked at {commit[:9]}")


def _failure(night: Night, entry: Entry, path: Path) -> str | None:
    order = entry.order
    if unread := [each.number for each in order.questions if each.undelivered]:
        hint = f"Read it with `ticketd brief {order.id}`, and make the work follow it."
        return f"the worker has not read the answer to {refs(unread)}\n\n{hint}"
    if not reports.text_of(order, entry.file.data()):
        return f"the report is empty\n\nSend one with: ticketd report {order.id}"
    branch = worktrees.branch_of(order.id)
    if work_branches.head(path) != worktrees.tip(night.home, order.id):
        return f"the worktree is not on its branch\n\nBring your work to {branch}."
    if dirty := work_branches.uncommitted(path):
        return "the worktree has uncommitted work\n\n" + "\n".join(dirty[:_PATHS_NAMED])
    if not night.options.check:
        return None
    try:
        with work_branches.being_checked(path, str(order.next_event)):
            result = night.chores(entry, path).run("check", night.options.check, path)
    except BadInput as error:
        return error.message
    return None if result.passed else result.failure


def give_up(night: Night, entry: Entry, why: str) -> None:
    def block(order: Order, at: Situation) -> list[Edit]:
        return supervision_moves.give_up(order, why, at)

    night.write(entry, "gave-up", _if_unchanged(entry), block)
    night.say(entry.order.id, f"is BLOCKED: {why}")


def mend(night: Night, entry: Entry) -> None:
    """Sets aside the draft that a worker has left damaged."""
    repair.repair(night.home, entry.order.id)
    entry.file.read()  # Raises if it is damaged still.
    night.say(entry.order.id, "was damaged. Its draft is set aside in _kept/")
