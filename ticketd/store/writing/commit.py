"""The one write path: lock, replace the files, commit only them, check, unlock."""

import errno
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from os import devnull, urandom

from msgspec import Struct

from ticketd.errors import GitFailure, Refused
from ticketd.protocol.text import same_text
from ticketd.store import files, intent, lock
from ticketd.store.checkout import Checkout
from ticketd.store.git import program
from ticketd.store.git.objects import GitProgram
from ticketd.store.home.home import Home
from ticketd.store.writing import stale_save

LOCK_SECONDS = 60
BUSY_SECONDS = 5
_MESSAGES = ("SQUASH_MSG", "MERGE_MSG", "COMMIT_EDITMSG")
NO_HOOKS = ("-c", f"core.hooksPath={devnull}")
_DURABLE = (
    "-c",
    "core.fsync=committed,reference,index",
    # On macOS, git's default only hands the data to the drive's cache.
    "-c",
    "core.fsyncMethod=fsync",
    "-c",
    "gc.auto=0",
    "-c",
    "maintenance.auto=false",
)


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
    # Whether HEAD holds the change, though the first file was edited as git read it.
    survives: Callable[[bytes], bool] = lambda _: False

    @property
    def removed(self) -> list[str]:
        return [edit.renamed_from for edit in self.edits if edit.renamed_from]


def message(subject: str, event: str, role: str, door: str) -> str:
    return (
        f"ticketd: {subject}\n\nTicketd-Event: {event}\nTicketd-Role:"
        f" {role}\nTicketd-Door: {door}\n"
    )


@contextmanager
def exclusive(home: Home, checkout: Checkout) -> Iterator["Writer"]:
    try:
        held = lock.take_turn(home.state_dir / "write.lock", LOCK_SECONDS)
        if held is None:
            raise GitFailure(
                "git-busy",
                f"Another ticketd has been writing for over {LOCK_SECONDS} s.",
                "Try again.",
            )
        with held:
            home.require_unmoved()
            if operation := checkout.operation():
                hint = "Try again once whoever began it has ended it."
                raise GitFailure(
                    "git-busy", f"A {operation} is under way in {checkout.root}.", hint
                )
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


def pause(attempt: int) -> None:
    time.sleep(min(0.25, 0.01 * 2**attempt) * (0.5 + urandom(1)[0] / 256))


class Writer:
    def __init__(self, home: Home, checkout: Checkout, held: lock.Lock) -> None:
        self.home = home
        self.checkout = checkout
        self.held = held
        self.intent = intent.path_in(checkout.git_dir)

    def recover(self) -> None:
        """Finishes the commit of a writer that was killed, or undoes it.

        It is finished if the first file was in place, since that is replaced last.
        """
        unfinished = intent.load(self.checkout.git_dir)
        if unfinished is None:
            return
        replaced = [
            path
            for path, crc in unfinished.files.items()
            if zlib.crc32(self._read(path) or b"") == crc
        ]
        (self.checkout.directory / files.TEMPORARY).unlink(missing_ok=True)
        try:
            if next(iter(unfinished.files)) not in replaced:
                self._restore(replaced)
            elif program.run(
                self.checkout.root, "status", "--porcelain", "--", *replaced
            ):
                self.commit([*replaced, *unfinished.removed], unfinished.message)
        except GitFailure as error:
            if error.code == "git-busy":
                raise
        self.intent.unlink()

    def _restore(self, paths: list[str]) -> None:
        root = self.checkout.root
        blobs = GitProgram(root).blobs([f"HEAD:{path}" for path in paths])
        for path, blob in zip(paths, blobs, strict=True):
            if blob is None:
                (root / path).unlink()
            else:
                data = program.run(root, "cat-file", "--filters", f"HEAD:{path}")
                files.replace(root / path, data, self._read(path))

    def require_plain_files(self, plan: Plan) -> None:
        for edit in plan.edits:
            if (path := self.checkout.root / edit.path).resolve() != path:
                raise Refused(
                    "unwritable",
                    f"{edit.path} is behind a symbolic link, so git cannot commit its"
                    " text.",
                )

    def carry_out_all(self, plans: Sequence[Plan]) -> bool:
        """Stops at the first plan whose file had changed, and returns False."""
        return all(map(self.carry_out, plans))

    def carry_out(self, plan: Plan) -> bool:
        """False if a file had changed, in which case nothing was written."""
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
            for edit in in_turn:
                replaced = self._replace(edit)
                if not replaced:
                    self._undo(written)
                    return False
                written.append(edit)
            self.commit([*crcs, *plan.removed], plan.message)
        except (OSError, GitFailure) as error:
            self._undo(written)
            if isinstance(error, GitFailure) and stale_save.VETO in error.message:
                return False
            raise
        # The commit is made: no later failure may claim that nothing was written.
        with suppress(OSError):
            self.intent.unlink()
        try:
            landed = self._landed(first, plan)
        except GitFailure:
            return True
        if not landed and self._read(first.path) == first.new:
            self._undo([first])
            raise GitFailure(
                "git-failed",
                f"git does not commit changes to {first.path}.",
                "See whether it is marked skip-worktree or assume-unchanged: "
                "git ls-files -v",
            )
        return landed

    def _replace(self, edit: FileEdit) -> bool:
        if edit.new == edit.old:
            return True
        return files.replace(self.checkout.root / edit.path, edit.new, edit.old)

    def _undo(self, written: list[FileEdit]) -> None:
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
        self.intent.unlink(missing_ok=True)

    def _read(self, path: str) -> bytes | None:
        return files.read(self.checkout.root / path)

    def _await_index(self) -> None:
        """Waits before any file is replaced, so a busy git leaves nothing to undo."""
        index_lock = self.checkout.git_dir / "index.lock"
        give_up = time.monotonic() + BUSY_SECONDS
        while index_lock.exists():
            if time.monotonic() > give_up:
                hint = (
                    "Try again. If no git is running, delete that file; ticketd never"
                    " does."
                )
                raise GitFailure("git-busy", f"git is busy: {index_lock} exists.", hint)
            pause(0)

    def commit(self, paths: list[str], text: str) -> None:
        if self.home.settings.is_on("runHooks"):
            self._commit(paths, text, (), {})  # A hook may rightly edit the file.
            return
        # A hook of the pre-commit framework would hide other agents' unstaged work.
        with stale_save.guarded(self.checkout, paths[0]) as guard:
            self._commit(paths, text, NO_HOOKS, guard)

    def _commit(
        self, paths: list[str], text: str, hooks: Sequence[str], guard: dict[str, str]
    ) -> None:
        options = ["--quiet", "--only", "--cleanup=whitespace", "--file=-"]
        if guard:
            options += ["--edit", "--no-status"]
        commit = (*_DURABLE, *hooks, "commit", *options, "--", *paths)
        # A commit drops the message that the user or a `merge --squash` has prepared.
        prepared = {
            path: files.read(path)
            for path in map(self.checkout.git_dir.joinpath, _MESSAGES)
        }
        untracked: list[str] = []
        try:
            try:
                self.git(*commit, stdin=text.encode(), env=guard)
            except GitFailure as error:
                if "did not match any file" not in error.message:
                    raise
                tracked = program.fields(self.git("ls-files", "-z", "--", *paths))
                present = [path for path in paths if self._read(path) is not None]
                untracked = [path for path in present if path not in tracked]
                self.git(*hooks, "add", "--intent-to-add", "--sparse", "--", *untracked)
                self.git(*commit, stdin=text.encode(), env=guard)
        except GitFailure as error:
            if _nothing_left(error):
                return
            if untracked:
                with suppress(GitFailure):
                    self.git("update-index", "--force-remove", "--", *untracked)
            raise
        for path, data in prepared.items():
            if data is not None and files.read(path) in (None, text.encode()):
                files.save_state(path, data)

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        """Runs a git command that writes. It retries while git's locks are taken."""
        give_up = time.monotonic() + BUSY_SECONDS
        attempt = 0
        while True:
            done = program.attempt(
                self.checkout.root,
                *args,
                stdin=stdin,
                env=env,
                keep_fds=self.held.inheritable,
            )
            if done.returncode == 0:
                return done.stdout
            error = program.failure(done)
            if error.code != "git-busy" or time.monotonic() > give_up:
                raise error
            attempt += 1
            pause(attempt)

    def _landed(self, edit: FileEdit, plan: Plan) -> bool:
        name = f"HEAD:{edit.path}"
        if GitProgram(self.checkout.root).blobs([name])[0] == edit.new:
            return True
        data = program.run(self.checkout.root, "cat-file", "--filters", name)
        return same_text(data, edit.new) or plan.survives(data)


def _nothing_left(error: GitFailure) -> bool:
    """Someone's `git commit -a` came first, or a filter undoes the only difference."""
    return any(
        words in error.message
        for words in (
            "nothing to commit",
            "no changes added",
            "nothing added to commit",
        )
    )
