"""One file of a diff as numbered lines, coloured by Pygments."""

import re
from collections.abc import Iterator
from functools import cache
from html import escape

from markupsafe import Markup
from msgspec import Struct
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, _TokenType
from pygments.token import is_token_subtype as is_of

from ticketd.morning.diff import ChangedFile, Diff
from ticketd.protocol import limits

MOST_LINES = 20_000
_MOST_CHARS = 2_000_000
# Past these a file is shown plain: a lexer may take quadratic time over one line.
_COLOURED_CHARS = 300_000
_COLOURED_WIDTH = 1_000
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "plus", "-": "minus", " ": "same", "": "same"}
_COLOURS = {
    Comment: "c",
    Keyword: "k",
    Operator.Word: "k",
    String: "s",
    Number: "n",
    Name.Builtin: "n",
    Name.Function: "f",
    Name.Class: "f",
    Name.Decorator: "f",
    Name.Tag: "f",
}


class DiffLine(Struct):
    kind: str  # plus, minus, same, or remark: git's own, such as a hunk's heading.
    code: str
    number: int = 0  # In the old file if it was removed, else in the new one.


def of(diff: Diff, file: ChangedFile, coloured: bool = True) -> list[DiffLine]:
    limits.check("This file's change", file.lines, MOST_LINES, "lines")
    patch = diff.patch(file)
    limits.check("This file's change", len(patch), _MOST_CHARS)
    lines = list(_numbered(patch))
    code = [each for each in lines if each.kind != "remark"]
    # Where the line ends differ, they may be the change, so they stay in sight.
    if all(each.code.endswith("\r") for each in code):
        for each in code:
            each.code = each.code[:-1]
    if not coloured:
        return lines
    if removed := [each for each in code if each.kind == "minus"]:
        _colour(removed, file.former, diff.content(diff.start, file.former))
    if kept := [each for each in code if each.kind != "minus"]:
        _colour(kept, file.path, diff.content(diff.end, file.path))
    return lines


def _numbered(patch: str) -> Iterator[DiffLine]:
    heading, *rest = patch.removesuffix("\n").split("\n")
    old = new = 0
    in_hunk = False
    for line in rest:
        if line == heading:  # A file that has become a link has two parts.
            in_hunk = False
        elif line.startswith("diff --git "):  # A folder has taken the file's name.
            return
        elif hunk := _HUNK.match(line):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            yield DiffLine("remark", line)
        elif in_hunk and (kind := _KINDS.get(line[:1])):
            yield DiffLine(kind, line[1:], old if kind == "minus" else new)
            old += kind != "plus"
            new += kind != "minus"
        elif not line.startswith(("index ", "--- ", "+++ ", "new file mode 100644")):
            yield DiffLine("remark", line)


def _colour(lines: list[DiffLine], path: str, source: str) -> None:
    """From the file's first line on, as a hunk may begin inside a string."""
    plain = source.replace("\r\n", "\n").split("\n")[: lines[-1].number]
    text = "\n".join(plain) + "\n"
    if len(text) > _COLOURED_CHARS or max(map(len, plain)) > _COLOURED_WIDTH:
        return
    lexer = find_lexer_class_for_filename(path)
    if lexer is None:
        return
    coloured: list[list[tuple[str, str]]] = [[]]
    for _, token, value in lexer().get_tokens_unprocessed(text):
        first, *others = value.split("\n")
        coloured[-1].append((_colour_of(token), first))
        coloured += ([(_colour_of(token), each)] for each in others)
    for line in lines:
        pieces = coloured[line.number - 1] if line.number <= len(coloured) else []
        # Whatever a lexer does, the line says what git has printed.
        if "".join(piece for _, piece in pieces) == line.code:
            line.code = Markup("".join(_marked(*each) for each in pieces))


@cache
def _colour_of(token: _TokenType) -> str:
    return next((name for kind, name in _COLOURS.items() if is_of(token, kind)), "")


def _marked(colour: str, piece: str) -> str:
    if colour and piece:
        return f'<span class="{colour}">{escape(piece)}</span>'
    return escape(piece)
