"""How an unmodified Control Tower worker reads an order.

It goes line by line, and takes any line that starts with three backticks for a fence.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

_QUESTIONS = "### 待塔台決策"
_SCOPE = re.compile(rf"{_QUESTIONS}|## 塔台補充（Renew #\d+）")
_ANSWER = re.compile(r"- \*\*塔台答覆 Q-(\d{1,9})\*\*")

_OPEN_COMMENT = "<!-- This keeps line-based readers in step with Markdown."
_FENCE = "```"
_CLOSE_COMMENT = "-->"
# Toggles Control Tower's fence, and is an invisible comment to CommonMark.
BALANCE = [_OPEN_COMMENT, _FENCE, _CLOSE_COMMENT]


class _AnswerLine(NamedTuple):
    line: int  # Counted from 1.
    question: int
    in_fence: bool
    in_scope: bool

    @property
    def seen(self) -> bool:
        return self.in_scope and not self.in_fence


def _toggles(line: str) -> bool:
    return line.lstrip().startswith(_FENCE)


def fenced(lines: Sequence[str], line: int) -> bool:
    return sum(map(_toggles, lines[:line])) % 2 == 1


def _answers(
    lines: Sequence[str], shown: Collection[int] = ()
) -> Iterator[_AnswerLine]:
    """Every answer line, as if the `shown` ones had been made visible."""
    in_fence = in_scope = False
    for number, line in enumerate(lines, 1):
        if _toggles(line):
            in_fence = not in_fence
        elif not in_fence and line.startswith(("## ", "### ")):
            in_scope = bool(_SCOPE.match(line))
        elif answer := _ANSWER.match(line):
            yield _AnswerLine(number, int(answer[1]), in_fence, in_scope)
            if number in shown:
                in_fence, in_scope = False, True


def answer_lines(lines: Sequence[str]) -> dict[int, int]:
    """The lines that it takes for answers, and the question that each answers."""
    return {each.line: each.question for each in _answers(lines) if each.seen}


def comments_to_show(
    lines: Sequence[str], wanted: Collection[int]
) -> dict[int, list[str]]:
    """For each wanted answer line that it would miss, the comment to put above it."""
    comments = {}
    for answer in _answers(lines, wanted):
        if answer.seen or answer.line not in wanted:
            continue
        comment = [_OPEN_COMMENT]
        if answer.in_fence:
            comment.append(_FENCE)
        if not answer.in_scope:
            comment.append(_QUESTIONS)
        comments[answer.line] = [*comment, _CLOSE_COMMENT]
    return comments
