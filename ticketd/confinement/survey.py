"""Finds what the bounds are made from: the user's folders, keys and sockets."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ticketd.confinement import bounds, tools
from ticketd.confinement.bounds import Bounds, Surroundings
from ticketd.store import known_repositories
from ticketd.store.home.home import Home
from ticketd.system import address

# All else at the root is closed: homes, other disks, and folders such as /srv.
_SYSTEM = (
    *("bin", "boot", "dev", "etc", "gnu", "lib", "lib32", "lib64", "libx32", "nix"),
    *("opt", "proc", "run", "sbin", "snap", "sys", "tmp", "usr", "var"),
    *("Applications", "Library", "System", "private"),
)
# Variables that name a key, or a socket that acts as the user, wherever that is.
_NAMING_SECRETS = (
    *("SSH_AUTH_SOCK", "GNUPGHOME", "XDG_RUNTIME_DIR", "XAUTHORITY", "KUBECONFIG"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "NETRC"),
    *("GH_CONFIG_DIR", "DOCKER_CONFIG", "CODEX_HOME", "CLAUDE_CONFIG_DIR"),
)
_OF_SERVICES = (
    *("/run/docker.sock", "/run/docker", "/run/podman", "/run/containerd", "/run/dbus"),
    *("/run/user", "/run/systemd/private", "/run/screen", "/tmp/.X11-unix"),
    *("/run/secrets", "/run/credentials", "/run/media"),
)
_IN_GIT_DIR = ("objects", "lfs/objects", "modules")


def bounds_of(
    home: Home,
    workspace: Path,
    caches: Path,
    environ: Mapping[str, str],
    others: Sequence[Path] = (),
    borrowed: Sequence[Path] = (),
) -> Bounds:
    """`others` are more folders to hide, and `borrowed` what may be read in them."""
    user = Path(environ.get("HOME") or Path.home())
    checkouts = [home.main_root, *(each.root for each in home.worktrees)]
    of_git = [home.common_dir / name for name in _IN_GIT_DIR]

    def allowed(named: Sequence[str]) -> list[Path]:
        return [home.main_root / os.path.expanduser(each) for each in named]

    readable = allowed(home.settings.texts("allowRead"))
    writable = allowed(home.settings.texts("allowWrite"))
    lent = [*of_git, *_alternates(home.common_dir), *borrowed]
    installed = tools.needed(user, environ, [workspace, *_real(writable)])
    found = Surroundings(
        workspace=workspace,
        caches=caches,
        private=_real([*_users_folders(user), *checkouts, home.common_dir, *others]),
        secrets=_real([*_keys(environ), *_remotes(home), *_sockets(home)]),
        borrowed=_real(lent),
        tools=_real(installed),
        aliases=_aliases([*installed, *lent, *readable, *writable]),
        allow_read=_real(readable),
        allow_write=_real(writable),
        allow_domain=home.settings.texts("allowDomain"),
        allow_env=home.settings.texts("allowEnv"),
    )
    return bounds.describe(found)


def _real(paths: Iterable[Path]) -> list[Path]:
    return [each.resolve() for each in paths if os.path.exists(each)]


def _aliases(paths: Iterable[Path]) -> dict[Path, Path]:
    found: dict[Path, Path] = {}
    for path in filter(os.path.exists, paths):
        *others, _ = tools.names_of(Path(os.path.normpath(path)))
        found |= dict.fromkeys(others, path.resolve())
    return dict(sorted(found.items()))


def _users_folders(user: Path) -> Iterator[Path]:
    if user.parents:  # A container may have the root for a home.
        yield user
    at_the_root = Path("/").iterdir()
    yield from (it for it in at_the_root if not (it.name in _SYSTEM or it.is_symlink()))


def _keys(environ: Mapping[str, str]) -> Iterator[Path]:
    yield from (Path(environ[name]) for name in _NAMING_SECRETS if environ.get(name))
    yield known_repositories.folder()


def _remotes(home: Home) -> Iterator[Path]:
    """A clone fills its submodules from the user's, whose addresses may hold tokens."""
    for folder, below, _ in os.walk(home.common_dir / "modules"):
        if bounds.SECRET.search(tools.text_of(Path(folder, "config"))):
            yield Path(folder, "config")
        if os.path.exists(Path(folder, "HEAD")):
            below[:] = [name for name in below if name == "modules"]


def _sockets(home: Home) -> Iterator[Path]:
    yield from map(Path, _OF_SERVICES)
    if daemon := address.unix_socket(home.common_dir):
        # Made now, since only what exists can be hidden.
        daemon.path.parent.mkdir(mode=0o700, exist_ok=True)
        yield daemon.path.parent
    if sys.platform != "win32":
        yield Path(f"/tmp/tmux-{os.getuid()}")


def _alternates(common_dir: Path) -> list[Path]:
    objects = common_dir / "objects"
    with suppress(OSError):
        listed = os.fsdecode((objects / "info" / "alternates").read_bytes())
        return [objects / line for line in listed.splitlines() if line]
    return []
