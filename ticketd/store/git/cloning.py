"""Makes a clone that borrows the repository's objects, and commits as the user does.

It gets their identity, filters, hooks and tags. It gets no remote and no credentials.
"""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from ticketd.store.git import checkouts, program
from ticketd.store.git.clones import Clone
from ticketd.store.repo import Repo
from ticketd.system import disk

TRAILER = "Work-Order"
_LENT_SETTINGS = re.compile(
    r"(user|author|committer|gpg|commit|tag|filter|merge|diff|i18n|hooks?|secrets)\..*"
    r"|core\.(autocrlf|eol|safecrlf|hookspath|excludesfile|attributesfile|longpaths"
    r"|whitespace|commentchar)|lfs\.fetch(in|ex)clude"
)
_LENT_FILES = ("info/exclude", "info/attributes", "shallow", "hooks", "git-crypt")
_OWN_SETTINGS = "ticketd.config"
_OWN_HOOKS = "naming-hooks"  # Not ticketd-hooks, which the hooks of `init` call.
_NAMING_HOOK = "prepare-commit-msg"  # Unlike commit-msg, --no-verify does not skip it.
NOWHERE = "ticketd-allows-no-push"


def make(repo: Repo, clone: Clone, branch: str) -> None:
    """In an empty folder. The clone is on `branch`, which has no commit yet."""
    listed = program.fields(
        program.run(checkouts.main_root(repo), "config", "--list", "-z")
    )
    settings = [_setting(entry) for entry in listed]
    algorithm = dict(settings).get("extensions.objectformat", "sha1")
    asked = ("-c", "init.defaultRefFormat=files", "init", "--quiet", "--template=")
    clone.run(*asked, f"--object-format={algorithm}", f"--initial-branch={branch}")
    for name in _LENT_FILES:
        _copy(repo.common_dir / name, clone.git_dir / name)
    # One file, since a project may have thousands. Builds take their version from them.
    asked_tags = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    tags = program.run(checkouts.main_root(repo), *asked_tags)
    (clone.git_dir / "packed-refs").write_bytes(tags)
    lent = [each for each in settings if _LENT_SETTINGS.fullmatch(each[0])]
    own = [("lfs.skipdownloaderrors", "true"), ("include.path", _OWN_SETTINGS)]
    if storage := dict(settings).get("lfs.storage"):
        own.append(("lfs.storage", str(repo.common_dir / storage)))
    add_settings(clone.git_dir / "config", [*lent, *_promisors(dict(settings)), *own])
    connect(repo, clone)


def connect(repo: Repo, clone: Clone) -> None:
    """Repeating it mends a clone whose repository has moved."""
    objects = os.fsencode((repo.common_dir / "objects").as_posix())
    disk.replace(clone.place(".git/objects/info/alternates"), objects + b"\n")


def _setting(entry: str) -> tuple[str, str]:
    name, has_value, value = entry.partition("\n")
    return name, value if has_value else "true"


def _promisors(settings: dict[str, str]) -> list[tuple[str, str]]:
    """A partial clone has to fetch the files that it lacks."""
    found = []
    for name, value in settings.items():
        remote = name.removesuffix(".promisor")
        if remote != name and value == "true":
            url = settings.get(f"{remote}.url", "")
            found += [(name, value), (f"{remote}.url", url)]
            found.append((f"{remote}.pushurl", NOWHERE))
    return found


def add_settings(file: Path, settings: Iterable[tuple[str, str]]) -> None:
    """As `git config --add` would, without a process for each."""
    lines = []
    for name, value in settings:
        section, *middle, key = name.split(".")
        subsection = f" {_quoted('.'.join(middle))}" if middle else ""
        lines.append(f"[{section}{subsection}]\n\t{key} = {_quoted(value)}\n")
    with file.open("ab") as config:
        config.write(os.fsencode("".join(lines)))


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, ignore=_unusable)
    elif source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)


def _unusable(folder: str, names: list[str]) -> list[str]:
    dangling = [name for name in names if not Path(folder, name).exists()]
    return [*dangling, *(name for name in names if name.endswith(".sample"))]


def users_hooks(repo: Repo) -> Path:
    """Their folder, as git names it: from the checkout, unless it is absolute."""
    asked = ("rev-parse", "--git-path", "hooks")
    return Path(
        os.fsdecode(program.run(checkouts.main_root(repo), *asked)).rstrip("\n")
    )


def lend_hooks(repo: Repo, clone: Clone) -> Path:
    """Makes the user's hooks the clone's, and returns their folder.

    A hook manager may keep them in a folder of the checkout that is not committed.
    """
    clone.place(f".git/{_OWN_SETTINGS}").unlink(missing_ok=True)
    [named] = clone.lines("rev-parse", "--git-path", "hooks")
    folder = clone.path / named
    is_lacking = not folder.exists() and folder.resolve().is_relative_to(clone.path)
    # A worker could name any folder of the checkout, and so get a copy of it.
    if is_lacking and Path(named) == users_hooks(repo):
        _copy(checkouts.main_root(repo) / named, folder)
    return folder


def name_commits(clone: Clone, hooks: Path, order_id: str) -> None:
    """Gives each commit a trailer, by hooks that go on to call those in `hooks`."""
    own = clone.place(f".git/{_OWN_HOOKS}")
    shutil.rmtree(own, ignore_errors=True)
    own.mkdir()
    trailer = shlex.quote(f"{TRAILER}: {order_id}")
    naming = "git interpret-trailers --in-place --if-exists doNothing --trailer"
    scripts = {_NAMING_HOOK: f'{naming} {trailer} "$1"\n'}
    for hook in hooks.glob("*"):
        if hook.is_file() and os.access(hook, os.X_OK):
            call = f'exec {shlex.quote(hook.as_posix())} "$@"\n'
            scripts[hook.name] = scripts.get(hook.name, "") + call
    for name, script in scripts.items():
        (own / name).write_bytes(os.fsencode(f"#!/bin/sh\n{script}"))
        (own / name).chmod(0o755)
    settings = clone.place(f".git/{_OWN_SETTINGS}")
    add_settings(settings, [("core.hooksPath", own.as_posix())])


def keep_large_files(source_git_dir: Path, git_dir: Path) -> None:
    """Copies the LFS objects that only the source has. A fetch does not bring them."""
    for file in source_git_dir.glob("lfs/objects/??/??/*"):
        target = git_dir / file.relative_to(source_git_dir)
        if target.exists() or not file.is_file():
            continue
        with file.open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != file.name:
                continue
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f"{target.name}.{os.urandom(4).hex()}")
        shutil.copyfile(file, partial)
        partial.replace(target)
