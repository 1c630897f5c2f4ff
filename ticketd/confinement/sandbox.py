"""Puts a command inside its bounds: with bubblewrap, or with macOS's sandbox-exec."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ticketd.confinement.bounds import Access, Bounds
from ticketd.errors import BadInput

UNCONFINED = "--unconfined lets workers, the set-up and the check do whatever you may."
_SEATBELT = "/usr/bin/sandbox-exec"
_TRIAL_SECONDS = 20
_APART = (
    *("--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--ro-bind", "/", "/"),
    *("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"),
)


def command(bounds: Bounds, directory: Path, words: Sequence[str]) -> list[str]:
    """It keeps the network, and gets an empty folder for temporary files."""
    if sys.platform == "darwin":
        temporary = Path(bounds.variables["XDG_CACHE_HOME"]).with_name("tmp")
        making = 'mkdir -p "$0" && TMPDIR="$0" exec "$@"'
        inside = ["/bin/sh", "-c", making, str(temporary), *words]
        return [_SEATBELT, "-p", "\n".join(seatbelt_rules(bounds)), *inside]
    # Through `env`, a program that is missing gives the exit code of a shell.
    inside = ["--chdir", str(directory), "--", "/usr/bin/env", *words]
    return [_bubblewrap(), *_APART, *_mounts(bounds), *inside]


def _bubblewrap() -> str:
    """From ticketd's own PATH: a worker can add to that of its workspace."""
    folders = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    if found := shutil.which("bwrap", path=folders):
        return found
    raise _no_sandbox("bubblewrap is not installed", "Install the package bubblewrap.")


def _mounts(bounds: Bounds) -> Iterator[str]:
    hidden_folders = []
    for path, access in bounds.rules.items():
        place = str(path)
        if access == Access.WRITE:
            yield from ("--bind", place, place)
        elif access == Access.READ:
            if path not in (Path("/"), Path("/tmp")):  # They would undo `_APART`.
                yield from ("--ro-bind-try", place, place)
        elif path.is_dir():
            yield from ("--tmpfs", place)
            hidden_folders.append(place)
        elif os.path.exists(path):
            yield from ("--dev-bind", os.devnull, place)
    # So that a write there fails, and does not just vanish.
    for place in hidden_folders:
        yield from ("--remount-ro", place)


def seatbelt_rules(bounds: Bounds) -> Iterator[str]:
    """Of two rules that match, the later decides."""
    yield "(version 1) (allow default)"
    yield '(deny file-write*) (allow file-write* (subpath "/dev"))'
    yield "(deny appleevent-send) (deny lsopen) (deny job-creation)"
    yield "(deny signal) (allow signal (target same-sandbox))"
    yield '(deny mach-lookup (global-name "com.apple.SecurityServer"))'
    yield "(deny network-outbound (remote unix-socket))"
    yield '(allow network-outbound (literal "/private/var/run/mDNSResponder"))'
    for path, access in bounds.rules.items():
        quoted = str(path).replace("\\", "\\\\").replace('"', '\\"')
        below = f'(subpath "{quoted}")'
        if access == Access.HIDDEN:
            yield f"(deny file-read-data file-write* {below})"
        elif access == Access.READ:
            yield f"(allow file-read-data {below}) (deny file-write* {below})"
        else:
            yield f"(allow file-read-data file-write* network-outbound {below})"
            yield f'(deny file-write-unlink (literal "{quoted}"))'


def require() -> None:
    """Tries it for real: a kernel or a container may forbid what is installed."""
    if sys.platform == "win32":
        raise _no_sandbox("Windows has none", "Use WSL 2, with bubblewrap.")
    if sys.platform == "darwin":
        words = [_SEATBELT, "-p", "\n".join(seatbelt_rules(Bounds({}))), "true"]
    else:
        words = command(Bounds({}), Path("/"), ["true"])
    try:
        done = subprocess.run(words, capture_output=True, timeout=_TRIAL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _no_sandbox(f"{words[0]} cannot be run: {error}") from None
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split()).rstrip(".")
        cure = "bubblewrap needs user namespaces, which AppArmor or Docker may bar."
        raise _no_sandbox(cause, cure if sys.platform == "linux" else "")


def _no_sandbox(cause: str, cure: str = "") -> BadInput:
    hint = f"{cure} Without a sandbox, {UNCONFINED}".strip()
    return BadInput("no-sandbox", f"There is no sandbox: {cause}.", hint)
