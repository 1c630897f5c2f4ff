"""One of git's hook files, and the marked block in it that calls ticketd's script.

The block names no path of this machine and does nothing where ticketd's scripts are absent, so it is harmless
in a hook that a team commits or that many repositories share.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = "ticketd-hooks"
KEPT = ".before-ticketd"

_BEGIN, _END = (
    "# >>> ticketd: to remove this block, run `ticketd hooks uninstall`",
    "# <<< ticketd",
)
_BLOCK = re.compile(rb"^# >>> ticketd\b.*?^# <<< ticketd\r?\n", re.M | re.S)
_NEW_FILE = b"#!/bin/sh\n# Created by ticketd.\n"
_SHELL = re.compile(rb"#![^\n]*[/ ](?:ba|da|z|k|a)?sh(?:[ \t][^\n]*)?\r?\n")
_OWN_NAME = re.compile(rb"basename|\$\{0##|(?:argv\[0\]|__file__)\)\.(?:name|stem)")

_FIND = f"""\
ticketd_hooks=${{GIT_DIR:-.git}}/{SCRIPTS}
[ -d "$ticketd_hooks" ] || ticketd_hooks=$(git rev-parse --git-common-dir)/{SCRIPTS}
"""
_CALL = '[ ! -f "$ticketd_hooks/{0}" ] || sh "$ticketd_hooks/{0}" "$@" || exit 1\n'
# The rest of the hook needs the refs on stdin too.
_CALL_WITH_STDIN = """\
if [ -f "$ticketd_hooks/{0}" ] && ticketd_refs=$(cat) && [ -n "$ticketd_refs" ]; then
printf '%s\\n' "$ticketd_refs" | sh "$ticketd_hooks/{0}" "$@" || exit 1
exec <<TICKETD
$ticketd_refs
TICKETD
fi
"""
_CALL_KEPT = '[ ! -x "${{0%/*}}/{0}" ] || "${{0%/*}}/{0}" "$@" || exit\n'


@dataclass(frozen=True)
class HookFile:
    name: str
    path: Path
    sourced: bool = False  # Husky gives it to sh, whatever its mode and first line.

    @property
    def kept(self) -> Path:
        """Where a hook that cannot take the block runs from: the same folder, so that its relative paths hold."""
        return self.path.with_name(self.name + KEPT)

    @property
    def present(self) -> bool:
        return os.path.lexists(self.path)

    @property
    def enabled(self) -> bool:
        return self.path.is_file() and (self.sourced or os.access(self.path, os.X_OK))

    @property
    def data(self) -> bytes:
        return self.path.read_bytes() if self.path.is_file() else b""

    @property
    def has_block(self) -> bool:
        return _BLOCK.search(self.data) is not None

    @property
    def takes_block(self) -> bool:
        """A link's target is not ours to edit, and a hook that is switched off must stay off."""
        data = self.data
        shell = _SHELL.match(data) or not (data.startswith(b"#!") or b"\0" in data)
        return (
            self.enabled and not self.path.is_symlink() and bool(shell or self.sourced)
        )

    @property
    def goes_by_its_name(self) -> bool:
        return self.enabled and _OWN_NAME.search(self.data) is not None

    def with_block(self, fresh: bool, calls_kept: bool) -> bytes:
        """The block comes first, because a hook may end with `exec` or `exit`."""
        call = (_CALL_WITH_STDIN if self.name == "pre-push" else _CALL).format(
            self.name
        )
        block = f"{_BEGIN}\n{_FIND}{call}{_CALL_KEPT.format(self.kept.name) if calls_kept else ''}{_END}\n".encode()
        if fresh:
            return _NEW_FILE + block
        data = self.data
        if found := _BLOCK.search(data):
            return data[: found.start()] + block + data[found.end() :]
        start = data.find(b"\n") + 1 if data.startswith(b"#!") else 0
        return data[:start] + block + data[start:]

    def without_block(self) -> bytes | None:
        """None if nothing would be left but what ticketd wrote."""
        rest = _BLOCK.sub(b"", self.data)
        return None if rest == _NEW_FILE else rest
