"""The answer page's TCP port.

It stays the same across restarts, so that an open page finds the new daemon.
"""

import errno
import ipaddress
import socket

import psutil

from ticketd.ops import page
from ticketd.store.home.home import Home
from ticketd.store.state import Table

# Below the ports that Linux and macOS hand to outgoing connections.
_FIRST, _COUNT = 20_000, 10_000
_TRIES = 20
# Windows reserves ranges of ports, and refuses those with EACCES.
_TAKEN = (errno.EADDRINUSE, errno.EACCES)
LAST_PORT = Table("page-port", int)


def listen(home: Home, site: page.Site) -> socket.socket:
    if site.port:
        return _bind(site.host, site.port)
    listener = _bind_first_free(site.host, _candidates(home))
    LAST_PORT.put(home, listener.getsockname()[1])
    return listener


def _candidates(home: Home) -> list[int]:
    seed = int(page.repository_id(home), 16)
    ports = [_FIRST + (seed + step) % _COUNT for step in range(_TRIES)]
    if last := LAST_PORT.get(home):
        ports.insert(0, last)
    return ports


def _bind_first_free(host: str, ports: list[int]) -> socket.socket:
    for port in ports[:-1]:
        try:
            return _bind(host, port)
        except OSError as error:
            if error.errno not in _TAKEN:
                raise
    return _bind(host, ports[-1])


def _bind(host: str, port: int) -> socket.socket:
    if ":" in host:
        return socket.create_server((host, port), family=socket.AF_INET6)
    return socket.create_server((host, port))


def url_of(site: page.Site, listener: socket.socket) -> str:
    if site.public_url:
        return site.public_url
    bound, port = listener.getsockname()[:2]
    host = site.host
    if ipaddress.ip_address(bound).is_unspecified:
        host = _own_address()
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}/"


def _own_address() -> str:
    """For a page on every interface: an address that another device can use."""
    for interface in psutil.net_if_addrs().values():
        for each in interface:
            is_local = each.address.startswith(("127.", "169.254."))
            if each.family == socket.AF_INET and not is_local:
                return each.address
    return page.LOOPBACK
