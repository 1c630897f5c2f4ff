"""Git's configuration."""

from collections.abc import Mapping
from pathlib import Path

from ticketd.store.git import program
from ticketd.store.settings import SIGNING, Settings

# With these, what a worker's git writes would go to the user's repository, or bear the
# date of the commit whose hook has started ticketd.
_NOT_FOR_AGENTS = (
    *program.DROPPED,
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_AUTHOR_DATE",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
)


def for_agents(environ: Mapping[str, str]) -> dict[str, str]:
    """Without git's own variables. The user's identity and settings stay."""
    return {key: environ[key] for key in environ if key not in _NOT_FOR_AGENTS}


def settings(cwd: Path, env: Mapping[str, str] = {}) -> Settings:
    wanted = rf"^ticketd\.|^{SIGNING}$"
    listed = program.query(cwd, "config", "-z", "--get-regexp", wanted, env=env)
    pairs = []
    for entry in program.fields(listed):
        name, has_value, value = entry.removeprefix("ticketd.").partition("\n")
        if not has_value:
            value = "true"  # As git reads a key that stands alone.
        pairs.append((name, value))
    return Settings(tuple(pairs))


def user_name(root: Path) -> str | None:
    named = program.query(root, "config", "user.name")
    return named.decode(errors="replace").strip() or None


def set_locally(root: Path, key: str, value: str) -> None:
    program.run(root, "config", "--local", key, value)


def remotes(root: Path) -> list[str]:
    return program.text(root, "remote").splitlines()
