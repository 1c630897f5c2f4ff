"""What goes to the unattended Tower, and what becomes of its reply.

    tower HOST     a call begins. `for` names its questions, as they read then
    decided Q-N    the source of that answer: its place, and below that the quote
    advised Q-N    `choices` are what it recommends for a question that it passes on
    tower-ended    the call is over. Its text is any failure. With the value `limit`
                   or `outage` it is put off, and its questions stay the Tower's

A call is recorded before it is made, so that no restart repeats it.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.errors import BadInput
from ticketd.protocol import identity, views
from ticketd.protocol.model import (
    USER_KINDS,
    By,
    Citation,
    Edit,
    Escalation,
    Event,
    Kind,
    Order,
    Question,
    State,
)
from ticketd.protocol.moves import (
    answer_moves,
    decisions,
    policy,
)
from ticketd.protocol.moves.plan import after
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import is_blank, storable, summary

MOST_QUESTIONS = 10
MOST_PUT_OFF = 20
_REASON_CHARS = 2_000
_SHOWN_CHARS = 200


class Unfounded(Exception):
    """A decision does not stand. The text says why, to the user."""


# Takes the Tower's citation, and returns it with the place's own name, or raises.
Verify = Callable[[Citation], Citation]


class Reply(Struct, frozen=True):
    """What is known of a call that is over."""

    printed: views.Json | None = None  # The agent's JSON object, unchecked.
    failure: str = ""
    over: Exit = field(default_factory=lambda: Exit(Ending.LOST))


class TowerVerdict(Struct, frozen=True):
    """What to write for one question. Without a source, it goes to the user.

    Then `choices` are only what the Tower recommends.
    """

    reason: str
    kind: Kind | None = None
    choices: tuple[str, ...] = ()
    source: Citation | None = None


# Reading


def waiting(order: Order) -> list[Question]:
    """The questions that are the Tower's until it decides or escalates them."""
    if not order.under_way:
        return []
    return [each for each in order.awaited if each.state == State.OPEN]


def open_call(order: Order) -> Event | None:
    event = supervision.latest(order, "tower", "tower-ended")
    return event if event and event.kind == "tower" else None


def batch(order: Order, call: Event) -> list[Question]:
    """The call's questions, but for those that have been settled or changed since."""
    names = _names_in(call)
    still_open = (each for each in order.awaited if each.state == State.OPEN)
    return [each for each in still_open if _name(each) in names]


def first_taken(order: Order) -> Event | None:
    """Its facts name the commits that sources come from: no worker had run by then."""
    return next((event for event in order.events if event.kind == "taken"), None)


def _is_put_off(event: Event) -> bool:
    return event.kind == "tower-ended" and event.value in (Ending.LIMIT, Ending.OUTAGE)


def _name(question: Question) -> str:
    return f"{question.ref}.{identity.stamp(question.asked)}"


def _names_in(call: Event) -> list[str]:
    return (call.fact("for") or "").split("+")


# Judging a reply


def verdicts(
    questions: Sequence[Question], reply: Reply, verify: Verify
) -> dict[int, TowerVerdict]:
    found = {}
    for question in questions:
        try:
            entry = _entry_for(question, reply)
            found[question.number] = _verdict(question, entry, verify)
        except Unfounded as error:
            found[question.number] = TowerVerdict(str(error))
    return found


def _entry_for(question: Question, reply: Reply) -> Mapping[str, object]:
    if reply.failure:
        raise Unfounded(reply.failure)
    listed = (reply.printed or {}).get("decisions")
    if not isinstance(listed, list):
        raise Unfounded('The Tower printed no JSON object with a list of "decisions".')
    entries = [each for each in listed if isinstance(each, dict)]
    own = [each for each in entries if each.get("ref") == question.ref]
    if not own:
        raise Unfounded("The Tower's reply leaves this question out.")
    if any(each != own[0] for each in own):
        raise Unfounded("The Tower's reply has several entries for this question.")
    return own[0]


def _verdict(
    question: Question, entry: Mapping[str, object], verify: Verify
) -> TowerVerdict:
    reason = summary(_text(entry.get("reason")), _REASON_CHARS)
    if wanted := entry.get("escalate"):
        kind = next((each for each in USER_KINDS if each == wanted), None)
        return _escalation(question, entry, reason, kind)
    choices = _choices(question, entry.get("choices") or [])
    if is_blank(reason):
        raise Unfounded("The Tower gave no reason.")
    advice = _advice(question, choices, reason)
    # Without options the reason is the decision, and nothing has tested it yet.
    if not choices and policy.is_one_way(replace(question.asked, text=reason)):
        return TowerVerdict(f"This may be a one-way door. {advice}", Kind.IRREVERSIBLE)
    if words := policy.one_way_words(question.asked):
        why = f'It says "{summary(words, _SHOWN_CHARS)}", so the Tower may not decide.'
        return TowerVerdict(f"{why} {advice}", choices=choices)
    try:
        source = verify(_citation(entry.get("source")))
    except Unfounded as error:
        return TowerVerdict(f"{error} {advice}", choices=choices)
    return TowerVerdict(reason, choices=choices, source=source)


def _escalation(
    question: Question, entry: Mapping[str, object], reason: str, kind: Kind | None
) -> TowerVerdict:
    """Advice that names no option of the question is left out."""
    reason = reason or "The Tower leaves this to you."
    try:
        choices = _choices(question, entry.get("choices") or [])
    except Unfounded:
        choices = ()
    if choices:
        reason = _advice(question, choices, reason)
    return TowerVerdict(reason, kind, choices)


def _text(value: object) -> str:
    return storable(value).strip() if isinstance(value, str) else ""


def _choices(question: Question, given: object) -> tuple[str, ...]:
    if not isinstance(given, list):
        raise Unfounded('The Tower\'s "choices" is not a list.')
    asked = question.asked
    letters = tuple(dict.fromkeys(_text(each).upper() for each in given))
    if asked.options and not letters:
        raise Unfounded("The Tower chose no option.")
    if not all(map(asked.option, letters)):
        raise Unfounded("The Tower chose an option that is not offered.")
    if len(letters) > 1 and not asked.multi:
        raise Unfounded("The Tower chose several options, where one is wanted.")
    return letters


def _citation(given: object) -> Citation:
    if not isinstance(given, dict):
        raise Unfounded("The Tower gave no source.")
    path, quote = _text(given.get("path")), _text(given.get("quote"))
    if not (path and quote):
        raise Unfounded("The Tower's source lacks its path or its quote.")
    return Citation(path, quote)


def unfounded(cited: Citation, flaw: str) -> Unfounded:
    path, quote = summary(cited.path, _SHOWN_CHARS), summary(cited.quote, _SHOWN_CHARS)
    return Unfounded(f'The Tower\'s quote from {path} {flaw}: "{quote}".')


def _advice(question: Question, choices: Sequence[str], reason: str) -> str:
    chosen = [each for each in question.asked.options if each.letter in choices]
    if not chosen:
        return f"The Tower recommends: {reason}"
    letters = " ".join(f"[{each.letter}]" for each in chosen)
    labels = summary(views.labels(chosen), _SHOWN_CHARS)
    return f"The Tower recommends {letters} {labels}: {reason}"


# Moves


def begin_call(order: Order, host: str, at: Situation, agent: str = "") -> list[Edit]:
    """Escalates what is past the bound, and records a call for the rest, if any."""
    if open_call(order):
        return []
    attempt = supervision.current_attempt(order)
    steps = [each for each in attempt if each.kind in ("tower", "tower-ended")]
    calls = (call for call, end in pairwise(steps) if not _is_put_off(end))
    room = MOST_QUESTIONS - sum(
        len(_names_in(each)) for each in calls if each.kind == "tower"
    )
    edits: list[Edit] = []
    names: list[str] = []
    for question in waiting(order):
        if len(names) >= room:
            why = (
                f"The Tower has had {MOST_QUESTIONS} questions of this order, the most."
            )
            edits.append(Escalation(question.number, None, why, at.now))
        else:
            names.append(_name(question))
    if names:
        facts = {"for": "+".join(names), "agent": agent}
        edits.append(order.new_event("tower", host, at.now, **facts))
    return edits


def end_call(
    order: Order,
    call: Event,
    reply: Reply,
    judged: Mapping[int, TowerVerdict],
    advise: bool,
    at: Situation,
) -> list[Edit]:
    if open_call(order) != call:
        return []
    ending = reply.over.ending
    facts = reply.over.facts(ending)
    ended = order.new_event("tower-ended", ending, at.now, reply.failure, **facts)
    put_off = sum(map(_is_put_off, supervision.current_attempt(order)))
    if _is_put_off(ended) and put_off < MOST_PUT_OFF:
        return [ended]
    ended = replace(ended, value="")
    edits: list[Edit] = [ended]
    for question in batch(order, call):
        verdict = judged.get(question.number)
        if verdict and not order.finished:
            edits += _settle(after(order, edits), question, verdict, advise, at)
    return edits


def _settle(
    order: Order, question: Question, verdict: TowerVerdict, advise: bool, at: Situation
) -> list[Edit]:
    number, source = question.number, verdict.source

    def passed_on(why: str) -> list[Edit]:
        edits: list[Edit] = [Escalation(number, verdict.kind, why, at.now)]
        if chosen := "+".join(verdict.choices):
            advised = order.new_event("advised", question.ref, at.now, choices=chosen)
            edits.append(advised)
        return edits

    if source is None:
        return passed_on(verdict.reason)
    quote = " ".join(source.quote.split())
    reason = f'{verdict.reason} (source: {source.path}, "{quote}")'
    advice = _advice(question, verdict.choices, reason)
    if advise:
        return passed_on(advice)
    decision = decisions.Decision(verdict.choices, reason, By.TOWER)
    try:
        answered = answer_moves.answer(order, number, decision, at)
    except BadInput as error:
        return passed_on(f"{error.message} {advice}")
    text = f"{source.path}\n{quote}"
    return [*answered, order.new_event("decided", question.ref, at.now, text)]
