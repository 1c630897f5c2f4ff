"""Rules about lines that look like records and are none."""

import re
from collections.abc import Iterator

from ticketd.lint.rule import Hit, Hits, RuleSet
from ticketd.lint.subject import LintSubject
from ticketd.protocol.effective import only
from ticketd.protocol.model import Answered
from ticketd.protocol.reading import answers, read
from ticketd.protocol.reading.blocks import Block
from ticketd.protocol.reading.document import Document
from ticketd.protocol.vocabulary import REF, REVISION, ZH, pattern, word
from ticketd.protocol.writing import linecheck

RULES = RuleSet[LintSubject]()

_INDENT = r"(?P<indent>[ \t\xa0\u3000>]{0,40})"
_BULLET = r"(?:[-*+•]\s{0,9}|\d{1,3}[.)]\s{1,9})??"
_DECISION = f"(?P<decision>{pattern('answer')}|{pattern('revision')})"
_OTHERS = "|".join(map(pattern, ("escalation", "assumption", "withdrawal")))
_KIND = f"(?:{_DECISION}|{_OTHERS})"
# The start of a record, however it is bulleted, indented or emphasised.
LOOK_ALIKE = re.compile(
    rf"{_INDENT}{_BULLET}(?P<bold>\*\*|__)?"
    rf"{_KIND}[\s*]{{0,4}}(?P<ref>{REF}){REVISION}(?(bold)|\s?[:：(（])"
)
_QUESTION_REF = rf"(?:\*\*)?{REF}(?:\*\*)?\s?[:：]"
# Without a space after its marks, a heading only continues the text above it.
_BROKEN_HEADING = re.compile(rf"\s{{0,3}}[#＃]{{1,6}}\s{{0,9}}{_QUESTION_REF}")
_NO_HEADING = re.compile(rf"(?:[-*+]\s{{1,4}})?{_QUESTION_REF}")


def _blocks(document: Document, sanctioned: bool) -> list[Block]:
    """The blocks in the sanctioned sections, or all the others."""
    inside = [
        block
        for section in document.sections
        if section.sanctioned
        for block in section.blocks
    ]
    if sanctioned:
        return inside
    starts = {block.start for block in inside}
    return [block for block in document.blocks if block.start not in starts]


def _is_only_text(document: Document, block: Block) -> bool:
    """Code, a closed comment and a Renew's instruction may hold any example."""
    if block.kind == "html":
        is_comment = document.lines[block.start].lstrip().startswith("<!--")
        return is_comment and not block.closer
    if block.kind == "quote":
        above = (document.lines[line] for line in range(block.start - 1, -1, -1))
        label = next(filter(None, above), "")
        return bool(re.match(rf"\*\*{pattern('instruction')}", label))
    return block.kind == "code"


def _look_alikes(
    document: Document, sanctioned: bool
) -> Iterator[tuple[Block, int, re.Match[str]]]:
    """The lines that start as a record does, in or outside the sanctioned sections."""
    for block in _blocks(document, sanctioned):
        if _is_only_text(document, block):
            continue
        fenced = False
        for number in range(block.start, block.end):
            line = document.lines[number]
            if line.lstrip(" \t>-*+").startswith(("```", "~~~")):
                fenced = not fenced
            found = LOOK_ALIKE.match(line)
            if fenced or not found:
                continue
            quoted = ">" in found["indent"]
            described = len(found["indent"]) >= 4 and not found["bold"]
            if block.kind != "item" or not (quoted or described):
                yield block, number + 1, found


def _placeholders(subject: LintSubject) -> Iterator[tuple[int, str]]:
    document = subject.document
    recorded = {record.line for record in subject.order.records}
    for block, line, found in _look_alikes(document, sanctioned=True):
        if line != block.start + 1 or line in recorded:
            continue
        item = document.bullet(block)
        if item and found["decision"] and answers.RECORD.match(item[0]):
            yield line, found["ref"]


@RULES.error
def placeholder_answer(subject: LintSubject) -> Hits:
    """An answer line is empty, or holds a placeholder such as TBD.

    ticketd takes it for no answer, but a worker that only looks for the line would go
    on as if it had one.
    """
    for line, ref in _placeholders(subject):
        yield Hit(
            line,
            f"This line answers {ref} with nothing."
            " Delete it; whoever decides writes the line.",
        )


@RULES.error
def hidden_question(subject: LintSubject) -> Hits:
    """A code fence or a comment is never closed, and a question stands below it.

    The rest of the file is inside that block, so the question reaches no inbox.
    """
    block = subject.document.unclosed
    if block is None:
        return
    if block.kind == "code":
        what = "code fence"
    else:
        what = "comment or HTML block"
    for line, number in read.hidden_numbers(subject.document):
        yield Hit(
            line,
            f"Q-{number} is inside a {what} that is never closed."
            f" Close it with {block.closer} above.",
        )


@RULES.warning
def misplaced_answer(subject: LintSubject) -> Hits:
    """An answer line stands outside the questions section and the Renew sections, and
    outside code.

    It answers nothing there. If it is an example, a reader who searches the whole file
    takes it for an answer.
    """
    for _, line, found in _look_alikes(subject.document, sanctioned=False):
        if found["decision"] and found["bold"]:
            hint = (
                "Move it under its question;"
                " if it is an example, put it in a code fence."
            )
            yield Hit(line, f"This line does not answer {found['ref']} here. {hint}")


@RULES.warning
def near_miss(subject: LintSubject) -> Hits:
    """A line looks like a question or an answer, but its bullet, indent, bold or
    heading makes it plain text.

    Its writer believes that it counts. It is never mended for you, as that would turn
    text into an answer.
    """
    document, order = subject.document, subject.order
    known = {record.line for record in order.records} | {
        line for line, _ in _placeholders(subject)
    }
    for block, line, found in _look_alikes(document, sanctioned=True):
        if line not in known:
            form = (
                f"- **{word('answer', order.language)}"
                f" {found['ref']}**{word(':', order.language)}…"
            )
            hint = f"A record is a list item of its own, at column 0, like `{form}`."
            if block.kind == "html":
                hint = "A blank line must part it from the HTML above."
            yield Hit(
                line, f"This line is not read as a record of {found['ref']}. {hint}"
            )
    asked = {question.number for question in order.questions}
    for line, number in _stray_questions(document):
        if number not in asked:
            hint = (
                f"Write `#### Q-{number}{word(':', order.language)}…` under"
                f" `### {word('questions', order.language)}`."
            )
            yield Hit(line, f"This line is not read as a question. {hint}")


def _stray_questions(document: Document) -> Iterator[tuple[int, int]]:
    """Headings that start like a question. In the questions section, any such line."""
    inside = {
        block.start
        for section in document.sections_of("questions")
        for block in section.blocks
    }
    for block in document.blocks:
        if block.kind == "heading":
            # Outside the section, `Q1` is as likely a quarter or a FAQ.
            number = read.Subsection(block).number
            if number is not None and (
                block.start in inside or re.match(r"\**Q-\d+\**\s?[:：]", block.text)
            ):
                yield block.start + 1, number
        elif block.start in inside and block.kind in ("item", "paragraph"):
            for line in range(block.start, block.end):
                found = _BROKEN_HEADING.match(document.lines[line])
                if line == block.start:
                    found = found or _NO_HEADING.match(document.lines[line])
                if found:
                    yield line + 1, int(found[1])


@RULES.warning
def control_tower_disagrees(subject: LintSubject) -> Hits:
    """Control Tower's line-based check would read a zh-TW order's answers otherwise
    than ticketd does.

    That check knows only backtick fences, counts them without matching them, and needs
    the exact headings. A worker that uses it would wait for an answer that is there, or
    act on one that is not.
    """
    order, lines = subject.order, subject.document.written
    if order.language != ZH:
        return
    theirs = linecheck.answer_lines(lines)
    ours = {
        each.line: each.number
        for each in only(Answered, order.records)
        if each.answer.revision == 1
    }
    for line in (
        theirs.keys() - ours.keys() - {line for line, _ in _placeholders(subject)}
    ):
        hint = "Indent the example, so that it does not start at column 0."
        yield Hit(
            line,
            f"Control Tower would take this for the answer to Q-{theirs[line]};"
            f" ticketd does not. {hint}",
        )
    for line in ours.keys() - theirs.keys():
        hint = (
            f"Start it with `- **塔台答覆 Q-{ours[line]}**`,"
            " and check the heading and the ``` lines above it."
        )
        yield Hit(
            line, f"Control Tower would not see this answer to Q-{ours[line]}. {hint}"
        )
    for question in order.unsettled[-1:]:
        if linecheck.fenced(lines, question.asked.line):
            hint = "Make the number of lines above it that start with ``` even."
            yield Hit(
                question.asked.line,
                f"To Control Tower, {question.ref} is inside a code fence. {hint}",
            )
