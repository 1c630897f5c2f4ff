"""File events on the orders and on HEAD. They only make things quick: a rescan finds whatever they miss."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from ticketd.protocol import names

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


class Watcher(events.FileSystemEventHandler):
    def __init__(self, changed: Callable[[str | None], None]) -> None:
        """`changed` gets an order's ID, or None for anything else. It is called on another thread."""
        self._changed = changed
        self._observer = Observer()
        self._watches: dict[tuple[Path, bool], tuple[int, ObservedWatch]] = {}
        self._stale: set[str] = set()
        self._observer.start()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.dest_path or event.src_path)
        if isinstance(event, events.DirDeletedEvent):
            self._stale.add(path)
        if not path.endswith(_NOISE):
            self._changed(names.id_of_file(os.path.basename(path)))

    def follow(self, wanted: set[tuple[Path, bool]]) -> None:
        """Watches these (directory, recursively) pairs. A directory that was made anew needs a new watch."""
        inodes = {}
        for each in wanted:
            with suppress(OSError):
                inodes[each] = each[0].stat().st_ino
        stale, self._stale = self._stale, set()
        for each, (inode, watch) in list(self._watches.items()):
            if inodes.get(each) != inode or str(each[0]) in stale:
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
                del self._watches[each]
        for each in inodes.keys() - self._watches.keys():
            try:
                watch = self._observer.schedule(
                    self, str(each[0]), recursive=each[1], event_filter=_WRITES
                )
                self._watches[each] = inodes[each], watch
            except OSError as error:
                logging.getLogger("ticketd").warning(
                    "cannot watch %s (%s); rescanning instead", each[0], error.strerror
                )

    def stop(self) -> None:
        self._observer.stop()
