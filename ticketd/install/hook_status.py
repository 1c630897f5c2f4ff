"""Whether git would run each of ticketd's hooks, and if not, how to mend that."""

import os
import shutil
from pathlib import Path

from msgspec import Struct

from ticketd.install import lefthook, lfs
from ticketd.install.hookfile import SCRIPTS, HookFile, hook_in
from ticketd.store import files
from ticketd.store.git import program
from ticketd.store.home.home import Home

NAMES = ("pre-commit", "pre-merge-commit", "pre-push", "post-commit", "post-merge")
_INSTALL = "Run: ticketd hooks install"


class Fault(Struct, frozen=True):
    cause: str
    fix: str = _INSTALL

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}"


class HookStatus(Struct, frozen=True):
    name: str
    path: Path
    installed: bool
    fault: Fault | None

    @property
    def runs(self) -> bool:
        return self.fault is None

    @property
    def problem(self) -> str | None:
        if not self.fault:
            return None
        return str(self.fault)

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "path": str(self.path),
            "installed": self.installed,
            "runs": self.runs,
            "problem": self.problem,
        }


def hooks_directory(home: Home) -> Path:
    named = program.text(home.root, "rev-parse", "--git-path", "hooks")
    return Path(os.path.normpath(home.root / named))


def status(home: Home) -> list[HookStatus]:
    """For each hook, whether git would run it in this work tree."""
    directory = hooks_directory(home)
    found = []
    for name in NAMES:
        hook = hook_in(directory, name)
        installed = hook.has_block or lefthook.calls_ticketd(home.root, hook)
        called_by_hand = f"{SCRIPTS}/{name}".encode() in hook.data
        if installed or called_by_hand:
            examine = _why_idle
        else:
            examine = _why_absent
        fault = examine(home, directory, hook)
        found.append(HookStatus(name, hook.path, installed, fault))
    return found


def lfs_fault(home: Home) -> Fault | None:
    """Whether a push would leave Git LFS's objects behind because of ticketd's hook."""
    hook = hook_in(hooks_directory(home), "pre-push")
    in_the_way = hook.displaces_lfs and not lfs.is_called_in(hook.data)
    if in_the_way and lfs.in_use(home.root, home.common_dir):
        return Fault(
            "It keeps Git LFS from uploading, so earlier pushes may lack objects.",
            f"{_INSTALL} && git lfs push --all origin",
        )
    return None


def runs_lfs(home: Home) -> bool:
    """Whether ticketd's hook stands in for the one that Git LFS would install."""
    hook = hook_in(hooks_directory(home), "pre-push")
    stands_in = hook.displaces_lfs and lfs.is_called_in(hook.data)
    return stands_in and lfs.in_use(home.root, home.common_dir)


def _why_absent(home: Home, directory: Path, hook: HookFile) -> Fault:
    if lefthook.wrote(hook):
        cause = "lefthook has written this hook without ticketd's check."
        config = lefthook.config_in(home.root)
        if config and (
            lefthook.has_other_rc(hook) or not lefthook.with_setting(config)
        ):
            return Fault(cause, lefthook.BY_HAND)
        return Fault(cause)
    usual = home.common_dir / "hooks"
    if directory != usual and hook_in(usual, hook.name).has_block:
        return Fault(
            f"core.hooksPath sends git to {directory}, where it is not installed."
        )
    return Fault("It is not installed.")


def _why_idle(home: Home, directory: Path, hook: HookFile) -> Fault | None:
    scripts = home.common_dir / SCRIPTS
    if not hook.enabled:
        return Fault("It is not executable.")
    if hook.sourced and not os.access(directory / hook.name, os.X_OK):
        return Fault("Husky is not set up in this work tree.", "Run: npx husky")
    if hook.sourced and home.environ.get("HUSKY") == "0":
        return Fault("HUSKY=0 turns husky's hooks off.", "Unset it.")
    through_lefthook = lefthook.wrote(hook) and not hook.has_block
    if through_lefthook and home.environ.get("LEFTHOOK") == "0":
        return Fault("LEFTHOOK=0 turns lefthook's hooks off.", "Unset it.")
    if through_lefthook:
        needed = [hook.name, lefthook.SCRIPT]
    else:
        needed = [hook.name]
    if not all((scripts / name).is_file() for name in needed):
        return Fault(f"Its script is missing from {scripts}.")
    python = os.fsdecode(files.read(scripts / "python") or b"").rstrip("\n")
    if not os.access(python, os.X_OK) and not shutil.which("ticketd"):
        return Fault(f"The Python that installed it, {python}, is gone.")
    return None
