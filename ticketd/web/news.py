"""Tells open pages to look again. A nudge carries nothing, so none can be lost."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

_PING_SECONDS = 15
_LEAST_GAP_SECONDS = 0.02


class News:
    def __init__(self) -> None:
        self.ended = asyncio.Event()
        # The last look's seconds of CPU. A large repository is looked at less often.
        self.cost = 0.0
        self._readers: set[asyncio.Event] = set()

    @property
    def open_pages(self) -> int:
        return len(self._readers)

    def tell(self) -> None:
        for reader in self._readers:
            reader.set()

    def end(self) -> None:
        self.ended.set()
        self.tell()

    async def events(self, allowed: Callable[[], bool]) -> AsyncIterator[str]:
        """Server-sent events. The first is a nudge, for what the page has missed."""
        fresh = asyncio.Event()
        fresh.set()
        self._readers.add(fresh)
        try:
            while not self.ended.is_set() and allowed():
                word = "changed" if fresh.is_set() else "ping"
                fresh.clear()
                yield f"data: {word}\n\n"
                await asyncio.sleep(min(1, max(_LEAST_GAP_SECONDS, self.cost)))
                with suppress(TimeoutError):
                    await asyncio.wait_for(fresh.wait(), _PING_SECONDS)
        finally:
            self._readers.discard(fresh)
