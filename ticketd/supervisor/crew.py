"""The orders that this supervisor has in hand, and their live workers."""

from ticketd.guardian import guardian
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.endings import Ending
from ticketd.store import supervisors
from ticketd.store.lock import Lock
from ticketd.store.run_locks import Run, WorkerLock
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry
from ticketd.supervisor.sessions import Follower


class Crew:
    def __init__(self, night: Night) -> None:
        self._night = night
        self._attended: dict[str, tuple[Lock, WorkerLock]] = {}
        self._for_the_tower: dict[str, Lock] = {}
        self._followers: dict[str, Follower] = {}
        self._ended_as: dict[str, Ending] = {}  # By the run's token.

    @property
    def order_ids(self) -> list[str]:
        return list(self._attended)

    def attend(self, entry: Entry) -> bool:
        """False if another `work` on this machine has the order."""
        home, order_id = self._night.home, entry.order.id
        if order_id not in self._attended:
            held = supervisors.attend(home, entry.file, order_id)
            if held is None:
                return False
            self._attended[order_id] = held, self._lock_of(entry)
            if self._night.options.tower:
                self._give_to_the_tower(order_id)
        return True

    def _give_to_the_tower(self, order_id: str) -> None:
        held = supervisors.attend_as_tower(self._night.home, order_id)
        if held:
            self._for_the_tower[order_id] = held

    def let_go(self, order_id: str) -> None:
        if order_id in self._for_the_tower:
            self._for_the_tower.pop(order_id).release()
        self._followers.pop(order_id, None)
        if order_id in self._attended:
            held, _ = self._attended.pop(order_id)
            held.release()

    def look(self, entry: Entry) -> Run | None:
        """The order's last run here. The one that the order records is followed."""
        order_id = entry.order.id
        run = guardian.look(self._lock_of(entry))
        begun = supervision.open_run(entry.order)
        if not (run and begun and run.note.event == begun.number):
            self._followers.pop(order_id, None)
            return run
        follower = self._followers.get(order_id)
        if follower is None or follower.run.token != run.token:
            follower = Follower(self._night.home, order_id, run)
            self._followers[order_id] = follower
        follower.run = run
        if run.alive:
            follower.catch_up()
        return run

    def follower(self, order_id: str) -> Follower | None:
        return self._followers.get(order_id)

    def running(self) -> list[str]:
        """The orders whose worker was alive at the last look."""
        return [name for name, each in self._followers.items() if each.run.alive]

    def answered(self) -> set[str]:
        """The orders whose worker has had a reply from the model."""
        return {name for name, each in self._followers.items() if each.reading.answered}

    def end(self, order_id: str, why: Ending) -> bool:
        """Asks the worker to end, if `work` started it. Says whether one still runs."""
        lock = self._attended[order_id][1]
        run = guardian.look(lock)
        if not (run and run.alive and run.note.event is not None):
            return False
        if run.token not in self._ended_as:
            self._ended_as[run.token] = why
            guardian.stop(lock)
        return True

    def ended_as(self, order_id: str) -> Ending | None:
        follower = self.follower(order_id)
        return self._ended_as.get(follower.run.token) if follower else None

    def _lock_of(self, entry: Entry) -> WorkerLock:
        return guardian.of_order(self._night.home, entry.file, entry.order.id)
