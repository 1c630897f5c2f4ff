"""The page's timeline against the log: `ticketd log`, and the orders' own events."""

from datetime import datetime

from ticketd.ops.reading.listing import Catalog
from ticketd.protocol.model import Status
from ticketd.web.views import timeline
from ticketd.web.views.scene import Scene

_RESTING = {Status.BLOCKED: "blocked", Status.FAILED: "failed"}


def faults(repo):
    scene = Scene(repo.home(), Catalog(repo.home()))
    digest = scene.digest(datetime.fromisoformat("2000-01-01T00:00Z"))
    [drawn] = timeline.blocks(scene, digest)
    lanes = {lane.order.id: [bar.span for bar in lane.bars] for lane in drawn.lanes}
    log = repo.json("log")
    for recap in digest.orders:
        order, spans = recap.order, lanes.get(recap.order.id, [])
        said = [each for each in log if each["order"] == order.id]
        for fault in (*_of_runs(order, spans), *_of_waits(said, spans)):
            yield f"{order.id}: the timeline {fault}"
        last = spans[-1].state if spans else None
        if order.status in _RESTING and last != _RESTING[order.status]:
            yield f"{order.id}: the timeline ends {last}, and it is {order.status}"


def _of_runs(order, spans):
    running = [each for each in spans if each.state == "running"]
    events = sorted(order.events, key=lambda each: each.number)
    starts = [each.at for each in events if each.kind == "run"]
    for start in starts:
        if not any(each.start <= start <= each.end for each in running):
            yield f"has no run at {start}"
    for each in running:
        if each.start not in starts:
            yield f"has a run at {each.start}, and the log has none"
    for event in events:
        if event.kind == "ended" and event.value != "finished":
            begun = [it.at for it in events[: events.index(event)] if it.kind == "run"]
            end = max([event.at, *begun])
            if any(each.start < end < each.end for each in running):
                yield f"runs on after {event.value} at {end}"


def _of_waits(said, spans):
    asked, settled = {}, {}
    for line in said:
        if line["event"] == "asked":
            asked[line["ref"]] = datetime.fromisoformat(line["at"])
        elif line["event"] in ("answered", "assumed", "withdrawn"):
            settled.setdefault(line["ref"], datetime.fromisoformat(line["at"]))
    for each in spans:
        is_open = (
            at <= each.start and settled.get(ref, each.end) >= each.end
            for ref, at in asked.items()
        )
        if each.state == "parked" and each.start < each.end and not any(is_open):
            yield f"is parked until {each.end}, with no question open"
