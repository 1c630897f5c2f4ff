"""A worker puts questions: ask, split, resume, and notify for hand-written ones."""

import fnmatch
import shlex
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import timedelta

from msgspec.structs import replace

from ticketd.errors import GitFailure, Refused, Unreadable
from ticketd.ops import handover, notify, remote, roles, writes
from ticketd.ops.asking import announce
from ticketd.ops.asking.announce import Announced
from ticketd.ops.asking.awaited import Awaited
from ticketd.ops.asking.result import (
    AskResult,
    Outcome,
    covered,
    outcome,
)
from ticketd.ops.reading import precedents
from ticketd.protocol import config, identity, limits, names
from ticketd.protocol.effective import only
from ticketd.protocol.model import Asked, By, Chain, Edit, Order, Receipt, Status
from ticketd.protocol.moves import (
    asking_moves,
    chain_moves,
    policy,
    transitions,
)
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import first_few
from ticketd.store import orders, preferences
from ticketd.store.checkout import OWN_CHECKOUT
from ticketd.store.git import working
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile, locate

_PATHS_NAMED = 5


def ask(
    home: Home,
    order_id: str,
    drafts: Sequence[Asked],
    timeout: timedelta | None = None,
    reuse_answered: bool = False,
) -> AskResult:
    """Writes the questions, commits, then notifies. `timeout` replaces the order's."""
    roles.require_yolo(home)
    limits.check(
        "The batch",
        len(drafts),
        home.settings.max_questions,
        "questions (ticketd.maxQuestions)",
    )
    file = locate(home, order_id)
    standing, notes = _preferences_for(home, drafts)
    keys = {draft.key for draft in drafts if draft.key in standing and draft.key}
    answered = precedents.latest_by_key(home, keys)
    judged = [policy.rule(draft.key, standing, draft, answered) for draft in drafts]
    notes += [each.note for each in judged if each.note]
    # A push may arrive without its reply, and be answered before it is repeated.
    reuse_answered = reuse_answered or bool(home.settings.remote)

    def move(order: Order, at: Situation) -> list[Edit]:
        return asking_moves.ask(
            order, drafts, at, standing, timeout, reuse_answered, answered
        )

    def numbers(order: Order) -> list[int]:
        return [_latest_number(order, draft) for draft in drafts]

    return _put(home, file, "ask", move, numbers, timeout, notes)


def _preferences_for(
    home: Home, drafts: Sequence[Asked]
) -> tuple[dict[str, str], list[str]]:
    """The standing preferences, or a note on why there are none."""
    if not any(draft.key for draft in drafts):
        return {}, []
    try:
        return preferences.read(home.main), []
    except Unreadable as error:
        return {}, [f"No preference was applied: {error}"]


def _latest_number(order: Order, draft: Asked) -> int:
    return next(
        question.number
        for question in reversed(order.questions)
        if identity.same_question(draft, question.asked)
    )


def split(home: Home, order_id: str, draft: Chain) -> AskResult:
    roles.require_yolo(home)
    return _put(
        home,
        locate(home, order_id),
        "split",
        lambda order, at: chain_moves.split(order, draft, at),
        _open_steps,
    )


def resume(
    home: Home, order_id: str, chain: int, items: Sequence[str] = ()
) -> AskResult:
    return _put(
        home,
        locate(home, order_id),
        "resume",
        lambda order, at: chain_moves.resume(order, chain, items, at),
        _open_steps,
    )


def _open_steps(order: Order) -> list[int]:
    return [question.number for question in order.unsettled if question.asked.step]


def _put(
    home: Home,
    file: OrderFile,
    event: str,
    move: Move,
    numbers_in: Callable[[Order], list[int]],
    timeout: timedelta | None = None,
    notes: Sequence[str] = (),
) -> AskResult:
    link = notify.open_link(home)

    def route(order: Order, at: Situation) -> list[Edit]:
        """In the same commit: receipts, and the fallback or the file's markers."""
        numbers = numbers_in(order)
        edits = _receipts(order, numbers)
        time_to_answer = at.timeout(order) if timeout is None else timeout
        if not time_to_answer:
            return edits + transitions.fall_back(order, numbers, "no-wait", at)
        waiting = any(question.number in numbers for question in order.unsettled)
        if waiting and link is None:
            edits += asking_moves.mark(order)
        return edits

    with link or nullcontext():
        change = orders.write(home, file, event, "worker", move, route)
        numbers = numbers_in(change.order)
        if outcome(change.order, numbers) == Outcome.PENDING:
            announced = announce.questions(home, file, change.order, link)
            warnings = notify.warnings_of(home, change) + announced.warnings
        else:
            announced = Announced(change.order, "socket" if link else "file")
            warnings = notify.changed(home, change)
    order = announced.order
    asked = covered(order, numbers)
    warnings += notes
    warnings += config.warnings_for(order, file.checkout.config)
    warnings += _unsaved_work(home, file, order)
    channel = announced.channel
    if any(question.file_channel for question in asked):
        channel = "file"
    status = outcome(order, numbers)
    result = AskResult(order, status, channel, asked, (), warnings, announced.url)
    shown = replace(handover.of(file, order, numbers), said=())
    return result.handing_over(shown, orders.situation(home, file))


def _receipts(order: Order, numbers: list[int]) -> list[Edit]:
    """For what a preference has answered. Other news waits until it has been shown."""
    receipts = only(Receipt, asking_moves.receive(order, numbers))
    own = [each for each in receipts if each.number in numbers]
    return [each for each in own if each.answer.by == By.AUTO]


def _unsaved_work(home: Home, file: OrderFile, order: Order) -> list[str]:
    """The Tower reads commits, but it is not for ticketd to commit the product."""
    globs = []
    for entry in order.affects_files:
        words = entry.replace("（", " ").split()  # A remark may follow the path.
        if words:
            pattern = words[0].rstrip("/")
            globs += [pattern, f"{pattern}/*", pattern.replace("**/", "")]
    if not globs:
        return []
    try:
        paths = working.changed_paths(home.root)
    except GitFailure:  # The question is committed, so this is no time to fail.
        return []
    dirty = [
        path
        for path in paths
        if path != file.relative
        and any(path == each or fnmatch.fnmatchcase(path, each) for each in globs)
    ]
    if not dirty:
        return []
    named = first_few(dirty, _PATHS_NAMED)
    return [f"The Tower will not see uncommitted changes to {named}."]


def hand_written(home: Home, order_id: str) -> AskResult:
    """Announces the open questions, which the worker has committed itself."""
    file = locate(home, order_id)
    order = _read_after_pushing(home, file)
    numbers = [question.number for question in order.unsettled]
    if not numbers:
        raise Refused(
            "no-open-question",
            f"{order.id} has no open question.",
            f"If you wrote one, run: ticketd lint {shlex.quote(str(file.path))}",
        )
    require_committed(file, order, file.committed(), numbers)
    asking_moves.require_running(order)
    has_time = orders.situation(home, file).timeout(order) or all(
        question.deadline for question in order.unsettled
    )
    if order.status == Status.IN_PROGRESS and not has_time:
        change = writes.fall_back(home, file, numbers, "no-wait")
        announced = Announced(change.order, warnings=list(change.warnings))
    else:
        link = notify.open_link(home)
        with link or nullcontext():
            announced = announce.questions(home, file, order, link)
    order = announced.order
    return AskResult(
        order,
        outcome(order, numbers),
        announced.channel,
        covered(order, numbers),
        warnings=[*announced.warnings, *remote.warnings(home)],
        url=announced.url,
    )


def _read_after_pushing(home: Home, file: OrderFile) -> Order:
    written = file.read()
    remote.synchronise(home)
    order = file.read()
    try:
        Awaited(written, []).require_same(written, order, "the file")
    except Refused:
        message = (
            f"Another machine has changed {order.id},"
            " and the questions written here no longer fit in."
        )
        hint = " ".join(remote.warnings(home))
        raise Refused("not-committed", message, hint) from None
    return order


def require_committed(
    file: OrderFile, order: Order, in_head: Order | None, numbers: Sequence[int]
) -> Order:
    """Commit before notify: HEAD must have the flag, and these very questions."""
    path = shlex.quote(file.relative)
    program = "git"
    if file.checkout.root.name == OWN_CHECKOUT:
        program = shlex.join(["git", "-C", str(file.checkout.root)])
    command = f"{program} commit --only {path}"
    if in_head is None:
        command = f"{program} add {path} && {command}"
    committed = set()
    if in_head:
        committed = {question.asked for question in in_head.questions}
    missing = [each for each in numbers if order.question(each).asked not in committed]
    if missing or in_head is None:
        message = f"{order.id} {names.refs(missing)} is not committed."
        raise Refused("not-committed", message, f"Run: {command}")
    if in_head.unsettled and not in_head.flagged:
        flag = f"`{transitions.FLAG}: open`"
        message = f"{order.id} has no {flag} in its committed frontmatter."
        if order.flagged:
            hint = f"Run: {command}"
        else:
            hint = f"Add it. Then run: {command}"
        raise Refused("not-committed", message, hint)
    return in_head
