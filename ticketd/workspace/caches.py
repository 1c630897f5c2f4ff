"""The package caches of confined clones.

A worker's code could plant a package in a cache that it shares. So each clone begins
with a copy of what the trial on the base has downloaded, and that goes with the clone.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from ticketd.store.repo import Repo
from ticketd.workspace import leftovers, places


def of(repo: Repo, directory: Path) -> Path:
    return places.root(repo) / "caches" / directory.name.removesuffix(".new")


def begin(repo: Repo, directory: Path) -> None:
    remove(repo, directory)
    with suppress(OSError):  # What is missing is downloaded.
        shutil.copytree(_of_base(repo), of(repo, directory), symlinks=True)


def keep_as_base(repo: Repo, directory: Path) -> None:
    leftovers.remove(_of_base(repo))
    with suppress(OSError):  # Another `work` may have come first.
        of(repo, directory).rename(_of_base(repo))


def remove(repo: Repo, directory: Path) -> None:
    leftovers.remove(of(repo, directory))


def _of_base(repo: Repo) -> Path:
    return of(repo, Path("base"))
