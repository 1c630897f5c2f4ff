"""Installs, inspects and removes ticketd's git hooks, beside any that are there."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

import ticketd
from ticketd.errors import Refused
from ticketd.install import Touched, hookfile, lefthook
from ticketd.install.hookfile import SCRIPTS, HookFile, hook_in
from ticketd.store import files
from ticketd.store.git import installation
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


def status(home: Home) -> list[HookStatus]:
    """For each hook, whether git would run it in this work tree."""
    directory = installation.hooks_directory(home.root)
    found = []
    for name in NAMES:
        hook = hook_in(directory, name)
        installed = hook.has_block or lefthook.calls_ticketd(home.root, hook)
        called_by_hand = f"{SCRIPTS}/{name}".encode() in hook.data
        examine = _why_idle if installed or called_by_hand else _why_absent
        fault = examine(home, directory, hook)
        found.append(HookStatus(name, hook.path, installed, fault))
    return found


def lfs_fault(home: Home) -> Fault | None:
    """Whether a push would leave Git LFS's objects behind because of ticketd's hook."""
    hook = hook_in(installation.hooks_directory(home.root), "pre-push")
    in_the_way = hook.displaces_lfs and not hookfile.mentions_lfs(hook.data)
    if in_the_way and installation.uses_lfs(home.root, home.common_dir):
        return Fault(
            "It keeps Git LFS from uploading, so earlier pushes may lack objects.",
            f"{_INSTALL} && git lfs push --all origin",
        )
    return None


def runs_lfs(home: Home) -> bool:
    """Whether ticketd's hook stands in for the one that Git LFS would install."""
    hook = hook_in(installation.hooks_directory(home.root), "pre-push")
    stands_in = hook.displaces_lfs and hookfile.mentions_lfs(hook.data)
    return stands_in and installation.uses_lfs(home.root, home.common_dir)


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
    needed = [hook.name, lefthook.SCRIPT] if through_lefthook else [hook.name]
    if not all((scripts / name).is_file() for name in needed):
        return Fault(f"Its script is missing from {scripts}.")
    python = os.fsdecode(files.read(scripts / "python") or b"").rstrip("\n")
    if not os.access(python, os.X_OK) and not shutil.which("ticketd"):
        return Fault(f"The Python that installed it, {python}, is gone.")
    return None


_MADE = "made-folder"  # Names the folder of hooks, if installing had to make it.


def shipped() -> Path:
    """The scripts are inside the package in a wheel, and beside it in a checkout."""
    package = Path(ticketd.__file__).parent
    if (package / "hooks").is_dir():
        return package / "hooks"
    return package.parent / "hooks"


def install(home: Home, dry_run: bool = False) -> list[Touched]:
    """Returns what it changed, which is nothing the second time."""
    directory = installation.hooks_directory(home.root)
    if directory.exists() and not directory.is_dir():
        message = f"core.hooksPath is {directory}, so git runs no hooks here."
        raise Refused("hooks-off", message, "Run: git config --unset core.hooksPath")
    touched = _copy_scripts(home.common_dir / SCRIPTS, dry_run)
    if not directory.exists() and not dry_run:
        (home.common_dir / SCRIPTS / _MADE).write_bytes(os.fsencode(directory))
    hooks = [hook_in(directory, name) for name in NAMES]
    for hook in hooks:
        if not lefthook.calls_ticketd(home.root, hook):
            touched += _add(home, hook, dry_run)
    return touched + _join_lefthook(home, hooks, dry_run)


def uninstall(home: Home, dry_run: bool = False) -> list[Touched]:
    touched, in_use = [], installation.hooks_directory(home.root)
    stood_in_for_lfs = hook_in(in_use, "pre-push").displaces_lfs
    # core.hooksPath may have been set since the hooks were installed.
    for directory in dict.fromkeys([in_use, home.common_dir / "hooks"]):
        for name in NAMES:
            set_aside = HookFile(name, directory / (name + lefthook.SET_ASIDE))
            touched += _remove(hook_in(directory, name), dry_run)
            touched += _remove(set_aside, dry_run)
    touched += _leave_lefthook(home, dry_run)
    touched += _remove_scripts(home.common_dir / SCRIPTS, dry_run)
    if stood_in_for_lfs and installation.uses_lfs(home.root, home.common_dir):
        touched.append(_hand_back_to_lfs(home, dry_run))
    return touched


def _copy_scripts(target: Path, dry_run: bool) -> list[Touched]:
    wanted = {
        name: (shipped() / name).read_bytes().replace(b"\r\n", b"\n")
        for name in (*NAMES, "common.sh", lefthook.SCRIPT)
    }
    wanted["python"] = os.fsencode(Path(sys.executable).as_posix()) + b"\n"
    stale = [name for name in wanted if files.read(target / name) != wanted[name]]
    if not stale:
        return []
    action = "changed" if target.is_dir() else "created"
    if not dry_run:
        for name in stale:
            _write(target / name, wanted[name])
    return [Touched(target, action)]


def _remove_scripts(scripts: Path, dry_run: bool) -> list[Touched]:
    if not scripts.is_dir():
        return []
    if not dry_run:
        with suppress(OSError):
            os.rmdir((scripts / _MADE).read_bytes())
        shutil.rmtree(scripts)
    return [Touched(scripts, "removed")]


def _add(home: Home, hook: HookFile, dry_run: bool) -> list[Touched]:
    if hook.has_block or hook.takes_block:
        return _put_block_in(hook, dry_run)
    has_kept = os.path.lexists(hook.kept)
    displaces = hook.present
    touched = []
    if displaces:
        if (
            has_kept
            or hook.goes_by_its_name
            or installation.is_tracked(home.root, hook.path)
        ):
            script = home.common_dir / SCRIPTS / hook.name
            why = f"It can be neither edited nor renamed. Make it run: sh {script}"
            return [Touched(hook.path, "skipped", why)]
        note = f"It now runs as {hook.kept.name}."
        touched.append(Touched(hook.path, "renamed", note))
    if not dry_run:
        if displaces:
            hook.path.rename(hook.kept)
        _write(hook.path, hook.created(calls_kept=displaces or has_kept))
        hook.path.chmod(0o755)
    return [*touched, Touched(hook.path, "created")]


def _put_block_in(hook: HookFile, dry_run: bool) -> list[Touched]:
    data = hook.with_block()
    if data == hook.data and hook.enabled:
        return []
    if not dry_run:
        _write(hook.path, data)
        if not hook.enabled:
            hook.path.chmod(0o755)
    return [Touched(hook.path, "changed")]


def _remove(hook: HookFile, dry_run: bool) -> list[Touched]:
    if not hook.has_block:
        return []
    rest = hook.without_block()
    if rest is None and not os.path.lexists(hook.kept):
        if not dry_run:
            hook.path.unlink()
        return [Touched(hook.path, "removed")]
    if not dry_run:
        if rest is None:
            hook.kept.replace(hook.path)
        else:
            _write(hook.path, rest)
    return [Touched(hook.path, "restored")]


def _join_lefthook(home: Home, hooks: list[HookFile], dry_run: bool) -> list[Touched]:
    config = lefthook.config_in(home.root)
    if config is None or any(lefthook.calls_ticketd(home.root, each) for each in hooks):
        return []
    data = lefthook.with_setting(config)
    if data is None or any(map(lefthook.has_other_rc, hooks)):
        why = f"lefthook will drop ticketd's check. {lefthook.BY_HAND}"
        return [Touched(config, "skipped", why)]
    if data == files.read(config):
        return []
    if not dry_run:
        _write(config, data)
    note = "Commit it: its rc line keeps ticketd in the hooks that lefthook writes."
    return [Touched(config, "changed", note)]


def _leave_lefthook(home: Home, dry_run: bool) -> list[Touched]:
    config = lefthook.config_in(home.root)
    if config is None:
        return []
    data = files.read(config) or b""
    rest = lefthook.without_setting(data)
    if rest == data:
        return []
    if not dry_run:
        _write(config, rest)
    return [Touched(config, "restored")]


def _hand_back_to_lfs(home: Home, dry_run: bool) -> Touched:
    """Without a hook, the next push would leave the large files behind."""
    path = installation.hooks_directory(home.root) / "pre-push"
    if not dry_run:
        installed = installation.install_lfs_hooks(home.root)
        if not installed:
            return Touched(path, "skipped", "Git LFS needs it. Run: git lfs update")
    return Touched(path, "created", "Git LFS has its own hooks again.")


def _write(path: Path, data: bytes) -> None:
    files.replace(path, data, unless_changed_from=files.read(path))
