"""What a program has printed, or a command line. Either may hold a secret."""

from msgspec import Struct

_LINE_CHARS = 200


class Printed(Struct, frozen=True):
    """It is no `str`, so no record or notice takes it, and formatting it shows nothing.

    Reveal it only to this machine: its terminal, its page and a worker's brief.
    """

    _text: str = ""

    def __repr__(self) -> str:
        return "(output that is not shared)"

    def __bool__(self) -> bool:
        return bool(self._text)

    def then(self, more: "Printed") -> "Printed":
        return Printed(f"{self._text}\n\n{more._text}".strip())

    def reveal(self) -> str:
        return self._text

    def reveal_last_line(self) -> str:
        return self._text.rstrip().rpartition("\n")[2][-_LINE_CHARS:]


NOTHING_PRINTED = Printed()
