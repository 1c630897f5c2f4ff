"""A round as an elicitation form, and the form's content as decisions."""

from collections.abc import Mapping, Sequence
from typing import Any

from ticketd.agents.mcp.schemas import of
from ticketd.ops.asking.interview import Opened
from ticketd.protocol import identity, limits
from ticketd.protocol.model import Asked, By
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.moves.interview import NOTES, Round
from ticketd.protocol.views import Json

# Codex preselects the first choice, so Enter alone must not give an answer.
_NO_ANSWER = "No answer yet"
_OTHER = "Other (write it below)"
_OWN_WORDS = "__text"  # No question's id has two underscores in a row.
_MULTIPLE_CHOICE_SINCE = "2025-11-25"


def fits(drafts: Sequence[Asked], protocol_version: str) -> bool:
    needs_multiple_choice = any(each.multi for each in drafts)
    return protocol_version >= _MULTIPLE_CHOICE_SINCE or not needs_multiple_choice


def message(opened: Opened) -> str:
    branch = str(opened.round.questions[0].asked.branch)
    if opened.url:
        return f"{branch}\nOr answer at {opened.url} and close this form."
    return branch


def _letters(asked: Asked) -> dict[str, str]:
    """The form's values, which are what the user reads, and their letters."""
    values = [_NO_ANSWER, *(option.label for option in asked.options), _OTHER]
    if len(set(values)) == len(values):
        return {each.label: each.letter for each in asked.options}
    return {f"[{each.letter}] {each.label}": each.letter for each in asked.options}


def _description(asked: Asked) -> str:
    lines = [asked.text]
    for option in asked.options:
        if option.description:
            lines.append(f"{option.label}: {option.description}")
    recommended = asked.option(asked.recommended or "")
    if recommended:
        lines.append(f"Recommended: {recommended.label}")
    return "\n".join(filter(None, [*lines, asked.why, asked.placeholder]))


def schema(current: Round) -> Json:
    """Nothing has a default: a form that is submitted unread must answer nothing."""
    fields: Json = {}
    for question in current.open:
        fields |= _fields(question.asked)
    fields[NOTES] = of("string", title="Anything else?", maxLength=limits.TEXT_CHARS)
    required = [each.asked.name for each in current.open if each.blocks]
    return of("object", properties=fields, required=required)


def _fields(asked: Asked) -> Json:
    name, title, description = str(asked.name), asked.header, _description(asked)
    longest = asked.max_length or limits.TEXT_CHARS
    if not asked.options:
        return {name: of("string", description, title=title, maxLength=longest)}
    choices = [*_letters(asked), _OTHER]
    if asked.multi:
        items = of("string", enum=choices)
        choice = of("array", description, title=title, items=items)
    else:
        choice = of("string", description, title=title, enum=[_NO_ANSWER, *choices])
    own_words = of("string", title=f"{title}: in your own words", maxLength=longest)
    return {name: choice, name + _OWN_WORDS: own_words}


def decisions(current: Round, content: Mapping[str, Any]) -> dict[int, Decision]:
    return {each.number: _decision(each.asked, content) for each in current.open}


def _decision(asked: Asked, content: Mapping[str, Any]) -> Decision:
    value = content.get(str(asked.name))
    if not isinstance(value, list):
        value = [value]
    picked = [str(each) for each in value if each not in (None, _NO_ANSWER, _OTHER)]
    letters = _letters(asked)
    chosen = tuple(letters[each] for each in picked if each in letters)
    # A client that does not enforce the list may send free text in place of a choice.
    words = [each for each in picked if each not in letters]
    words.append(str(content.get(f"{asked.name}{_OWN_WORDS}") or ""))
    return Decision(chosen, "\n".join(words), By.USER, shown=identity.stamp(asked))


def note(content: Mapping[str, Any]) -> str:
    return str(content.get(NOTES) or "")
