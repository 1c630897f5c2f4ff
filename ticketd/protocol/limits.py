"""Every size limit. Past one, input is refused; nothing is cut to fit."""

from ticketd.errors import BadInput

ORDER_BYTES = 4 * 1024 * 1024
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


def check(what: str, size: int, limit: int, unit: str = "characters") -> None:
    if size > limit:
        raise BadInput(
            "too-large",
            f"{what} has {size:,} {unit}; the limit is {limit:,}.",
            "Shorten or divide it.",
        )
