"""A question as a phone shows it: its text in parts that fit, and its buttons."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ticketd.phone.reply_text import Tap, Verb
from ticketd.protocol.model import Asked, Option, Order, Question
from ticketd.protocol.text import printable, summary

BUTTONS = 3  # ntfy refuses a fourth.
# ntfy takes 4,095 bytes of text in 8 KB of JSON, whose escapes can double the text.
PART_BYTES = 2_400
MOST_PARTS = 10
_LABEL_CHARS = 24
_SHORTEST = 16


class Button(Struct, frozen=True):
    label: str
    tap: Tap


def parts(order: Order, question: Question, code: str) -> list[str]:
    """The last part says how to answer. Every option is in one of them."""
    width = None
    while True:
        *first, last = split("\n".join(_lines(order, question, width)))
        if len(first) < MOST_PARTS or width == _SHORTEST:
            return [*first, f"{last}\n\n{how_to_answer(question.asked, code)}"]
        width = max(_SHORTEST, (width or 4096) // 2)


def _lines(order: Order, question: Question, width: int | None) -> Iterator[str]:
    """With a `width`, all but the question itself is cut to that."""
    asked = question.asked

    def shown(text: str) -> str:
        if width:
            text = summary(text, width)
        # Later lines stand further in, so that no text can pass for an option.
        return printable(text).replace("\n", "\n    ")

    yield printable(asked.text).replace("\n", "\n    ")
    if asked.detail:
        yield f"    {shown(asked.detail)}"
    if asked.options:
        yield ""
    for option in asked.options:
        line = f"[{option.letter}] {shown(option.label)}"
        if option.letter == asked.recommended:
            line += " (recommended)"
        if question.assumed and option.letter in question.assumed.choices:
            line += " (assumed)"
        yield line
        if option.description:
            yield f"    {shown(option.description)}"
    remarks = {
        "Why": asked.why,
        "Impact": asked.impact,
        "The Tower says": question.escalation and question.escalation.text,
    }
    for name, text in remarks.items():
        if text:
            yield f"{name}: {shown(text)}"
    if question.assumed:
        yield (
            f"{order.id}, and what is built on it, rests on the assumed option."
            " The same answer keeps that work. Another, or any reason, sends it back."
        )
    if width:
        command = f"ticketd show {order.id} {question.ref}"
        yield f"This is shortened. For the whole text, run: {command}"


def split(text: str) -> list[str]:
    """In parts that ntfy takes, cut at a line's end where there is one."""
    found = []
    data = text.encode(errors="replace")
    while len(data) > PART_BYTES:
        part = data[:PART_BYTES].decode(errors="ignore")
        line_end = part.rfind("\n")
        if line_end > len(part) // 2:
            part = part[: line_end + 1]
        found.append(part)
        data = data[len(part.encode()) :]
    return [*found, data.decode()]


def how_to_answer(asked: Asked, code: str) -> str:
    if not asked.options:
        return f"To answer, send this topic a message:\n{code} your answer"
    letters = [option.letter for option in asked.options]
    lead, example = "Tap an option", letters[0]
    if asked.multi:
        lead, example = "Choose any: tap them and then Send", " ".join(letters[:2])
    return (
        f"{lead}. Or send this topic a message:\n"
        f"{code} {example}\n{code} {example}: your reason\n{code}: your own answer"
    )


def buttons(
    asked: Asked, card: str, chosen: Sequence[str] = (), page: int = 0
) -> list[Button]:
    """One page of the options not yet chosen. The last page leads to the first."""
    left = [option for option in asked.options if option.letter not in chosen]
    if len(left) <= BUTTONS:
        return [_choosing(asked, card, chosen, option) for option in left]
    size = BUTTONS - 1
    pages = [left[start : start + size] for start in range(0, len(left), size)]
    following = (page + 1) % len(pages)
    label = f"Back to {left[0].letter}"
    if following:
        label = f"More ({pages[following][0].letter}–{left[-1].letter})"
    onward = Button(label, Tap(Verb.PAGE, card, tuple(chosen), following))
    return [*(_choosing(asked, card, chosen, each) for each in pages[page]), onward]


def _choosing(asked: Asked, card: str, chosen: Sequence[str], option: Option) -> Button:
    verb = Verb.PICKED if asked.multi else Verb.ANSWER
    label = f"{option.letter}: {printable(summary(option.label, _LABEL_CHARS))}"
    return Button(label, Tap(verb, card, (*chosen, option.letter)))


def buttons_after_pick(asked: Asked, card: str, chosen: Sequence[str]) -> list[Button]:
    letters = tuple(chosen)
    label = summary(f"Send {'+'.join(letters)}", _LABEL_CHARS)
    found = [Button(label, Tap(Verb.ANSWER, card, letters))]
    if len(letters) < len(asked.options):
        found.append(Button("Add another", Tap(Verb.PAGE, card, letters)))
    return [*found, Button("Start again", Tap(Verb.PAGE, card))]
