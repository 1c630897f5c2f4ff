"""An order's change, with all that bears on it. The script fetches the lines."""

from fnmatch import fnmatch
from posixpath import basename

from msgspec import Struct

from ticketd.morning import diff
from ticketd.morning.diff import ChangedFile, Diff
from ticketd.ops.home import Row
from ticketd.overview import recaps
from ticketd.protocol.model import Question
from ticketd.protocol.runs import reviews
from ticketd.web.diff_lines import MOST_LINES
from ticketd.web.views import composing, entries
from ticketd.web.views.blocks import EntryBlock, HeadBlock, PageBlock
from ticketd.web.views.scene import Scene, SceneOrder, Wish

_LARGE_LINES = 500
_OPEN_LINES = 5_000
_OPEN_FILES = 60
_PAGE = 300
_GENERATED = (
    *("*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "go.sum"),
    *("*.min.js", "*.min.css", "*.map", "*.snap", "*_pb2.py", "*.pb.go"),
)


class FileRow(Struct, frozen=True):
    file: ChangedFile
    folded: str  # Why: binary, huge, generated, large or many. Empty if it is open.


class FileList(Struct, frozen=True):
    start: str
    end: str
    rows: tuple[FileRow, ...]
    more: int


class ChangeBlock(PageBlock, frozen=True):
    result: EntryBlock
    own: FileList
    report: str
    review: str | None  # The remarks of a reviewer who has passed it.
    questions: tuple[Question, ...]
    fitted_to: tuple[str, ...]
    fit: FileList | None


class Comments(PageBlock, frozen=True):
    """The form that sends the line comments, in place of the one for a plain text."""

    order: HeadBlock
    move: str | None


def change(scene: Scene, row: Row, wish: Wish) -> list[PageBlock]:
    ledger, order = scene.accounts.holds.ledger, row.order()
    own = diff.own(scene.home, ledger, order)
    if own is None:
        return []
    found = ([], [row]) if scene.is_archived(row) else ([row], [])
    [recap] = recaps.of(*found, scene.accounts)
    fit = diff.fitted(scene.home, ledger, order)
    used = diff.fit_of(ledger, order)
    review = reviews.passed(order)
    return [
        ChangeBlock(
            f"change-{scene.key(row)}",
            entries.of_recap(scene, recap),
            _listed(own, wish),
            recap.report or "",
            review.text if review else None,
            tuple(each for each in order.questions if each.answer or each.assumed),
            tuple(name for name, _ in used.to) if used else (),
            _listed(fit, wish) if fit else None,
        )
    ]


def comments(subject: SceneOrder, wish: Wish) -> list[PageBlock]:
    if f"{subject.head.key}/comments" not in wish.drafts:
        return []
    forms = composing.forms(subject, ("renew", "reopen", "tell"), wish)
    move = next((each.move for each in forms if each.move), None)
    return [Comments(f"comments-{subject.head.key}", subject.head, move)]


def _listed(change: Diff, wish: Wish) -> FileList:
    files = diff.files(change)
    rows = []
    open_lines = open_files = 0
    for file in files[: _PAGE * wish.pages]:
        folded = _why_folded(file)
        if not folded:
            open_lines += file.lines
            open_files += 1
            if open_lines > _OPEN_LINES or open_files > _OPEN_FILES:
                folded = "many"
        rows.append(FileRow(file, folded))
    return FileList(change.start, change.end, tuple(rows), len(files) - len(rows))


def _why_folded(file: ChangedFile) -> str:
    if file.binary:
        return "binary"
    if file.lines > MOST_LINES:
        return "huge"
    if file.generated or any(fnmatch(basename(file.path), it) for it in _GENERATED):
        return "generated"
    return "large" if file.lines > _LARGE_LINES else ""
