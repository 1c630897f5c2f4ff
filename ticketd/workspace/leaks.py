"""The ways by which code in a clone could load the user's checkout in place of its own.

With a set-up, the environment is turned away from the checkout. What still leads there
is a failure, since a check would then vouch for the wrong files.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from msgspec.structs import replace

from ticketd.errors import bad_input
from ticketd.protocol.printed import Printed
from ticketd.store.home.home import Home
from ticketd.system import processes
from ticketd.workspace import places
from ticketd.workspace.runner import Failure, Runner

_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH")
# Git sets these for its hooks. They would point a clone's git at the user's repository.
_GIT_PLACES = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY|CONFIG)"
)
_BIN = "Scripts" if os.name == "nt" else "bin"
_PIP = (
    "--setup \"sh -c 'python3 -m venv .venv && .venv/bin/pip install -e . pytest'\""
    ' or --setup "uv sync"'
)
# For any Python 3: where it looks for modules, and its editable installs.
_PROBE = """
import glob, json, os, sys
notes = [note for path in sys.path if path for note in
         glob.glob(os.path.join(glob.escape(path), "*.dist-info", "direct_url.json"))]
urls = [json.load(open(note, encoding="utf-8")) for note in notes]
urls = [each["url"] for each in urls if each.get("dir_info", {}).get("editable")]
own = (sys.prefix, sys.base_prefix)
print(json.dumps([[p for p in sys.path if p and not p.startswith(own)], urls]))
"""


def environment(
    home: Home, environ: Mapping[str, str], directory: Path, has_setup: bool
) -> dict[str, str]:
    """For a program in the clone at `directory`."""
    found = {key: environ[key] for key in environ if not _GIT_PLACES.fullmatch(key)}
    found |= {"PWD": str(directory), "TICKETD_CHECKOUT": str(home.main_root)}
    if not has_setup:
        return found
    found.pop("VIRTUAL_ENV", None)  # Else `uv pip` would install into the user's.
    own = directory / ".venv" / _BIN
    found["PATH"] = os.pathsep.join([str(own), *os.get_exec_path(found)])
    for name in _SEARCH_PATHS:
        if name in found:
            entries = found[name].split(os.pathsep)
            moved = (_moved(home, entry, directory) for entry in entries)
            found[name] = os.pathsep.join(moved)
    return found


def search_paths(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: environ[name] for name in ("PATH", *_SEARCH_PATHS) if name in environ}


def for_host(home: Home, environ: Mapping[str, str], directory: Path) -> dict[str, str]:
    """A host starts programs outside its sandbox, so none may come from the clone."""
    found = environment(home, environ, directory, has_setup=False)
    for name, value in search_paths(found).items():
        found[name] = os.pathsep.join(filter(os.path.isabs, value.split(os.pathsep)))
    return found


def _moved(home: Home, entry: str, directory: Path) -> str:
    if not _is_the_users(home, entry):
        return entry
    return str(directory / Path(entry).resolve().relative_to(home.main_root))


def _is_the_users(home: Home, path: str | Path) -> bool:
    return os.path.isabs(path) and Path(path).resolve().is_relative_to(home.main_root)


def require_apart(home: Home, setup: Sequence[str]) -> None:
    """Refuses what would mix the clones up with the user's checkout or environment."""
    if _is_the_users(home, places.root(home)):
        raise bad_input(
            f"The workspaces would be inside your checkout, in {places.root(home)}.",
            "Choose a folder outside it: git config ticketd.workspaces FOLDER",
        )
    line = shlex.join(setup)
    installs = re.search(r"\bpip3? install\b.* (-e|--editable)\b", line)
    if installs and not re.search(r"venv|virtualenv|\buv pip|--prefix|--target", line):
        raise bad_input(
            "This set-up would point your own Python environment at a workspace.",
            f"Give each its own: {_PIP}",
        )


def closed(
    home: Home, runner: Runner, command: Sequence[str], has_setup: bool
) -> tuple[Runner, list[str]] | Failure:
    """The runner and the words for a check that cannot reach the user's checkout."""
    for name in _SEARCH_PATHS:
        entries = runner.environ.get(name, "").split(os.pathsep)
        if any(_is_the_users(home, entry) for entry in entries):
            cure = "--setup, even `--setup true`, points it at the clean checkout"
            return _leak(name, f"Any {cure}. So does a relative path.")
    if folder := _linked_packages(home, runner.directory):
        return _leak(f"{folder}, above the check's folder", 'Add: --setup "npm ci"')
    program = processes.find_program(command[0], runner.directory, runner.environ)
    words = [program or command[0], *command[1:]]
    leaking = {each: None for each in _pythons(runner) if _leaks(home, runner, each)}
    if has_setup:
        runner = _without_environments(runner, list(leaking))
    needed = [*_interpreter(program), *_pythons(runner)[:1]]
    for python in needed:
        is_probed = python in _pythons(runner)
        if python in leaking or (not is_probed and _leaks(home, runner, python)):
            return _leak(f"an editable install in {python}", f"Add: {_PIP}")
    return runner, words


def _leak(way: str, cure: str) -> Failure:
    cause = "the check would load the files of your checkout, not those of the commit"
    return Failure(cause, Printed(f"The cause is {way}. {cure}"), could_not_run=True)


def _pythons(runner: Runner) -> list[str]:
    """The one of each folder on PATH, up to the first that is no virtual one."""
    found = []
    for folder in dict.fromkeys(os.get_exec_path(runner.environ)):
        names = (os.path.join(folder, name) for name in ("python", "python3"))
        programs = (processes.find_program(name, runner.directory) for name in names)
        if python := next(filter(None, programs), None):
            found.append(python)
            if not _is_virtual(python):
                break
    return found


def _is_virtual(python: str) -> bool:
    return (Path(python).parent.parent / "pyvenv.cfg").exists()


def _without_environments(runner: Runner, pythons: Sequence[str]) -> Runner:
    """Else a tool that the set-up has not installed would be taken from one of them."""
    gone = {Path(python).parent for python in pythons if _is_virtual(python)}
    path = [each for each in os.get_exec_path(runner.environ) if Path(each) not in gone]
    return replace(runner, environ={**runner.environ, "PATH": os.pathsep.join(path)})


def _interpreter(program: str | None) -> list[str]:
    """The Python that the program is, or that its first line names."""
    if program is None:
        return []
    if Path(program).name.startswith("python"):
        return [program]
    with open(program, "rb") as file:
        found = re.match(rb"#!(/\S*/python[\d.]*)\s", file.read(512))
    return [os.fsdecode(found[1])] if found and os.path.exists(found[1]) else []


def _leaks(home: Home, runner: Runner, python: str) -> bool:
    done = runner.capture([python, "-c", _PROBE])
    if done.returncode:
        return False
    try:
        paths, urls = json.loads(done.stdout.splitlines()[-1])
    except (ValueError, IndexError):  # It is no Python.
        return False
    paths += [url2pathname(urlsplit(url).path) for url in urls]
    return any(_is_the_users(home, path) for path in paths)


def _linked_packages(home: Home, directory: Path) -> Path | None:
    """Node looks for a package in each folder above, unless it has found it."""
    for parent in directory.parents:
        folder = parent / "node_modules"
        for package in _packages(folder):
            is_hidden = (directory / package.relative_to(parent)).exists()
            if _is_the_users(home, package) and not is_hidden:
                return folder
    return None


def _packages(folder: Path) -> Iterator[Path]:
    yield from folder.glob("[!@.]*")
    yield from folder.glob("@*/*")
