"""The few git commands that the write path uses, in memory, so that a simulation can take a million steps."""

import hashlib
from subprocess import CompletedProcess


class MemoryGit:
    def __init__(self, root):
        self.root = root
        self.tree = {}
        self.objects = {}
        self.commits = []  # The paths that each one changed, with their blobs.
        self.added = set()

    def __call__(self, cwd, *args, stdin=b"", **_):
        while args[0] == "-c":
            args = args[2:]
        paths = args[args.index("--") + 1 :] if "--" in args else ()
        code, output = getattr(self, "_" + args[0].replace("-", "_"))(
            args, paths, stdin
        )
        return CompletedProcess(args, code, output, b"")

    def _working(self, path):
        try:
            return (self.root / path).read_bytes()
        except FileNotFoundError:
            return None

    def _commit(self, args, paths, stdin):
        if not all(path in self.tree or path in self.added for path in paths):
            return 1, b"error: pathspec did not match any file(s) known to git"
        changed = {
            path: data
            for path in paths
            if (data := self._working(path)) != self.tree.get(path)
        }
        if not changed:
            return 1, b"nothing to commit"
        self.tree |= changed
        blobs = {path: hashlib.sha1(data).hexdigest() for path, data in changed.items()}
        self.objects |= {blobs[path]: data for path, data in changed.items()}
        self.commits.append(blobs)
        return 0, b""

    def _add(self, args, paths, stdin):
        self.added.update(paths)
        return 0, b""

    def _ls_files(self, args, paths, stdin):
        return 0, "".join(f"{path}\0" for path in paths if path in self.tree).encode()

    def _status(self, args, paths, stdin):
        dirty = [path for path in paths if self._working(path) != self.tree.get(path)]
        return 0, "".join(
            f"{' M' if path in self.tree else '??'} {path}\0" for path in dirty
        ).encode()

    def _object(self, name):
        return (
            self.tree.get(name.partition(":")[2])
            if ":" in name
            else self.objects.get(name)
        )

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
        return (0, b"%040x\n" % len(self.commits)) if self.commits else (1, b"")

    def _log(self, args, paths, stdin):
        if "--raw" not in args:
            return 0, b""
        since = next(
            (int(each.partition("...")[0], 16) for each in args if "..." in each), 0
        )
        changes = (
            f":100644 100644 0 {blob} M\0{path}\0"
            for each in self.commits[since:]
            for path, blob in each.items()
        )
        return 0, "".join(changes).encode()

    def _config(self, args, paths, stdin):
        return 1, b""

    _check_ignore = _config
