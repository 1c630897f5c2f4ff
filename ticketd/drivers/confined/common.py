"""What Claude Code and Codex both need: the user's settings, and a way inside."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ticketd.confinement import sandbox
from ticketd.confinement.bounds import Access, Bounds
from ticketd.errors import BadInput, bad_input
from ticketd.install.hosts import formats

Settings = dict[str, Any]

# These look for updates, and Codex ends a command that asks for an unlisted domain.
_QUIET = {"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
_SCRIPTS = (".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".jar")


class Cell(Struct, frozen=True):
    """Where a confined worker runs."""

    directory: Path
    bounds: Bounds
    environ: Mapping[str, str]  # Its host's.

    @property
    def variables(self) -> dict[str, str]:
        """To be set for its commands."""
        return {**_QUIET, **self.bounds.variables}

    @property
    def withheld(self) -> list[str]:
        """The host's variables that its commands must not see."""
        named = self.environ.items()
        return [name for name, value in named if not self.bounds.passes(name, value)]

    def inside(self, words: Sequence[str]) -> list[str]:
        """A host runs hooks and servers as the user, and they run the worker's code."""
        unset = [f"-u{name}" for name in self.withheld]
        own = [f"{name}={value}" for name, value in self.variables.items()]
        # Without its script, a hook that forbids something would let it pass.
        named = self.bounds.closed_in(" ".join(words), self.environ)
        scripts = dict.fromkeys(filter(_is_script, named), Access.READ)
        bounds = replace(self.bounds, rules={**self.bounds.rules, **scripts})
        confined = sandbox.command(bounds, self.directory, [*own, *words])
        return ["/usr/bin/env", *unset, *confined]

    def server(self, entry: Settings) -> Settings:
        if "command" not in entry:
            return entry
        program, *arguments = self.inside([entry["command"], *entry.get("args", [])])
        return entry | {"command": program, "args": arguments}


def _is_script(path: Path) -> bool:
    return path.is_file() and (path.suffix in _SCRIPTS or os.access(path, os.X_OK))


def cannot_confine(host: str, why: str) -> BadInput:
    message = f"{host} cannot be confined: {why}."
    return BadInput("no-sandbox", message, sandbox.UNCONFINED)


@contextmanager
def well_formed() -> Iterator[None]:
    """Settings may parse, and yet have a number where their host wants a table."""
    try:
        yield
    except (AttributeError, TypeError) as error:
        message = f"The agent's settings have a value of the wrong kind: {error}."
        raise bad_input(message, "Start the agent by hand to see which.") from None


def parse(name: str, text: str | None) -> Settings:
    try:
        return dict(formats.load(name, (text or "").encode()))
    except (ValueError, RecursionError) as error:
        message = f"{name} cannot be read as settings: {error}."
        raise bad_input(message, "Mend it.") from None


def read(path: Path) -> Settings:
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else None
    return parse(str(path), text)


def user_folder(environ: Mapping[str, str], variable: str, name: str) -> Path:
    return Path(environ.get(variable) or Path(environ.get("HOME") or Path.home(), name))


def codex_folder(environ: Mapping[str, str]) -> Path:
    return user_folder(environ, "CODEX_HOME", ".codex")


def merged(layers: Iterable[Settings]) -> Settings:
    """Tables and lists add up. Of other values, the last holds."""
    result: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            earlier = result.get(key)
            if isinstance(earlier, dict) and isinstance(value, dict):
                value = merged([earlier, value])
            elif isinstance(earlier, list) and isinstance(value, list):
                value = earlier + value
            result[key] = value
    return result


def only(settings: Settings, *keys: str) -> Settings:
    return {key: settings[key] for key in keys if key in settings}
