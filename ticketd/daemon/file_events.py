"""File events on the orders and on HEAD.

They only make things quick: a rescan finds whatever they miss.
"""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from ticketd.protocol import names
from ticketd.system import disk

# Reading a file is an event too, and would have the daemon wake itself for ever.
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_NOISE = (".lock", "-tmp", "COMMIT_EDITMSG", "FETCH_HEAD")

Place = tuple[Path, bool]  # A directory, and whether to watch below it too.

log = logging.getLogger("ticketd")


class FileEvents(events.FileSystemEventHandler):
    def __init__(self, changed: Callable[[str | None], None]) -> None:
        """`changed` gets an order's ID, or None for other files, on another thread."""
        self._changed = changed
        self._observer = Observer(timeout=disk.EVENT_SECONDS)
        self._watches: dict[Place, tuple[int, ObservedWatch]] = {}
        self._stale: set[str] = set()
        self._observer.start()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.dest_path or event.src_path)
        if isinstance(event, events.DirDeletedEvent):
            self._stale.add(path)
        if not path.endswith(_NOISE):
            self._changed(names.id_of_file(os.path.basename(path)))

    def follow(self, wanted: set[Place]) -> None:
        """Watches just these places. A directory that was made anew is watched anew."""
        inodes = {}
        for directory, recursive in wanted:
            with suppress(OSError):
                inodes[directory, recursive] = directory.stat().st_ino
        stale, self._stale = self._stale, set()
        for place, (inode, _) in list(self._watches.items()):
            directory, _ = place
            if inodes.get(place) != inode or str(directory) in stale:
                self._unwatch(place)
        for place in inodes.keys() - self._watches.keys():
            self._watch(place, inodes[place])

    def _watch(self, place: Place, inode: int) -> None:
        directory, recursive = place
        try:
            watch = self._observer.schedule(
                self, str(directory), recursive=recursive, event_filter=_WRITES
            )
        except OSError as error:
            cause = error.strerror
            log.warning("cannot watch %s (%s); rescanning instead", directory, cause)
        else:
            self._watches[place] = inode, watch

    def _unwatch(self, place: Place) -> None:
        _, watch = self._watches.pop(place)
        with suppress(KeyError, OSError):
            self._observer.unschedule(watch)

    def stop(self) -> None:
        self._observer.stop()
