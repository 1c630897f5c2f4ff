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


def _raw(line):
    """The last commit of the line, as diff-tree shows it."""
    entries = [" ".join(each.id for each in line[:-3:-1]) + "\0\0"]
    for path, blob in line[-1].changes.items():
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
        self.trees = {}
        self.aside = {}  # The index in which a commit is built.
        self.reflog = []
        self._write_head()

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

    def _tree_id(self, tree):
        name = hashlib.sha1(repr(sorted(tree.items())).encode()).hexdigest()
        self.trees[name] = dict(tree)
        return name

    def _on_top(self, line, tree):
        before = line[-1].tree if line else {}
        changed = {
            path: data for path, data in tree.items() if data != before.get(path)
        }
        blobs = {path: hashlib.sha1(data).hexdigest() for path, data in changed.items()}
        self.objects |= {blobs[path]: data for path, data in changed.items()}
        return self._grown(line, Commit("", tree, blobs))

    def _commit(self, args, paths, stdin):
        working = {path: self._working(path) for path in paths}
        self.branches[self.branch] = self._on_top(self.line, self.tree | working)
        return 0, b""

    def _read_tree(self, args, paths, stdin):
        line = self._line_to(args[-1])
        self.aside = dict(line[-1].tree) if line else {}
        return 0, b""

    def _update_index(self, args, paths, stdin):
        for path in stdin.decode().split("\0")[:-1]:
            self.aside[path] = self._working(path)
        return 0, b""

    def _write_tree(self, args, paths, stdin):
        return 0, self._tree_id(self.aside).encode()

    def _commit_tree(self, args, paths, stdin):
        line = self.commits[args[-2]] if "-p" in args else []
        return 0, self._on_top(line, self.trees[args[-1]])[-1].id.encode()

    def _update_ref(self, args, paths, stdin):
        why, ref, new, old = args[-4:]
        assert old == "".join(commit.id for commit in self._line_to(ref)[-1:])
        self.branches[ref.removeprefix("refs/heads/")] = self.commits[new]
        self.reflog.append(f"{ref}@{{0}} {why}\n")
        return 0, b""

    def _symbolic_ref(self, args, paths, stdin):
        return 0, f"refs/heads/{self.branch}\n".encode()

    def _write_head(self):
        (self.root / ".git").mkdir(exist_ok=True)
        (self.root / ".git/HEAD").write_text(f"ref: refs/heads/{self.branch}\n")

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
        if "--revs-only" in args:
            args = args[:3]
        if "--symbolic-full-name" in args and self.line:
            head = (
                self.line[-1].id,
                self._tree_id(self.tree),
                f"refs/heads/{self.branch}",
            )
            return 0, "\n".join(head).encode()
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
        return 0, b""

    def _rev_list(self, args, paths, stdin):
        end, *bases = (each for each in args[1:] if not each.startswith("-"))
        line = self._line_to(end)
        if "--first-parent" in args:
            line = line[::-1][: int(args[2].removeprefix("--max-count="))]
        elif bases:
            line = line[len(self._line_to(bases[0].removeprefix("^"))) :]
        return 0, "".join(f"{commit.id}\n" for commit in line).encode()

    def _diff_tree(self, args, paths, stdin):
        return 0, b"".join(_raw(self.commits[name]) for name in stdin.decode().split())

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
        self._write_head()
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
