"""Flushing and replacing files."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Windows refuses to replace a file that an editor, a reader or a virus scanner has
# open, and to open one that is being replaced. Elsewhere a refusal is final.
BUSY_SECONDS = 3.0 if sys.platform == "win32" else 0.0
# watchdog's timeout. On Windows it holds every event back for that long.
EVENT_SECONDS = 0.05 if sys.platform == "win32" else 1.0


def patiently(action: Callable[[], T]) -> T:
    """Repeats an action on a file while another program is in its way."""
    give_up = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() >= give_up:
                raise
        time.sleep(0.01)


def flush(fd: int) -> None:
    """Returns when the file's content is on the disk."""
    if sys.platform == "darwin":
        import fcntl

        # On macOS fsync stops at the drive's cache. Network volumes offer no more.
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
    os.fsync(fd)


def replace(path: Path, data: bytes, durable: bool = False) -> None:
    """Readers see the old content or the new, never a part."""
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary.open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                flush(file.fileno())
        patiently(lambda: temporary.replace(path))
    except OSError:
        with suppress(OSError):
            temporary.unlink()
        raise


def remove(path: Path) -> None:
    """Removes the file, if it is there."""
    patiently(lambda: path.unlink(missing_ok=True))


def write_private(path: Path, data: bytes) -> None:
    """Makes a file that only this user can read, from its first moment on."""
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(path)
    with open(patiently(lambda: _create_private(path)), "wb") as file:
        file.write(data)


if sys.platform == "win32":

    def is_private(found: os.stat_result) -> bool:
        """Windows keeps the answer in access lists, which are not read here."""
        return True

    def _create_private(path: Path) -> int:
        import msvcrt

        import pywintypes
        import win32api
        import win32file
        import win32security as security

        process = win32api.GetCurrentProcess()
        token = security.OpenProcessToken(process, security.TOKEN_QUERY)
        user, _ = security.GetTokenInformation(token, security.TokenUser)
        # Inherit nothing from the folder (P), and allow (A) this user full access (FA).
        rule = f"D:P(A;;FA;;;{security.ConvertSidToStringSid(user)})"
        attributes = security.SECURITY_ATTRIBUTES()
        attributes.bInheritHandle = False
        attributes.SECURITY_DESCRIPTOR = (
            security.ConvertStringSecurityDescriptorToSecurityDescriptor(
                rule, security.SDDL_REVISION_1
            )
        )
        access, creation = win32file.GENERIC_WRITE, win32file.CREATE_NEW
        try:
            handle = win32file.CreateFile(
                str(path), access, 0, attributes, creation, 0, None
            )
        except pywintypes.error as error:
            raise OSError(None, error.strerror, str(path), error.winerror) from None
        return msvcrt.open_osfhandle(int(handle.Detach()), os.O_NOINHERIT)

else:

    def is_private(found: os.stat_result) -> bool:
        return found.st_uid == os.getuid() and not found.st_mode & 0o077

    def _create_private(path: Path) -> int:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
