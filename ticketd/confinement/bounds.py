"""The one description of what a confined program may read, write and reach."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from msgspec import Struct

SECRET = re.compile(
    r"(?i)(token|password|secret|_auth|api_?key|extraheader|notifyurl|phonekey)"
    r"\"?\s*[=:>]|://[^/\s:@]*:[^/\s@]+@"
)

# Each is pointed at a folder of the program's own.
_CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-berry",
    "PNPM_HOME": "pnpm",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GRADLE_USER_HOME": "gradle",
}
_PATH_IN_TEXT = re.compile(
    r"""(?<![\w./])(~|\$HOME|\$\{HOME\})?"?(/[^\s'"`:;,()<>|&]+)"""
)
_MOST_ADVICE = 3
_UNSIGNED = "'commit.gpgsign=false' 'tag.gpgsign=false'"
_NEEDED = re.compile(
    r"(?i)PATH|HOME|USER|LOGNAME|SHELL|PWD|TERM|TZ|LANG|LANGUAGE|LC_\w+|CI|NO_COLOR"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|\w+_CA_(BUNDLE|CERTS)|GIT_SSL_CAINFO"
    r"|XDG_(CONFIG|DATA)_HOME|(LD_LIBRARY|PKG_CONFIG|NODE)_PATH|CC|CXX|(C|CXX|LD)FLAGS"
    r"|VIRTUAL_ENV|(PYTHON|PIP_|UV_|CONDA_|PYENV_|NPM_CONFIG_|NVM_|ASDF_|MISE_)\w+"
    r"|GO(ROOT|PROXY|FLAGS|SUMDB|TOOLCHAIN)|RUSTUP_\w+|(JAVA|GEM)_HOME|SDKROOT"
    r"|GIT_(AUTHOR|COMMITTER)_\w+|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)"
    r"|TICKETD_(ROLE|ORDER|WORK|CHECKOUT|FIT)|CT_(MODE|HOME)"
)


class Access(StrEnum):
    HIDDEN = "hidden"
    READ = "read"
    WRITE = "write"


class Bounds(Struct, frozen=True):
    """The rule of the deepest path decides. What has none may be read, not written."""

    rules: Mapping[Path, Access]  # Parents come before what is in them.
    domains: tuple[str, ...] = ()  # For a worker. The set-up and the check reach all.
    variables: Mapping[str, str] = {}  # To be set for the commands, not for their host.
    passed: tuple[str, ...] = ()  # Patterns for more names of the user's environment.

    def paths(self, access: Access) -> list[Path]:
        return [path for path, each in self.rules.items() if each == access]

    def access(self, path: Path) -> Access:
        ruled = (each for each in (path, *path.parents) if each in self.rules)
        return next((self.rules[each] for each in ruled), Access.READ)

    @property
    def reopened(self) -> list[Path]:
        """What may be read although it lies in something hidden."""
        readable = self.paths(Access.READ)
        return [each for each in readable if self.access(each.parent) == Access.HIDDEN]

    def closed_in(self, text: str, environ: Mapping[str, str]) -> Iterator[Path]:
        """The paths that a command or its output names, and that exist only outside."""
        for in_home, name in dict.fromkeys(_PATH_IN_TEXT.findall(text)):
            start = environ.get("HOME", "") if in_home else ""
            path = Path(os.path.normpath(start + name.rstrip(".")))
            if os.path.exists(path) and self.access(path) == Access.HIDDEN:
                yield path

    def advice(self, output: str, environ: Mapping[str, str]) -> str:
        """For a command that has failed. To it, what is closed only seemed missing."""
        searched = (environ.get(name, "") for name in ("PYTHONPATH", "NODE_PATH"))
        closed = self.closed_in(" ".join([output, *searched]), environ)
        return "\n".join(
            f"The sandbox closes {path}. The user can open it:"
            f" git config --add ticketd.allowRead {shlex.quote(str(path))}"
            for path in islice(closed, _MOST_ADVICE)
        )

    def passes(self, name: str, value: str) -> bool:
        """Whether a confined command gets this variable of the user's."""
        if any(fnmatchcase(name, pattern) for pattern in self.passed):
            return True
        return bool(_NEEDED.fullmatch(name)) and not SECRET.search(f"{name}={value}")

    def environment(self, environ: Mapping[str, str]) -> dict[str, str]:
        kept = {name: each for name, each in environ.items() if self.passes(name, each)}
        return {**kept, **self.variables}


class Surroundings(Struct, frozen=True, kw_only=True):
    """What is on this machine. The paths exist. Only `aliases` have links in them."""

    workspace: Path
    caches: Path
    private: Sequence[Path] = ()  # The user's folders, and others' workspaces.
    secrets: Sequence[Path] = ()  # The user's keys, ticketd's state, and sockets.
    borrowed: Sequence[Path] = ()  # What a clone needs of those, such as the objects.
    tools: Sequence[Path] = ()
    aliases: Mapping[Path, Path] = {}  # Other names of what is opened, to the real one.
    allow_read: Sequence[Path] = ()
    allow_write: Sequence[Path] = ()
    allow_domain: Sequence[str] = ()
    allow_env: Sequence[str] = ()


def describe(found: Surroundings) -> Bounds:
    writable = [*found.allow_write, found.workspace, found.caches]
    tools = [each for each in found.tools if not _is_in(each, writable)]
    # Of two rows that name one path, the later decides.
    rows = (
        (Access.READ, [*tools, *found.borrowed]),
        (Access.HIDDEN, [*found.private, *found.secrets]),
        (Access.READ, found.allow_read),
        (Access.WRITE, writable),
    )
    rules = {path: access for access, paths in rows for path in paths}
    closed = [path for path, access in rules.items() if access == Access.HIDDEN]
    for alias, real in found.aliases.items():
        # A link vanishes with its folder. What is closed must not show by its name.
        is_lost = Bounds(rules).access(alias) == Access.HIDDEN
        if is_lost and not any(each.is_relative_to(real) for each in closed):
            rules[alias] = Access.WRITE if real in writable else Access.READ
    variables = {name: str(found.caches / each) for name, each in _CACHES.items()}
    variables["GIT_CONFIG_PARAMETERS"] = _UNSIGNED
    domains, passed = tuple(found.allow_domain), tuple(found.allow_env)
    return Bounds(_without_repeats(rules), domains, variables, passed)


def _is_in(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(each) for each in folders)


def _without_repeats(rules: Mapping[Path, Access]) -> dict[Path, Access]:
    """Sorted, and without a rule that only says again what one above it says."""
    kept: dict[Path, Access] = {}
    for path, access in sorted(rules.items()):
        above = next((kept[each] for each in path.parents if each in kept), None)
        if access != above or access == Access.WRITE:
            kept[path] = access
    return kept
