"""The local branch follows the remote's.

A commit is made off to the side, and enters the branch only once it is pushed.
"""

import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from ticketd.errors import GitFailure
from ticketd.protocol.text import same_text
from ticketd.store import files
from ticketd.store.git import objects, program, refs, trees
from ticketd.store.remote import hand_edits, state
from ticketd.store.remote.network import Link
from ticketd.store.writing import kept
from ticketd.store.writing.commit import NO_HOOKS, Plan, Writer, message

_NO_UPKEEP = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")
_FORWARD = ("merge", "--quiet", "--ff-only", "--no-autostash", "--no-verify-signatures")


class Branch(Struct):
    """The orders' branch, while the write lock is held."""

    writer: Writer
    link: Link

    @property
    def root(self) -> Path:
        return self.writer.checkout.root

    def head(self) -> str:
        return program.text(self.root, "rev-parse", "HEAD")

    def catch_up(self) -> bool:
        """Makes HEAD the remote's tip. False if pushing hand commits lost a race."""
        tip, head = self.link.fetch(), self.head()
        if tip == head:
            self._accept(tip)
            return True
        synced = refs.commit_of(self.root, refs.SYNCED) or head
        if tip is None:
            raise self._not_followed("deleted")
        if not refs.contains(self.root, tip, synced):
            raise self._not_followed("rewritten")
        if refs.contains(self.root, tip, head):
            self.follow(tip)
            return True
        self.require_only_orders(tip)
        if not refs.contains(self.root, head, tip):
            self._replay(tip)
            head = self.head()
        pushed = self.link.push(head)
        self._accept(head if pushed else tip)
        return pushed

    def _not_followed(self, fate: str) -> GitFailure:
        remote = self.link.remote
        return GitFailure(
            "remote-rewritten",
            f"{remote.branch} on {remote.name} was {fate}; ticketd does not follow it.",
            "Restore it there. Or accept it, and keep the orders here:"
            " ticketd remote off && ticketd remote setup",
        )

    def require_only_orders(self, tip: str | None) -> None:
        """Looks at the commits that `tip` lacks, which are about to be pushed."""
        folder = self.writer.checkout.folder
        commits = program.run(self.root, "rev-list", f"{tip}..HEAD" if tip else "HEAD")
        options = ("-r", "-z", "-m", "--root", "--name-only", "--no-commit-id")
        touched = program.run(
            self.root, "diff-tree", "--stdin", *options, stdin=commits
        )
        for path in program.fields(touched):
            if not path.startswith(f"{folder}/"):
                raise GitFailure(
                    "not-an-order",
                    f"A commit on {self.link.remote.branch} touches {path},"
                    f" and ticketd pushes only {folder}/.",
                    f"Take it off the branch, in {self.root}.",
                )

    def _replay(self, tip: str) -> None:
        """Commits made by hand become hand edits, then one commit on the new tip."""
        base = program.text(self.root, "merge-base", "HEAD", tip)
        listed = program.run(
            self.root, "diff-tree", "-r", "-z", "--name-only", base, "HEAD"
        )
        committed = program.fields(listed)
        self.writer.git("reset", "--quiet", "--mixed", base)
        self.follow(tip)
        if left := self._edited_among(committed):
            door = self.writer.home.door
            text = message("commits made by hand", "import", "user", door)
            self.writer.commit(left, text)

    def _edited_among(self, paths: Iterable[str]) -> list[str]:
        changed = set(hand_edits.changed_paths(self.writer.checkout))
        return [path for path in paths if path in changed]

    def publish(self, plan: Plan) -> bool:
        """Pushes the plan as one commit. False if a file or the remote had changed.

        Even a decision log with hand edits goes along, because its numbers must be
        unique across machines.
        """
        home = self.writer.home
        self.writer.require_plain_files(plan)
        entries: dict[str, trees.Entry | None] = {
            edit.path: trees.store(self.root, edit.path, edit.new)
            for edit in plan.edits
        }
        entries |= dict.fromkeys(plan.removed)
        commit = trees.build_commit(home, self.head(), entries, plan.message)
        if any(files.read(self.root / edit.path) != edit.old for edit in plan.edits):
            return False
        absorbed = {edit.path: zlib.crc32(edit.old or b"") for edit in plan.edits}
        state.save(home, state.Sent(commit, absorbed))
        try:
            pushed = self.link.push(commit, home.settings.is_on("runHooks"))
            if not pushed:
                return False
        except GitFailure as error:
            if error.code != "remote-unreachable" or not self._arrived(commit):
                raise
        self.follow(commit, ours=True)
        return True

    def _arrived(self, commit: str) -> bool:
        """Whether a push got through although its reply did not."""
        try:
            tip = self.link.fetch()
        except GitFailure:
            return False
        return tip is not None and refs.contains(self.root, tip, commit)

    def follow(self, target: str, ours: bool = False) -> None:
        """Moves forward to `target`. No hand edit is lost on the way."""
        raw = program.run(self.root, "diff-tree", *objects.RAW, "HEAD", target)
        changes = objects.read_raw(raw)[0]
        if edited := self._edited_among(changes):
            absorbed = self._absorbed_by(target)
            for path in edited:
                self._reconcile(path, target, absorbed.get(path))
            self.writer.git("reset", "--quiet", target, "--", *edited)
        if not ours:
            self._note_fetched_orders(changes, no_blob="0" * len(target))
        self.writer.git(*NO_HOOKS, *_NO_UPKEEP, *_FORWARD, target)
        self._accept(target)

    def _note_fetched_orders(self, changes: objects.Diff, no_blob: str) -> None:
        for path, (old_blob, _) in changes.items():
            if name := hand_edits.order_name(self.writer.checkout, path):
                state.note_fetched(self.writer.home, name, old_blob or no_blob)

    def _absorbed_by(self, target: str) -> Mapping[str, int]:
        """The checksums of the edited files that our own last push took along."""
        sent = state.sent(self.writer.home)
        if sent.commit and refs.contains(self.root, target, sent.commit):
            return sent.absorbed
        return {}

    def _reconcile(self, path: str, target: str, absorbed: int | None) -> None:
        """Gives an edited file `target`'s content, with the edit in it if it fits."""
        checkout, file = self.writer.checkout, self.root / path
        ours = file.read_bytes() if file.is_file() else None
        result = hand_edits.content(checkout, target, path)
        if ours is not None and zlib.crc32(ours) != absorbed:
            result = self._with_edit(path, ours, result)
        if result is None:
            file.unlink(missing_ok=True)
        elif not files.replace(file, result, ours):
            what = f"{file} keeps changing while ticketd writes it."
            raise GitFailure("git-busy", what, "Try again.")

    def _with_edit(self, path: str, ours: bytes, theirs: bytes | None) -> bytes | None:
        checkout = self.writer.checkout
        if same_text(ours, theirs):
            return theirs
        if theirs:
            base = hand_edits.content(checkout, "HEAD", path) or b""
            if carried := hand_edits.carry_over(checkout, path, base, ours, theirs):
                return carried
        kept.keep(checkout, os.path.basename(path), ours)
        return theirs

    def _accept(self, tip: str) -> None:
        refs.update(self.root, refs.SYNCED, tip)
