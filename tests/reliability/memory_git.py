"""The git commands that ticketd and the simulation's person use, in memory.

It lets a simulation take a million steps. Its history has branches, but no merges.
"""

import hashlib
import shutil
from dataclasses import dataclass, replace
from subprocess import CompletedProcess


@dataclass(frozen=True)
class Commit:
    id: str
    tree: dict
    changes: dict  # The paths that it changed, with their blobs.


def _raw(commits, side=""):
    entries = []
    for commit in commits:
        entries.append(f"{side}{commit.id}\0")
        for path, blob in commit.changes.items():
            entries.append(f"\n:100644 100644 0 {blob} M\0{path}\0")
    return "".join(entries).encode()


class MemoryGit:
    def __init__(self, root):
        self.root = root
        self.objects = {}
        self.commits = {}
        self.branches = {"main": []}  # Each one's commits, oldest first.
        self.branch = "main"
        self.detached = None  # The commits up to HEAD, while a rebase is stopped.
        self.added = set()
        self.reflog = []

    def __call__(self, cwd, *args, stdin=b"", **_):
        while args[0] == "-c":
            args = args[2:]
        paths = args[args.index("--") + 1 :] if "--" in args else ()
        command = getattr(self, "_" + args[0].replace("-", "_"))
        code, output = command(args, paths, stdin)
        return CompletedProcess(args, code, output, b"")

    @property
    def line(self):
        return self.detached or self.branches[self.branch]

    @property
    def tree(self):
        return self.line[-1].tree if self.line else {}

    def _line_to(self, revision):
        if revision == "HEAD":
            return self.line
        name = revision.removeprefix("refs/heads/")
        return self.branches.get(name) or self.commits.get(revision, [])

    def _working(self, path):
        try:
            return (self.root / path).read_bytes()
        except FileNotFoundError:
            return None

    def _grown(self, line, commit):
        name = hashlib.sha1(b"%d" % len(self.commits)).hexdigest()
        self.commits[name] = [*line, replace(commit, id=name)]
        return self.commits[name]

    def _commit(self, args, paths, stdin):
        if not all(path in self.tree or path in self.added for path in paths):
            return 1, b"error: pathspec did not match any file(s) known to git"
        working = {path: self._working(path) for path in paths}
        changed = {
            path: data for path, data in working.items() if data != self.tree.get(path)
        }
        if not changed:
            return 1, b"nothing to commit"
        blobs = {path: hashlib.sha1(data).hexdigest() for path, data in changed.items()}
        self.objects |= {blobs[path]: data for path, data in changed.items()}
        commit = Commit("", self.tree | changed, blobs)
        self.branches[self.branch] = self._grown(self.line, commit)
        subject = stdin.partition(b"\n")[0].decode()
        self.reflog.append(f"refs/heads/{self.branch}@{{0}} commit: {subject}\n")
        return 0, b""

    def _add(self, args, paths, stdin):
        self.added.update(paths)
        return 0, b""

    def _ls_files(self, args, paths, stdin):
        tracked = () if "--unmerged" in args else self.tree
        return 0, "".join(f"{path}\0" for path in paths if path in tracked).encode()

    def _ls_tree(self, args, paths, stdin):
        entries = (
            f"100644 blob {hashlib.sha1(data).hexdigest()}\t{path}\0"
            for path, data in self.tree.items()
        )
        return 0, "".join(entries).encode()

    def _status(self, args, paths, stdin):
        dirty = [path for path in paths if self._working(path) != self.tree.get(path)]
        lines = (f"{' M' if path in self.tree else '??'} {path}\0" for path in dirty)
        return 0, "".join(lines).encode()

    def _object(self, name):
        revision, _, path = name.partition(":")
        if not path:
            return self.objects.get(name)
        line = self._line_to(revision)
        return line[-1].tree.get(path) if line else None

    def _cat_file(self, args, paths, stdin):
        if "--batch" not in args:
            data = self._object(args[-1])
            return (128, b"") if data is None else (0, data)
        found = (self._object(name) for name in stdin.decode().splitlines())
        return 0, b"".join(
            b"x missing\n" if data is None else b"x blob %d\n%s\n" % (len(data), data)
            for data in found
        )

    def _rev_parse(self, args, paths, stdin):
        line = self._line_to(args[-1])
        return (0, f"{line[-1].id}\n".encode()) if line else (1, b"")

    def _log(self, args, paths, stdin):
        if "--walk-reflogs" in args:
            wanted = (each for each in self.reflog if each.partition("@")[0] in args)
            return 0, "".join(wanted).encode()
        if "--format=%S" in args:
            ahead = (
                name
                for name, line in self.branches.items()
                if line and self.line[len(line) - 1 : len(line)] != line[-1:]
            )
            return 0, "\n".join(ahead).encode()
        if "--raw" not in args or "--not" in args:
            return 0, b""
        old, _, new = args[args.index("--") - 1].rpartition("...")
        left, right = self._line_to(old), self._line_to(new)
        shared = sum(one is other for one, other in zip(left, right, strict=False))
        return 0, _raw(left[shared:], "<") + _raw(right[shared:], ">")

    def _rev_list(self, args, paths, stdin):
        line = self._line_to(args[args.index("--") - 1])
        return 0, "".join(f"{commit.id}\n" for commit in line).encode()

    def _diff_tree(self, args, paths, stdin):
        return 0, _raw(self.commits[name][-1] for name in stdin.decode().split())

    def _for_each_ref(self, args, paths, stdin):
        lines = [
            f"{name} {self.root if name == self.branch else ''}"
            for name in self.branches
        ]
        return 0, "\n".join(lines).encode()

    def _branch(self, args, paths, stdin):
        self.branches[args[-1]] = self.line
        return 0, b""

    def _switch(self, args, paths, stdin):
        before = self.tree
        self.branch = args[-1]
        return self._check_out(before)

    def _rebase(self, args, paths, stdin):
        """It stops at the first commit that has the order, and goes on when told."""
        before = self.tree
        state = self.root / ".git" / "rebase-merge"
        if "--continue" in args:
            line = []
            for commit in self.branches[self.branch]:
                line = self._grown(line, commit)
            self.branches[self.branch], self.detached = line, None
            shutil.rmtree(state)
        else:
            state.mkdir(parents=True)
            (state / "orig-head").write_text(self.line[-1].id)
            self.detached = self.line[:1]
        return self._check_out(before)

    def _check_out(self, before):
        for path in before.keys() - self.tree.keys():
            (self.root / path).unlink()
        for path, data in self.tree.items():
            if data != before.get(path):
                (self.root / path).write_bytes(data)
        return 0, b""

    def _reset(self, args, paths, stdin):
        return 0, b""

    def _config(self, args, paths, stdin):
        return 1, b""

    _check_ignore = _config
