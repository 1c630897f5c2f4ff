"""The changes that `--fix` makes. None alters what a record says."""

from ticketd.errors import TicketdError
from ticketd.lint import check
from ticketd.lint.subject import Subject
from ticketd.protocol.model import SetField
from ticketd.protocol.moves.transitions import FLAG
from ticketd.protocol.reading.document import Document
from ticketd.protocol.writing import edit


def fixed(subject: Subject) -> bytes | None:
    """The order's new bytes. None if there is nothing that can be fixed."""
    broken = {finding.rule for finding in check.order(subject)}
    # Where a question cannot be read, the flag may be the only sign that one waits.
    doubtful = broken & {"hidden-question", "near-miss", "conflict-markers"}
    if "missing-flag" not in broken and ("stale-flag" not in broken or doubtful):
        return None
    flag = SetField(FLAG, "open" if "missing-flag" in broken else None)
    try:
        return edit.apply(
            Document(subject.data), subject.order, [flag], subject.name, subject.now
        ).data
    except TicketdError:
        return None
