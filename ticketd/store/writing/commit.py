"""Under the write lock: replace the files, and commit only them, or write nothing."""

import errno
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from msgspec import Struct

from ticketd.errors import GitFailure, Refused
from ticketd.store import files, intent, lock
from ticketd.store.checkout import Checkout
from ticketd.store.git import checkouts, config, locked, trees, working
from ticketd.store.git.checkouts import Head
from ticketd.store.git.locked import LockedGit, Overtaken
from ticketd.store.git.trees import NextCommit, TreeEntry
from ticketd.store.home.home import Home

LOCK_SECONDS = 60
_MANY_FILES = 50


class FileEdit(Struct, frozen=True):
    path: str  # Relative to the checkout.
    old: bytes | None
    new: bytes
    commit: bool = True
    renamed_from: str | None = None  # Its path in HEAD, which the commit removes.


class Plan(Struct, frozen=True):
    """What to write. An edit with equal `old` and `new` commits the file as it is."""

    edits: Sequence[FileEdit]
    message: str
    with_code_of: str | None = None  # This order's branches are pushed with it.

    @property
    def removed(self) -> list[str]:
        return [edit.renamed_from for edit in self.edits if edit.renamed_from]


def message(subject: str, event: str, role: str, door: str) -> str:
    return (
        f"ticketd: {subject}\n\nTicketd-Event: {event}\nTicketd-Role:"
        f" {role}\nTicketd-Door: {door}\n"
    )


def write_lock(home: Home) -> lock.Lock:
    held = lock.take_turn(home.lock_path("write"), LOCK_SECONDS)
    if held is None:
        busy = f"Another ticketd has been writing for over {LOCK_SECONDS} s."
        raise GitFailure("git-busy", busy, "Try again.")
    return held


@contextmanager
def exclusive(home: Home, checkout: Checkout) -> Iterator["Writer"]:
    try:
        with write_lock(home) as held:
            home.require_unmoved()
            writer = Writer(home, checkout, held)
            writer.recover()
            yield writer
    except OSError as error:
        where = error.filename or checkout.directory
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            hint = (
                "In an agent's sandbox, use ticketd's MCP tools: the server (ticketd"
                " mcp) commits for you."
            )
            raise GitFailure("read-only", f"{where} is read-only here.", hint) from None
        raise GitFailure(
            "git-failed", f"{where} cannot be written: {error.strerror}."
        ) from None


def was_interrupted(checkout: Checkout) -> bool:
    return intent.path_in(checkout.git_dir).exists()


class Writer:
    def __init__(self, home: Home, checkout: Checkout, held: lock.Lock) -> None:
        self.home = home
        self.checkout = checkout
        self.git = LockedGit(checkout.root, held.inheritable)
        self.intent = intent.path_in(checkout.git_dir)
        self.read_head()

    def read_head(self) -> None:
        """Call it before deciding: the commit goes on top of this one, or nowhere."""
        self.head = checkouts.head(self.checkout.root)
        if operation := checkouts.operation(self.checkout):
            what = f"A {operation} is under way in {self.checkout.root}."
            hint = "Try again once whoever began it has ended it."
            raise GitFailure("git-busy", what, hint)

    def recover(self) -> None:
        """Finishes the commit of a writer that was killed, or undoes it.

        It is finished if the first file was in place, since that is replaced last.
        """
        unfinished = intent.load(self.checkout.git_dir)
        if unfinished is None:
            return
        if unfinished.refused:
            self._take_back(unfinished)
            return
        replaced = self._in_place(unfinished)
        (self.checkout.directory / files.TEMPORARY).unlink(missing_ok=True)
        self._remove_unwritten(unfinished)
        try:
            if next(iter(unfinished.files)) in replaced:
                self.commit([*replaced, *unfinished.removed], unfinished.message)
            else:
                self._restore(replaced)
        except GitFailure as error:
            if error.code == "git-busy":
                raise
        self.intent.unlink(missing_ok=True)

    def _take_back(self, note: intent.Intent) -> None:
        """What an autostash has brought back of a write that was refused."""
        first = next(iter(note.files))
        path = self.checkout.root / first
        if note.changes(first) and (data := files.read(path)):
            files.replace(path, note.taken_back(first, data), data)
        others = [each for each in self._in_place(note) if not note.changes(each)]
        self._restore(others)
        if others:
            self.git.stage_as_in("HEAD", others)
        self.intent.unlink(missing_ok=True)

    def _remove_unwritten(self, note: intent.Intent) -> None:
        """Many new files are made in place, so a kill may leave some of them empty."""
        if len(note.files) > _MANY_FILES and not note.old:
            for path in (self.checkout.root / each for each in note.files):
                if files.read(path) == b"":
                    path.unlink()

    def _in_place(self, note: intent.Intent) -> list[str]:
        """The note's files that hold what was to be written."""
        found = []
        for path, crc in note.files.items():
            with suppress(FileNotFoundError):
                if zlib.crc32((self.checkout.root / path).read_bytes()) == crc:
                    found.append(path)
        return found

    def _restore(self, paths: list[str]) -> None:
        root, head = self.checkout.root, self.head.commit
        committed = trees.entries(root, head, *paths) if head and paths else {}
        for path in paths:
            if path in committed:
                data = working.content_of(root, committed[path].blob, path)
                files.replace(root / path, data, files.read(root / path))
            else:
                (root / path).unlink()

    def require_plain_files(self, plan: Plan) -> None:
        for edit in plan.edits:
            if (path := self.checkout.root / edit.path).resolve() != path:
                raise Refused(
                    "unwritable",
                    f"{edit.path} is behind a symbolic link, so git cannot commit its"
                    " text.",
                )

    def carry_out(self, plan: Plan) -> None:
        """If it fails, as with `Overtaken`, the files are as they were."""
        self.require_plain_files(plan)
        committed = [edit for edit in plan.edits if edit.commit]
        first = committed[0]
        self._await_index()
        crcs = {edit.path: zlib.crc32(edit.new) for edit in committed}
        intent.save(
            self.checkout.git_dir,
            crcs,
            plan.message,
            first.old or b"",
            first.new,
            plan.removed,
        )
        # The first file goes after the others, so that it stands for all of them.
        in_turn = committed[::-1] + [edit for edit in plan.edits if not edit.commit]
        written: list[FileEdit] = []
        try:
            if len(in_turn) > _MANY_FILES and all(e.old is None for e in in_turn):
                written, in_turn = in_turn[:-1], in_turn[-1:]
                self._create_all(written)
            for edit in in_turn:
                self._replace(edit)
                written.append(edit)
            self.commit([*crcs, *plan.removed], plan.message)
        except (OSError, GitFailure):
            self._undo(written)
            raise
        # The commit is made: no later failure may claim that nothing was written.
        with suppress(OSError):
            self.intent.unlink()

    def _replace(self, edit: FileEdit) -> None:
        if edit.new == edit.old:
            return
        replaced = files.replace(self.checkout.root / edit.path, edit.new, edit.old)
        if not replaced:
            raise Overtaken

    def _create_all(self, edits: Sequence[FileEdit]) -> None:
        self.checkout.directory.mkdir(parents=True, exist_ok=True)
        files.create_all({self.checkout.root / edit.path: edit.new for edit in edits})

    def _undo(self, written: list[FileEdit]) -> None:
        may_be_stashed = checkouts.operation(self.checkout)
        for edit in reversed(written):
            path = self.checkout.root / edit.path
            data = files.read(path)
            if edit.old is None and data == edit.new:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
            elif data and edit.old is not None and edit.old != edit.new:
                # Someone may have edited the file meanwhile. Their edit stays.
                files.replace(path, intent.take_back(data, edit.old, edit.new), data)
        if written and may_be_stashed:
            intent.mark_refused(self.checkout.git_dir)
        else:
            self.intent.unlink(missing_ok=True)

    def _await_index(self) -> None:
        """Waits before any file is replaced, so a busy git leaves nothing to undo."""
        index_lock = self.checkout.git_dir / "index.lock"
        give_up = time.monotonic() + locked.BUSY_SECONDS
        while index_lock.exists():
            if time.monotonic() > give_up:
                hint = (
                    "Try again. If no git is running, delete that file; ticketd never"
                    " does."
                )
                raise GitFailure("git-busy", f"git is busy: {index_lock} exists.", hint)
            locked.pause(0)

    def commit(self, paths: list[str], text: str) -> None:
        """Commits these working files on top of the head that was read."""
        coming = self._next_commit(self.head.commit)
        coming.take_files(paths)
        self._require_as_written(paths)
        # A hook of the pre-commit framework would hide other agents' unstaged work.
        with_hooks = self.home.settings.is_on("runHooks")
        said = text.encode()
        if with_hooks:
            said = coming.run_hooks_before(said)
        tree = coming.tree()
        if tree == self.head.tree:  # Git may still list a conflict or a deletion.
            self.git.stage_as_in(tree, paths)
            return
        new = Head(self.head.ref, coming.commit(tree, said, self._signs()), tree)
        if not self._advance(new, paths, f"commit: {text.splitlines()[0]}"):
            self._commit_rest(new, paths, text)
        elif with_hooks:
            coming.run_hook_after()

    def _commit_rest(self, meant: Head, paths: list[str], text: str) -> None:
        """Deciding again would find the change made, and leave the other files out."""
        if rest := self._differing(self.head, meant, paths):
            self.commit(rest, text)

    def build(
        self, parent: str | None, changes: Mapping[str, TreeEntry | None], text: str
    ) -> str:
        """A commit that no branch has yet: `parent` with these paths set or removed."""
        coming = self._next_commit(parent)
        coming.put(changes)
        return coming.commit(coming.tree(), text.encode(), self._signs())

    def _next_commit(self, parent: str | None) -> NextCommit:
        # Not among the disposable files: git takes a deleted index for an empty one.
        scratch = self.home.lock_path("write").with_suffix(".index")
        return NextCommit(self.git, scratch, parent)

    def _signs(self) -> bool:
        if self.checkout.root == self.home.root:
            return self.home.settings_now().signs
        return config.settings(self.checkout.root).signs

    def _require_as_written(self, paths: list[str]) -> None:
        """Git may have read a stale copy, or no file, in place of what was written."""
        note = intent.load(self.checkout.git_dir)
        if note and set(paths) & set(note.files) - set(self._in_place(note)):
            raise Overtaken

    def _advance(self, new: Head, paths: list[str], why: str) -> bool:
        """The index goes first, or a commit of the user's in between would undo ours.

        With a staged change, git also refuses to begin a rebase or a merge.
        Returns False if someone's own commit came first, and took the first file along.
        """
        old = self.head
        self._require_undisturbed()
        self.git.stage_as_in(str(new.commit), paths)
        try:
            self._require_undisturbed()
            self.git.move_ref(old.ref, old.commit, new.commit, why)
            if old.commit and self.checkout.rebase_start() == old.commit:
                # Git had checked the index just before. An abort would drop the commit.
                self.git.move_ref(old.ref, new.commit, old.commit, "ticketd: take back")
                raise Overtaken
        except GitFailure as error:
            if isinstance(error, Overtaken) and self._was_taken_along(new, paths[0]):
                return False
            with suppress(GitFailure):
                self.git.stage_as_in("HEAD", paths)
            raise
        self.head = new
        return True

    def _require_undisturbed(self) -> None:
        if not self._is_undisturbed():
            raise Overtaken

    def _is_undisturbed(self) -> bool:
        on_branch = checkouts.is_on(self.checkout.git_dir, self.head.ref)
        return on_branch and not checkouts.operation(self.checkout)

    def _was_taken_along(self, new: Head, path: str) -> bool:
        now = checkouts.head(self.checkout.root)
        if not self._is_undisturbed() or self._differing(now, new, [path]):
            return False
        if not self._differing(self.head, new, [path]):
            return False
        self.head = now
        return True

    def _differing(self, one: Head, other: Head, paths: list[str]) -> list[str]:
        here, there = (
            trees.entries(self.checkout.root, head.commit, *paths)
            if head.commit
            else {}
            for head in (one, other)
        )
        return [path for path in paths if here.get(path) != there.get(path)]
