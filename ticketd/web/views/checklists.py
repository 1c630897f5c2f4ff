"""The digest's lists to tick: assumptions to confirm, proposals, results to land."""

from msgspec import Struct

from ticketd.morning import background
from ticketd.morning.background import LandingRun
from ticketd.ops.reading import listing
from ticketd.overview.digest import Digest
from ticketd.overview.recaps import Recap
from ticketd.protocol.model import Question
from ticketd.protocol.runs.results import ResultState
from ticketd.web.views import entries
from ticketd.web.views.blocks import EntryBlock, HeadBlock, PageBlock, section
from ticketd.web.views.scene import Scene


class Confirmable(PageBlock, frozen=True):
    questions: tuple[tuple[HeadBlock, Question], ...]


class Approvable(PageBlock, frozen=True):
    proposals: tuple[tuple[HeadBlock, str, str], ...]  # With its proposer and text.
    ticked: bool = False


class ResultRow(Struct, frozen=True):
    result: EntryBlock
    commits: tuple[str, ...]
    needs: tuple[str, ...]
    fitted_to: tuple[str, ...]  # Those that may be left out.
    ready: bool
    suggested: bool  # `land` takes it unasked.


class Landable(PageBlock, frozen=True):
    rows: tuple[ResultRow, ...]
    base: str
    together: bool
    run: LandingRun | None


def to_confirm(scene: Scene, found: Digest) -> list[PageBlock]:
    heads = {row.file.relative: row for row in scene.active}
    assumed = tuple(
        (scene.head(heads[each.pending.file.relative]), each.pending.question)
        for each in found.waiting
        if each.pending.question in each.pending.order.assumptions
    )
    if not assumed:
        return []
    return section("to-confirm", [Confirmable("confirmable", assumed)], len(assumed))


def to_approve(scene: Scene, found: Digest) -> list[PageBlock]:
    proposals = tuple(
        (scene.head(row), row.heading["proposed_by"] or "", listing.source(row))
        for row in found.proposed
    )
    if not proposals:
        return []
    return section("proposed", [Approvable("approvable", proposals)], len(proposals))


def to_land(scene: Scene, found: Digest) -> list[PageBlock]:
    ledger = scene.accounts.holds.ledger
    suggested = {each.row.id for each in found.ready}
    waiting = [
        (recap, recap.result)
        for recap in found.orders
        if recap.is_unlanded and recap.result and not recap.result.changes_nothing
    ]
    names = {recap.order.id for recap, _ in waiting}

    def needs(recap: Recap) -> tuple[str, ...]:
        return tuple(each.id for each in ledger.needs(recap.order) if each.id in names)

    def fitted_to(recap: Recap) -> tuple[str, ...]:
        optional = names.difference(needs(recap))
        last = ledger.fittings.usable(recap.order)[-1:]
        return tuple(name for fit in last for name, _ in fit.to if name in optional)

    rows = tuple(
        ResultRow(
            entries.of_recap(scene, recap),
            background.commits_of(recap.order, result.commit),
            needs(recap),
            fitted_to(recap),
            result.state == ResultState.READY,
            recap.row.id in suggested,
        )
        for recap, result in waiting
    )
    run = background.latest(scene.home)
    if run and run.began < found.since and run.state != "running":
        run = None
    if not (rows or run):
        return []
    base = ledger.base_of(waiting[0][0].order).name if waiting else ""
    together = len(suggested) > 1 and found.pass_together
    block = Landable("landable", rows, base, together, run)
    return section("to-land", [block], len(rows))
