"""One of git's hook files, and the marked block in it that calls ticketd's script.

The block names no path of this machine, and skips ticketd where its scripts are absent.
So it is harmless in a hook that a team commits or that many repositories share.

Git LFS uploads its objects from a hook, and silently adds none where a file exists. So
a hook file that ticketd has made must call it.
"""

import os
import re
from pathlib import Path

from msgspec import Struct

_LFS_HOOKS = ("pre-push", "post-commit", "post-merge")

# `git lfs install` prints the hook that is in its way, and with it this note.
_LFS_NOTE = '# This hook runs Git LFS too, so "Hook already exists" needs no action.\n'
# What `uses_lfs` tests, in the shell of a hook that has found `$ticketd_hooks`.
_LFS_IN_USE = """\
{ [ -d "${ticketd_hooks%/*}/lfs/objects" ] || git config lfs.storage >/dev/null; } &&
git config --get-regexp '^filter[.]lfs[.]' >/dev/null"""


def mentions_lfs(hook: bytes) -> bool:
    return re.search(rb"^[^#\n]*\bgit[ -]lfs\b", hook, re.M) is not None


SCRIPTS = "ticketd-hooks"
KEPT = ".before-ticketd"

_BEGIN = "# >>> ticketd: to remove this block, run `ticketd hooks uninstall`\n"
_END = "# <<< ticketd\n"
_BLOCK = re.compile(rb"^# >>> ticketd\b.*?^# <<< ticketd\r?\n", re.M | re.S)
_NEW_FILE = b"#!/bin/sh\n# Created by ticketd.\n"
_SHELL = re.compile(rb"#![^\n]*[/ ](?:ba|da|z|k|a)?sh(?:[ \t][^\n]*)?\r?\n")
_OWN_NAME = re.compile(rb"basename|\$\{0##|(?:argv\[0\]|__file__)\)\.(?:name|stem)")

_FIND = f"""\
ticketd_hooks=${{GIT_DIR:-.git}}/{SCRIPTS}
[ -d "$ticketd_hooks" ] || ticketd_hooks=$(git rev-parse --git-common-dir)/{SCRIPTS}
"""
_CALL = """\
if {condition}; then
{command} "$@" || exit 1
fi
"""
# The rest of the hook needs the refs on stdin too.
_CALL_WITH_STDIN = """\
if {condition} && ticketd_refs=$(cat) && [ -n "$ticketd_refs" ]; then
printf '%s\\n' "$ticketd_refs" | {command} "$@" || exit 1
exec <<TICKETD
$ticketd_refs
TICKETD
fi
"""
_CALL_KEPT = '[ ! -x "${{0%/*}}/{0}" ] || "${{0%/*}}/{0}" "$@" || exit\n'


class HookFile(Struct, frozen=True):
    name: str
    path: Path
    sourced: bool = False  # Husky gives it to sh, whatever its mode and first line.

    @property
    def kept(self) -> Path:
        """Where a hook that cannot take the block goes. Its relative paths hold."""
        return self.path.with_name(self.name + KEPT)

    @property
    def present(self) -> bool:
        return os.path.lexists(self.path)

    @property
    def enabled(self) -> bool:
        return self.path.is_file() and (self.sourced or os.access(self.path, os.X_OK))

    @property
    def data(self) -> bytes:
        if not self.path.is_file():
            return b""
        return self.path.read_bytes()

    @property
    def has_block(self) -> bool:
        return _BLOCK.search(self.data) is not None

    @property
    def takes_block(self) -> bool:
        """A link's target is not ours to edit, and a hook that is off must stay off."""
        if not self.enabled or self.path.is_symlink():
            return False
        data = self.data
        if self.sourced or _SHELL.match(data):
            return True
        # Git gives a text file that names no interpreter to sh.
        return not data.startswith(b"#!") and b"\0" not in data

    @property
    def goes_by_its_name(self) -> bool:
        return self.enabled and _OWN_NAME.search(self.data) is not None

    @property
    def displaces_lfs(self) -> bool:
        """Whether ticketd made this file where git-lfs would put its own hook."""
        if self.name not in _LFS_HOOKS or os.path.lexists(self.kept):
            return False
        return self.data.startswith(_NEW_FILE) and not mentions_lfs(self._rest)

    @property
    def _rest(self) -> bytes:
        return _BLOCK.sub(b"", self.data)

    def created(self, calls_kept: bool) -> bytes:
        """A new file, which holds only the block."""
        calls_lfs = self.name in _LFS_HOOKS and not calls_kept
        return _NEW_FILE + self._block(calls_kept, calls_lfs)

    def with_block(self) -> bytes:
        """The block comes first, because a hook may end with `exec` or `exit`."""
        data = self.data
        block = self._block(os.path.lexists(self.kept), self.displaces_lfs)
        if found := _BLOCK.search(data):
            return data[: found.start()] + block + data[found.end() :]
        start = 0
        if data.startswith(b"#!"):
            start = data.find(b"\n") + 1
        return data[:start] + block + data[start:]

    def without_block(self) -> bytes | None:
        """None if nothing would be left but what ticketd wrote."""
        if self._rest == _NEW_FILE:
            return None
        return self._rest

    def _block(self, calls_kept: bool, calls_lfs: bool) -> bytes:
        if self.name == "pre-push":
            call = _CALL_WITH_STDIN
        else:
            call = _CALL
        script = f'"$ticketd_hooks/{self.name}"'
        parts = [_BEGIN, _FIND]
        parts.append(call.format(condition=f"[ -f {script} ]", command=f"sh {script}"))
        if calls_kept:
            parts.append(_CALL_KEPT.format(self.kept.name))
        if calls_lfs:
            command = f"git lfs {self.name}"
            parts += [_LFS_NOTE, call.format(condition=_LFS_IN_USE, command=command)]
        return "".join([*parts, _END]).encode()


def hook_in(directory: Path, name: str) -> HookFile:
    """The file to edit for a hook that git runs from this directory."""
    is_huskys = directory.parent.name == ".husky" or (directory / "h").is_file()
    if directory.name == "_" and is_huskys:
        # Husky rewrites its folder at each npm install, and runs the files above it.
        return HookFile(name, directory.parent / name, sourced=True)
    hook = HookFile(name, directory / name)
    is_frameworks = b"File generated by pre-commit" in hook.data
    if is_frameworks and hook.enabled and not hook.has_block:
        # The pre-commit framework overwrites its own hook, but keeps this file, and
        # runs it before it hides any unstaged work.
        return HookFile(name, directory / f"{name}.legacy")
    return hook
