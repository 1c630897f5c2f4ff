"""An order as an entry: why it stands still, or what has come of it."""

from msgspec.structs import replace

from ticketd.ops.home import Row
from ticketd.overview import stalls
from ticketd.overview.accounts import OrderAccount
from ticketd.overview.recaps import Recap, opening
from ticketd.overview.stalls import Stall
from ticketd.protocol.runs.accounting import Activity
from ticketd.web.views import composing
from ticketd.web.views.blocks import EntryBlock, PageBlock
from ticketd.web.views.scene import Scene, Wish

_TEXT_CHARS = 400
_OUTPUT_LINES = 12


def worker_phrase(account: OrderAccount) -> str | None:
    """None where the order's status says it all."""
    if account.need:
        return f"worker-{account.need.removeprefix('worker-')}"
    if account.worker.state in (Activity.NONE, Activity.QUEUED):
        return None
    return f"worker-{account.worker.state}"


def stalled_workers(scene: Scene, rows: list[Row]) -> list[PageBlock]:
    active = [row for row in rows if row.heading and not scene.is_archived(row)]
    return [_stall(scene, each) for each in stalls.of_workers(active, scene.accounts)]


def of_stall(scene: Scene, stall: Stall, wish: Wish) -> EntryBlock:
    entry = _with_form(_stall(scene, stall), scene, stall.row, wish)
    if entry.form and entry.form.has_field and stall.kind in ("blocked", "failed"):
        return replace(entry, command=None)  # The form does the same.
    return entry


def of_result(scene: Scene, recap: Recap, wish: Wish) -> EntryBlock:
    return _with_form(of_recap(scene, recap), scene, recap.row, wish)


def of_recap(scene: Scene, recap: Recap) -> EntryBlock:
    head = scene.head(recap.row)
    return EntryBlock(
        f"entry-{head.key}",
        head,
        _shortened(opening(recap.report)),
        branch=recap.branch,
        size=recap.size,
        check=recap.verdict,
        remarks=tuple(recap.remarks),
        spent=recap.spent,
    )


def of_refusals(scene: Scene, recap: Recap) -> EntryBlock:
    head = scene.head(recap.row)
    refused = tuple(map(_shortened, recap.refused))
    return EntryBlock(f"refused-{head.key}", head, "", refused=refused)


def _stall(scene: Scene, stall: Stall) -> EntryBlock:
    head = scene.head(stall.row)
    phrase = None
    if stall.kind in ("stuck", "exited"):
        phrase = worker_phrase(scene.account(stall.row))
    elif stall.kind == "held":
        phrase = "held-back"
    text, why = "", _shortened(stall.why)
    if why and _is_the_report(stall):
        text, why = why, ""
    return EntryBlock(
        f"entry-{head.key}",
        head,
        text,
        stall=phrase,
        why=why,
        behind=tuple(stall.behind),
        command=stall.command,
        transcript=stall.transcript,
        output="\n".join(stall.output.reveal().splitlines()[-_OUTPUT_LINES:]),
    )


def _is_the_report(stall: Stall) -> bool:
    report = stall.row.order().report
    return report is not None and report.text == stall.why


def _with_form(entry: EntryBlock, scene: Scene, row: Row, wish: Wish) -> EntryBlock:
    forms = composing.forms(scene.subject(row), ("renew", "reopen"), wish)
    if not forms:
        return entry
    begun = f"{entry.order.key}/{forms[0].purpose}" in wish.drafts
    return replace(entry, form=forms[0], begun=begun)


def _shortened(text: str) -> str:
    if len(text) <= _TEXT_CHARS:
        return text
    return text[:_TEXT_CHARS].rstrip() + "…"
