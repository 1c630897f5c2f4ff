"""Shows a change to a person, as their own git would."""

import os
import subprocess
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ticketd.store.git import program

_PLAIN = ("--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
_GENERATED = "linguist-generated"


class ChangedFile(Struct, frozen=True):
    path: str
    former: str  # The same, unless it was renamed.
    added: int
    removed: int
    binary: bool
    generated: bool = False  # The attributes in the user's checkout say so.

    @property
    def lines(self) -> int:
        return self.added + self.removed


class Diff(Struct, frozen=True):
    root: Path
    start: str  # A commit or a tree.
    end: str
    orders_folder: str

    @property
    def _code(self) -> str:
        return f":(top,literal,exclude){self.orders_folder}"

    def show(self, stat: bool) -> int:
        """With the user's pager, colours and diff settings. Returns git's exit code."""
        git = ["git", "--no-literal-pathspecs", "-C", str(self.root)]
        dropped = set(program.DROPPED) - {"GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS"}
        environ = {key: each for key, each in os.environ.items() if key not in dropped}
        shape = "--stat" if stat else "--patch"
        asked = ["diff", shape, self.start, self.end, "--", self._code]
        return subprocess.run([*git, *asked], env=environ).returncode

    def text(self, stat: bool = False) -> str:
        printed = self._print(["--stat" if stat else "--patch"], self._code)
        return printed.decode(errors="replace")

    def files(self) -> list[ChangedFile]:
        fields = iter(program.fields(self._print(["--numstat", "-z"], self._code)))
        found = []
        for field in fields:
            added, removed, path = field.split("\t", 2)
            former, path = (path, path) if path else (next(fields), next(fields))
            binary = added == "-"
            sizes = (0, 0) if binary else (int(added), int(removed))
            found.append(ChangedFile(path, former, *sizes, binary))
        paths = program.nul_separated(each.path for each in found)
        asked = ("check-attr", "-z", "--stdin", _GENERATED)
        marks = program.fields(program.run(self.root, *asked, stdin=paths))[2::3]
        return [
            replace(each, generated=mark in ("set", "true"))
            for each, mark in zip(found, marks, strict=True)
        ]

    def patch(self, file: ChangedFile) -> str:
        paths = (f":(top,literal){each}" for each in (file.former, file.path))
        printed = self._print(["--patch", "--submodule=short"], *paths)
        return printed.decode(errors="replace")

    def content(self, revision: str, path: str) -> str:
        """Empty if it is no file there."""
        done = program.attempt(self.root, "cat-file", "blob", f"{revision}:{path}")
        return done.stdout.decode(errors="replace")

    def _print(self, options: list[str], *paths: str) -> bytes:
        asked = ("diff", *options, *_PLAIN, "--find-renames", self.start, self.end)
        env = {"GIT_LITERAL_PATHSPECS": "0"}
        return program.run(self.root, *asked, "--", *paths, env=env)
