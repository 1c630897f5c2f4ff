"""From the orders' own branch back to the code's. The branch itself stays."""

from pathlib import Path

from ticketd.errors import GitFailure
from ticketd.store.checkout import Checkout
from ticketd.store.git import checkouts, refs, working
from ticketd.store.git.trees import EXECUTABLE, TreeEntry
from ticketd.store.home import pointer
from ticketd.store.home.home import Home
from ticketd.store.moving import contents, to_remote
from ticketd.store.moving.contents import Contents
from ticketd.store.writing import commit, kept
from ticketd.store.writing.commit import Writer


def move(home: Home) -> list[str]:
    """Commits the orders, with any uncommitted edits. Returns warnings."""
    own = home.main
    code = Checkout(home.main_root, own.folder)
    with commit.exclusive(home, code) as writer:
        ours, there = contents.of_checkout(own), contents.of_checkout(code)
        superseded = _superseded(ours, there)
        warnings = []
        for path in superseded:
            # What the branch has never held in this form is this clone's own work.
            if there.files[path].blob not in ours.past:
                _keep(code, code, path)
                where = f"is kept in {kept.FOLDER}/."
                warnings.append(f"This clone's own version of {path} {where}")
        gone = [path for path in superseded if path not in ours.files]
        new = [path for path in ours.files if ours.files[path] != there.files.get(path)]
        _replace(writer, own, ours, new, [*gone, pointer.NAME])
        refs.update(
            home.root, {refs.FORMER_BRANCH: str(checkouts.head(own.root).commit)}
        )
        to_remote.unset(writer, "ticketd.branch")
        to_remote.stop_pushing(writer)
        if _has_more(own, ours):
            warnings.append(f"{own.root} holds other files too, so it was not removed.")
        else:
            writer.git.remove_worktree(own.root)
    return warnings


def _superseded(ours: Contents, there: Contents) -> list[str]:
    """The files on the code's branch that ours replace, or that we have deleted."""
    identities = set(map(contents.identity, ours.files))
    return [
        path
        for path, entry in there.files.items()
        if entry != ours.files.get(path)
        and (contents.identity(path) in identities or entry.blob in ours.past)
    ]


def _keep(source: Checkout, code: Checkout, path: str) -> None:
    if (data := _content(source.directory / path)) is not None:
        kept.keep(code, Path(path).name, data)


def _replace(
    writer: Writer, own: Checkout, ours: Contents, new: list[str], gone: list[str]
) -> None:
    """If the commit fails, the code's folder is put back as it was."""
    code = writer.checkout
    copied = [path for path in new if not kept.holds(path)]
    before = {path: _content(code.directory / path) for path in (*copied, *gone)}
    tracked = working.tracked(code.root, code.folder)
    code.directory.mkdir(parents=True, exist_ok=True)
    for path in before:
        (code.directory / path).unlink(missing_ok=True)
    for path in copied:
        (code.directory / path).parent.mkdir(parents=True, exist_ok=True)
        _write(code, path, ours.files[path])
    paths = {f"{code.folder}/{path}" for path in gone} & set(tracked)
    paths |= {f"{code.folder}/{each}" for each in ours.files if not kept.holds(each)}
    message = commit.message(
        "bring the orders back", "import", "user", writer.home.door
    )
    try:
        if paths:
            writer.commit(sorted(paths), message)
    except GitFailure:
        _put_back(code, before)
        raise
    for path in new:
        if kept.holds(path):
            _keep(own, code, path)


def _write(code: Checkout, path: str, entry: TreeEntry) -> None:
    file = code.directory / path
    file.write_bytes(contents.data_of(code, path, entry))
    if entry.mode == EXECUTABLE:
        file.chmod(file.stat().st_mode | 0o111)


def _content(file: Path) -> bytes | None:
    if not file.is_file():
        return None
    return file.read_bytes()


def _put_back(code: Checkout, before: dict[str, bytes | None]) -> None:
    for path, data in before.items():
        if data is None:
            (code.directory / path).unlink(missing_ok=True)
        else:
            (code.directory / path).write_bytes(data)


def _has_more(own: Checkout, copied: Contents) -> bool:
    """Whether the checkout holds an uncommitted file that was not copied."""
    present = working.uncommitted_files(own.root)
    in_folder = [path.removeprefix(f"{own.folder}/") for path in present]
    return any(path not in copied.files for path in in_folder)
