"""Git's configuration."""

from collections.abc import Mapping
from pathlib import Path

from ticketd.store.git import program
from ticketd.store.settings import SIGNING, Settings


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


def set_locally(root: Path, key: str, value: str) -> None:
    program.run(root, "config", "--local", key, value)


def remotes(root: Path) -> list[str]:
    return program.text(root, "remote").splitlines()
