"""The daemon's side of the answer page: its port, its link, and its settings.

The port is opened at once, and stays the same across restarts, so that an open page
finds the new daemon. The web libraries are loaded when a browser first connects.
"""

import asyncio
import errno
import importlib
import ipaddress
import logging
import os
import socket
from collections.abc import Callable

import psutil

from ticketd.channel import wire
from ticketd.errors import TicketdError
from ticketd.ops import page
from ticketd.store.home.home import Home
from ticketd.store.state import Table
from ticketd.web.news import News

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


log = logging.getLogger("ticketd")


class Page:
    def __init__(self, home: Callable[[], Home]) -> None:
        """`home` gives the repository with its latest settings."""
        self.url: str | None = None
        self.tenure = ""
        self.news = News()
        self._home = home
        self._serving: asyncio.Task[None] | None = None
        self._site: page.Site | None = None
        self._listener: socket.socket | None = None
        self._trouble: str | None = None
        self._warned = False

    async def follow(self) -> None:
        """Serves what the settings now ask for. After a failure, it tries again."""
        home = self._home()
        site, trouble = None, None
        try:
            site = page.site(home)
        except TicketdError as error:
            trouble = str(error)
        if site != self._site:
            await self.close()
        if site and not self._listener:
            try:
                self._open(home, site)
            except (OSError, TypeError) as error:
                trouble = _cannot_listen(site, error)
        server_has_failed = self._listener and not self.url
        if server_has_failed:
            return  # `_serve` has reported that.
        self._report(home, trouble and f"The answer page cannot be served. {trouble}")

    def _open(self, home: Home, site: page.Site) -> None:
        self._listener = listen(home, site)
        self._site = site
        self.url = url_of(site, self._listener)
        self.tenure = page.new_tenure(site, self._listener.getsockname()[:2])
        log.info("the answer page is at %s", self.url)
        self.news = News()
        asyncio.get_running_loop().add_reader(
            self._listener, self._first_visit, site, self._listener
        )

    def _first_visit(self, site: page.Site, listener: socket.socket) -> None:
        asyncio.get_running_loop().remove_reader(listener)
        self._serving = asyncio.create_task(self._serve(site, listener, self.news))

    async def _serve(
        self, site: page.Site, listener: socket.socket, news: News
    ) -> None:
        try:
            await asyncio.to_thread(importlib.import_module, "ticketd.web.app")
            from ticketd.web import app

            await app.serve(listener, self._home, site, self.tenure, news)
        except Exception as error:  # The daemon's other work must go on.
            listener.close()
            self.url = None
            trouble = f"The answer page has failed ({error!r}). Install ticketd again."
            self._report(self._home(), trouble)

    def _report(self, home: Home, trouble: str | None) -> None:
        if trouble and trouble != self._trouble:
            log.warning("%s", trouble)
            page.TROUBLE.put(home, trouble)
            self._warned = False
        self._trouble = trouble

    def link_to(self, order_id: str) -> wire.Message:
        """The page's `url` for an order, without the token, and any `warnings`."""
        warnings = []
        if self._trouble and not self._warned:
            warnings.append(self._trouble)
        self._warned = True
        return {"url": self.url and f"{self.url}#{order_id}", "warnings": warnings}

    async def close(self) -> None:
        self.news.end()
        if self._serving:
            await asyncio.wait([self._serving])
        elif self._listener:
            asyncio.get_running_loop().remove_reader(self._listener)
            self._listener.close()
        self.url = self._site = self._listener = self._serving = None


def _cannot_listen(site: page.Site, error: OSError | TypeError) -> str:
    """A TypeError comes from a host name that cannot be encoded."""
    cause = "no such host"
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        cause = os.strerror(error.errno)
    where = site.host
    if site.port:
        where += f":{site.port}"
    return f"{where}: {cause}. Change ticketd.webHost or ticketd.webPort."
