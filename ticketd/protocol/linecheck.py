"""How an unmodified Control Tower worker reads an order: line by line, with a simple idea of a fence."""

import re
from collections.abc import Sequence

_SCOPE = re.compile(r"### 待塔台決策|## 塔台補充（Renew #\d+）")
_ANSWER = re.compile(r"- \*\*塔台答覆 Q-(\d{1,9})\*\*")

# Toggles Control Tower's fence, and is an invisible comment to CommonMark.
BALANCE = ["<!-- This keeps line-based readers in step with Markdown's fences.", "```", "-->"]


def _toggles(line: str) -> bool:
    return line.lstrip().startswith("```")


def fenced(lines: Sequence[str], line: int) -> bool:
    return sum(map(_toggles, lines[:line])) % 2 == 1


def answer_lines(lines: Sequence[str]) -> dict[int, int]:
    """The lines, counted from 1, that it takes for answers, and the question that each answers."""
    found = {}
    in_fence = in_scope = False
    for number, line in enumerate(lines, 1):
        if _toggles(line):
            in_fence = not in_fence
        elif in_fence:
            continue
        elif line.startswith(("## ", "### ")):
            in_scope = bool(_SCOPE.match(line))
        elif in_scope and (answer := _ANSWER.match(line)):
            found[number] = int(answer[1])
    return found
