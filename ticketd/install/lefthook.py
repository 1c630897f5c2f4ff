"""Lefthook, which rewrites its hooks whenever its configuration changes.

A block in one of them does not last. Its `rc` setting does: lefthook puts into every
hook a line that sources the file which the setting names.
"""

import os
import re
from pathlib import Path

import yaml

from ticketd.install.hookfile import SCRIPTS, HookFile
from ticketd.store import files

SCRIPT = "lefthook.sh"
SET_ASIDE = ".old"  # What lefthook appends to the name of a hook that it replaces.

_PATH = f'"$(git rev-parse --git-common-dir)/{SCRIPTS}/{SCRIPT}"'
_SETTING = f"rc: '{_PATH}'  # Added by ticketd.".encode()
_SOURCE = f"[ ! -f {_PATH} ] || . {_PATH}"
_RC_LINE = re.compile(rb"^\[ -f (.+) \] && \. ", re.M)
_CONFIGS = [
    stem + suffix
    for suffix in (".yml", ".yaml", ".toml", ".json", ".jsonc")
    for stem in ("lefthook", ".lefthook", ".config/lefthook")
]

BY_HAND = (
    "Add this line to the file that lefthook's rc setting names (set one, if need be),"
    f" then run lefthook install: {_SOURCE}"
)


def config_in(root: Path) -> Path | None:
    return next((root / name for name in _CONFIGS if (root / name).is_file()), None)


def wrote(hook: HookFile) -> bool:
    return b"call_lefthook run" in hook.data


def has_other_rc(hook: HookFile) -> bool:
    return wrote(hook) and _RC_LINE.search(hook.data) is not None and not _is_ours(hook)


def calls_ticketd(root: Path, hook: HookFile) -> bool:
    """Whether lefthook's hook sources our script, itself or through the user's rc."""
    rc = _RC_LINE.search(hook.data)
    if rc is None or not wrote(hook):
        return False
    named = os.path.expandvars(os.fsdecode(rc[1]).strip("\"'"))
    path = root / os.path.expanduser(named)
    return _is_ours(hook) or (path.is_file() and _names_script(path.read_bytes()))


def _is_ours(hook: HookFile) -> bool:
    return _names_script(hook.data)


def _names_script(data: bytes) -> bool:
    return f"{SCRIPTS}/{SCRIPT}".encode() in data


def with_setting(config: Path) -> bytes | None:
    """The configuration with our `rc`. None if one added line cannot give it that."""
    old = files.read(config) or b""
    if _names_script(old):
        return old
    if config.suffix not in (".yml", ".yaml") or config.is_symlink():
        return None
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    new = old + _SETTING + newline
    if old and not old.endswith(b"\n"):
        new = old + newline + _SETTING
    try:
        before, after = yaml.safe_load(old) or {}, yaml.safe_load(new)
    except yaml.YAMLError:
        return None
    if not isinstance(before, dict) or "rc" in before:
        return None
    if after != before | {"rc": _PATH}:
        return None
    return new


def without_setting(data: bytes) -> bytes:
    line = re.escape(_SETTING)
    return re.sub(rb"%b\r?\n|\r?\n%b\Z" % (line, line), b"", data)
