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
from ticketd.store.git import objects, refs, searches, trees, working
from ticketd.store.git.locked import Overtaken
from ticketd.store.git.objects import GitProgram
from ticketd.store.remote import code, hand_edits, state
from ticketd.store.remote.network import Link
from ticketd.store.writing import kept
from ticketd.store.writing.commit import Plan, Writer, message

_OUTRUN = "Other machines kept pushing first."


class Branch(Struct):
    """The orders' branch, while the write lock is held."""

    writer: Writer
    link: Link

    @property
    def root(self) -> Path:
        return self.writer.checkout.root

    def head(self) -> str:
        return str(self.writer.head.commit)

    def caught_up(self) -> "Branch":
        with state.contacting(self.writer.home):
            is_level = self._catch_up()
        if not is_level:
            raise Overtaken(_OUTRUN)
        return self

    def _catch_up(self) -> bool:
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
        for path in searches.paths_touched_since(self.root, tip):
            if not path.startswith(f"{folder}/"):
                raise GitFailure(
                    "not-an-order",
                    f"A commit on {self.link.remote.branch} touches {path},"
                    f" and ticketd pushes only {folder}/.",
                    f"Take it off the branch, in {self.root}.",
                )

    def _replay(self, tip: str) -> None:
        """Commits made by hand become hand edits, then one commit on the new tip."""
        base = str(refs.merge_base(self.root, "HEAD", tip))
        committed = GitProgram(self.root).diff(base, self.head(), ())
        self.writer.git.reset_but_for_files(base)
        self.writer.read_head()
        self.follow(tip)
        if left := self._edited_among(committed):
            door = self.writer.home.door
            text = message("commits made by hand", "import", "user", door)
            self.writer.commit(left, text)

    def _edited_among(self, paths: Iterable[str]) -> list[str]:
        changed = set(working.changed_paths(self.root))
        return [path for path in paths if path in changed]

    def carry_out(self, plan: Plan) -> None:
        """Pushes the plan as one commit. `Overtaken` if a file or the remote changed.

        Even a decision log with hand edits goes along, because its numbers must be
        unique across machines.
        """
        home = self.writer.home
        self.writer.require_plain_files(plan)
        entries: dict[str, trees.TreeEntry | None] = {
            edit.path: trees.store(self.root, edit.path, edit.new)
            for edit in plan.edits
        }
        entries |= dict.fromkeys(plan.removed)
        commit = self.writer.build(self.head(), entries, plan.message)
        if any(files.read(self.root / edit.path) != edit.old for edit in plan.edits):
            raise Overtaken
        absorbed = {edit.path: zlib.crc32(edit.old or b"") for edit in plan.edits}
        state.note_sent(home, state.Pushed(commit, absorbed))
        along = code.unpushed(home, plan.with_code_of) if plan.with_code_of else {}
        try:
            pushed = self.link.push(commit, home.settings.is_on("runHooks"), along)
            if not pushed:
                raise Overtaken(_OUTRUN)
        except GitFailure as error:
            if error.code != "remote-unreachable" or not self._arrived(commit):
                raise
        self.follow(commit, ours=True)

    def _arrived(self, commit: str) -> bool:
        """Whether a push got through although its reply did not."""
        try:
            tip = self.link.fetch()
        except GitFailure:
            return False
        return tip is not None and refs.contains(self.root, tip, commit)

    def follow(self, target: str, ours: bool = False) -> None:
        """Moves forward to `target`. No hand edit is lost on the way."""
        changes = GitProgram(self.root).diff(self.head(), target, ())
        if edited := self._edited_among(changes):
            absorbed = self._absorbed_by(target)
            for path in edited:
                self._reconcile(path, target, absorbed.get(path))
            self.writer.git.stage_as_in(target, edited)
        if not ours:
            self._note_fetched_orders(changes, no_blob="0" * len(target))
        self.writer.git.fast_forward(target)
        self.writer.read_head()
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
        file = self.root / path
        ours = file.read_bytes() if file.is_file() else None
        result = working.content_at(self.root, target, path)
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
            base = working.content_at(self.root, "HEAD", path) or b""
            if carried := hand_edits.carry_over(checkout, path, base, ours, theirs):
                return carried
        kept.keep(checkout, os.path.basename(path), ours)
        return theirs

    def _accept(self, tip: str) -> None:
        refs.update(self.root, {refs.SYNCED: tip})
