"""A real host under `ticketd run`, cut off from the world.

It gets a network namespace with only loopback, an emptied environment, a scratch HOME, a dummy key and a scripted
model. With TICKETD_RECORD_EVENTS=1, the events that it sends to hooks are saved for tests/agents.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.real_hosts.model import PORT
from tests.support import PROJECT, TICKETD, program, until

INSTALLED = PROJECT / ".venv" / "hosts"
PACKAGES = {
    "claude": "@anthropic-ai/claude-code",
    "codex": "@openai/codex",
    "gemini": "@google/gemini-cli",
}
EVENTS = PROJECT / "tests" / "agents" / "events"
_BIN = INSTALLED / "node_modules" / ".bin"
_URL = f"http://127.0.0.1:{PORT}"
_KEY = "dummy-key-for-the-scripted-model"
_HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
_ENVIRONMENTS = {
    "claude": {
        "ANTHROPIC_BASE_URL": _URL,
        "ANTHROPIC_API_KEY": _KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {"OPENAI_API_KEY": _KEY},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": _URL, "GEMINI_API_KEY": _KEY},
}
_CODEX_CONFIG = f"""model = "mock"
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "{_URL}/v1"
env_key = "OPENAI_API_KEY"

[features]
default_mode_request_user_input = true
"""


class Stage:
    def __init__(self, repo, host):
        if not (_BIN / host).exists():
            subprocess.run(
                [program("npm"), "install", "--prefix", INSTALLED, PACKAGES[host]],
                check=True,
            )
        self.repo, self.host = repo, host
        self.home = repo.root.with_name("home")
        self.log, self.events = self.home / "requests.jsonl", self.home / "events.jsonl"
        self.sockets = tempfile.TemporaryDirectory()  # A socket's path must be short.
        self.tmux = [
            program("tmux"),
            "-u",
            "-f",
            os.devnull,
            "-S",
            f"{self.sockets.name}/tmux",
        ]
        self._write(".gitconfig", (Path.home() / ".gitconfig").read_text())
        repo.run(f"init --hosts {host}")
        repo.commit()
        self._set_up_account()

    def _write(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(
            content if isinstance(content, str) else json.dumps(content)
        )

    def _set_up_account(self):
        """What a user's first start leaves behind, and a hook of the user's own that records each event."""
        root = str(self.repo.root)
        recorder = [
            {
                "hooks": [
                    {
                        "type": "command",
                        "command": f"(cat; echo) >> {shlex.quote(str(self.events))}",
                    }
                ]
            }
        ]
        events = json.loads((self.repo.root / _HOOK_FILES[self.host]).read_text())[
            "hooks"
        ]
        settings = {"hooks": dict.fromkeys(events, recorder)}
        if self.host == "claude":
            account = {
                "hasCompletedOnboarding": True,
                "customApiKeyResponses": {"approved": [_KEY[-20:]]},
            }
            self._write(
                ".claude.json",
                account | {"projects": {root: {"hasTrustDialogAccepted": True}}},
            )
            self._write(".claude/settings.json", settings)
        elif self.host == "codex":
            trust = f'\n[projects.{json.dumps(root)}]\ntrust_level = "trusted"\n'
            self._write(".codex/config.toml", _CODEX_CONFIG + trust)
            self._write(".codex/hooks.json", settings)
        else:
            self._write(
                ".gemini/settings.json",
                settings | {"security": {"auth": {"selectedType": "gemini-api-key"}}},
            )
            self._write(".gemini/trustedFolders.json", {root: "TRUST_FOLDER"})

    def start(self, arguments, *turns, run=""):
        """Starts `ticketd run RUN -- HOST ARGUMENTS` in a terminal. The model plays these turns."""
        self._write("script.json", turns)
        environ = {
            "HOME": self.home,
            "PATH": f"{_BIN}{os.pathsep}{os.environ['PATH']}",
            "TERM": "xterm-256color",
        }
        environ |= {"LANG": "C.UTF-8", **_ENVIRONMENTS[self.host]}
        as_user = ["--map-current-user", "--keep-caps"] if os.getuid() else []
        # With its own process namespace, nothing that the host leaves running outlives the test.
        isolation = [
            program("unshare"),
            *as_user,
            "--net",
            "--pid",
            "--mount-proc",
            "--kill-child",
        ]
        isolation += [
            "env",
            "-i",
            *(f"{name}={value}" for name, value in environ.items()),
        ]
        model = [
            sys.executable,
            Path(__file__).with_name("model.py"),
            self.home / "script.json",
            self.log,
        ]
        agent = [
            TICKETD,
            "run",
            *shlex.split(run),
            "--",
            self.host,
            *shlex.split(arguments),
        ]
        session = [
            "new-session",
            "-d",
            "-x",
            "160",
            "-y",
            "60",
            "-c",
            self.repo.root,
            *isolation,
            *model,
            *agent,
        ]
        self._tmux(
            "start-server", ";", "set", "-g", "remain-on-exit", "on", ";", *session
        )

    def _tmux(self, *arguments):
        return subprocess.run(
            [*self.tmux, *arguments], capture_output=True, text=True, check=True
        ).stdout

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-S", "-200").strip()

    @property
    def ended(self):
        return self._tmux("display-message", "-p", "#{pane_dead}").strip() == "1"

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def expect(self, condition):
        try:
            until(lambda: condition() or self.ended, 60)
            return until(condition, 3)
        except AssertionError:
            pytest.fail(
                f"It never happened. The host shows:\n{self.screen}", pytrace=False
            )

    @property
    def requests(self):
        return self.log.read_text().split("\n")[:-1] if self.log.exists() else []

    def sent(self, turn):
        """What the host sent to the model to get this turn, counted from 0."""
        self.expect(lambda: len(self.requests) > turn)
        return self.requests[turn]

    def question(self, number=1):
        """Waits until it is in the inbox."""
        from ticketd.ops.reading.inbox import inbox

        def asked():
            return [
                each.question
                for each in inbox(self.repo.home()).pending
                if each.question.number == number
            ]

        return self.expect(asked)[0]

    def close(self):
        if os.environ.get("TICKETD_RECORD_EVENTS") == "1" and self.events.exists():
            self._record()
        subprocess.run([*self.tmux, "kill-server"], capture_output=True)
        self.sockets.cleanup()

    def _record(self):
        text = self.events.read_text()
        for real, shown in ((self.repo.root, "/project"), (self.home, "/home/user")):
            slug = "".join(char if char.isalnum() else "-" for char in str(real))
            text = text.replace(str(real), shown).replace(slug, shown.replace("/", "-"))
        path = EVENTS / f"{self.host}.json"
        kept = json.loads(path.read_text()) if path.exists() else {}
        for event in map(json.loads, filter(None, text.split("\n"))):
            facts = ("hook_event_name", "tool_name", "notification_type", "source")
            marks = [
                mark for mark in ("agent_id", "stop_hook_active") if event.get(mark)
            ]
            kept[
                " ".join([*(event[fact] for fact in facts if fact in event), *marks])
            ] = event
        EVENTS.mkdir(exist_ok=True)
        path.write_text(
            json.dumps(dict(sorted(kept.items())), indent=1, ensure_ascii=False) + "\n"
        )
