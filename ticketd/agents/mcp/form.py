"""A round as an elicitation form, which is one flat object, and the form's content as decisions."""

from collections.abc import Mapping, Sequence
from typing import Any

from ticketd.agents.mcp.schemas import of
from ticketd.ops.worker.interview import Opened
from ticketd.protocol import limits
from ticketd.protocol.interview import NOTES, Round
from ticketd.protocol.model import Asked, By
from ticketd.protocol.transitions import Decision
from ticketd.protocol.views import Json

_OTHER = "Other (write it below)"
_OWN_WORDS = "__text"  # No question's id has two underscores in a row.
_MULTIPLE_CHOICE_SINCE = "2025-11-25"


def fits(drafts: Sequence[Asked], protocol_version: str) -> bool:
    return protocol_version >= _MULTIPLE_CHOICE_SINCE or not any(
        each.multi for each in drafts
    )


def message(opened: Opened) -> str:
    elsewhere = (
        f"\nOr answer at {opened.url} and close this form." if opened.url else ""
    )
    return f"{opened.round.questions[0].asked.branch}{elsewhere}"


def _letters(asked: Asked) -> dict[str, str]:
    """The form's values, which are what the user reads, and their letters."""
    labels = [option.label for option in asked.options]
    distinct = len({*labels, _OTHER}) > len(labels)
    return {
        each.label if distinct else f"[{each.letter}] {each.label}": each.letter
        for each in asked.options
    }


def _description(asked: Asked) -> str:
    meanings = [
        f"{each.label}: {each.description}"
        for each in asked.options
        if each.description
    ]
    favourite = asked.option(asked.recommended or "")
    advice = [f"Recommended: {favourite.label}"] if favourite else []
    return "\n".join(
        filter(None, [asked.text, *meanings, *advice, asked.why, asked.placeholder])
    )


def schema(current: Round) -> Json:
    """Nothing has a default: a form that is submitted unread must not answer anything."""
    fields: Json = {}
    for asked in (each.asked for each in current.open):
        name, title, longest = (
            str(asked.name),
            asked.header,
            asked.max_length or limits.TEXT_CHARS,
        )
        choice = of("string", enum=[*_letters(asked), _OTHER])
        if not asked.options:
            fields[name] = of(
                "string", _description(asked), title=title, maxLength=longest
            )
            continue
        kind = of("array", items=choice) if asked.multi else choice
        fields[name] = kind | {"title": title, "description": _description(asked)}
        fields[name + _OWN_WORDS] = of(
            "string", title=f"{title}: in your own words", maxLength=longest
        )
    fields[NOTES] = of("string", title="Anything else?", maxLength=limits.TEXT_CHARS)
    return of(
        "object",
        properties=fields,
        required=[each.asked.name for each in current.open if each.blocks],
    )


def decisions(current: Round, content: Mapping[str, Any]) -> dict[int, Decision]:
    found = {}
    for asked in (each.asked for each in current.open):
        value, letters = content.get(str(asked.name)), _letters(asked)
        picked = [
            str(each)
            for each in (value if isinstance(value, list) else [value])
            if each is not None
        ]
        # A client that does not enforce the list may send the user's own words in place of a choice.
        own = [each for each in picked if each not in letters and each != _OTHER]
        words = "\n".join(
            [*own, str(content.get(f"{asked.name}{_OWN_WORDS}") or "")]
        ).strip()
        found[asked.number] = Decision(
            tuple(letters[each] for each in picked if each in letters), words, By.USER
        )
    return found


def note(content: Mapping[str, Any]) -> str:
    return str(content.get(NOTES) or "")
