"""Moves one fault through a command, a step at a time, on real git.

A step is anything that the process does to the disk or to git. Run as a program, so
that it can fork: python -m tests.reliability.faults REPOSITORY FAULT COMMAND…
"""

import errno
import importlib
import json
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support import Repo
from ticketd.cli.main import run
from ticketd.store.git import program
from ticketd.store.orders import OrderFile

FAULTS = ("kill", "disk-full", "read-only", "git-fails")
_DISK = ("os.rename", "os.remove", "os.mkdir", "os.chmod", "os.utime", "fsync")


def _arm(fault, step, reached):
    seen = 0

    def at_step():
        nonlocal seen
        seen += 1
        if seen == step:
            os.write(reached, b"!")
        return seen == step

    def audit(event, args):
        writes = event in _DISK or (
            event == "open"
            and not isinstance(args[0], int)
            and args[2] & (os.O_WRONLY | os.O_RDWR)
        )
        if (
            fault == "kill"
            and (writes or event in ("subprocess.Popen", "git-running", "git-done"))
            and at_step()
        ):
            os.kill(os.getpid(), signal.SIGKILL)
        if fault in ("disk-full", "read-only") and writes and at_step():
            code = errno.ENOSPC if fault == "disk-full" else errno.EROFS
            raise OSError(code, os.strerror(code))

    attempt, fsync, communicate = (
        program.attempt,
        os.fsync,
        subprocess.Popen.communicate,
    )

    def faulty_git(cwd, *args, **options):
        if fault == "git-fails" and at_step():
            return subprocess.CompletedProcess(
                args, 128, b"", b"fatal: unable to write: No space left on device"
            )
        done = attempt(cwd, *args, **options)
        sys.audit("git-done")
        return done

    def running(child, given, timeout):
        # Git has its input, and goes on alone if this process dies now.
        if "update-ref" in child.args:
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.write(given)
            child.stdin = given = None
            sys.audit("git-running")
        return communicate(child, given, timeout)

    program.attempt, subprocess.Popen.communicate = faulty_git, running
    os.fsync = lambda fd: (sys.audit("fsync"), fsync(fd))
    sys.addaudithook(audit)


def _command(root, words, fault=None, step=0):
    """The exit code, negative for a signal, and whether the fault was reached."""
    with tempfile.TemporaryFile() as reached:
        if (child := os.fork()) == 0:
            code = 70
            try:
                for fd in (0, 1):
                    os.dup2(os.open(os.devnull, os.O_RDWR), fd)
                if fault:
                    _arm(fault, step, reached.fileno())
                code = run(["-C", str(root), *words, "--json"])
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(code)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), os.fstat(
            reached.fileno()
        ).st_size > 0


def _state(repo):
    """What a reader would find, without the times, which differ from run to run."""
    home = repo.home()
    orders = [
        OrderFile(home.main, path.name).read()
        for path in sorted(home.main.directory.glob("T*.md"))
    ]
    log = home.main.directory / "_decision-log.md"
    entries = log.read_text().count("\n### D") if log.exists() else 0
    records = [
        (
            each.id,
            each.status,
            each.flagged,
            [(type(one).__name__, one.number) for one in each.records],
        )
        for each in orders
    ]
    return records, entries, repo.git("status", "--porcelain")


def sweep(original, fault, words):
    """Returns how many steps there were."""
    with tempfile.TemporaryDirectory() as scratch:

        def copy(name):
            return Repo(Path(shutil.copytree(original, Path(scratch, str(name)))))

        before, sound = _state(copy("before")), copy("sound")
        assert _command(sound.root, words)[0] == 0
        after = _state(sound)
        assert after != before
        for step in range(1, 200):
            repo = copy(step)
            code, reached = _command(repo.root, words, fault, step)
            if not reached:
                return step - 1
            where = f"{fault} at step {step} of {words} gave {code}"
            now = _state(repo)  # The orders parse.
            assert code in ((-signal.SIGKILL,) if fault == "kill" else (0, 2, 6)), where
            if code in (2, 6):
                assert now == before, f"{where}, yet something was written: {now}"
            # A wait may succeed and leave its receipt for later. Any other success must
            # be whole.
            if code or words[0] == "wait":
                assert _command(repo.root, words)[0] == 0, where
            assert _state(repo) == after, (
                f"{where}, and repeating it left {_state(repo)}"
            )
            shutil.rmtree(repo.root)
    raise AssertionError("the command has too many steps")


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    for package in ("protocol", "store", "channel", "ops"):
        found = importlib.import_module(f"ticketd.{package}")
        for module in pkgutil.walk_packages(found.__path__, f"{found.__name__}."):
            importlib.import_module(module.name)
    print(json.dumps(sweep(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])))
