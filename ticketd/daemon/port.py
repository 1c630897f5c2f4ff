"""The answer page's TCP port. It stays the same across restarts, so that an open page finds the new daemon."""

import errno
import ipaddress
import socket
from contextlib import suppress

from ticketd.ops.background import page
from ticketd.store import files
from ticketd.store.home import Home

# Below the ports that Linux and macOS hand to outgoing connections.
_FIRST, _COUNT = 20_000, 10_000
_TRIES = 20


def listen(home: Home, site: page.Site) -> socket.socket:
    if site.port:
        return _bind(site.host, site.port)
    path = home.state_dir / "web-port"
    seed = int(page.repository_id(home), 16)
    ports = [_FIRST + (seed + step) % _COUNT for step in range(_TRIES)]
    with suppress(OSError, ValueError):
        if (last := int(path.read_text())) in range(_FIRST, _FIRST + _COUNT):
            ports.insert(0, last)
    while True:
        try:
            listener = _bind(site.host, ports.pop(0))
        except OSError as error:
            if error.errno != errno.EADDRINUSE or not ports:
                raise
        else:
            files.save_state(path, str(listener.getsockname()[1]).encode())
            return listener


def _bind(host: str, port: int) -> socket.socket:
    return socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
    )


def url_of(site: page.Site, listener: socket.socket) -> str:
    bound, port = listener.getsockname()[:2]
    host = _own_address() if ipaddress.ip_address(bound).is_unspecified else site.host
    return site.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def _own_address() -> str:
    """For a page on every interface: an address that another device can use."""
    import psutil

    found = (
        each.address
        for own in psutil.net_if_addrs().values()
        for each in own
        if each.family == socket.AF_INET
    )
    return next(
        (each for each in found if not each.startswith(("127.", "169.254."))),
        page.LOOPBACK,
    )
