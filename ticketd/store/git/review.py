"""Shows a change to a person, as their own git would."""

import os
import subprocess
from pathlib import Path

from msgspec import Struct

from ticketd.store.git import program

_PLAIN = ("--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")


class Diff(Struct, frozen=True):
    root: Path
    start: str  # A commit or a tree.
    end: str
    orders_folder: str

    def _arguments(self, stat: bool, *options: str) -> list[str]:
        code = f":(top,literal,exclude){self.orders_folder}"
        shape = "--stat" if stat else "--patch"
        return ["diff", shape, *options, self.start, self.end, "--", code]

    def show(self, stat: bool) -> int:
        """With the user's pager, colours and diff settings. Returns git's exit code."""
        git = ["git", "--no-literal-pathspecs", "-C", str(self.root)]
        dropped = set(program.DROPPED) - {"GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS"}
        environ = {key: each for key, each in os.environ.items() if key not in dropped}
        return subprocess.run([*git, *self._arguments(stat)], env=environ).returncode

    def text(self, stat: bool = False) -> str:
        asked = self._arguments(stat, *_PLAIN, "--find-renames")
        printed = program.run(self.root, *asked, env={"GIT_LITERAL_PATHSPECS": "0"})
        return printed.decode(errors="replace")
