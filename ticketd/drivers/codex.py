"""Codex."""

import json
import shutil
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

from ticketd.drivers import base, prompts
from ticketd.drivers.base import Job, KnownHost, Launch
from ticketd.drivers.confined import codex as confined
from ticketd.drivers.confined import common
from ticketd.drivers.confined.common import Settings
from ticketd.install.hosts import catalog
from ticketd.system import words

_NO_SANDBOX = ("--dangerously-bypass-approvals-and-sandbox", "--yolo")
_SANDBOX_FLAGS = ("-s", "--sandbox", "--approve-for-me", *_NO_SANDBOX)
_WAYS_OUT = (*_NO_SANDBOX, "--approve-for-me", "--trust")
_FULL_ACCESS = ("danger-full-access", ":danger-full-access")
_MODES = ("read-only", "workspace-write", "danger-full-access")
_CONFIG = ".codex/config.toml"


class Codex(KnownHost):
    name = "codex"
    project_settings = (_CONFIG,)
    switches = words.flags(
        "--oss --search --json --no-alt-screen --no-daemon --strict-config --worktree"
        " --approve-for-me --skip-git-repo-check --trust --ephemeral --ignore-rules"
        " --ignore-user-config --dangerously-bypass-hook-trust --yolo"
        " --dangerously-bypass-approvals-and-sandbox"
    )
    lists = ("-i", "--image")
    own_flags = ("-C", "--cd", "--worktree", "--output-schema")
    permission_flags = (*_SANDBOX_FLAGS, "--add-dir")

    def _given(self) -> Settings:
        """The settings that the user's flags make."""
        layers = []
        for pair in words.values_of(self.words, "-c", "--config"):
            key, _, value = pair.partition("=")
            try:
                layers.append(tomllib.loads(pair))
            except ValueError:  # Codex takes it as a string.
                layers.append(common.parse("-c.toml", f"{key}={json.dumps(value)}"))
        if mode := words.value_of(self.words, "-s", "--sandbox"):
            layers.append({"sandbox_mode": mode})
        if self.has(*_NO_SANDBOX):
            layers.append({"sandbox_mode": _FULL_ACCESS[0]})
        return common.merged(layers)

    def _chosen(self, job: Job) -> tuple[Settings, Settings]:
        """All that Codex would load in the user's checkout, and this night's part."""
        folder = common.codex_folder(job.environ)
        user = {}
        if not self.has("--ignore-user-config"):
            user = common.read(folder / "config.toml")
        if name := words.value_of(self.words, "-p", "--profile"):
            user = common.merged([user, common.read(folder / f"{name}.config.toml")])
        known = user.get("projects", {}).get(str(job.checkout), {})
        project = job.settings(_CONFIG) if known.get("trust_level") == "trusted" else {}
        named = common.merged([project, self._given()])
        return common.merged([user, named]), named

    def _exec(self, settings: dict[str, object]) -> list[str]:
        """The user's words follow the settings, as the last value of a key holds."""
        own = [word for word in self.words if word != "--json"]
        if own[:1] in (["exec"], ["e"]):
            own = own[1:]
        return [self.program, "exec", *_flags(settings), *own, "--json"]

    @property
    def positionals(self) -> list[str]:
        found = super().positionals
        if self.words[:1] in (["exec"], ["e"]):
            return found[1:]
        return found

    @common.well_formed()
    def worker(self, job: Job) -> Launch:
        self.check_headless()
        chosen, named = self._chosen(job)
        # A login shell would reset PATH.
        defaults = {"approval_policy": "never", "allow_login_shell": False}
        prompt, environ = base.worker_prompt(job), {}
        if job.cell:
            self._require_no_way_out()
            argv = _without_sandbox_mode(self._exec(defaults))
            argv += _flags(confined.settings(job.cell, chosen, named))
            prompt += prompts.READ_INSTRUCTIONS.format("AGENTS.md")
            environ = confined.NO_GIT
        else:
            argv = self._exec(defaults) + self._unconfined(job, chosen)
        # Without --cd, a resumed session runs where it first ran.
        argv += [*_flags(self._connection()), "--cd", str(job.directory)]
        if job.session:
            argv += ["resume", job.session]
        return Launch([*argv, "-"], prompt, environ=environ)

    def _require_no_way_out(self) -> None:
        ways = [flag for flag in _WAYS_OUT if self.has(flag)]
        ways += [it for it in _FULL_ACCESS if it == confined.choice(self._given())]
        enabled = words.values_of(self.words, "--enable")
        ways += [f"--enable {it}" for it in enabled if it in confined.RUN_AS_THE_USER]
        if ways:
            raise common.cannot_confine(self.name, f"its command has {ways[0]}")

    def _unconfined(self, job: Job, chosen: Settings) -> list[str]:
        """A sandbox that the user has chosen stays. It would forbid commits."""
        mode = confined.choice(chosen) or _FULL_ACCESS[0]
        if self.has("--approve-for-me"):
            mode = "workspace-write"
        flags = []
        if mode in _MODES and not self.has(*_SANDBOX_FLAGS):
            flags += ["--sandbox", mode]
        if mode not in _FULL_ACCESS and confined.may_write(chosen):
            flags += ["--add-dir", str(job.directory / ".git")]
        return flags

    def _connection(self) -> dict[str, object]:
        """ticketd's server, for a checkout that lacks the settings.

        Its hooks cannot be given so: Codex runs only those that a person has trusted.
        """
        server = catalog.hosts()[self.name].server
        approved = server | {"default_tools_approval_mode": "approve"}
        return {"mcp_servers.ticketd": approved}

    def permissions(self, job: Job) -> str:
        chosen = self._chosen(job)[0]
        mode = confined.choice(chosen)
        if job.bounds and not confined.may_write(chosen):
            return base.in_sandbox(job.bounds, f"write nothing, by your {mode},")
        if job.bounds:
            return base.in_sandbox(job.bounds)
        if mode in (None, *_FULL_ACCESS) and not self.has("--approve-for-me"):
            return "run any command as you do"
        return f"run any command in the sandbox of your choice: {mode or _MODES[1]}"

    @common.well_formed()
    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str, job: Job
    ) -> Launch:
        self.check_read_only()
        schema_file = input_file.with_suffix(".schema.json")
        known = common.merged([job.settings(_CONFIG), self._chosen(job)[0]])
        argv = _without_sandbox_mode(self._exec({"approval_policy": "never"}))
        argv += _flags(confined.without_servers(known))
        if sys.platform == "win32":  # Its sandbox cannot close a file to reading.
            argv += ["--sandbox", "read-only"]
        else:
            program = shutil.which(self.program, path=job.environ.get("PATH"))
            folders = [job.directory, input_file.parent]
            argv += _flags(confined.reading_only(folders, program, job.environ))
        argv += ["--output-schema", str(schema_file), "-"]
        files = {input_file: input_text, schema_file: json.dumps(role.schema)}
        return Launch(argv, role.prompt(input_file), files)

    def interactive(self, prompt: str | None, commands: Sequence[str]) -> list[str]:
        argv = [self.program]
        # Sessions on the shared server would all get the role and order of the first.
        if not self.has("--no-daemon", "--remote"):
            argv.append("--no-daemon")
        if super().positionals:
            return [*argv, *self.words]
        argv += [*_flags(self._connection()), *self.words]
        if prompt:
            return [*argv, "--", prompt]
        return argv


def _without_sandbox_mode(argv: list[str]) -> list[str]:
    """A mode would switch the profile off. The profile is as strict."""
    rest = words.without(argv, "-s", "--sandbox")
    pairs = words.values_of(rest, "-c", "--config")
    kept = [each for each in pairs if each.partition("=")[0].strip() != "sandbox_mode"]
    flags = [word for pair in kept for word in ("-c", pair)]
    return [*words.without(rest, "-c", "--config"), *flags]


def _flags(settings: dict[str, object]) -> list[str]:
    flags = []
    for key, value in settings.items():
        flags += ["-c", f"{key}={_inline_toml(value)}"]
    return flags


def _inline_toml(value: object) -> str:
    if isinstance(value, list):
        return "[" + ",".join(map(_inline_toml, value)) + "]"
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    pairs = [f"{_inline_toml(key)}={_inline_toml(each)}" for key, each in value.items()]
    return "{" + ",".join(pairs) + "}"
