"""What `init`, the hooks' installer and `doctor` ask of git."""

import os
from pathlib import Path

from ticketd.store.git import program


def hooks_directory(root: Path) -> Path:
    named = program.text(root, "rev-parse", "--git-path", "hooks")
    return Path(os.path.normpath(root / named))


def is_tracked(root: Path, path: Path) -> bool:
    return bool(program.attempt(root, "ls-files", "--", str(path)).stdout)


def require_version() -> None:
    program.require_version()


def require_identity(root: Path) -> None:
    program.run(root, "var", "GIT_COMMITTER_IDENT")


def uses_lfs(root: Path, common_dir: Path) -> bool:
    if not program.query(root, "config", "--get-regexp", r"^filter\.lfs\."):
        return False
    has_objects = (common_dir / "lfs" / "objects").is_dir()
    return has_objects or bool(program.query(root, "config", "lfs.storage"))


def install_lfs_hooks(root: Path) -> bool:
    """Has git-lfs add its own hooks. False if it could not."""
    return program.attempt(root, "lfs", "update").returncode == 0
