"""`land` on a thread of its own, for the page, which watches it."""

import threading
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import Refused, TicketdError
from ticketd.morning import land, recipes
from ticketd.morning import plan as plans
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits
from ticketd.store.home.home import Home
from ticketd.store.orders import locate
from ticketd.supervisor.queue import Queue
from ticketd.workspace.runner import Interrupted


class LandingRun(Struct, frozen=True):
    began: datetime
    ids: tuple[str, ...]
    base: str
    state: str = "running"  # Then landed, landed-unchecked, refused or stopped.
    said: str = ""  # The latest step, a refusal, or warnings.
    printed: str = ""  # By the set-up or the check, so far.
    commit: str = ""
    write_id: str = ""  # Of the request that began it.


_LATEST: dict[Path, LandingRun] = {}
_STARTING = threading.Lock()
_STOP = threading.Event()


def commits_of(order: Order, tip: str) -> tuple[str, ...]:
    """All that landing this result could bring: its tip, and its fits."""
    return tip, *(each.commit for each in fits.of(order) if each.commit)


def has_taken(home: Home, order_ids: Iterable[str]) -> bool:
    """Whether this request has begun the latest run, or its results have landed."""
    run = _LATEST.get(home.root)
    if run and home.write_id and run.write_id == home.write_id:
        return True
    ledger = Queue(home).scan(home).ledger
    return all(ledger.has_landed(locate(home, each).read()) for each in order_ids)


def start(home: Home, shown: Mapping[str, tuple[str, ...]], squash: bool) -> None:
    """`shown` has `commits_of` each result, as the user saw them. No other lands."""
    with _STARTING:
        if has_taken(home, shown):
            return
        run = _LATEST.get(home.root)
        if run and run.state == "running":
            message = "A landing is under way."
            raise Refused("already-running", message, "Wait for it, or stop it.")
        plan = plans.make(home, plans.Request(list(shown), squash=squash))
        plans.require_the_named(plan)
        for layer in plan.stack.layers:
            if not {layer.tip, layer.merged} <= set(shown.get(layer.order.id, ())):
                message = f"{layer.order.id} would land, but not as it was shown."
                raise Refused("not-ready", message, "Nothing has landed. Look again.")
        if not plan.orders:
            raise Refused("not-ready", "These have landed already.")
        _STOP.clear()
        _LATEST[home.root] = LandingRun(
            home.now(), tuple(plan.stack.ids), plan.target, write_id=home.write_id
        )
        home = replace(home, write_id="")  # A landing decides from the state alone.
        threading.Thread(target=_land, args=(home, plan), daemon=False).start()


def stop() -> None:
    """Ends the check. A base that is being moved is moved all the same."""
    _STOP.set()


def latest(home: Home) -> LandingRun | None:
    run = _LATEST.get(home.root)
    if run and run.state == "running":
        return replace(run, printed=recipes.printed_since(home, run.began))
    return run


def _land(home: Home, plan: plans.LandingPlan) -> None:
    def note(**facts: str) -> None:
        _LATEST[home.root] = replace(_LATEST[home.root], **facts)

    try:
        done = land.land(home, plan, lambda step: note(said=step), _STOP)
    except Interrupted:
        note(state="stopped", said="")
    except TicketdError as error:
        note(state="refused", said=f"{error.message}\n{error.hint}".strip())
    except Exception as error:
        said = f"ticketd has failed ({type(error).__name__}). Run: ticketd land"
        note(state="refused", said=said)
        raise
    else:
        state = "landed" if done.checked else "landed-unchecked"
        warnings = "\n".join(done.to_json()["warnings"])
        note(state=state, said=warnings, commit=done.commit or "")
