"""Git's commands in a clone that a worker may have changed.

Its settings and hooks can run anything, so the caller says how a command is started.
"""

import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ticketd.errors import GitFailure
from ticketd.store.git import program, refs

Done = subprocess.CompletedProcess[bytes]
Start = Callable[[Sequence[str], bytes], Done]  # A command line, and its stdin.

NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
GITLINK = "160000"
_OPTIONS = (
    "color.ui=never",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
)
_PROGRAM = ("git", *(word for option in _OPTIONS for word in ("-c", option)))
_STEPS = {
    "merge": ("--ff", "--no-edit", "--no-autostash", "--no-verify-signatures"),
    "cherry-pick": ("--allow-empty", "--keep-redundant-commits"),
}
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# A partial clone may lack what its remote has promised.
_OBJECTS = ("--no-replace-objects", "rev-list", "--objects", "--missing=allow-promisor")
_MOST_LOOSE_OBJECTS = 100


class CloneStatus(Struct):
    head: str = ""
    branch: str = ""
    stashes: int = 0
    changed: list[str] = []  # Tracked paths, a submodule with changes among them.
    unmerged: list[str] = []
    untracked: list[str] = []  # Files. A nested repository ends with a slash.
    ignored: list[str] = []  # Files, and folders, which end with a slash.


class Clone(Struct, frozen=True):
    path: Path
    start: Start

    @property
    def git_dir(self) -> Path:
        return self.path / ".git"

    def inside(self, folder: str) -> "Clone":
        return Clone(self.path / folder, self.start)

    def place(self, name: str) -> Path:
        """For ticketd's own writing. A link on the way that leads out is removed."""
        path, root = self.path, os.path.realpath(self.path)
        for part in Path(name).parts:
            path /= part
            leads_out = not Path(os.path.realpath(path)).is_relative_to(root)
            if (leads_out and path.is_symlink()) or path.is_fifo():
                path.unlink()
        return path

    def attempt(self, *args: str, stdin: bytes = b"") -> Done:
        return self.start([*_PROGRAM, "-C", str(self.path), *args], stdin)

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            raise program.failure(done)
        return done.stdout

    def lines(self, *args: str) -> list[str]:
        return os.fsdecode(self.run(*args)).splitlines()

    def status(self) -> CloneStatus:
        asked = ("--no-optional-locks", "status", "--porcelain=v2", "-z", "--branch")
        scope = ("--untracked-files=all", "--ignored=matching", "--show-stash")
        plain = ("--no-renames", "--ignore-submodules=none")
        found = CloneStatus()
        for entry in program.fields(self.run(*asked, *scope, *plain)):
            match entry.split(" ", 1):
                case ["#", header]:
                    _read_header(found, *header.split(" ", 1))
                case ["?", path]:
                    found.untracked.append(path)
                case ["!", path]:
                    found.ignored.append(path)
                case [kind, _]:
                    path = entry.split(" ", _FIELDS_BEFORE_PATH[kind])[-1]
                    found.changed.append(path)
                    if kind == "u":
                        found.unmerged.append(path)
        return found

    def is_amid_a_step(self) -> bool:
        return any((self.git_dir / name).exists() for name in _UNDER_WAY)

    def set_branches(self, commits: Mapping[str, str]) -> None:
        lines = (f"update refs/heads/{name} {each}\n" for name, each in commits.items())
        self.run(*NO_HOOKS, "update-ref", "--stdin", stdin=os.fsencode("".join(lines)))

    def reset(self, commit: str, mode: str = "--hard") -> None:
        self.run(*NO_HOOKS, "reset", "--quiet", mode, commit)

    def detach(self, commit: str) -> None:
        self.run(*NO_HOOKS, "checkout", "--quiet", "--detach", commit)

    def apply(self, verb: str, commit: str, label: str) -> bool:
        """Merges or picks the commit. False if git has stopped, or has refused."""
        message = ("-m", f"Merge {label}") if verb == "merge" else ()
        return not self.attempt(
            *NO_HOOKS, verb, *_STEPS[verb], *message, commit
        ).returncode

    def abort(self, verb: str) -> None:
        self.attempt(*NO_HOOKS, verb, "--abort")

    def after_checkout(self, commit: str) -> bool:
        """Runs the user's `post-checkout` hook. Says whether it has passed."""
        asked = ("hook", "run", "--ignore-missing", "post-checkout", "--")
        return not self.attempt(*asked, "0" * len(commit), commit, "1").returncode

    def uncommit(self, paths: Sequence[str], as_in: str, subject: str) -> None:
        """Commits the paths as another commit has them, and keeps the files."""
        self.run("--literal-pathspecs", "reset", "--quiet", as_in, "--", *paths)
        self.run(*NO_HOOKS, "commit", "--quiet", "-m", subject)

    def blobs_of_files(self, paths: Sequence[str]) -> dict[str, str]:
        return dict(zip(paths, self.lines("hash-object", "--", *paths), strict=True))

    def difference(self, paths: Sequence[str]) -> str:
        asked = ("--literal-pathspecs", "diff", "--no-ext-diff", "HEAD", "--", *paths)
        return self.run(*asked).decode(errors="replace")

    def unwatched(self) -> tuple[list[str], list[str]]:
        """The gitlinks, and the files whose changes git was told to overlook."""
        gitlinks, overlooked = [], []
        for entry in program.fields(self.run("ls-files", "-z", "--stage", "-v")):
            facts, _, path = entry.partition("\t")
            tag, mode, *_ = facts.split()
            if mode == GITLINK:
                gitlinks.append(path)
            elif tag not in ("H", "M"):
                overlooked.append(path)
        return gitlinks, overlooked

    def tips(self, *but: str) -> list[str]:
        """Its branches, stashes and HEAD, unless `but` leads to them."""
        asked = ("log", "--walk-reflogs", "--format=%H", "--ignore-missing")
        stashes = self.lines(*asked, "refs/stash", "--")
        walk = ("rev-list", "--parents", "--ignore-missing", "--all", *stashes)
        rows = [line.split() for line in self.lines(*walk, "--not", *but, "--")]
        parents = {parent for row in rows for parent in row[1:]}
        return [row[0] for row in rows if row[0] not in parents]


def _read_header(found: CloneStatus, name: str, value: str) -> None:
    if name == "branch.oid":
        found.head = value
    elif name == "branch.head":
        found.branch = value
    elif name == "stash":
        found.stashes = int(value)


def receive(into: Path, source: Clone, commits: Sequence[str]) -> None:
    """The only way in which commits leave a clone: as a pack, which is mere data.

    `git fetch` would need a shell to start the clone's side in the sandbox.
    """
    if not all(map(_OBJECT_ID.fullmatch, commits)):
        raise GitFailure("git-failed", f"git named no commit in {source.path}.")
    known = set(refs.below(into, "refs/").values())
    wanted = [each for each in commits if each not in known]
    if not wanted:
        return
    walk = "".join(f"{each}\n" for each in [*wanted, *(f"^{e}" for e in known)])
    listed = source.run(*_OBJECTS, "--ignore-missing", "--stdin", stdin=walk.encode())
    pack = source.run("pack-objects", "--quiet", "--stdout", stdin=listed)
    program.run(into, *_unpacking(into, listed.count(b"\n")), stdin=pack)
    # The clone may have left out an object that they need.
    program.run(into, *_OBJECTS, "--quiet", *wanted, "--not", "--all", "--")


def _unpacking(into: Path, count: int) -> tuple[str, ...]:
    """The command that `git fetch` would choose."""
    names = r"^(fetch|transfer)\.fsckobjects$"
    if b" true" in program.query(into, "config", "--type=bool", "--get-regexp", names):
        return ("index-pack", "--stdin", "--fsck-objects")
    if count > _MOST_LOOSE_OBJECTS:
        return ("index-pack", "--stdin")
    return ("unpack-objects", "-q")


def receive_branch(into: Path, source: Clone, branch: str) -> str:
    """Returns its tip in the clone. No ref is moved."""
    found = source.run("show-ref", "--verify", "--hash", refs.of_branch(branch))
    tip = found.decode(errors="replace").strip()
    receive(into, source, [tip])
    return tip


def keep(into: Path, source: Clone, commits: Sequence[str], order_id: str) -> list[str]:
    """Receives the commits, and returns the refs that now hold them."""
    held = {f"refs/ticketd/kept/{order_id}/{each[:12]}": each for each in commits}
    if held:
        receive(into, source, commits)
        refs.update(into, held)
    return list(held)
