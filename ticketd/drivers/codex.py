"""Codex."""

import json
from collections.abc import Sequence
from pathlib import Path

from ticketd.drivers import base, prompts
from ticketd.drivers.base import Job, KnownHost, Launch
from ticketd.install.hosts import catalog
from ticketd.system import words

_NO_SANDBOX = ("--dangerously-bypass-approvals-and-sandbox", "--yolo")
_SANDBOX_FLAGS = ("-s", "--sandbox", "--approve-for-me", *_NO_SANDBOX)


class Codex(KnownHost):
    name = "codex"
    switches = words.flags(
        "--oss --search --json --no-alt-screen --no-daemon --strict-config --worktree"
        " --approve-for-me --skip-git-repo-check --trust --ephemeral --ignore-rules"
        " --ignore-user-config --dangerously-bypass-hook-trust --yolo"
        " --dangerously-bypass-approvals-and-sandbox"
    )
    lists = ("-i", "--image")
    own_flags = ("-C", "--cd", "--worktree", "--output-schema")
    permission_flags = (*_SANDBOX_FLAGS, "--add-dir")

    @property
    def can_commit(self) -> bool:
        """Its sandbox keeps `.git` read-only."""
        return self._sandbox == "danger-full-access"

    @property
    def _sandbox(self) -> str:
        if self.has(*_NO_SANDBOX):
            return "danger-full-access"
        for word in self.words:
            key, _, value = word.partition("=")
            if key.strip() == "sandbox_mode":
                return value.strip("\"' ")
        return words.value_of(self.words, "-s", "--sandbox") or "workspace-write"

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

    def worker(self, job: Job) -> Launch:
        self.check_headless()
        argv = self._exec({"approval_policy": "never", **self._connection()})
        if not self.has(*_SANDBOX_FLAGS):
            argv += ["--sandbox", self._sandbox]
        # Without this, a resumed session runs where it first ran.
        argv += ["--cd", str(job.directory)]
        if job.session:
            argv += ["resume", job.session]
        prompt = base.worker_prompt(job)
        if not self.can_commit:
            prompt += prompts.NO_COMMITS
        return Launch([*argv, "-"], prompt)

    def _connection(self) -> dict[str, object]:
        """ticketd's server, for a checkout that lacks the settings.

        Its hooks cannot be given so: Codex runs only those that a person has trusted.
        """
        server = catalog.hosts()[self.name].server
        approved = server | {"default_tools_approval_mode": "approve"}
        return {"mcp_servers.ticketd": approved}

    def permissions(self, commands: Sequence[str] = ()) -> str:
        if self.can_commit:
            return "everything, as your flags turn Codex's sandbox off"
        return (
            f"run any command in Codex's {self._sandbox} sandbox; use ticketd's tools."
            " The sandbox forbids commits, so ticketd commits the worktree"
        )

    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str
    ) -> Launch:
        self.check_read_only()
        schema_file = input_file.with_suffix(".schema.json")
        # The sandbox does not cover MCP servers, and ticketd's can write.
        server = {"command": catalog.program(), "enabled": False}
        argv = self._exec({"approval_policy": "never", "mcp_servers.ticketd": server})
        argv += ["--sandbox", "read-only", "--output-schema", str(schema_file), "-"]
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


def _flags(settings: dict[str, object]) -> list[str]:
    flags = []
    for key, value in settings.items():
        flags += ["-c", f"{key}={_inline_toml(value)}"]
    return flags


def _inline_toml(value: object) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    pairs = [f"{key}={_inline_toml(each)}" for key, each in value.items()]
    return "{" + ",".join(pairs) + "}"
