"""Installs ticketd's git hooks beside whatever hooks there are, and removes them."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import ticketd
from ticketd.errors import Refused
from ticketd.install import lefthook, lfs
from ticketd.install.hook_status import NAMES, hooks_directory, status
from ticketd.install.hookfile import SCRIPTS, HookFile, hook_in
from ticketd.store import files
from ticketd.store.git import program
from ticketd.store.home.home import Home
from ticketd.store.touched import Touched

__all__ = ["NAMES", "install", "shipped", "status", "uninstall"]

_MADE = "made-folder"  # Names the folder of hooks, if installing had to make it.


def shipped() -> Path:
    """The scripts are inside the package in a wheel, and beside it in a checkout."""
    package = Path(ticketd.__file__).parent
    if (package / "hooks").is_dir():
        return package / "hooks"
    return package.parent / "hooks"


def install(home: Home, dry_run: bool = False) -> list[Touched]:
    """Returns what it changed, which is nothing the second time."""
    directory = hooks_directory(home)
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
    touched = []
    stood_in_for_lfs = hook_in(hooks_directory(home), "pre-push").displaces_lfs
    # core.hooksPath may have been set since the hooks were installed.
    for directory in dict.fromkeys([hooks_directory(home), home.common_dir / "hooks"]):
        for name in NAMES:
            set_aside = HookFile(name, directory / (name + lefthook.SET_ASIDE))
            touched += _remove(hook_in(directory, name), dry_run)
            touched += _remove(set_aside, dry_run)
    touched += _leave_lefthook(home, dry_run)
    touched += _remove_scripts(home.common_dir / SCRIPTS, dry_run)
    if stood_in_for_lfs and lfs.in_use(home.root, home.common_dir):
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
        if has_kept or hook.goes_by_its_name or _tracked(home, hook.path):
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
    path = hooks_directory(home) / "pre-push"
    if not dry_run:
        installed = lfs.install_hooks(home.root)
        if not installed:
            return Touched(path, "skipped", "Git LFS needs it. Run: git lfs update")
    return Touched(path, "created", "Git LFS has its own hooks again.")


def _write(path: Path, data: bytes) -> None:
    files.replace(path, data, unless_changed_from=files.read(path))


def _tracked(home: Home, path: Path) -> bool:
    return bool(program.attempt(home.root, "ls-files", "--", str(path)).stdout)
