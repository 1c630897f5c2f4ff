"""The replies to the page's latest writes, so that a lost one can be had again."""

import threading
from collections.abc import Callable, Iterable
from weakref import WeakValueDictionary

from ticketd.protocol.views import Json
from ticketd.store.home.home import Home
from ticketd.store.state import Table

_KEPT = 200
_REPLIES: Table[dict[str, Json]] = Table("page-replies", dict)
_guard = threading.Lock()
_under_way: "WeakValueDictionary[str, threading.Lock]" = WeakValueDictionary()


def to(home: Home, write_ids: Iterable[str]) -> dict[str, Json]:
    known = _REPLIES.get(home) or {}
    return {each: known[each] for each in write_ids if each in known}


def once(home: Home, write_id: str, write: Callable[[], Json]) -> Json:
    """A repeat waits for the first try, and gets its reply. A failure is not kept."""
    if not write_id:
        return write()
    with _guard:
        turn = _under_way.setdefault(write_id, threading.Lock())
    with turn:
        if earlier := to(home, [write_id]):
            return earlier[write_id]
        reply = write()
        with _guard:
            latest = list((_REPLIES.get(home) or {}).items())[-_KEPT:]
            _REPLIES.put(home, {**dict(latest), write_id: reply})
        return reply
