"""A decision on a question: who may make it, and the answer that it becomes.

These are the checks that the moves in `answer_moves` share.
"""

from datetime import datetime

from msgspec import Struct

from ticketd.errors import Refused, bad_input
from ticketd.protocol import identity, inputs, limits, views
from ticketd.protocol.model import Answer, Answered, Asked, By, Order, Question, State
from ticketd.protocol.moves import policy
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import is_blank
from ticketd.protocol.vocabulary import word


class Decision(Struct, frozen=True):
    """With letters, `text` is the reason; without, it is the decision.

    A door that showed the question gives its `identity.stamp` as `shown`.
    """

    letters: tuple[str, ...]
    text: str
    by: By
    relayed: bool = False
    shown: str | None = None
    bulk: bool = False
    always: bool = False  # It also becomes a ruling.


def command_to(verb: str, order: Order, question: Question, by: By) -> str:
    """For a hint: the command that answers or revises, as one who may do that."""
    words = ["ticketd", verb, order.id, question.ref]
    if question.asked.options:
        words.append("LETTER")
    if question.user_only:
        by = By.USER
    return " ".join([*words, "--by", by])


def by_preference(
    order: Order, asked: Asked, preference: str, choices: tuple[str, ...], at: Situation
) -> Answered:
    decision = Decision(choices, f"{preference}: {asked.key}", By.AUTO)
    return Answered(asked.number, answer_of(order, asked, decision, at.now))


def just_decided(order: Order, question: Question, judged: policy.Judgement) -> bool:
    """Whether a preference decided it in the latest batch, and still would."""
    if question.answer is None or question.answer.by != By.AUTO:
        return False
    if question.asked.asked_at != order.questions[-1].asked.asked_at:
        return False
    return judged.auto and judged.choices == question.answer.choices


def require_as_shown(order: Order, number: int, decision: Decision) -> None:
    """After a reset or an edit, the number may be another question's."""
    if decision.shown is None:
        return
    question = order.find(number)
    if question is None or identity.stamp(question.asked) != decision.shown:
        message = f"{order.id} Q-{number} has changed since it was shown."
        raise Refused("question-changed", message, "Read it again.")


def decidable(order: Order, number: int) -> Question:
    question = order.question(number)
    if question.state == State.WITHDRAWN:
        raise Refused("withdrawn", f"{order.id} {question.ref} was withdrawn.")
    if question.duplicate:
        hint = f"Run: ticketd withdraw {order.id} {question.ref}, and ask them again."
        raise Refused(
            "conflict", f"{order.id} has two questions numbered {question.ref}.", hint
        )
    return question


def require_decider(order: Order, question: Question, decision: Decision) -> None:
    if question.user_only and decision.by != By.USER:
        hint = "Ask the user, then relay the answer with --by user."
        raise Refused(
            "user-only", f"{order.id} {question.ref} is the user's to decide.", hint
        )
    if decision.by == By.TOWER and not decision.text.strip():
        raise bad_input(
            "The Tower must give a reason.", "Send it on stdin, or with --file."
        )


def already_answered(order: Order, question: Question, hint: str) -> Refused:
    assert question.answer
    message = (
        f"{order.id} {question.ref} is already answered:"
        f" {views.sentence(question.answer)}."
    )
    return Refused(
        "already-answered",
        message,
        hint,
        answer=views.answer(question.answer, question.asked),
    )


def same_answer(one: Answer, other: Answer) -> bool:
    return (one.choices, one.text, one.by) == (other.choices, other.text, other.by)


def answer_of(order: Order, asked: Asked, decision: Decision, now: datetime) -> Answer:
    longest = min(limits.TEXT_CHARS, asked.max_length or limits.TEXT_CHARS)
    text = inputs.clean(decision.text, "The answer", longest)
    letters = {letter.upper() for letter in decision.letters}
    _require_offered(f"{order.id} Q-{asked.number}", asked, letters)
    chosen = [option for option in asked.options if option.letter in letters]
    in_own_words = not chosen or asked.other in letters
    if in_own_words and is_blank(text):
        hint = "Give a letter, or the decision on stdin or with --file."
        raise bad_input("An empty answer is no answer.", hint)
    parts = filter(None, [views.labels(chosen), text])
    whole = word("dash", order.language).join(parts)
    choices = tuple(option.letter for option in chosen)
    return Answer(
        choices, whole, decision.by, now, relayed=decision.relayed, bulk=decision.bulk
    )


def _require_offered(name: str, asked: Asked, letters: set[str]) -> None:
    offered = [option.letter for option in asked.options]
    unknown = letters - {*offered, asked.other}
    if unknown:
        hint = f"Choose from {', '.join(offered)}, or give" if offered else "Give"
        raise bad_input(
            f"{name} has no option {min(unknown)[:40]!r}.",
            f"{hint} your own answer on stdin or with --file.",
        )
    if len(letters) > 1 and not asked.multi:
        raise bad_input(f"{name} takes one choice, not {len(letters)}.")
