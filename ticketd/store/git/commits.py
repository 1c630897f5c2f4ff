"""Questions about given commits of the code. An answer never changes, so it is kept."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath

from msgspec import Struct

from ticketd.store.git import checkouts, libgit2, merges, program, refs
from ticketd.store.repo import Repo
from ticketd.store.state import Table

TRAILER = "Ticketd-Result"  # Its value is an order's ID and the commit that landed.

_ANSWERS = Table("commit-answers", str)
_PATTERNS = {"GIT_LITERAL_PATHSPECS": "0"}
_SQUASH_PATHS = 100
_SQUASH_CANDIDATES = 10
_NAME = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


class Size(Struct, frozen=True):
    files: int
    added: int
    removed: int


@lru_cache(maxsize=32)
def _walk(root: Path, asked: tuple[str, ...], tips: tuple[str, ...], base: str) -> str:
    """Such an answer is long and soon of no use, so it is kept in memory alone."""
    given = "".join(f"{each}\n" for each in [*tips, f"^{base}"]).encode()
    return program.run(root, *asked, stdin=given, env=_PATTERNS).decode(
        errors="replace"
    )


def _meet(some: set[str], others: set[str]) -> bool:
    """Whether a path is in both, or is a file in one and a folder in the other."""

    def folders(paths: set[str]) -> set[str]:
        return {str(each) for path in paths for each in PurePosixPath(path).parents}

    return bool(some & others or some & folders(others) or others & folders(some))


class Commits:
    """Keep one: what it has been asked before starts no git."""

    def __init__(self, repo: Repo, orders_folder: str) -> None:
        self._repo = repo
        self._folder = orders_folder
        self.root = checkouts.main_root(repo)
        # Where the orders share the code's branch, their commits are in it too.
        self._code_only = ("--", f":(top,literal,exclude){orders_folder}")
        self._answers: dict[str, str] = {}
        self._here: set[str] = set()

    def _once(self, question: Sequence[str], answer: Callable[[], str]) -> str:
        key = " ".join([self._folder, *question])
        if key not in self._answers:
            known = _ANSWERS.get(self._repo, key)
            if known is None:
                known = answer()
                _ANSWERS.put(self._repo, known, key)
            self._answers[key] = known
        return self._answers[key]

    def _ask(self, *args: str) -> str:
        """For a command that exits with 1 to say "none"."""

        def answer() -> str:
            said = program.query(self.root, *args, env=_PATTERNS)
            return said.decode(errors="replace").strip()

        return self._once(args, answer)

    def exists(self, commit: str) -> bool:
        """Another machine's commit is not here, and a deleted branch's may be gone."""
        is_new = commit not in self._here and _NAME.fullmatch(commit)
        if is_new and refs.commit_of(self.root, f"{commit}^{{commit}}"):
            self._here.add(commit)
        return commit in self._here

    def fork(self, one: str, other: str) -> str | None:
        asked = ("merge-base", one, other)

        def answer() -> str:
            known = libgit2.merge_base(self.root, one, other)
            return known or program.query(self.root, *asked).decode().strip()

        return self._once(asked, answer) or None

    def contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self.fork(commit, ancestor) == ancestor

    def outside(self, base: str, tips: Sequence[str]) -> frozenset[str]:
        """All commits that the tips have and the base lacks."""
        listed = _walk(self.root, ("rev-list", "--stdin"), tuple(tips), base)
        return frozenset(listed.split())

    def last_of_code(self, commit: str) -> str:
        """The commit without those on top of it that change only orders."""
        asked = ("rev-list", "-1", "--first-parent", commit, *self._code_only)
        return self._ask(*asked) or commit

    def fingerprint(self, commit: str) -> str:
        """It is the same for commits that differ only in the orders."""

        def answer() -> str:
            listed = program.run(self.root, "ls-tree", "-r", "-z", commit).split(b"\0")
            orders = os.fsencode(f"\t{self._folder}/")
            code = b"\0".join(entry for entry in listed if orders not in entry)
            return hashlib.sha256(code).hexdigest()

        return self._once(("fingerprint", commit), answer)

    def size(self, start: str, end: str) -> Size:
        if start == end:
            return Size(0, 0, 0)

        def answer() -> str:
            options = ("-r", "--numstat", "--find-renames")
            asked = ("diff-tree", *options, start, end, *self._code_only)
            listed = program.run(self.root, *asked, env=_PATTERNS)
            # A binary file has a dash for each count.
            counts = re.findall(rb"(?m)^(\d+)\t(\d+)\t", listed)
            added = sum(int(each) for each, _ in counts)
            removed = sum(int(each) for _, each in counts)
            return f"{len(listed.splitlines())} {added} {removed}"

        return Size(*map(int, self._once(("size", start, end), answer).split()))

    def stat(self, start: str, end: str) -> str:
        """The changed files, for a reader."""
        options = ("-r", "--stat=100", "--stat-count=20")
        return self._ask("diff-tree", *options, start, end, *self._code_only)

    def changed_files(self, start: str, end: str) -> dict[str, str]:
        """Git's letter for each, such as A, D or M. One that has moved is left out."""
        options = ("-r", "-z", "--name-status", "--find-renames", "--diff-filter=r")
        asked = ("diff-tree", *options, start, end, *self._code_only)
        fields = program.fields(program.run(self.root, *asked, env=_PATTERNS))
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def paths(self, start: str, end: str) -> set[str]:
        """The files that differ, under their old names and their new."""
        listed = self._ask("diff-tree", "-r", "-z", "--name-only", start, end)
        return set(listed.split("\0")[:-1])

    def patch(self, start: str, end: str, path: str) -> str:
        asked = ("diff-tree", "-r", "--patch", "--unified=0", start, end, "--", path)
        return program.run(self.root, *asked).decode(errors="replace")

    def subjects(self, tips: Sequence[str], without: str) -> list[tuple[str, str]]:
        """The commits that change code, newest first, each with its subject."""
        asked = ("log", "--no-merges", "--format=%H %s", "--stdin", *self._code_only)
        lines = _walk(self.root, asked, tuple(tips), without).split("\n")
        parts = (line.partition(" ") for line in lines if line)
        return [(commit, subject) for commit, _, subject in parts]

    def mentions(self, commit: str, word: str) -> bool:
        """Whether a commit of code in its history has the word in its message."""
        options = ("-1", "--fixed-strings", "--regexp-ignore-case", f"--grep={word}")
        return bool(self._ask("rev-list", *options, commit, *self._code_only))

    def united(self, commits: Sequence[str]) -> str:
        if len(commits) == 1:
            return commits[0]
        made = self._once(
            ("united", *commits), lambda: merges.united(self.root, commits)
        )
        # Nothing refers to that commit, so git prunes it in time.
        return made if self.exists(made) else merges.united(self.root, commits)

    def conflicts(self, ours: str, theirs: str, along: Sequence[str]) -> list[str]:
        """`ours` has the change of the commits `along`, which are not its ancestors."""

        def answer() -> str:
            fork = self.fork(ours, theirs)
            if not (fork and _meet(self.paths(fork, ours), self.paths(fork, theirs))):
                return ""
            joined = merges.joined(self.root, ours, along) if along else ours
            with merges.merger(self.root, ours) as merger:
                return json.dumps(merger.merge(joined, theirs).conflicts)

        known = self._once(("conflicts", ours, theirs, *along), answer)
        return json.loads(known) if known else []

    def has_trailer(self, target: str, order_id: str, commit: str) -> bool:
        return bool(self.landing_of(target, order_id, commit))

    def landing_of(self, target: str, order_id: str, commit: str) -> str:
        """The commit of `target` whose trailer names that result, if there is one."""
        line = f"--grep={TRAILER}: {order_id} {commit}"
        asked = ("rev-list", "-1", "--fixed-strings", line, f"{commit}..{target}")
        return self._ask(*asked)

    def has_squash_of(self, target: str, commit: str) -> bool:
        """Whether merging `commit` adds nothing to `target`, or once did."""

        def answer() -> str:
            candidates = self.possible_squashes(target, commit)
            return "yes" * any(self._adds_nothing(commit, to) for to in candidates)

        return bool(self._once(("squash", target, commit), answer))

    def possible_squashes(self, target: str, commit: str) -> list[str]:
        """The last and the first commits of `target` that changed the same files."""

        def answer() -> str:
            fork = self.fork(target, commit)
            if fork in (None, target):
                return ""
            assert fork
            asked = ("diff-tree", "-r", "--name-only", "-z", fork, commit)
            changed = program.run(self.root, *asked, *self._code_only, env=_PATTERNS)
            paths = program.fields(changed)[:_SQUASH_PATHS]
            if not paths:
                return ""
            stamped = program.text(self.root, "rev-list", "--timestamp", "-1", commit)
            since = f"--max-age={stamped.split()[0]}"
            later = ("rev-list", "--reverse", since, f"{fork}..{target}", "--", *paths)
            found = program.text(self.root, *later).split()
            return " ".join(dict.fromkeys([*found[:_SQUASH_CANDIDATES], *found[-1:]]))

        return self._once(("squashes?", target, commit), answer).split()

    def _adds_nothing(self, commit: str, to: str) -> bool:
        def answer() -> str:
            merged = merges.merge(self.root, to, commit)
            tree = refs.commit_of(self.root, f"{to}^{{tree}}")
            return "yes" * (not merged.conflicts and merged.tree == tree)

        return bool(self._once(("adds-nothing", commit, to), answer))
