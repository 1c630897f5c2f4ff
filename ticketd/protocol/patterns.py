"""Regular expressions that are compiled on first use. Most commands use few, and start-up pays for each."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(*self._arguments), name)
        setattr(
            self, name, found
        )  # Later calls go straight to the compiled pattern's method.
        return found


def lazy(source: str, flags: int = 0) -> re.Pattern[str]:
    """Call its methods; the functions of `re` do not take it."""
    return cast(re.Pattern[str], _Lazy(source, flags))
