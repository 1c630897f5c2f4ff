"""The state of a split chain, found by replaying the answers to its steps."""

from bisect import bisect_left
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property

from msgspec import Struct, field

from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    Answer,
    Answered,
    By,
    Chain,
    Order,
    Question,
    Resumption,
    Verdict,
)

PLAIN_ASK_ITEMS = 4
META_ABOVE_ITEMS = 6
GROUP = 4
VERDICTS = {"A": Verdict.INCLUDE, "B": Verdict.DEFER, "C": Verdict.CUT}


class Stage(StrEnum):
    ASKING = "asking"
    HELD = "held"
    DONE = "done"


class ChainStep(Struct, frozen=True):
    """`name` is 0, narrow, an item's position, final, pick, cut or revise-<k>."""

    name: str
    about: tuple[str, ...] = ()

    @property
    def on_item(self) -> bool:
        return self.name != "0" and self.name.removeprefix("revise-").isdigit()


class Progress(Struct, dict=True):
    chain: Chain
    steps: list[Question]
    decisions: dict[str, Verdict] = field(default_factory=dict)
    # The steps whose answers stopped it, by number.
    holds: dict[int, Question] = field(default_factory=dict)
    # The steps whose decision a later one has changed.
    overridden: set[int] = field(default_factory=set)
    begun: bool = False
    grouped: bool = False
    shipped: bool = False
    follow_up: ChainStep | None = None
    accepted: set[tuple[str, ...]] = field(default_factory=set)
    position: int = 0  # Of the item that was answered last.
    revised_at: int = 0  # The last question that was asked before the latest revision.

    @property
    def state(self) -> Stage:
        if self.holds:
            return Stage.HELD
        if self.shipped and not self.undecided:
            return Stage.DONE
        return Stage.ASKING

    @property
    def waits_for_user(self) -> bool:
        """The user has stopped it. After Narrow, it is the worker that goes on."""
        return self.state == Stage.HELD and not self.narrowing

    @property
    def narrowing(self) -> bool:
        """The user wants a smaller set first, and the worker is to propose it."""
        return any(
            step_of(each).name == "0" and each.answer and each.answer.choices == ("B",)
            for each in self.holds.values()
        )

    @cached_property
    def keys(self) -> list[str]:
        return [item.key for item in self.chain.items]

    @property
    def undecided(self) -> list[str]:
        keys = self.keys
        return [
            key
            for key in keys[self.position :] + keys[: self.position]
            if key not in self.decisions
        ]

    def having(self, verdict: Verdict) -> list[str]:
        return [key for key in self.keys if self.decisions.get(key) == verdict]

    def item_step(self, key: str) -> ChainStep:
        return ChainStep(str(self.keys.index(key) + 1), (key,))

    def needs(self, pair: tuple[str, ...]) -> bool:
        """Whether a problem is a missing prerequisite, as against a conflict."""
        return any(
            item.key == pair[0] and pair[1] in item.needs for item in self.chain.items
        )

    def problems(self) -> list[tuple[str, ...]]:
        included, keys = self.having(Verdict.INCLUDE), self.keys
        found: list[tuple[str, ...]] = []
        for item in self.chain.items:
            if item.key in included:
                found += [
                    (item.key, other)
                    for other in item.needs
                    if other in keys and other not in included
                ]
                found += [
                    tuple(sorted((item.key, other), key=keys.index))
                    for other in item.conflicts
                    if other in included
                ]
        return [pair for pair in dict.fromkeys(found) if pair not in self.accepted]

    def due(self) -> list[ChainStep]:
        """The steps to ask when none is open."""
        if self.state != Stage.ASKING:
            return []
        if not self.begun:
            return [ChainStep("0")]
        if self.follow_up:
            return [self.follow_up]
        if self.undecided:
            count = GROUP if self.grouped else 1
            return [self.item_step(key) for key in self.undecided[:count]]
        return [ChainStep("final", next(iter(self.problems()), ()))]


def ref_of(question: Question) -> str:
    """The chain that a question is a step of, such as D1. Empty if there is none."""
    return (question.asked.step or "").partition(".")[0]


def step_of(question: Question) -> ChainStep:
    return ChainStep(
        (question.asked.step or "").partition(".")[2], question.asked.about
    )


def progress(order: Order) -> list[Progress]:
    chains = order.chains
    if not chains:
        return []
    steps: dict[str, list[Question]] = {}
    for question in order.questions:
        steps.setdefault(ref_of(question), []).append(question)
    resumed = {
        (each.number, each.revision): each for each in only(Resumption, order.records)
    }
    lines = {
        (each.number, each.answer.revision): each
        for each in only(Answered, order.records)
    }
    # Of two chains with one number only the first counts, as they would share steps.
    first = {chain.number: chain for chain in reversed(chains)}
    return [
        _replay(chain, steps.get(chain.ref, []), resumed, lines)
        for chain in chains
        if first[chain.number] is chain
    ]


def overridden(order: Order, question: Question) -> bool:
    """Whether a later step has changed what this step's answer decided."""
    return any(question.number in state.overridden for state in progress(order))


def _replay(
    chain: Chain,
    steps: list[Question],
    resumed: dict[tuple[int, int], Resumption],
    lines: dict[tuple[int, int], Answered],
) -> Progress:
    state = Progress(chain, steps, begun=len(chain.items) <= META_ABOVE_ITEMS)
    deciders: dict[str, list[int]] = {}  # By item, the steps that decided it as it is.
    for moment, question, answer in _in_order(steps, lines):
        if answer.revision > 1:
            state.shipped = False
            state.follow_up = None
            state.revised_at = moment
        before = dict(state.decisions)
        state.overridden.discard(question.number)
        # An answer by anyone but the user decides nothing, and the step is asked again.
        if answer.by in (By.USER, None):
            goes_on = _decide(state, question, answer, moment)
            if not goes_on:
                _stop(state, question, resumed.get((question.number, answer.revision)))
        for key in {*before, *state.decisions}:
            if before.get(key) != state.decisions.get(key):
                state.overridden.update(deciders.pop(key, ()))
        for key in step_of(question).about:
            deciders.setdefault(key, []).append(question.number)
    return state


def _in_order(
    steps: list[Question], lines: dict[tuple[int, int], Answered]
) -> list[tuple[int, Question, Answer]]:
    """The answers as they were given, each with the last question asked by then."""
    times = sorted(
        (_instant(each.asked.asked_at), each.number)
        for each in steps
        if each.asked.asked_at
    )
    placed = []
    for question in steps:
        answer = question.answer
        if answer is None:
            continue
        place = question.number, 0
        line = lines.get((question.number, answer.revision))
        if line and answer.revision > 1:
            place = _moment(line, times), line.line
        placed.append((place, question, answer))
    placed.sort(key=lambda each: each[0])
    return [(place[0], question, answer) for place, question, answer in placed]


def _instant(time: datetime) -> datetime:
    if time.tzinfo:
        return time
    return time.replace(tzinfo=UTC)


def _moment(revision: Answered, times: list[tuple[datetime, int]]) -> int:
    """The last question asked before a revision. A typed one may stand anywhere."""
    moment = max(revision.number, revision.after)
    if revision.answer.at:
        earlier = bisect_left(times, (_instant(revision.answer.at), 0))
        if earlier:
            moment = max(moment, times[earlier - 1][1])
    return moment


def _stop(state: Progress, question: Question, resumption: Resumption | None) -> None:
    step = step_of(question)
    if resumption is None:
        state.holds[question.number] = question
    elif step.name == "0" and question.answer and question.answer.choices == ("B",):
        kept = resumption.items or state.keys
        left_out = tuple(key for key in state.keys if key not in kept)
        state.begun = True
        state.follow_up = ChainStep("narrow", left_out) if left_out else None
    elif resumption.items and resumption.items[0] in state.keys:
        state.begun, state.follow_up = True, state.item_step(resumption.items[0])
    elif step.on_item or step.name == "narrow":
        state.follow_up = step


def _decide(state: Progress, question: Question, answer: Answer, moment: int) -> bool:
    """Applies an answer. False if it is Hold, Narrow or the user's own words."""
    step, keys = step_of(question), state.keys
    about = [key for key in step.about if key in keys]
    picked = [
        key
        for key, option in zip(step.about, question.asked.options, strict=False)
        if option.letter in answer.choices
    ]
    choice = answer.choices[0] if answer.choices else ""
    if state.follow_up == step:
        state.follow_up = None
    if step.name == "0" and choice in ("A", "C"):
        state.begun, state.grouped = True, choice == "C"
    elif step.name == "narrow" and choice in ("A", "B", "C"):
        if choice != "C":
            verdict = Verdict.DEFER if choice == "A" else Verdict.CUT
            state.decisions |= dict.fromkeys(about, verdict)
    elif step.on_item and choice in VERDICTS and about:
        state.decisions[about[0]] = VERDICTS[choice]
        state.position = keys.index(about[0])
    elif step.name == "final" and len(about) == 2 and choice in ("A", "B", "C"):
        _mend(state, (about[0], about[1]), choice)
    elif step.name == "final" and choice in ("A", "B", "C"):
        # Only the latest summary can be shipped: an older one showed another set.
        state.shipped = choice == "A" and moment == question.number
        state.follow_up = _after_summary(state, choice)
    elif step.name == "pick" and picked and picked[0] in keys:
        state.follow_up = ChainStep(f"revise-{keys.index(picked[0]) + 1}", (picked[0],))
    elif step.name == "cut" and picked:
        state.decisions |= {key: Verdict.CUT for key in picked if key in keys}
    else:
        return False
    return True


def _after_summary(state: Progress, choice: str) -> ChainStep | None:
    if choice == "B":
        return ChainStep("pick", tuple(state.keys))
    cuttable = [key for key in state.keys if state.decisions.get(key) != Verdict.CUT]
    if choice == "C" and cuttable:
        return ChainStep("cut", tuple(cuttable))
    return None


def _mend(state: Progress, pair: tuple[str, str], choice: str) -> None:
    first, second = pair
    if choice == "C":
        state.accepted.add(pair)
    elif choice == "B":
        state.decisions[first] = Verdict.CUT
    elif state.needs(pair):
        state.decisions[second] = Verdict.INCLUDE
    else:
        state.decisions[second] = Verdict.CUT
