"""Rules about an order's file and its frontmatter.

They run on every order, so none parses Markdown without cause.
"""

import re

from ticketd.lint.rule import Hit, Hits, RuleSet
from ticketd.lint.subject import LintSubject
from ticketd.protocol import config, limits, names
from ticketd.protocol.model import STATUS_WORDS, SetField, Status
from ticketd.protocol.moves import transitions
from ticketd.protocol.reading import metadata
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.protocol.text import summary

READING = RuleSet[LintSubject]()  # These also run on a file that cannot be read.
RULES = RuleSet[LintSubject]()


@READING.error
def unreadable_file(subject: LintSubject) -> Hits:
    """The file is not UTF-8, is past a size limit, or cannot be opened.

    No command can read its questions, so nobody would see them.
    """
    if subject.failure and subject.failure.cause != "frontmatter":
        yield Hit(subject.failure.line, str(subject.failure))


@READING.error
def bad_frontmatter(subject: LintSubject) -> Hits:
    """The frontmatter is not a closed YAML mapping, or gives a key twice.

    It holds the order's ID, status and flag. Of two equal keys, one reader takes the
    first and another the last.
    """
    if subject.failure and subject.failure.cause == "frontmatter":
        yield Hit(subject.failure.line, str(subject.failure))
    for entry in subject.document.header.duplicates:
        yield Hit(
            entry.start + 1, f"The key {summary(entry.key)} is given twice. Keep one."
        )


@READING.error
def conflict_markers(subject: LintSubject) -> Hits:
    """The markers of a merge conflict are still in the text, outside code.

    Both sides' lines count as records, and the lower marker reads as a quote.
    """
    if not (subject.has_records or subject.failure):
        return
    if b"<<<<<<<" not in subject.data and b">>>>>>>" not in subject.data:
        return
    blocks = (
        block
        for block in subject.document.blocks
        if block.kind == "code" and not block.closer
    )
    code = {line for block in blocks for line in range(block.start, block.end)}
    opened = False
    for number, line in enumerate(subject.lines):
        if number not in code and re.match(r"<{7}(?: |$)|>{7} [^>]", line):
            if line[0] == "<" or not opened:
                yield Hit(
                    number + 1,
                    "A merge conflict is unresolved."
                    " Keep both sides' records; delete the markers.",
                )
            opened = line[0] == "<"


@RULES.error
def id_mismatch(subject: LintSubject) -> Hits:
    """The frontmatter's `id` is not the ID in the file's name.

    Notifications carry the one and files are found by the other, so an answer could go
    to the wrong order.
    """
    written, named = subject.document.header.text("id"), names.id_of_file(subject.name)
    if not written or not named:
        return
    # Old orders have IDs with a suffix: T0033-A in T0033-A-listeners.md.
    stated = written.upper()
    same_number = names.id_of_file(f"{stated}.md") == named
    if not same_number or not subject.name.upper().startswith(stated):
        message = (
            f"The id is {summary(written)}, but the file's name says {named}."
            " Change one of them."
        )
        yield Hit(subject.line_of("id"), message)


@RULES.error
def duplicate_id(subject: LintSubject) -> Hits:
    """Two active orders state the same ID. T0033-A and T0033-B are two IDs.

    Every command refuses the ID, and only a path names either order. It happens when
    two branches each take the next number.
    """
    if subject.twins:
        message = (
            f"{subject.twins[0]} has this ID too."
            " Give one of them another ID, or archive it."
        )
        yield Hit(subject.line_of("id"), message)


def _dependencies(subject: LintSubject) -> Graph | None:
    order = subject.order
    if subject.graph_of and order.depends_on and not order.finished:
        return subject.graph_of(order)
    return None


@RULES.warning
def unknown_dependency(subject: LintSubject) -> Hits:
    """`depends_on` names an ID that no order has, active or archived.

    `ticketd work` holds the order back for as long as that is so.
    """
    if graph := _dependencies(subject):
        for each in graph.unknown(Node.of(subject.order)):
            message = f"It depends on {summary(each)}, which is no order."
            yield Hit(subject.line_of("depends_on"), message)


@RULES.warning
def dependency_cycle(subject: LintSubject) -> Hits:
    """An order depends on itself, directly or through other unfinished orders.

    `ticketd work` would start none of them.
    """
    graph = _dependencies(subject)
    if graph and (cycle := graph.cycle(Node.of(subject.order))):
        message = f"It depends on itself: {' → '.join(cycle)}. Take one step out."
        yield Hit(subject.line_of("depends_on"), message)


def status_of(subject: LintSubject) -> tuple[int, str | None]:
    if written := subject.document.header.text("status"):
        return subject.line_of("status"), metadata.normal_status(written)
    mention = metadata.find(subject.document, "status")
    if mention is None:
        return 1, None
    return mention.line + 1, metadata.normal_status(mention.value)


@RULES.warning
def unknown_status(subject: LintSubject) -> Hits:
    """The status is not one of the protocol's, nor TODO, READY, DISPATCHED or MERGED.

    Nothing can tell whether such an order is running or finished, and it is never
    guessed.
    """
    line, status = status_of(subject)
    if status and status not in STATUS_WORDS:
        yield Hit(
            line, f"{summary(status)} is not a status. Use one of {', '.join(Status)}."
        )
    elif isinstance(subject.document.header.values.get("status"), list | dict):
        yield Hit(
            subject.line_of("status"),
            f"The status is not one word. Use one of {', '.join(Status)}.",
        )


@RULES.warning
def missing_status(subject: LintSubject) -> Hits:
    """The order states no status, in its frontmatter or in a status line.

    Only an IN_PROGRESS order times out, and only a finished one leaves the inbox.
    """
    if (
        not subject.document.header.values.get("status")
        and status_of(subject)[1] is None
    ):
        yield Hit(
            1, "The order has no status. Add `status: PENDING` to its frontmatter."
        )


@RULES.warning
def stale_flag(subject: LintSubject) -> Hits:
    """`tower_question` is set though nothing waits, or has another value than `open`.

    A Tower that looks for flagged orders finds no question there. The flag is right
    until the worker has its last answer. `--fix` removes it.
    """
    if not subject.document.header.entry(transitions.FLAG):
        return
    order = subject.order
    if SetField(transitions.FLAG, None) in transitions.flag(order):
        yield Hit(
            subject.line_of(transitions.FLAG),
            "No question is open. Remove `tower_question`.",
        )
    elif not order.flagged and not order.unsettled:
        yield Hit(
            subject.line_of(transitions.FLAG),
            "`tower_question` is either `open` or absent. Remove it.",
        )


@RULES.warning
def timeout_out_of_range(subject: LintSubject) -> Hits:
    """`worker_question_timeout` is not a whole number of minutes from 0 to 120.

    The default of 30 applies in its place, not the team's value.
    """
    written = subject.document.header.text("worker_question_timeout")
    if (
        written is not None
        and config.whole_number(written, 0, limits.TIMEOUT_MINUTES) is None
    ):
        message = (
            f"The timeout {summary(written)} is ignored."
            f" Give 0 to {limits.TIMEOUT_MINUTES} minutes."
        )
        yield Hit(subject.line_of("worker_question_timeout"), message)
