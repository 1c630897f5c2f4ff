"""What is on this process's stdin."""

import sys
from contextlib import suppress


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
