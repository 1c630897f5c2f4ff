"""The kernel's lock on an open file. It never stops anyone reading or writing it."""

import sys
from typing import Any

if sys.platform == "win32":
    import msvcrt

    import pywintypes
    import win32con
    import win32file
    import winerror

    def _range() -> Any:
        # Windows bars others from locked bytes, so the lock is far past the content.
        start = pywintypes.OVERLAPPED()
        start.OffsetHigh = 1
        return start

    def take(fd: int, *, wait: bool, shared: bool = False) -> bool:
        flags = 0
        if not shared:
            flags |= win32con.LOCKFILE_EXCLUSIVE_LOCK
        if not wait:
            flags |= win32con.LOCKFILE_FAIL_IMMEDIATELY
        try:
            win32file.LockFileEx(msvcrt.get_osfhandle(fd), flags, 1, 0, _range())
        except pywintypes.error as error:
            if error.winerror == winerror.ERROR_LOCK_VIOLATION:
                return False
            raise OSError(None, error.strerror, None, error.winerror) from None
        return True

    def drop(fd: int) -> None:
        win32file.UnlockFileEx(msvcrt.get_osfhandle(fd), 1, 0, _range())

    def for_child(fd: int) -> tuple[int, ...]:
        """A child cannot share a lock on Windows."""
        return ()

else:
    import fcntl

    def take(fd: int, *, wait: bool, shared: bool = False) -> bool:
        """False if someone else has the lock and `wait` is false."""
        flags = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if not wait:
            flags |= fcntl.LOCK_NB
        try:
            fcntl.flock(fd, flags)
        except BlockingIOError:
            return False
        return True

    def drop(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_UN)

    def for_child(fd: int) -> tuple[int, ...]:
        """The descriptors that a child needs to share the lock."""
        return (fd,)
