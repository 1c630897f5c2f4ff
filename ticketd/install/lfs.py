"""Git LFS, which uploads its objects from a hook.

It adds its hooks by itself, but silently adds none where a file exists. So a hook file
that ticketd has made must call it.
"""

import re
from pathlib import Path

from ticketd.store.git import program

HOOKS = ("pre-push", "post-commit", "post-merge")

# `git lfs install` prints the hook that is in its way, and with it this note.
NOTE = '# This hook runs Git LFS too, so "Hook already exists" needs no action.\n'
# What `in_use` tests, in the shell of a hook that has found `$ticketd_hooks`.
IN_USE = """\
{ [ -d "${ticketd_hooks%/*}/lfs/objects" ] || git config lfs.storage >/dev/null; } &&
git config --get-regexp '^filter[.]lfs[.]' >/dev/null"""


def is_called_in(hook: bytes) -> bool:
    return re.search(rb"^[^#\n]*\bgit[ -]lfs\b", hook, re.M) is not None


def in_use(root: Path, common_dir: Path) -> bool:
    if not program.query(root, "config", "--get-regexp", r"^filter\.lfs\."):
        return False
    has_objects = (common_dir / "lfs" / "objects").is_dir()
    return has_objects or bool(program.query(root, "config", "lfs.storage"))


def install_hooks(root: Path) -> bool:
    """Has git-lfs add its own hooks. False if it could not."""
    return program.attempt(root, "lfs", "update").returncode == 0
