"""The one description of what a confined program may read, write and reach."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

# In the user's home folder.
KEYS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".pki"),
    *(".netrc", ".git-credentials", ".git-credential-cache", ".cache/git/credential"),
    *(".config/git/credentials", ".config/gh", ".config/glab-cli", ".config/hub"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".config/containers"),
    *(".terraform.d", ".vault-token", ".config/op", ".config/sops", ".config/rclone"),
    *(".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".local/share/uv/credentials", ".config/pypoetry/auth.toml", ".pgpass"),
    *(".my.cnf", ".cache/huggingface/token", ".env", ".bash_history", ".zsh_history"),
    *(".claude.json", ".claude/.credentials.json", ".codex/auth.json"),
    *(".gemini/oauth_creds.json", ".gemini/.env", ".Xauthority", ".mozilla"),
    *(".config/google-chrome", ".config/chromium", "Library/Keychains"),
    *("Library/Cookies", "Library/Application Support/Google/Chrome"),
)
# Also there. Tools need these, so one is hidden only if it has a `SECRET`.
SETTINGS_FILES = (
    *(".gitconfig", ".config/git/config", ".npmrc", ".yarnrc.yml", ".m2/settings.xml"),
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *(".gradle/gradle.properties", ".bashrc", ".zshrc", ".profile", ".zshenv"),
    *(".bash_profile", ".zprofile", ".claude/settings.json", ".codex/config.toml"),
)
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

    def passes(self, name: str, value: str) -> bool:
        """Whether a confined command gets this variable of the user's."""
        if any(fnmatchcase(name, pattern) for pattern in self.passed):
            return True
        return bool(_NEEDED.fullmatch(name)) and not SECRET.search(f"{name}={value}")

    def environment(self, environ: Mapping[str, str]) -> dict[str, str]:
        kept = {name: each for name, each in environ.items() if self.passes(name, each)}
        return {**kept, **self.variables}


class Surroundings(Struct, frozen=True, kw_only=True):
    """What is on this machine. The paths exist, and have no symbolic link in them."""

    workspace: Path
    caches: Path
    private: Sequence[Path] = ()  # The user's checkouts, and others' workspaces.
    secrets: Sequence[Path] = ()  # The user's keys, ticketd's state, and sockets.
    borrowed: Sequence[Path] = ()  # What a clone needs of those, such as the objects.
    tools: Sequence[Path] = ()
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
    variables = {name: str(found.caches / each) for name, each in _CACHES.items()}
    variables["GIT_CONFIG_PARAMETERS"] = _UNSIGNED
    domains, passed = tuple(found.allow_domain), tuple(found.allow_env)
    return Bounds(_without_repeats(rules), domains, variables, passed)


def _is_in(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(each) for each in folders)


def _without_repeats(rules: Mapping[Path, Access]) -> dict[Path, Access]:
    """Sorted. What lies in something hidden is not hidden again."""
    kept: dict[Path, Access] = {}
    for path, access in sorted(rules.items()):
        if access != Access.HIDDEN or Bounds(kept).access(path) != Access.HIDDEN:
            kept[path] = access
    return kept
