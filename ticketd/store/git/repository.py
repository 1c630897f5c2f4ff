"""The repository that git itself would act on here, bare or not.

Unlike `Home`, it ignores CT_HOME and honours what git tells its hooks: a hook judges
the commit that is being made.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from ticketd.errors import BadInput, Unreadable, bad_input
from ticketd.protocol import config
from ticketd.protocol.config import Config
from ticketd.protocol.vocabulary import EN, ZH
from ticketd.store import files
from ticketd.store.checkout import CONTROL_TOWER_FOLDER, config_of, folder_in
from ticketd.store.git import config as git_config
from ticketd.store.git import libgit2, objects, program, walks
from ticketd.store.git.objects import Diff, GitProgram
from ticketd.store.settings import Settings

_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Repository(Struct, frozen=True, dict=True):
    root: Path  # The work tree or, without one, the git directory.
    git_dir: Path
    env: Mapping[str, str]
    libgit2: bool = False

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        return program.run(self.root, *args, stdin=stdin, env=self.env)

    def ids(self, *args: str) -> list[str]:
        return self.run(*args).decode().split()

    @cached_property
    def history(self) -> GitProgram:
        return GitProgram(self.root, self.env, in_process=self.libgit2)

    @cached_property
    def common_dir(self) -> Path:
        return libgit2.common_dir(self.git_dir)

    @cached_property
    def shape(self) -> str:
        return walks.tip_at(self.root, self.git_dir, "HEAD", self.env).shape

    @cached_property
    def settings(self) -> Settings:
        # Left to find the repository itself, git may distrust it (safe.directory,
        # safe.bareRepository) and skip its settings without a word.
        return git_config.settings(self.root, {"GIT_DIR": str(self.git_dir)})

    @cached_property
    def folders(self) -> tuple[str, ...]:
        """Without a setting, both usual names: history may have used either."""
        if setting := self.settings.text("dir"):
            return (folder_in(self.root, setting),)
        return (CONTROL_TOWER_FOLDER, "workorders")

    def config(self, folder: str, tip: str | None) -> Config:
        """From the working file or, if the folder is not checked out, from `tip`.

        A broken file gives the defaults, which turn no rule off.
        """
        language = ZH if folder == CONTROL_TOWER_FOLDER else EN
        try:
            if self.root != self.git_dir and (self.root / folder).is_dir():
                return config_of(self.root / folder)
            data = None
            if tip:
                data = self.history.blobs([f"{tip}:{folder}/{config.FILE}"])[0]
            return config.parse(config.values_of(data) if data else {}, {}, language)
        except Unreadable:
            return Config(language)

    def commits(self, names: Sequence[str]) -> list[str]:
        """The IDs of those names that lead to a commit which this repository has."""
        if not names:
            return []
        asked = "".join(f"{name}^{{commit}}\n" for name in names).encode()
        found = self.run("cat-file", "--batch-check=%(objectname)", stdin=asked)
        return [line for line in found.decode().splitlines() if " " not in line]

    def tips(self, *selections: str) -> list[str]:
        """The commits that options of rev-list, such as `--all`, select."""
        return self.ids("rev-list", "--no-walk", *selections)

    def has_unpushed(self, tips: Sequence[str]) -> bool:
        return bool(self.ids("rev-list", "-1", *tips, "--not", "--remotes"))

    def is_shallow(self) -> bool:
        return self.ids("rev-parse", "--is-shallow-repository") == ["true"]

    def with_line(self, line: str) -> list[str]:
        """The commits, on any branch or in a reflog, with this line in the message."""
        return self.ids("rev-list", "--all", "--reflog", f"--grep=^{line}$")

    def range(self, text: str) -> tuple[list[str], list[str]]:
        """The commits to walk from, and those to stop at."""
        found = self._ends(text)
        include = self.commits([each for each in found if each[0] != "^"])
        if not include:
            hint = (
                "Give a revision or a range, such as origin/main..HEAD. A shallow clone"
                " may need: git fetch --unshallow"
            )
            raise bad_input(f"{text!r} names no commits here.", hint)
        return include, self.commits([each[1:] for each in found if each[0] == "^"])

    def _ends(self, revisions: str) -> list[str]:
        """Object IDs, with ^ before those that are excluded."""
        if not revisions or revisions.startswith("-"):
            return []
        done = program.attempt(self.root, "rev-parse", revisions, "--", env=self.env)
        if done.returncode:
            return []
        return done.stdout.decode(errors="replace").split()[:-1]

    def staged(self, commit: str | None) -> Diff:
        """From a commit to the index that is being committed."""
        start = commit or self.ids("hash-object", "-t", "tree", "--stdin")[0]
        options = ("--cached", "--ita-invisible-in-index", "--diff-filter=u")
        raw = self.run("diff-index", *options, *objects.RAW, start, "--", *self.folders)
        return objects.read_raw(raw)[0]

    def staged_names(self, folder: str) -> list[str]:
        listed = program.fields(self.run("ls-files", "-z", "--", f"{folder}/"))
        paths = (path.rpartition("/") for path in listed)
        return [name for directory, _, name in paths if directory == folder]

    def merging(self) -> list[str]:
        """The other parents of the commit that is being made."""
        written = (files.read(self.git_dir / "MERGE_HEAD") or b"").decode().split()
        return self.commits(written)

    def smudged(self, path: str, blob: str) -> bytes | None:
        """The blob as it would be checked out: a filter may have encrypted it."""
        done = program.attempt(
            self.root, "cat-file", "--filters", f"--path={path}", blob, env=self.env
        )
        return None if done.returncode else done.stdout


def open_repository(
    directory: Path, environ: Mapping[str, str] = os.environ, libgit2: bool = False
) -> Repository:
    env = {
        name: str((directory / environ[name]).absolute())
        for name in _LOCATION
        if environ.get(name)
    }
    asked = ("rev-parse", "--absolute-git-dir", "--is-inside-work-tree", "--show-cdup")
    done = program.attempt(directory, *asked, env=env)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise BadInput(
            "no-repository",
            f"{directory.absolute()} is not in a git repository that can be used:"
            f" {said}",
        )
    git_dir, inside, *up = os.fsdecode(done.stdout).split("\n")
    root = (directory / up[0]).resolve() if inside == "true" else Path(git_dir)
    return Repository(root, Path(git_dir), env, libgit2)
