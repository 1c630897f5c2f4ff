"""The words for a status. They are apart from the model, which `list` never loads."""

import re
from enum import StrEnum


class Status(StrEnum):
    PROPOSED = "PROPOSED"
    PENDING = "PENDING"
    IN_PROGRESS = "IN_PROGRESS"
    PAUSED = "PAUSED"
    DONE = "DONE"
    FIXED = "FIXED"
    FAILED = "FAILED"
    BLOCKED = "BLOCKED"
    PARTIAL = "PARTIAL"
    INTERRUPTED = "INTERRUPTED"
    URGENT = "URGENT"
    ABANDONED = "ABANDONED"


# Other words that Towers use, and the status that each stands for.
SYNONYMS = {
    "TODO": Status.PENDING,
    "READY": Status.PENDING,
    "DISPATCHED": Status.IN_PROGRESS,
    "MERGED": Status.ABANDONED,  # Into another order.
}
STATUS_WORDS = (*Status, *SYNONYMS)
QUEUED = frozenset({Status.PENDING, Status.URGENT})
SUCCEEDED = frozenset({Status.DONE, Status.FIXED})
FINISHED = SUCCEEDED | {Status.FAILED, Status.PARTIAL, Status.ABANDONED}


def standard_status(word: str | None) -> str | None:
    """The status that a word stands for. An unknown word stays as it is."""
    return SYNONYMS.get(word or "", word)


def normal_status(value: str) -> str:
    return re.sub(r"[\s-]+", "_", value.upper())
