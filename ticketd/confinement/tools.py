"""Finds the user's tools and what they need to run. No more is opened unasked.

A folder is not opened for being next to a program: `~/.cargo` and `~/.docker` each have
a `bin`, and a key beside it.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import ticketd
from ticketd.confinement.bounds import SECRET

# In the home folder: what a program on PATH finds without a link that leads there.
_INSTALLED = (
    *(".pyenv", ".rustup", ".nvm/versions", ".volta", ".sdkman/candidates"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".m2/repository"),
    *(".claude/hooks", ".codex/skills", ".agents/skills"),
)
# Also there. One stays closed if it has a `SECRET`.
_SETTINGS = (
    *(".gitconfig", ".config/git/config", ".config/git/ignore", ".tool-versions"),
    *(".config/git/attributes", ".npmrc", ".yarnrc", ".yarnrc.yml", ".condarc"),
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *(".config/mise/config.toml", ".m2/settings.xml"),
)
_FILE_IN_SETTINGS = re.compile(
    r'(?im)^\s*(?:excludesfile|attributesfile|sslcainfo|cafile|cert)\s*=\s*"?([^"\n]+)'
)
_NAMING_SETTINGS = re.compile(
    r"(?i)GIT_CONFIG_(GLOBAL|SYSTEM)|(PIP|UV)_CONFIG_FILE|NPM_CONFIG_USERCONFIG"
)
_NAMING_INSTALLED = re.compile(
    r"SSL_CERT_(FILE|DIR)|\w+_CA_(BUNDLE|CERTS)|GIT_SSL_CAINFO|PIP_CERT|(GO|PYENV_)ROOT"
    r"|(RUSTUP|JAVA|GEM)_HOME|UV_(PYTHON_INSTALL|TOOL)_DIR|(LD_LIBRARY|PKG_CONFIG)_PATH"
)
# A folder with one of these is an installation and nothing else.
_MARKS = ("pyvenv.cfg", "conda-meta", "shims", "Cellar", "go.env", "lib/jvm.cfg")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "share")
_OF_THE_SYSTEM = (Path("/usr/bin"), Path("/usr/sbin"), Path("/bin"), Path("/sbin"))


def needed(
    user: Path, environ: Mapping[str, str], writable: Sequence[Path]
) -> list[Path]:
    """`user` is the home folder."""

    def is_the_users(path: Path) -> bool:
        """A link that a worker may have made must not decide what is opened."""
        if not (path.is_absolute() and os.path.exists(path)):
            return False
        return not any(set(writable) & {name, *name.parents} for name in names_of(path))

    found = dict.fromkeys(filter(is_the_users, _by_name(user, environ)))
    left = [*map(Path, os.get_exec_path(environ)), Path(sys.executable).parent]
    seen = set(_OF_THE_SYSTEM)
    while left:
        folder = left.pop()
        if folder in seen or not is_the_users(folder):
            continue
        seen.add(folder)
        links = filter(is_the_users, _linked_programs(folder))
        programs = [name for link in links for name in names_of(link)]
        around = [*_installation(folder), *map(package, programs)]
        found |= dict.fromkeys(filter(is_the_users, around))
        left += [each.parent for each in programs if each.parent.name == "bin"]
    return list(found)


def _by_name(user: Path, environ: Mapping[str, str]) -> Iterator[Path]:
    yield Path(ticketd.__file__).parent
    yield Path("/etc/resolv.conf")  # Under WSL, it is a link into /mnt.
    yield from (user / name for name in _INSTALLED)
    yield from _named(_NAMING_INSTALLED, environ)
    settings = [user / name for name in _SETTINGS]
    for file in [*settings, *_named(_NAMING_SETTINGS, environ)]:
        text = text_of(file)
        if not SECRET.search(text):
            yield file
        for name in _FILE_IN_SETTINGS.findall(text):
            yield user / name.strip().removeprefix("~/")


def text_of(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(errors="replace")
    return ""


def names_of(path: Path) -> Iterator[Path]:
    """The path, and what it becomes as each link in it is followed."""
    yield path
    link = next(filter(os.path.islink, [*reversed(path.parents), path]), None)
    if link:
        target = link.parent / link.readlink() / path.relative_to(link)
        yield from names_of(Path(os.path.normpath(target)))


def _named(variables: re.Pattern[str], environ: Mapping[str, str]) -> Iterator[Path]:
    for name in filter(variables.fullmatch, environ):
        yield from map(Path, environ[name].split(os.pathsep))


def _installation(folder: Path) -> Iterator[Path]:
    """A folder of programs, and what belongs to them."""
    yield folder
    prefix = folder.parent
    if folder.name == ".bin" or any(os.path.exists(prefix / it) for it in _MARKS):
        yield prefix
    elif folder.name == "bin" and not os.path.exists(prefix / ".git"):
        # ~/.local/share has the data of every program, such as keyrings.
        parts = set(_BESIDE_BIN) - ({"share"} if prefix.name == ".local" else set())
        yield from (prefix / name for name in parts)


def _linked_programs(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            is_linked = entry.is_symlink() and os.path.isfile(entry)
            if is_linked and os.access(entry, os.X_OK):
                yield Path(entry)


def package(program: Path) -> Path:
    """One of Node's loads the packages around it."""
    around = (it for it in reversed(program.parents) if it.name == "node_modules")
    return next(around, program)
