"""The local branch follows the remote's. A commit is made off to the side, and enters it only once pushed."""

import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ticketd.errors import GitFailure
from ticketd.store import files, git
from ticketd.store.commit import NO_HOOKS, Writer, message, same_text
from ticketd.store.remote import hand_edits, network, state
from ticketd.store.settings import Remote

_RAW = re.compile(r":\d+ \d+ ([0-9a-f]+) [0-9a-f]+ \w\0([^\0]*)\0")


def contains(root: Path, commit: str, ancestor: str) -> bool:
    return (
        commit == ancestor
        or not git.attempt(
            root, "merge-base", "--is-ancestor", ancestor, commit
        ).returncode
    )


def build_commit(
    root: Path,
    index: Path,
    parent: str | None,
    blobs: Mapping[str, str | None],
    text: str,
) -> str:
    """`parent`'s tree with these paths set to `mode blob`, or removed. No work tree or branch changes."""
    aside = {"GIT_INDEX_FILE": str(index)}
    index.parent.mkdir(parents=True, exist_ok=True)
    index.with_name(index.name + ".lock").unlink(
        missing_ok=True
    )  # Ours alone, under the write lock.
    git.run(
        root,
        "-c",
        "core.splitIndex=false",
        "read-tree",
        "--no-sparse-checkout",
        parent or "--empty",
        env=aside,
    )
    width = len(parent or "")
    entries = "".join(
        f"{entry or '0 ' + '0' * width}\t{path}\0" for path, entry in blobs.items()
    )
    git.run(
        root,
        "update-index",
        "-z",
        "--index-info",
        stdin=entries.encode(errors="surrogateescape"),
        env=aside,
    )
    tree = git.run(root, "write-tree", env=aside).decode().strip()
    signs = (
        git.attempt(root, "config", "--type=bool", "commit.gpgSign").stdout.strip()
        == b"true"
    )
    options = [*(["-p", parent] if parent else []), *(["-S"] if signs else [])]
    return (
        git.run(root, "commit-tree", *options, tree, stdin=text.encode())
        .decode()
        .strip()
    )


@dataclass
class Branch:
    """The orders' branch, while the write lock is held."""

    writer: Writer
    remote: Remote

    @property
    def root(self) -> Path:
        return self.writer.checkout.root

    def head(self) -> str:
        return git.text(self.root, "rev-parse", "HEAD")

    def catch_up(self) -> bool:
        """Makes HEAD the remote's tip. False if commits made here by hand lost a race to be pushed."""
        tip, head = network.fetch(self.writer.home, self.remote), self.head()
        if tip == head:
            self._accept(tip)
            return True
        synced = (
            git.attempt(self.root, "rev-parse", "--verify", "-q", network.SYNCED)
            .stdout.decode()
            .strip()
            or head
        )
        if tip is None or not contains(self.root, tip, synced):
            raise self._rewritten(tip)
        if contains(self.root, tip, head):
            self.follow(tip)
            return True
        self._require_only_orders(tip)
        if not contains(self.root, head, tip):
            self._replay(tip)
        pushed = network.push(self.writer.home, self.remote, head := self.head())
        self._accept(head if pushed else tip)
        return pushed

    def _rewritten(self, tip: str | None) -> GitFailure:
        remote = self.remote
        what = (
            f"{remote.branch} on {remote.name} was {'rewritten' if tip else 'deleted'};"
            " ticketd does not follow it."
        )
        hint = (
            "Restore it there. Or accept it, and keep the orders here: ticketd remote"
            " off && ticketd remote setup"
        )
        return GitFailure("remote-rewritten", what, hint)

    def _require_only_orders(self, tip: str) -> None:
        folder = self.writer.checkout.folder
        touched = git.fields(
            git.run(
                self.root,
                "log",
                "--format=",
                "--name-only",
                "-z",
                "-m",
                "--no-renames",
                f"{tip}..HEAD",
            )
        )
        if outside := [
            path
            for path in touched
            if path.strip() and not path.lstrip("\n").startswith(f"{folder}/")
        ]:
            what = (
                f"A commit on {self.remote.branch} touches {outside[0]}, and ticketd"
                f" pushes only {folder}/."
            )
            raise GitFailure(
                "not-an-order", what, f"Take it off the branch, in {self.root}."
            )

    def _replay(self, tip: str) -> None:
        """Commits made here by hand become hand edits again, and one new commit on the remote's tip."""
        base = git.text(self.root, "merge-base", "HEAD", tip)
        paths = git.fields(
            git.run(self.root, "diff-tree", "-r", "-z", "--name-only", base, "HEAD")
        )
        self.writer.git("reset", "--quiet", "--mixed", base)
        self.follow(tip)
        if left := [
            path
            for path in hand_edits.changed_paths(self.writer.checkout)
            if path in paths
        ]:
            self.writer.commit(
                left,
                message(
                    "commits made by hand", "import", "user", self.writer.home.door
                ),
            )

    def publish(
        self, contents: Mapping[str, tuple[bytes | None, bytes]], text: str
    ) -> bool:
        """Pushes one commit that gives each path its (old, new) content. False if another machine was first."""
        home, blobs = self.writer.home, {}
        for path, (_, new) in contents.items():
            blob = (
                git.run(
                    self.root,
                    "hash-object",
                    "-w",
                    "--stdin",
                    f"--path={path}",
                    stdin=new,
                )
                .decode()
                .strip()
            )
            with suppress(FileNotFoundError):
                blobs[path] = (
                    f"100755 {blob}"
                    if (self.root / path).stat().st_mode & 0o100
                    else f"100644 {blob}"
                )
            blobs.setdefault(path, f"100644 {blob}")
        commit = build_commit(
            self.root, home.state_dir / "index", self.head(), blobs, text
        )
        if any(
            files.read(self.root / path) != old for path, (old, _) in contents.items()
        ):
            return False
        state.save(
            home,
            state.Sent(
                commit,
                {path: zlib.crc32(old or b"") for path, (old, _) in contents.items()},
            ),
        )
        try:
            if not network.push(
                self.writer.home,
                self.remote,
                commit,
                home.settings.flag("runHooks", False),
            ):
                return False
        except GitFailure as error:
            if error.code != "remote-unreachable" or not self._arrived(commit):
                raise
        self.follow(commit, ours=True)
        return True

    def _arrived(self, commit: str) -> bool:
        with suppress(GitFailure):
            return contains(
                self.root,
                network.fetch(self.writer.home, self.remote) or self.head(),
                commit,
            )
        return False

    def follow(self, target: str, ours: bool = False) -> None:
        """Moves forward to `target`. No hand edit is lost on the way."""
        home, checkout = self.writer.home, self.writer.checkout
        raw = git.run(self.root, "diff-tree", "-r", "-z", "--no-abbrev", "HEAD", target)
        old_blobs = {
            path: blob
            for blob, path in _RAW.findall(raw.decode(errors="surrogateescape"))
        }
        if edited := [
            path for path in hand_edits.changed_paths(checkout) if path in old_blobs
        ]:
            sent = state.sent(home)
            absorbed = (
                sent.absorbed
                if sent.commit and contains(self.root, target, sent.commit)
                else {}
            )
            for path in edited:
                self._reconcile(path, target, absorbed.get(path))
            self.writer.git("reset", "--quiet", target, "--", *edited)
        for path, blob in {} if ours else old_blobs.items():
            if name := hand_edits.order_name(checkout, path):
                state.note_arrival(home, name, blob)
        forward = (
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-verify-signatures",
            target,
        )
        self.writer.git(
            *NO_HOOKS, "-c", "gc.auto=0", "-c", "maintenance.auto=false", *forward
        )
        self._accept(target)

    def _reconcile(self, path: str, target: str, absorbed: int | None) -> None:
        file = self.root / path
        base, theirs = (
            git.attempt(self.root, "cat-file", "--filters", f"{each}:{path}")
            for each in ("HEAD", target)
        )
        ours = file.read_bytes() if file.is_file() else None
        result = None if theirs.returncode else theirs.stdout
        if (
            ours is not None
            and zlib.crc32(ours) != absorbed
            and not same_text(ours, result)
        ):
            carried = result and hand_edits.carry_over(
                self.writer.checkout, path, base.stdout, ours, result
            )
            if not carried:
                hand_edits.keep(self.writer.checkout, file.name, ours)
            result = carried or result
        if result is None:
            file.unlink(missing_ok=True)
        elif not files.replace(file, result, ours):
            raise GitFailure(
                "git-busy",
                f"{file} keeps changing while ticketd writes it.",
                "Try again.",
            )

    def _accept(self, tip: str) -> None:
        git.run(self.root, *NO_HOOKS, "update-ref", network.SYNCED, tip)
