"""The user's commit hooks, for commits that hold results which have yet to land.

A hook may be a tracked file, or read one. So no file of a result is ever near it. It
runs in the base's checkout or, to see the change as staged, in a copy of the base.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from ticketd.errors import Refused
from ticketd.store.git import program
from ticketd.store.git.program import NO_HOOKS

_AS_USUAL = {"GIT_LITERAL_PATHSPECS": "0", "GIT_EDITOR": ":"}
_ADVICE = "Nothing has landed. To land without your hooks, add --no-verify."


@contextmanager
def of_base(root: Path, base: str, checkout: Path | None) -> Iterator["Hooks"]:
    """`checkout` is where the commit `base` is checked out, if it is."""
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ticketd-"))
        yield Hooks(root, base, checkout, Path(scratch), cleanup)


class Hooks:
    def __init__(
        self,
        root: Path,
        base: str,
        checkout: Path | None,
        scratch: Path,
        cleanup: ExitStack,
    ) -> None:
        self._root = root
        self._base = base
        self._checkout = checkout
        self._scratch = scratch
        self._cleanup = cleanup

    @cached_property
    def _copy(self) -> Path:
        path = self._scratch / "base"
        add = ("worktree", "add", "--quiet", "--detach", str(path), self._base)
        program.run(self._root, *NO_HOOKS, *add, env={"GIT_LFS_SKIP_SMUDGE": "1"})
        remove = ("worktree", "remove", "--force", str(path))
        self._cleanup.callback(program.attempt, self._root, *remove)
        return path

    @cached_property
    def _folder(self) -> Path:
        asked = ("rev-parse", "--path-format=absolute", "--git-path", "hooks")
        return Path(program.text(self._checkout or self._copy, *asked))

    def _has(self, name: str) -> bool:
        return os.access(self._folder / name, os.X_OK)

    def inspect(self, name: str, commit: str) -> None:
        """Runs `pre-commit` or the like once, with all of `commit` staged."""
        if not self._has(name):
            return
        program.run(self._copy, *NO_HOOKS, "read-tree", commit)
        # Else a hook manager would check out what is staged, and run it.
        files = program.run(self._copy, "ls-files", "-z")
        hide = ("update-index", "--skip-worktree", "-z", "--stdin")
        program.run(self._copy, *NO_HOOKS, *hide, stdin=files)
        self._run(self._copy, name)

    def reword(self, message: bytes, source: str) -> bytes:
        file = self._scratch / "COMMIT_EDITMSG"
        file.write_bytes(message)
        for name, *more in (("prepare-commit-msg", source), ("commit-msg",)):
            if self._has(name):
                self._run(self._checkout or self._copy, name, str(file), *more)
        return file.read_bytes()

    def _run(self, where: Path, name: str, *args: str) -> None:
        asked = ("-c", f"core.hooksPath={self._folder}", "hook", "run", name, "--")
        done = program.attempt(where, *asked, *args, env=_AS_USUAL)
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace").strip()
            message = f"Your {name} hook has refused.\n{said}".strip()
            raise Refused("hook-failed", message, _ADVICE)


def after_merge(checkout: Path) -> None:
    """As for git, its verdict does not count."""
    asked = ("hook", "run", "--ignore-missing", "post-merge", "--", "0")
    program.attempt(checkout, *asked, env=_AS_USUAL)
