"""Starting other programs, being asked to stop, and what is on stdin."""

import errno
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from ticketd.system import NO_RUN, RUN_VARIABLE

TICKETD = (sys.executable, "-P", "-m", "ticketd")
# Whether this process's parent is only a virtual environment's python.exe.
HAS_LAUNCHER = sys.platform == "win32" and sys.prefix != sys.base_prefix
_WINDOWS_ENDINGS = (".com", ".exe", ".bat", ".cmd")

if sys.platform == "win32":
    import ctypes

    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
    KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGBREAK)
else:
    import resource

    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)


def no_window() -> dict[str, Any]:
    """Popen's options for a child whose streams are all redirected."""
    if sys.platform == "win32":
        # A child shares this process's console, which is quicker than a hidden one.
        if ctypes.windll.kernel32.GetConsoleCP():
            return {"creationflags": 0}
        return {"creationflags": subprocess.CREATE_NO_WINDOW}
    return {}


def own_group() -> dict[str, Any]:
    """Like `no_window`, and Ctrl-C does not reach the child."""
    if sys.platform == "win32":
        flags = no_window()["creationflags"] | subprocess.CREATE_NEW_PROCESS_GROUP
        return {"creationflags": flags}
    return {"start_new_session": True}


def end_group(child: "subprocess.Popen[Any]") -> None:
    """Asks a child that was started with `own_group`, and its children, to end."""
    if sys.platform == "win32":
        from ticketd.system import tree

        tree.end(child.pid)
    else:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)


def detach(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a process that outlives this one and its terminal."""
    if sys.platform == "win32":
        # With no console at all, each of its children would open a window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            leaving = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
            return subprocess.Popen(command, creationflags=leaving, **options)
        except PermissionError:  # This process is in a job that lets nothing leave.
            return subprocess.Popen(command, creationflags=flags, **options)
    return subprocess.Popen(command, start_new_session=True, **options)


def send_off(command: Sequence[str], stdin: bytes = b"", **options: Any) -> None:
    """Detaches a process that nobody listens to or waits for."""
    silent = subprocess.DEVNULL
    child = detach(
        command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, **options
    )
    threading.Thread(target=child.wait, daemon=True).start()
    assert child.stdin
    with child.stdin:
        child.stdin.write(stdin)


def allow_open_files(count: int) -> None:
    """Raises this process's limit, as far as the system lets it."""
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if hard != resource.RLIM_INFINITY:
            count = min(count, hard)
        if 0 <= soft < count:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))


def is_program(child: "subprocess.Popen[Any]", pid: int) -> bool:
    """Whether `pid` is the Python program that was started as `child`."""
    if sys.platform == "win32" and pid != child.pid:
        import psutil

        # A virtual environment's python.exe runs the real one as a child.
        try:
            return child.pid in [each.pid for each in psutil.Process(pid).parents()]
        except psutil.Error:
            return False
    return pid == child.pid


def outside_any_run(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment for a detached process that no guardian may end."""
    return {**environ, RUN_VARIABLE: NO_RUN}


def split(line: str) -> list[str]:
    """A command's words. On Windows a backslash is part of a path, not an escape."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    if sys.platform == "win32":
        words.escape = ""
    return list(words)


def find_program(
    name: str, directory: Path, environ: Mapping[str, str] = os.environ
) -> str | None:
    """Its full path. A name with a folder counts from `directory`, others from PATH."""
    folders = os.get_exec_path(environ)
    if os.path.dirname(name):
        folders = [""]
    for folder, file_name in product(folders, _file_names(name)):
        found = shutil.which(str(directory.absolute() / folder / file_name))
        if found:
            return os.path.abspath(found)
    return None


def _file_names(program: str) -> list[str]:
    if sys.platform != "win32" or program.lower().endswith(_WINDOWS_ENDINGS):
        return [program]
    # Not the bare name: beside `claude.cmd`, npm puts a `claude` for sh.
    return [program + ending for ending in _WINDOWS_ENDINGS]


def runnable(
    command: Sequence[str],
    directory: Path = Path(),
    environ: Mapping[str, str] = os.environ,
) -> Sequence[str] | str:
    """What to give Popen for a user's command. On Windows it may be a `.cmd` file."""
    if sys.platform != "win32":
        return command
    # Windows itself would look in this process's folder and PATH, not in the child's.
    program = find_program(command[0], directory, environ) or command[0]
    if program.lower().endswith((".cmd", ".bat")):
        return batch_line([program, *command[1:]])
    return [program, *command[1:]]


def batch_line(command: Sequence[str]) -> str:
    """A line on which cmd.exe takes every word as text, also `&`, `|` and `>`."""
    quoted = " ".join(_batch_word(word) for word in command)
    shell = os.environ.get("COMSPEC", "cmd.exe")
    return f'"{shell}" /d /v:off /s /c "{quoted}"'


def _batch_word(word: str) -> str:
    # No quoting protects these from cmd.exe.
    if re.search(r"[%\r\n]", word):
        message = "a .cmd file cannot be given an argument with % or a line break"
        raise OSError(errno.EINVAL, message)
    # The program behind the file halves backslashes that come before a quote.
    escaped = re.sub(r'(\\+)("|$)', r"\1\1\2", word)
    doubled = escaped.replace('"', '""')
    return f'"{doubled}"'


def stdin_is_terminal() -> bool:
    if sys.stdin is None or not sys.stdin.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        # NUL passes for a terminal too, but only a console has a mode.
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
        mode = ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return True


def stdin_has_data() -> bool:
    """Looks without reading. False where that cannot be told."""
    if sys.platform != "win32":
        import fcntl
        import termios

        with suppress(OSError):
            return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    return False
