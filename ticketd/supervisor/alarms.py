"""What the supervisor says about trouble, and tells the user. Each is said once."""

from datetime import datetime

from ticketd.errors import TicketdError
from ticketd.ops import notify
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits, pauses, results, supervision_moves
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.pauses import Pause
from ticketd.supervisor import agents
from ticketd.supervisor.night import Night
from ticketd.supervisor.tasks import TaskFailure

_FAILURES_BEFORE_NOTICE = 4
_NOTICES = {Ending.LIMIT: "usage-limit", Ending.CRASHED: "queue-paused"}


class Alarms:
    def __init__(self, night: Night, started: datetime) -> None:
        self._night = night
        self._started = started
        self._said: set[tuple[str, str]] = set()

    def say(self, order_id: str, text: str) -> None:
        if (order_id, text) not in self._said:
            self._said.add((order_id, text))
            self._night.say(order_id, text)

    def tell_user(self, kind: str, order: Order, cause: str) -> None:
        if ("", cause) not in self._said:
            self.say("", cause)
            notify.report(self._night.home, kind, order, f"{self._started} {cause}")

    def paused(self, agent: str, pause: Pause, covered: bool) -> None:
        """The user hears of a usage limit, unless it is `covered` by the fallback, and
        of other trouble once it lasts. A new supervisor does not tell them again."""
        until = f"{pause.until.astimezone():%a %H:%M:%S}"
        self.say("", f"{agent} is paused until {until}: {pause.why}")
        kind = _NOTICES.get(pause.ending, "outage")
        lasts = pause.until >= pause.since + pauses.LASTING
        occasion = f"{agent} {pause.since.isoformat()}"
        if agent in (each.key for each in agents.readers(self._night.options)):
            covered = False  # The fallback answers no questions, and reviews nothing.
        is_due = not covered if pause.ending == Ending.LIMIT else lasts
        if is_due and (kind, occasion) not in self._said:
            self._said.add((kind, occasion))
            notify.report(self._night.home, kind, pause.order, occasion)

    def stays_clashing(self, order: Order, why: str) -> None:
        """The user hears once, and again if a later fit has failed too."""
        again = f"To try again: ticketd work {order.id}"
        self.say(order.id, f"stays clashing: {why}. {again}")
        occasion = f"{results.checked_commit(order)} {len(fits.of(order))}"
        notify.report(self._night.home, "clashing", order, occasion)

    def not_stacked(self, order: Order, cause: str, base: str) -> None:
        self.say("", f"warning: no result is stacked, as {cause}")
        notify.report(self._night.home, "not-stacked", order, base)

    def step_failed(self, failure: TaskFailure, order: Order) -> None:
        """The step will be tried again. The user hears if it keeps failing."""
        error = failure.error
        cause = f"{error!r}, which is a bug in ticketd"
        if isinstance(error, TicketdError):
            if error.code == supervision_moves.CHANGED:
                return
            cause = str(error)
        self.say(order.id, f"warning: {cause}")
        if failure.in_a_row == _FAILURES_BEFORE_NOTICE:
            self.tell_user("work-stuck", order, f"{order.id} is stuck: {cause}")
