"""A real repository, and the installed `ticketd` command run in it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests import warm
from ticketd.store.home.home import open_home
from ticketd.store.orders import locate
from ticketd.system import address, processes

PROJECT = Path(__file__).parent.parent
SHARED = PROJECT.parent / "shared"
TICKETD = str(Path(sys.executable).with_name("ticketd"))
# Seconds. Starting a process is many times slower on Windows, and more so under Wine.
PATIENCE = 120 if sys.platform == "win32" else 30
# Under Wine, each look at a file takes a turn of the server that all processes share.
PAUSE = 0.2 if sys.platform == "win32" else 0.02
QUESTION = {
    "question": "Round half up, or truncate?",
    "options": ["Half up", "Truncate"],
    "recommended": "A",
}

RECORD_WAKE = (
    "import sys; print(sys.argv[2], file=open(sys.argv[1], 'a', encoding='utf-8'))"
)

needs_corpus = pytest.mark.skipif(
    not (SHARED / "corpus").is_dir(),
    reason="real orders are in ../shared, which is absent",
)


def posix_only(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=reason)


def program(name):
    """The path of a program that a test needs.

    Without it the test is skipped, but in CI it fails.
    """
    if found := shutil.which(name):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(
        f"{name} is not installed"
    )


def until(condition, seconds=PATIENCE):
    """Waits for another process to get somewhere. Returns what `condition` gave."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(PAUSE)
    return value


def received(home, *args, **options):
    """A wait in this process, with the receipts that a door logs after its reply."""
    from ticketd.ops import handover
    from ticketd.ops.asking import wait

    result = wait.wait(home, *args, **options)
    result.warnings.extend(handover.confirm(home, result.shown))
    return result


class Clock:
    """A clock that moves only when told to."""

    def __init__(self, start="2026-03-02T09:00:00+08:00"):
        self.time = datetime.fromisoformat(start)

    def __call__(self):
        return self.time

    def advance(self, **delta):
        self.time += timedelta(**delta)


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        return self.json["error"]["code"]


class Running:
    """A command in the background."""

    def __init__(self, arguments, cwd, env, stdin, start=subprocess.Popen):
        if not isinstance(stdin, str | bytes):
            stdin = json.dumps(stdin)
        if isinstance(stdin, str):
            stdin = stdin.encode()
        self._folder = Path(tempfile.mkdtemp(prefix="ticketd-streams-"))
        (self._folder / "0").write_bytes(stdin)
        with (
            open(self._folder / "0", "rb") as given,
            open(self._folder / "1", "wb") as out,
            open(self._folder / "2", "wb") as err,
        ):
            self.process = start(
                arguments, cwd=cwd, env=env, stdin=given, stdout=out, stderr=err
            )

    def printed(self, stream=1):
        printed = (self._folder / str(stream)).read_bytes().decode()
        return printed.replace(os.linesep, "\n")

    def result(self, code=0):
        """Waits for the end. `code` is the exit code to expect, or None for any."""
        self.process.wait(PATIENCE * 8)
        ran = Ran(self.process.returncode, self.printed(1), self.printed(2))
        assert "Traceback" not in ran.err, ran.err
        assert code in (None, ran.code), ran
        return ran

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)


class Repo:
    def __init__(self, root, folder="workorders"):
        self.root = root
        self.folder = folder
        self.children = []
        self.wake_log = root.with_name(root.name + ".wakes")

    def init(self, *options):
        self.root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", *options)
        self.write("README.md", "A project.\n")
        self.commit()
        return self

    def git(self, *args, check=True, env=None):
        done = subprocess.run(
            ["git", *args],
            cwd=self.root,
            capture_output=True,
            env={**os.environ, **(env or {})},
        )
        assert not check or done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip("\n")

    def config(self, **settings):
        for name, value in settings.items():
            self.git("config", f"ticketd.{name}", str(value))

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(
            content.encode() if isinstance(content, str) else content
        )

    def commit(self, message="By hand"):
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def head(self):
        return self.git("rev-parse", "HEAD")

    def spawn(self, command, stdin="", env=None, cwd=None):
        """`command` is a string to split, or a list.

        `stdin` is text, bytes, or a value to send as JSON.
        """
        words = shlex.split(command) if isinstance(command, str) else command
        reloads = any(name.startswith(("PYTHON", "LC_")) for name in env or ())
        start = subprocess.Popen
        if warm.AVAILABLE and not reloads and words[:1] not in (["work"], ["run"]):
            start = warm.Process
        self.children.append(
            Running(
                [TICKETD, *words],
                cwd or self.root,
                {**os.environ, **(env or {})},
                stdin,
                start,
            )
        )
        return self.children[-1]

    def run(self, command, stdin="", code=0, **options):
        return self.spawn(command, stdin, **options).result(code)

    def json(self, command, stdin="", code=0, **options):
        return self.run(f"{command} --json", stdin, code, **options).json

    def home(self, clock=None, **environ):
        """For calling ops in this process, which is quicker and takes a clock."""
        return open_home(
            self.root, environ=environ, **({"clock": clock} if clock else {})
        )

    def new(self, title="Export invoices", timeout=None):
        from ticketd.ops import orders

        return orders.new(self.home(), title, timeout=timeout).order.id

    def ask(self, order_id="T0001", questions=QUESTION, clock=None, **options):
        from ticketd.ops import handover
        from ticketd.ops.asking import ask
        from ticketd.protocol import inputs

        home = self.home(clock)
        result = ask.ask(home, order_id, inputs.questions(questions), **options)
        handover.confirm(home, result.shown)
        return result

    def answer(
        self,
        order_id="T0001",
        number=1,
        letters="A",
        text="As the ledger does",
        by="user",
        clock=None,
    ):
        from ticketd.ops.answering import decide
        from ticketd.protocol.model import By

        home = self.home(clock)
        return decide.answer(
            home, order_id, {number: decide.decision(home, list(letters), text, By(by))}
        )

    def path(self, order_id="T0001"):
        return locate(self.home(), order_id).path

    def text(self, order_id="T0001"):
        return self.path(order_id).read_bytes().decode()

    def order(self, order_id="T0001"):
        return locate(self.home(), order_id).read()

    def edit(self, old, new, order_id="T0001"):
        """A hand edit, left uncommitted."""
        text = self.text(order_id)
        assert old in text
        self.path(order_id).write_bytes(text.replace(old, new, 1).encode())

    def record_wakes(self):
        script = f'echo "$0" >> {shlex.quote(str(self.wake_log))}'
        command = ["sh", "-c", script]
        if sys.platform == "win32":
            command = [sys.executable, "-S", "-c", RECORD_WAKE, str(self.wake_log)]
        self.config(wake=shlex.join(command))

    @property
    def wakes(self):
        if not self.wake_log.exists():
            return []
        return self.wake_log.read_text("utf-8").splitlines()

    def start_daemon(self):
        """Returns the daemon, which is this test's own child."""
        from ticketd.channel import client

        daemon, home = self.spawn("serve"), self.home()

        def is_serving():
            status = client.request(home, "status")
            return status and processes.is_program(daemon.process, status["pid"])

        until(lambda: daemon.process.poll() is not None or is_serving())
        assert daemon.process.poll() is None, daemon.printed(2)
        return daemon

    def close(self):
        from ticketd.ops import daemon

        for child in self.children:
            child.close()
        if (self.root / ".git" / "ticketd-locks" / "daemon.lock").exists():
            daemon.stop(self.home())
        address.remove_all(self.root / ".git")
