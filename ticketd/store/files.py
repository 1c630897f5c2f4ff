"""Reading and replacing single files."""

import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from ticketd.errors import GitFailure, Unreadable
from ticketd.protocol import limits
from ticketd.system import disk

TEMPORARY = ".ticketd-tmp"
_FLUSHES_AT_ONCE = 32

Signature = tuple[int, int, int, int]


def read(path: Path) -> bytes | None:
    """None if there is no such file. A huge file is read only just past the limit."""
    most = limits.bytes_of_file(path.name)
    try:
        with disk.patiently(lambda: path.open("rb")) as file:
            # Asking for the limit outright would allocate that much for every file.
            size = os.fstat(file.fileno()).st_size or most
            return file.read(min(size, most) + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}."
        raise Unreadable("file", 1, message) from None


def signature_of(found: os.stat_result) -> Signature:
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino


def signature(path: Path) -> Signature | None:
    try:
        return signature_of(path.stat())
    except OSError:
        return None


def replace(path: Path, data: bytes, unless_changed_from: bytes | None) -> bool:
    """Durably puts `data` in the file, keeping its mode.

    Returns false, and writes nothing, if someone else has changed the file meanwhile.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(TEMPORARY)

    def swap() -> bool:
        # Every try compares again: the program in the way may be saving the file.
        if read(path) != unless_changed_from:
            return False
        temporary.replace(path)
        return True

    try:
        temporary.unlink(missing_ok=True)
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            disk.flush(file.fileno())
        with suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        return _patiently(swap, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def create_all(contents: Mapping[Path, bytes]) -> None:
    """Durably makes new files. Flushed side by side, they share the disk's waits."""
    from concurrent.futures import ThreadPoolExecutor  # Slow to load.

    def create(path: Path) -> None:
        with path.open("xb") as file:
            try:
                file.write(contents[path])
                file.flush()
                disk.flush(file.fileno())
            except OSError:  # A full disk.
                with suppress(OSError):
                    path.unlink()
                raise

    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        list(pool.map(create, contents))


def _patiently(swap: Callable[[], bool], path: Path) -> bool:
    try:
        return disk.patiently(swap)
    except PermissionError:
        if not disk.BUSY_SECONDS:
            raise
        message = f"{path} is open in another program, or is marked read-only."
        raise GitFailure("file-busy", message, "Close it and try again.") from None


def save_state(path: Path, data: bytes) -> None:
    """Replaces a disposable file, if it can: nothing may depend on it."""
    with suppress(OSError):
        disk.replace(path, data)
