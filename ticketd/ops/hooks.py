"""Installs ticketd's git hooks beside whatever hooks there are, and takes them out again."""

import os
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import ticketd
from ticketd.errors import Refused
from ticketd.store import files, git
from ticketd.store.home import Home
from ticketd.store.hookfile import SCRIPTS, HookFile

NAMES = ("pre-commit", "pre-merge-commit", "pre-push", "post-commit", "post-merge")
_INSTALL = "Run: ticketd hooks install"


@dataclass(frozen=True)
class Touched:
    """`action` is created, changed, removed, renamed, restored or, with a `note` that says why, skipped."""

    path: Path
    action: str
    note: str = ""

    def to_json(self) -> dict[str, object]:
        return {"path": str(self.path), "action": self.action, "note": self.note or None}


@dataclass(frozen=True)
class HookStatus:
    name: str
    path: Path
    installed: bool
    problem: str | None  # Why git would not run it, and what to do.

    @property
    def runs(self) -> bool:
        return self.problem is None

    def to_json(self) -> dict[str, object]:
        facts = {"installed": self.installed, "runs": self.runs, "problem": self.problem}
        return {"name": self.name, "path": str(self.path), **facts}


def shipped() -> Path:
    """The scripts are inside the package in a wheel, and beside it in a checkout."""
    package = Path(ticketd.__file__).parent
    return package / "hooks" if (package / "hooks").is_dir() else package.parent / "hooks"


def install(home: Home, dry_run: bool = False) -> list[Touched]:
    """Returns what it changed, which is nothing the second time."""
    directory = _directory(home)
    if directory.exists() and not directory.is_dir():
        hint = "Run: git config --unset core.hooksPath"
        raise Refused("hooks-off", f"core.hooksPath is {directory}, so git runs no hooks here.", hint)
    touched = _copy_scripts(home.common_dir / SCRIPTS, dry_run)
    for name in NAMES:
        touched += _add(home, _hook(directory, name), dry_run)
    return touched


def uninstall(home: Home, dry_run: bool = False) -> list[Touched]:
    touched = []
    # core.hooksPath may have been set since the hooks were installed.
    for directory in dict.fromkeys([_directory(home), home.common_dir / "hooks"]):
        for name in NAMES:
            touched += _remove(_hook(directory, name), dry_run)
    if (scripts := home.common_dir / SCRIPTS).is_dir():
        touched.append(Touched(scripts, "removed"))
        if not dry_run:
            shutil.rmtree(scripts)
    return touched


def status(home: Home) -> list[HookStatus]:
    """For each hook, whether git would run it in this work tree."""
    directory = _directory(home)
    hooks = [_hook(directory, name) for name in NAMES]
    return [HookStatus(each.name, each.path, each.has_block, _problem(home, directory, each)) for each in hooks]


def _directory(home: Home) -> Path:
    return Path(os.path.normpath(home.root / git.text(home.root, "rev-parse", "--git-path", "hooks")))


def _hook(directory: Path, name: str) -> HookFile:
    if directory.name == "_" and (directory.parent.name == ".husky" or (directory / "h").is_file()):
        # Husky writes its own folder anew at each npm install, and runs the files one level up.
        return HookFile(name, directory.parent / name, sourced=True)
    hook = HookFile(name, directory / name)
    # `pre-commit install` moves the hook that it finds to this name, and goes on running it.
    legacy = replace(hook, path=directory / f"{name}.legacy")
    return legacy if legacy.has_block and b"pre-commit.com" in hook.data and hook.enabled else hook


def _copy_scripts(target: Path, dry_run: bool) -> list[Touched]:
    wanted = {name: (shipped() / name).read_bytes().replace(b"\r\n", b"\n") for name in (*NAMES, "common.sh")}
    wanted["python"] = os.fsencode(Path(sys.executable).as_posix()) + b"\n"
    stale = {name: data for name, data in wanted.items() if files.read(target / name) != data}
    touched = [Touched(target, "changed" if target.is_dir() else "created")] if stale else []
    for name, data in () if dry_run else stale.items():
        files.replace(target / name, data, files.read(target / name))
    return touched


def _add(home: Home, hook: HookFile, dry_run: bool) -> list[Touched]:
    has_kept = os.path.lexists(hook.kept)
    in_place = hook.has_block or hook.takes_block
    displaces = hook.present and not in_place
    if displaces and (has_kept or hook.goes_by_its_name or _tracked(home, hook.path)):
        script = home.common_dir / SCRIPTS / hook.name
        return [Touched(hook.path, "skipped", f"It can be neither edited nor renamed. Make it run: sh {script}")]
    data = hook.with_block(fresh=not in_place, calls_kept=displaces or has_kept)
    if in_place and data == hook.data and hook.enabled:
        return []
    touched = [Touched(hook.path, "renamed", f"It now runs as {hook.kept.name}.")] if displaces else []
    if not dry_run:
        if displaces:
            hook.path.rename(hook.kept)
        files.replace(hook.path, data, files.read(hook.path))
        if not in_place or not hook.enabled:
            hook.path.chmod(0o755)
    return [*touched, Touched(hook.path, "changed" if in_place else "created")]


def _remove(hook: HookFile, dry_run: bool) -> list[Touched]:
    if not hook.has_block:
        return []
    rest = hook.without_block()
    restores = rest is None and os.path.lexists(hook.kept)
    if not dry_run:
        if rest is not None:
            files.replace(hook.path, rest, hook.data)
        elif restores:
            hook.kept.replace(hook.path)
        else:
            hook.path.unlink()
    return [Touched(hook.path, "restored" if restores or rest is not None else "removed")]


def _tracked(home: Home, path: Path) -> bool:
    return bool(git.attempt(home.root, "ls-files", "--", str(path)).stdout)


def _problem(home: Home, directory: Path, hook: HookFile) -> str | None:
    scripts = home.common_dir / SCRIPTS
    if not hook.has_block and f"{SCRIPTS}/{hook.name}".encode() not in hook.data:
        if directory != home.common_dir / "hooks" and _hook(home.common_dir / "hooks", hook.name).has_block:
            return f"core.hooksPath sends git to {directory}, where it is not installed. {_INSTALL}"
        return f"It is not installed. {_INSTALL}"
    if not hook.enabled:
        return f"It is not executable. {_INSTALL}"
    if hook.sourced and not os.access(directory / hook.name, os.X_OK):
        return "Husky is not set up in this work tree. Run: npx husky"
    if hook.sourced and home.environ.get("HUSKY") == "0":
        return "HUSKY=0 turns husky's hooks off. Unset it."
    if not (scripts / hook.name).is_file():
        return f"Its script is missing from {scripts}. {_INSTALL}"
    python = os.fsdecode(files.read(scripts / "python") or b"").rstrip("\n")
    if not os.access(python, os.X_OK) and not shutil.which("ticketd"):
        return f"The Python that installed it, {python}, is gone. {_INSTALL}"
    return None
