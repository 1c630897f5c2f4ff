"""Every size limit. Past one, input is refused; nothing is cut to fit."""

from ticketd.errors import BadInput

ORDER_BYTES = 4 * 1024 * 1024
# A decision log that an earlier version has filled is just over the limit of an order.
DECISION_LOG_BYTES = 2 * ORDER_BYTES
DECISION_LOG = "_decision-log.md"
ORDER_LINES = 50_000
NESTING = 40
REQUEST_BYTES = 1024 * 1024
QUESTIONS = 16
MOST_QUESTIONS = 64
OPTIONS = 100
CHAIN_ITEMS = 64
QUESTION_CHARS = 4_000
OPTION_CHARS = 2_000
TEXT_CHARS = 8_000
REPORT_CHARS = 100_000
KEY_CHARS = 64
TITLE_CHARS = 500
TIMEOUT_MINUTES = 120
IMPORT_BYTES = 32 * 1024 * 1024
IMPORTED_ORDERS = 10_000
PROPOSALS = 20


def bytes_of_file(name: str) -> int:
    return DECISION_LOG_BYTES if name == DECISION_LOG else ORDER_BYTES


def check(what: str, size: int, limit: int, unit: str = "characters") -> None:
    if size > limit:
        raise BadInput(
            "too-large",
            f"{what} has {size:,} {unit}; the limit is {limit:,}.",
            "Shorten or divide it.",
        )
