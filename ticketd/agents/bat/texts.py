"""Notifications, questions and answers, in BAT's forms and within its limits."""

import re
from typing import Any

from msgspec import Struct

from ticketd.errors import BadInput, TicketdError
from ticketd.protocol import inputs, names, vocabulary
from ticketd.protocol.model import Asked, By
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.reading import answers
from ticketd.protocol.text import trim
from ticketd.protocol.vocabulary import COLON, REF, ZH, pattern

QUESTION_ID = re.compile(r"q-[0-9a-f]{8}-[0-9a-f]{16}")
STDIN_BYTES = 65_536
MOST_WAIT_MS = 45_000
MOST_MINUTES = 120
_DEFAULT_MINUTES = 30
_MOST_OPTIONS = 10
_EVENTS = {
    **{
        vocabulary.word(f"notify-{event}", language): (event, language)
        for event in ("question", "help", "done", "partial")
        for language in vocabulary.LANGUAGES
    },
    "失敗": ("help", ZH),
}
# A closing `(time; decider, remark)`. Only the decider is required.
_DECIDER = re.compile(
    r"[(（](?:[^()（）]{0,40}[;；]\s?)?"
    rf"(?:({pattern(By.USER)})|{pattern(By.TOWER)})"
    r"(?:[,，][^()（）]{0,40})?[)）]。?$"
)


def failure(code: str, message: str, hint: str = "") -> TicketdError:
    """`code` is one of BAT's, which are in capitals."""
    return BadInput(code, message, hint)


class HelperText(Struct, frozen=True):
    order_id: str
    event: str
    language: str


def message(text: str) -> HelperText:
    order_id, _, rest = text.strip().partition(" ")
    if not names.STATED_ID.fullmatch(order_id) or rest.strip() not in _EVENTS:
        hint = f"It is an order's ID, a space, and one of: {', '.join(_EVENTS)}."
        raise failure(
            "INVALID_ARGS",
            "ticketd passes on only the protocol's own notifications.",
            hint,
        )
    return HelperText(order_id, *_EVENTS[rest.strip()])


class Posted(Struct, frozen=True):
    """A question as `--ask` was given it. The order holds the question itself."""

    number: int
    question: str
    options: tuple[str, ...]
    detail: str | None
    free_text: bool
    blocking: bool
    seconds: float


def _invalid(message: str) -> TicketdError:
    return failure("INVALID_INPUT", message)


def posted(text: str, minutes: int | None) -> Posted:
    given = _json_object(text)
    question = _text(given.get("question"), '"question"', 4_000)
    ref = re.match(rf"\s*{REF}\s?{COLON}", question)
    if not ref:
        raise _invalid(
            '"question" must begin with its number in the order, as in Q-1：'
        )
    options = given.get("options", [])
    if not isinstance(options, list) or len(options) > _MOST_OPTIONS:
        raise _invalid(f'"options" must be an array of at most {_MOST_OPTIONS}.')
    free_text, blocking = given.get("allowFreeText", True), given.get("blocking", True)
    if not isinstance(free_text, bool) or not isinstance(blocking, bool):
        raise _invalid('"allowFreeText" and "blocking" must be true or false.')
    if not free_text and not options:
        raise _invalid(
            "With no options and no free text, the question cannot be answered."
        )
    seconds = _seconds(given, minutes)
    labels = tuple(_text(each, "An option", 500) for each in options)
    detail = None
    if given.get("detail", "") != "":
        detail = _text(given["detail"], '"detail"', 8_000)
    return Posted(int(ref[1]), question, labels, detail, free_text, blocking, seconds)


def _json_object(text: str) -> dict[str, Any]:
    """A null counts as left out."""
    try:
        given = inputs.load_json(text)
    except BadInput as error:
        raise _invalid(error.message) from None
    if not isinstance(given, dict):
        raise _invalid("stdin must hold a JSON object.")
    return {key: value for key, value in given.items() if value is not None}


def _seconds(given: dict[str, Any], minutes: int | None) -> float:
    span = given.get("expiresInMs", _DEFAULT_MINUTES * 60_000)
    if minutes:
        span = minutes * 60_000
    if type(span) is not int or not 0 < span <= MOST_MINUTES * 60_000:
        raise _invalid(
            f'"expiresInMs" must be a whole number of at most {MOST_MINUTES} minutes.'
        )
    return span / 1000


def _text(value: Any, what: str, limit: int) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _invalid(f"{what} must be text, and not empty.")
    if re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", value):
        raise _invalid(f"{what} holds a control character.")
    if len(value.encode("utf-16-le")) > 2 * limit:  # BAT counts as JavaScript does.
        raise _invalid(f"{what} is longer than {limit:,} characters.")
    return value


def decision(
    post: Posted, asked: Asked, choice: int | None, text: str, language: str
) -> Decision:
    """Takes `<decision>——<reason>（塔台代決）` apart into letters, text and decider."""
    _check_choice(post, choice, text)
    body, by = _signed(trim(text))
    letters, rest = answers.read_choices(body, asked)
    labels = set()
    if choice is not None:
        label = post.options[choice - 1]
        written, letters = letters, _letters(post, asked, choice)
        if not letters:  # The order does not list it, so its words are the decision.
            return Decision((), _with_label(label, body, language), by)
        if written and written != letters:
            raise failure(
                "INVALID_ARGS",
                f"--choice {choice} is [{letters[0]}],"
                f" but the text chooses [{written[0]}].",
            )
        labels.add(label)
    labels |= {each.label for each in asked.options if each.letter in letters}
    head, *tail = answers.DASH.split(rest, maxsplit=1)
    if head.strip() in labels:  # The answer line gives the label itself.
        rest = "".join(tail)
    reason = trim(rest)
    if not reason and letters and by == By.TOWER:
        # BAT takes a bare choice, so the line says that there was no reason.
        reason = "未附理由" if language == ZH else "no reason given"
    return Decision(letters, reason, by)


def _check_choice(post: Posted, choice: int | None, text: str) -> None:
    count = len(post.options)
    if choice is not None and not 1 <= choice <= count:
        message = f"--choice is {choice}, and the question has {count} options."
        raise failure("INVALID_ARGS", message)
    if choice is None and not text.strip():
        raise _invalid("This answer needs --choice.")
    if choice is None and not post.free_text:
        raise failure("INVALID_ARGS", "This answer needs --choice.")


def _signed(text: str) -> tuple[str, By]:
    """The text without the decider at its end. With none, the Tower has decided."""
    signature = _DECIDER.search(text, max(0, len(text) - 200))
    if signature is None:
        return text, By.TOWER
    by = By.USER if signature[1] else By.TOWER
    return text[: signature.start()].rstrip(), by


def _with_label(label: str, body: str, language: str) -> str:
    if label in body:
        return body
    return vocabulary.word("dash", language).join(filter(None, [label, body]))


def _letters(post: Posted, asked: Asked, choice: int) -> tuple[str, ...]:
    """By its words if the order has them, else by its place if the lists match up."""
    label = re.sub(r"^\[[A-Z]\]\s?", "", post.options[choice - 1].strip())
    same = [each.letter for each in asked.options if each.label == label]
    if len(same) != 1 and len(asked.options) == len(post.options):
        return (asked.options[choice - 1].letter,)
    return tuple(same[:1])


def choice_of(post: Posted, asked: Asked, letters: tuple[str, ...]) -> int | None:
    """The `--choice` that an answer from another door amounts to."""
    for place in range(1, len(post.options) + 1):
        if letters and _letters(post, asked, place) == letters:
            return place
    return None
