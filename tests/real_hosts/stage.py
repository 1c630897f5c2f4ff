"""A terminal for a real host, cut off from the world.

It has a network with only loopback, processes of its own, an emptied environment, a
scratch HOME, a dummy key and a scripted model. With TICKETD_RECORD_EVENTS=1, the events
that the host sends to hooks are saved for tests/agents/hooks.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.real_hosts import accounts
from tests.support import PROJECT, TICKETD, program, until
from ticketd.install.hosts import catalog
from ticketd.ops.reading.inbox import inbox

EVENTS = PROJECT / "tests" / "agents" / "hooks" / "events"
RECORDING = os.environ.get("TICKETD_RECORD_EVENTS") == "1"
_LOOK_SECONDS = 0.25  # A look starts processes, which take the hosts' time.


class Stage:
    def __init__(self, repo, host, init=True, as_user=False):
        self.repo, self.host = repo, host
        self.home = repo.root.with_name("home")
        self.log = self.home / "requests.jsonl"
        self.events = self.home / "events.jsonl"
        self.turns = []
        self.scratch = tempfile.TemporaryDirectory()  # A socket's path must be short.
        self.socket = Path(self.scratch.name) / "tmux"
        self.environ = {
            "HOME": str(self.home),
            "PATH": f"{accounts.BIN}{os.pathsep}{os.environ['PATH']}",
            "TMPDIR": self.scratch.name,  # Codex has no sandbox if HOME is below it.
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            **accounts.ENVIRONMENTS[host],
        }
        repo.config(workspaces=str(self.home / "workspaces"))
        if init:
            repo.run(f"init --hosts {host}")
            repo.commit()
        self._set_up_account()
        self.play()
        self.world = self._isolate(as_user)
        until(self.socket.exists)

    def write(self, name, content):
        """Writes a file in HOME, in one step."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name("draft")
        draft.write_text(content if isinstance(content, str) else json.dumps(content))
        draft.replace(path)

    def _set_up_account(self):
        """The user has a hook of their own, which records each event."""
        record = f"(cat; echo) >> {shlex.quote(str(self.events))}"
        recorder = [{"hooks": [{"type": "command", "command": record}]}]
        events = catalog.hosts()[self.host].hook_table
        self.settings = {"hooks": dict.fromkeys(events, recorder)}
        account = accounts.files(self.host, str(self.repo.root), self.settings)
        for name, content in account.items():
            self.write(name, content)
        self.write(".gitconfig", (Path.home() / ".gitconfig").read_text())
        self.write(".tmux.conf", "set -g remain-on-exit on")

    def _isolate(self, as_user):
        """Starts the model and tmux. Nothing that they start outlives them."""
        isolation = [program("unshare"), "--net", "--pid", "--mount-proc"]
        if os.getuid():
            isolation += ["--map-current-user", "--keep-caps"]
        # Codex looks names up as it starts and ends, and would wait 5 s for each.
        self.write(
            "resolv.conf", "nameserver 127.0.0.1\noptions timeout:0 attempts:1\n"
        )
        no_names = [
            "sh",
            "-c",
            'mount --bind ~/resolv.conf /etc/resolv.conf; exec "$@"',
        ]
        model = [sys.executable, Path(__file__).with_name("model.py")]
        model += [self.home / "script.json", self.log]
        tmux = [program("tmux"), "-u", "-D", "-S", self.socket]
        tmux += ["-f", self.home / ".tmux.conf"]
        if os.getuid():  # bubblewrap refuses a user who has capabilities.
            tmux = [program("setpriv"), "--ambient-caps=-all", "--inh-caps=-all", *tmux]
        elif as_user:
            tmux = [program("unshare"), "--map-user=1000", "--map-group=1000", *tmux]
        return subprocess.Popen(
            [*isolation, "--kill-child", *no_names, "sh", *model, *tmux],
            env=self.environ,
            stdin=subprocess.DEVNULL,
        )

    def play(self, *turns):
        """Adds to the model's script."""
        self.turns += turns
        self.write("script.json", self.turns)

    def open(self, command, cwd=None, **environ):
        """Runs a command in a new terminal, which becomes the current one."""
        variables = [f"{name}={value}" for name, value in environ.items()]
        self.pane = self._tmux(
            *("new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "160", "-y", "60"),
            *("-c", cwd or self.repo.root, "env", *variables, *command),
        ).strip()

    def open_for_code(self, command, cwd=None, redirect="", **environ):
        script = f'"$@" {redirect}; echo $? > ~/code'
        self.open(["sh", "-c", script, "sh", *command], cwd, **environ)

    def start(self, arguments, *turns, run="", cwd=None, **environ):
        """Starts `ticketd run RUN -- HOST ARGUMENTS`. The model plays these turns."""
        self.play(*turns)
        agent = [self.host, *shlex.split(arguments)]
        self.open([TICKETD, "run", *shlex.split(run), "--", *agent], cwd, **environ)

    def launch(self, launch, *turns, cwd=None, **environ):
        """Carries a driver's `Launch` out. Returns its lines and its exit code."""
        self.play(*turns)
        for path, text in launch.files.items():
            path.write_text(text)
        self.write("stdin", launch.stdin)
        environ |= launch.environ
        self.open_for_code(launch.argv, cwd, "< ~/stdin > ~/output 2>&1", **environ)
        self.expect(lambda: self.ended, 240)
        lines = (self.home / "output").read_text().split("\n")[:-1]
        return lines, self.exit_code

    def _tmux(self, *arguments):
        command = [program("tmux"), "-u", "-S", self.socket, *arguments]
        return subprocess.check_output(command, text=True, env=self.environ)

    @property
    def screen(self):
        return self._tmux("capture-pane", "-t", self.pane, "-p", "-S", "-200").strip()

    @property
    def ended(self):
        dead = self._tmux("display-message", "-t", self.pane, "-p", "#{pane_dead}")
        return dead.strip() == "1"

    @property
    def exit_code(self):
        """Of a command in `open_for_code`. tmux does not always learn a pane's."""
        return int((self.home / "code").read_text())

    def enter(self, *prompts):
        """Presses Enter at one of these. Codex may drop a key just after it appears."""

        def is_shown():
            screen = self._tmux("capture-pane", "-t", self.pane, "-p")
            return any(each in screen for each in prompts)

        self.expect(is_shown)
        for _ in range(4):
            self._tmux("send-keys", "-t", self.pane, "Enter")
            with suppress(pytest.fail.Exception):
                return self.expect(lambda: not is_shown(), 10)
        pytest.fail(f"Enter does nothing. The terminal shows:\n{self.screen}")

    def expect(self, condition, seconds=120):
        """What a command has started gets a little time after the command's end."""
        give_up = time.monotonic() + seconds
        while not (value := condition()):
            if time.monotonic() > give_up:
                pytest.fail(f"It never happened. The terminal shows:\n{self.screen}")
            time.sleep(_LOOK_SECONDS)
            if self.ended:
                give_up = min(give_up, time.monotonic() + 10)
        return value

    @property
    def requests(self):
        return self.log.read_text().split("\n")[:-1] if self.log.exists() else []

    def sent(self, turn):
        """What the host sent to the model to get this turn, counted from 0."""
        self.expect(lambda: len(self.requests) > turn)
        return self.requests[turn]

    def question(self, number=1):
        """Waits until it is in the inbox."""

        def asked():
            pending = [each.question for each in inbox(self.repo.home()).pending]
            return [each for each in pending if each.number == number]

        return self.expect(asked)[0]

    def anonymous(self, text):
        """The text without this machine's paths."""
        places = {
            self.repo.root: "/project",
            self.home: "/home/user",
            self.scratch.name: "/tmp",
            accounts.INSTALLED: "/opt",
        }
        for real, shown in places.items():
            slug = "".join(char if char.isalnum() else "-" for char in str(real))
            text = text.replace(str(real), shown).replace(slug, shown.replace("/", "-"))
        return text

    def close(self):
        if RECORDING and self.events.exists():
            self._record()
        self._tmux("kill-server")
        self.world.wait(60)
        self.scratch.cleanup()

    def _record(self):
        path = EVENTS / f"{self.host}.json"
        kept = json.loads(path.read_text())
        lines = self.anonymous(self.events.read_text()).split("\n")
        for event in map(json.loads, filter(None, lines)):
            facts = ("hook_event_name", "tool_name", "notification_type", "source")
            name = [event[fact] for fact in facts if fact in event]
            name += [key for key in ("agent_id", "stop_hook_active") if event.get(key)]
            kept[" ".join(name)] = event
        text = json.dumps(dict(sorted(kept.items())), indent=1, ensure_ascii=False)
        path.write_text(text + "\n")
