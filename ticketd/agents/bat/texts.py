"""What Control Tower sends: notifications, questions and answers, in BAT's forms and within its limits."""

import re
from dataclasses import dataclass
from typing import Any

from ticketd.errors import BadInput, TicketdError
from ticketd.protocol import choices, inputs, names, vocabulary
from ticketd.protocol.model import Asked, By
from ticketd.protocol.text import trim
from ticketd.protocol.transitions import Decision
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
_DECIDER = re.compile(
    rf"[(（](?:[^()（）]{{0,40}}[;；]\s?)?(?:({pattern(By.USER)})|{pattern(By.TOWER)})(?:[,，"
    r"][^()（）]{0,40})?[)）]。?$"
)


def failure(code: str, message: str, hint: str = "") -> TicketdError:
    """`code` is one of BAT's, which are in capitals."""
    return BadInput(code, message, hint)


@dataclass(frozen=True)
class Message:
    order_id: str
    event: str
    language: str


def message(text: str) -> Message:
    order_id, _, rest = text.strip().partition(" ")
    if not names.STATED_ID.fullmatch(order_id) or rest.strip() not in _EVENTS:
        hint = f"It is an order's ID, a space, and one of: {', '.join(_EVENTS)}."
        raise failure(
            "INVALID_ARGS",
            "ticketd passes on only the protocol's own notifications.",
            hint,
        )
    return Message(order_id, *_EVENTS[rest.strip()])


@dataclass(frozen=True)
class Posted:
    """A question as `--ask` was given it. The order holds the question itself."""

    number: int
    question: str
    options: tuple[str, ...]
    detail: str | None
    free_text: bool
    blocking: bool
    seconds: float


def posted(text: str, minutes: int | None) -> Posted:
    try:
        given = inputs.load_json(text)
    except BadInput as error:
        raise failure("INVALID_INPUT", error.message) from None
    if not isinstance(given, dict):
        raise failure("INVALID_INPUT", "stdin must hold a JSON object.")
    given = {key: value for key, value in given.items() if value is not None}
    question = _text(given.get("question"), '"question"', 4_000)
    if not (found := re.match(rf"\s*{REF}\s?{COLON}", question)):
        raise failure(
            "INVALID_INPUT",
            '"question" must begin with its number in the order, as in Q-1：',
        )
    options = given.get("options", [])
    if not isinstance(options, list) or len(options) > _MOST_OPTIONS:
        raise failure(
            "INVALID_INPUT", f'"options" must be an array of at most {_MOST_OPTIONS}.'
        )
    free_text, blocking = given.get("allowFreeText", True), given.get("blocking", True)
    if not isinstance(free_text, bool) or not isinstance(blocking, bool):
        raise failure(
            "INVALID_INPUT", '"allowFreeText" and "blocking" must be true or false.'
        )
    if not free_text and not options:
        raise failure(
            "INVALID_INPUT",
            "With no options and no free text, the question cannot be answered.",
        )
    span = (
        minutes * 60_000
        if minutes
        else given.get("expiresInMs", _DEFAULT_MINUTES * 60_000)
    )
    if type(span) is not int or not 0 < span <= MOST_MINUTES * 60_000:
        raise failure(
            "INVALID_INPUT",
            f'"expiresInMs" must be a whole number of at most {MOST_MINUTES} minutes.',
        )
    labels = tuple(_text(each, "An option", 500) for each in options)
    detail = (
        _text(given["detail"], '"detail"', 8_000)
        if given.get("detail", "") != ""
        else None
    )
    return Posted(
        int(found[1]), question, labels, detail, free_text, blocking, span / 1000
    )


def _text(value: Any, what: str, limit: int) -> str:
    if not isinstance(value, str) or not value.strip():
        raise failure("INVALID_INPUT", f"{what} must be text, and not empty.")
    if re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", value):
        raise failure("INVALID_INPUT", f"{what} holds a control character.")
    if len(value.encode("utf-16-le")) > 2 * limit:
        raise failure("INVALID_INPUT", f"{what} is longer than {limit:,} characters.")
    return value


def decision(
    post: Posted, asked: Asked, choice: int | None, text: str, language: str
) -> Decision:
    """`<decision>——<reason>（塔台代決）`, without the parts that the answer line has a place of their own for."""
    if choice is not None and not 1 <= choice <= len(post.options):
        raise failure(
            "INVALID_ARGS",
            f"--choice is {choice}, and the question has {len(post.options)} options.",
        )
    if choice is None and not (post.free_text and text.strip()):
        raise failure(
            "INVALID_ARGS" if text.strip() else "INVALID_INPUT",
            "This answer needs --choice.",
        )
    text = trim(text)
    signed = _DECIDER.search(text, max(0, len(text) - 200))
    by = By.USER if signed and signed[1] else By.TOWER
    body = text[: signed.start()].rstrip() if signed else text
    written, rest = choices.read_choices(body, asked)
    letters = written if choice is None else _letters(post, asked, choice)
    if choice is not None and letters and written and written != letters:
        raise failure(
            "INVALID_ARGS",
            f"--choice {choice} is [{letters[0]}], but the text chooses"
            f" [{written[0]}].",
        )
    if (
        choice is not None and not letters
    ):  # The order does not list this option, so its words are the decision.
        label = post.options[choice - 1]
        return Decision(
            (),
            (
                body
                if label in body
                else vocabulary.word("dash", language).join(filter(None, [label, body]))
            ),
            by,
        )
    head, *reason = choices.DASH.split(rest, maxsplit=1)
    echoes = {each.label for each in asked.options if each.letter in letters} | set(
        post.options[choice - 1 : choice] if choice else ()
    )
    rest = "".join(reason) if head.strip() in echoes else rest
    # BAT takes a bare choice, so the line says that there was no reason.
    unsaid = (
        ""
        if by == By.USER or not letters
        else "未附理由"
        if language == ZH
        else "no reason given"
    )
    return Decision(letters, trim(rest) or unsaid, by)


def _letters(post: Posted, asked: Asked, choice: int) -> tuple[str, ...]:
    """By its words if the order has them, else by its place if the two lists are as long."""
    label = re.sub(r"^\[[A-Z]\]\s?", "", post.options[choice - 1].strip())
    same = [each.letter for each in asked.options if each.label == label]
    if len(same) != 1 and len(asked.options) == len(post.options):
        return (asked.options[choice - 1].letter,)
    return tuple(same[:1])


def choice_of(post: Posted, asked: Asked, letters: tuple[str, ...]) -> int | None:
    """The `--choice` that an answer from another door amounts to."""
    places = range(1, len(post.options) + 1)
    return next(
        (
            place
            for place in places
            if letters and _letters(post, asked, place) == letters
        ),
        None,
    )
