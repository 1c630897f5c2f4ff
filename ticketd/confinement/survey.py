"""Finds what the bounds are made from: checkouts, keys, sockets, tools, settings."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import ticketd
from ticketd.confinement import bounds
from ticketd.confinement.bounds import Bounds, Surroundings
from ticketd.store import known_repositories
from ticketd.store.home.home import Home
from ticketd.system import address

# Variables that name a key, or a socket that acts as the user.
_NAMING_SECRETS = (
    *("SSH_AUTH_SOCK", "GNUPGHOME", "XDG_RUNTIME_DIR", "XAUTHORITY", "KUBECONFIG"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "NETRC"),
    *("GH_CONFIG_DIR", "DOCKER_CONFIG"),
)
_SIGN_INS = {"CODEX_HOME": "auth.json", "CLAUDE_CONFIG_DIR": ".credentials.json"}
_SOCKETS = (
    *("/run/docker.sock", "/run/docker", "/run/podman", "/run/containerd", "/run/dbus"),
    *("/run/user", "/run/systemd/private", "/run/screen", "/tmp/.X11-unix"),
)
_IN_GIT_DIR = ("objects", "lfs/objects", "modules")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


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
        return _real(home.main_root / os.path.expanduser(each) for each in named)

    found = Surroundings(
        workspace=workspace,
        caches=caches,
        private=_real([*checkouts, home.common_dir, *others]),
        secrets=_real([*_keys(user, environ), *_remotes(home), *_sockets(home)]),
        borrowed=_real([*of_git, *_alternates(home.common_dir), *borrowed]),
        tools=_real([user, *_tools(environ, workspace)]),
        allow_read=allowed(home.settings.texts("allowRead")),
        allow_write=allowed(home.settings.texts("allowWrite")),
        allow_domain=home.settings.texts("allowDomain"),
        allow_env=home.settings.texts("allowEnv"),
    )
    return bounds.describe(found)


def _real(paths: Iterable[Path]) -> list[Path]:
    return [each.resolve() for each in paths if os.path.exists(each)]


def _keys(user: Path, environ: Mapping[str, str]) -> Iterator[Path]:
    yield from (user / name for name in bounds.KEYS)
    yield from filter(_has_secret, (user / name for name in bounds.SETTINGS_FILES))
    yield from (Path(environ[name]) for name in _NAMING_SECRETS if environ.get(name))
    for name, file in _SIGN_INS.items():
        if environ.get(name):
            yield Path(environ[name], file)
    yield known_repositories.folder()


def _remotes(home: Home) -> Iterator[Path]:
    """A clone fills its submodules from the user's, whose addresses may hold tokens."""
    for folder, below, _ in os.walk(home.common_dir / "modules"):
        if _has_secret(Path(folder, "config")):
            yield Path(folder, "config")
        if os.path.exists(Path(folder, "HEAD")):
            below[:] = [name for name in below if name == "modules"]


def _has_secret(file: Path) -> bool:
    with suppress(OSError):
        return bool(bounds.SECRET.search(file.read_text(errors="replace")))
    return False


def _sockets(home: Home) -> Iterator[Path]:
    yield from map(Path, _SOCKETS)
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


def _tools(environ: Mapping[str, str], workspace: Path) -> Iterator[Path]:
    """What is on PATH, with the environment that it belongs to, and ticketd itself."""
    yield from (Path(sys.prefix), Path(sys.base_prefix), Path(ticketd.__file__).parent)
    for folder in map(Path, os.get_exec_path(environ)):
        # A link that a worker has made must not decide what is opened.
        if not folder.is_absolute() or folder.is_relative_to(workspace):
            continue
        marks = (folder.parent / mark for mark in _ENVIRONMENT_MARKS)
        is_part = folder.name == ".bin" or any(map(os.path.exists, marks))
        yield folder.parent if is_part else folder
