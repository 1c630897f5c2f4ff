"""An order's questions as cards, grouped as they were asked."""

from collections.abc import Container

from ticketd.ops.reading.inbox import batch_name
from ticketd.protocol import chain, config
from ticketd.protocol.chain import Progress, Stage
from ticketd.protocol.effective import contenders, only
from ticketd.protocol.model import (
    Answered,
    Question,
    Record,
    State,
    Withdrawal,
)
from ticketd.protocol.moves import chain_moves, offers
from ticketd.web.views.blocks import Batch, CardBlock, ChainPanel, Mode, RoundBlock
from ticketd.web.views.scene import SceneOrder

Groups = dict[str, list[Question]]


def batches(
    subject: SceneOrder, numbers: Container[int], held: bool = False
) -> list[Batch]:
    """The batches that hold these questions. With `held`, also the chains on hold."""
    order = subject.order
    groups = _groups(order.questions)
    chains = {state.chain.ref: state for state in chain.progress(order)}
    records: dict[int, list[Record]] = {}
    for record in order.question_records:
        records.setdefault(record.number, []).append(record)
    found = []
    for name, own in groups.items():
        state = chains.get(name)
        shown = [each for each in own if each.number in numbers]
        on_hold = state is not None and state.state == Stage.HELD
        if not shown and not (held and on_hold and not order.finished):
            continue
        first = min(each.number for each in own)
        found.append(
            Batch(
                f"batch-{subject.head.key}-{first}",
                subject.head,
                tuple(_card(subject, q, records[q.number], state) for q in shown),
                _panel(subject, state),
                _rounds(groups, name),
                _note_on(own),
                subject.no_tower,
            )
        )
    return found


def _groups(questions: tuple[Question, ...]) -> Groups:
    groups: dict[str, dict[int, Question]] = {}
    for question in questions:
        own = groups.setdefault(batch_name(question), {})
        own.setdefault(question.number, question)
    return {name: list(own.values()) for name, own in groups.items()}


def _rounds(groups: Groups, current: str) -> tuple[RoundBlock, ...]:
    if not groups[current][0].asked.round:
        return ()
    return tuple(
        RoundBlock(
            first=own[0].number,
            name=own[0].asked.branch or "",
            done=all(each.settled for each in own),
            current=name == current,
        )
        for name, own in groups.items()
        if own[0].asked.round
    )


def _note_on(own: list[Question]) -> int | None:
    asked = own[0].asked
    if asked.round or (len(own) > 1 and not asked.step):
        return max(each.number for each in own)
    return None


def _mode(subject: SceneOrder, question: Question) -> Mode:
    if subject.head.archived:
        return Mode.CLOSED
    if offers.answer(subject.order, question, subject.at):
        return Mode.OPEN
    if offers.revise(subject.order, question, subject.at):
        return Mode.REVISABLE
    if offers.revise_and_reopen(subject.order, question, subject.at):
        return Mode.REVISABLE
    return Mode.CLOSED


def _card(
    subject: SceneOrder,
    question: Question,
    records: list[Record],
    state: Progress | None,
) -> CardBlock:
    rivals = [each.answer for each in contenders(records)]
    others = rivals
    if question.state != State.CONFLICT:
        answers = [each.answer for each in only(Answered, records)]
        others = [each for each in answers if each not in rivals]
    due, lapsed = None, False
    earlier: tuple[tuple[str, Question], ...] = ()
    if pending := subject.pending.get(question.number):
        # A parked worker is not meant to wait: the answer resumes it.
        lapsed = pending.lapsed and not subject.order.supervised
        earlier = pending.earlier
        if _is_timed(subject, question):
            due = pending.due
    mode = _mode(subject, question)
    return CardBlock(
        question=question,
        mode=mode,
        revision=max((each.revision for each in rivals), default=0),
        other_answers=tuple(others),
        due=due,
        lapsed=lapsed,
        earlier=earlier,
        withdrawn_because=next((each.text for each in only(Withdrawal, records)), ""),
        hold=chain_moves.hold_letter(question),
        reopens_chain=state is not None and state.state == Stage.DONE,
        reopens_order=mode == Mode.REVISABLE and subject.order.finished,
        resting=pending.resting if pending else (),
        not_assumed=subject.not_assumed.get(question.number),
    )


def _is_timed(subject: SceneOrder, question: Question) -> bool:
    """With a timeout of 0 the deadline is always now, which is not worth showing."""
    if not subject.order.under_way:
        return False
    minutes = config.timeout_minutes(subject.order.timeout, subject.at.config)
    return bool(question.deadline or minutes)


def _panel(subject: SceneOrder, state: Progress | None) -> ChainPanel | None:
    if state is None:
        return None
    open_steps = [chain.step_of(each) for each in state.steps if not each.settled]
    resumable = offers.resume(subject.order, state, subject.at)
    return ChainPanel(
        chain=state.chain,
        state=state.state,
        narrowing=state.narrowing,
        decisions=tuple(state.decisions.get(key) for key in state.keys),
        current=tuple(key for step in open_steps if step.on_item for key in step.about),
        resumable=resumable and not subject.head.archived,
    )
