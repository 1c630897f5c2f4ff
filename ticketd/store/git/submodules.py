"""Fills a clone's submodules from the user's copies, and keeps what is committed there.

`Stores` says where this machine has a submodule's commits.
"""

import os
from pathlib import Path

from msgspec import Struct

from ticketd.store.git import clones, cloning, program
from ticketd.store.git.clones import NO_HOOKS, Clone

_UPDATE = ("submodule", "--quiet", "update", "--init", "--checkout", "--")


class Stores(Struct, frozen=True):
    """Of one repository, whose submodules lie below each of these."""

    checkout: Path  # The user's.
    git_dir: Path  # The user's.
    spare: Path  # For a submodule that the user has not filled.

    def below(self, name: str, path: str) -> "Stores":
        git_dir = self.checkout / path / ".git"
        if not git_dir.is_dir():
            git_dir = self.git_dir / "modules" / name
        return Stores(self.checkout / path, git_dir, self.spare / "modules" / name)

    @property
    def present(self) -> list[Path]:
        return [each for each in (self.git_dir, self.spare) if (each / "HEAD").exists()]


def declared(clone: Clone) -> dict[str, str]:
    """The submodules' paths, by name. One that leads outside is left out."""
    if not (clone.path / ".gitmodules").is_file():
        return {}
    asked = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")
    found, root = {}, clone.path.resolve()
    for entry in program.fields(clone.attempt(*asked).stdout):
        key, _, path = entry.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        is_link = os.path.realpath(root / path) != str(root / path)
        if _stays_inside(name) and _stays_inside(path) and not is_link:
            found[name] = path
    return found


def _stays_inside(path: str) -> bool:
    parts = Path(path).parts
    return bool(parts) and not Path(path).anchor and ".." not in parts


def fill(clone: Clone, stores: Stores) -> list[str]:
    """Returns the paths of those that could not be filled."""
    failed = []
    for name, path in declared(clone).items():
        if not (clone.path / path).is_dir():
            continue
        below = stores.below(name, path)
        if _fill_one(clone, name, path, stores):
            failed += [f"{path}/{each}" for each in fill(clone.inside(path), below)]
        else:
            failed.append(path)
    return failed


def _fill_one(clone: Clone, name: str, path: str, stores: Stores) -> bool:
    sources = [
        ("-c", "protocol.file.allow=always", "-c", f"submodule.{name}.url={store}")
        for store in stores.below(name, path).present
    ]
    inner = clone.inside(path)
    for source in [*sources, _as_the_user_would(name, stores)]:
        if source and inner.git_dir.exists():
            # Once it is cloned, git fetches from its own remote alone.
            inner.attempt("config", "remote.origin.url", source[-1].partition("=")[2])
        if not clone.attempt(*NO_HOOKS, *source, *_UPDATE, path).returncode:
            if inner.git_dir.exists():
                _prepare_for_commits(clone, inner)
            return True
    return False


def _as_the_user_would(name: str, stores: Stores) -> tuple[str, ...]:
    """The address that the user has set, else the committed one, made absolute."""
    if not stores.checkout.is_dir():
        return ()

    def setting(*asked: str) -> str:
        found = program.attempt(stores.checkout, "config", *asked).stdout
        return os.fsdecode(found).strip()

    key = f"submodule.{name}.url"
    url = setting(key) or setting("--file", ".gitmodules", key)
    if url.startswith(("./", "../")):
        origin = setting("remote.origin.url") or stores.checkout.as_posix()
        while url.startswith("../"):
            origin, url = origin.rstrip("/").rpartition("/")[0], url.removeprefix("../")
        url = f"{origin}/{url.removeprefix('./')}"
    return ("-c", f"{key}={url}") if url else ()


def _prepare_for_commits(clone: Clone, inner: Clone) -> None:
    identity = clone.attempt("config", "-z", "--get-regexp", r"^user\.").stdout
    for entry in program.fields(identity):
        inner.run("config", *entry.split("\n", 1))
    inner.run("config", "remote.origin.pushurl", cloning.NOWHERE)


def keep(clone: Clone, stores: Stores, order_id: str) -> None:
    """Fetches the commits that were made in the submodules, so that they outlast it."""
    for name, path in declared(clone).items():
        inner, below = clone.inside(path), stores.below(name, path)
        if not inner.git_dir.exists():
            continue
        if tips := inner.tips("--remotes"):
            if not below.present:
                below.spare.mkdir(parents=True, exist_ok=True)
                program.run(below.spare, "init", "--quiet", "--bare", "--template=")
            store = below.present[0]
            clones.keep(store, inner, tips, order_id)
            cloning.keep_large_files(clone.git_dir / "modules" / name, store)
        keep(inner, below, order_id)
