"""How an unmodified Control Tower worker reads an order: line by line, with a simple idea of a fence."""

from collections.abc import Collection, Iterator, Sequence

from ticketd.protocol.patterns import lazy

_SCOPE = lazy(r"### 待塔台決策|## 塔台補充（Renew #\d+）")
_ANSWER = lazy(r"- \*\*塔台答覆 Q-(\d{1,9})\*\*")

# Toggles Control Tower's fence, and is an invisible comment to CommonMark.
BALANCE = ["<!-- This keeps line-based readers in step with Markdown.", "```", "-->"]


def _toggles(line: str) -> bool:
    return line.lstrip().startswith("```")


def fenced(lines: Sequence[str], line: int) -> bool:
    return sum(map(_toggles, lines[:line])) % 2 == 1


def _answers(
    lines: Sequence[str], shown: Collection[int] = ()
) -> Iterator[tuple[int, int, bool, bool]]:
    """(line, question, in a fence, in scope) of each answer line, as if the `shown` ones were made visible."""
    in_fence = in_scope = False
    for number, line in enumerate(lines, 1):
        if _toggles(line):
            in_fence = not in_fence
        elif not in_fence and line.startswith(("## ", "### ")):
            in_scope = bool(_SCOPE.match(line))
        elif answer := _ANSWER.match(line):
            yield number, int(answer[1]), in_fence, in_scope
            if number in shown:
                in_fence, in_scope = False, True


def answer_lines(lines: Sequence[str]) -> dict[int, int]:
    """The lines, counted from 1, that it takes for answers, and the question that each answers."""
    return {
        line: question
        for line, question, in_fence, in_scope in _answers(lines)
        if in_scope and not in_fence
    }


def comments_to_show(
    lines: Sequence[str], wanted: Collection[int]
) -> dict[int, list[str]]:
    """For each wanted answer line that it would miss, the comment to put above the line."""
    opening, fence, closing = BALANCE
    return {
        line: [
            opening,
            *[fence] * in_fence,
            *["### 待塔台決策"] * (not in_scope),
            closing,
        ]
        for line, _, in_fence, in_scope in _answers(lines, wanted)
        if line in wanted and (in_fence or not in_scope)
    }
