"""Reading and replacing single files."""

import os
from contextlib import suppress
from pathlib import Path

from ticketd.errors import Unreadable
from ticketd.protocol import limits

TEMPORARY = ".ticketd-tmp"

Signature = tuple[int, int, int, int]


def read(path: Path) -> bytes | None:
    """None if there is no such file. Reads just past the limit, so that a huge file is refused at once."""
    try:
        with path.open("rb") as file:
            return file.read(
                min(
                    os.fstat(file.fileno()).st_size or limits.ORDER_BYTES,
                    limits.ORDER_BYTES,
                )
                + 1
            )
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Unreadable(
            "file", 1, f"{path} cannot be read: {error.strerror}."
        ) from None


def signature_of(stat: os.stat_result) -> Signature:
    return stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino


def signature(path: Path) -> Signature | None:
    try:
        return signature_of(path.stat())
    except OSError:
        return None


def replace(path: Path, data: bytes, unless_changed_from: bytes | None) -> bool:
    """Durably puts `data` in the file, keeping its mode. False if someone else has changed it meanwhile."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(TEMPORARY)
    try:
        temporary.unlink(missing_ok=True)
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            temporary.chmod(path.stat().st_mode & 0o7777)
        if read(path) != unless_changed_from:
            return False
        temporary.replace(path)
        return True
    finally:
        with suppress(OSError):
            temporary.unlink()


def save_state(path: Path, data: bytes) -> None:
    """Replaces one of ticketd's disposable files, if it can: nothing may depend on it."""
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.write_bytes(data)
        temporary.replace(path)
    except OSError:
        with suppress(OSError):
            temporary.unlink()
