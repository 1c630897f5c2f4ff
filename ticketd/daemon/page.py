"""The daemon's side of the answer page: its port, its link, and following the settings."""

import logging
import os
import socket

from ticketd.channel import wire
from ticketd.daemon import port
from ticketd.errors import TicketdError
from ticketd.ops import page
from ticketd.store import files
from ticketd.store.home import Home

log = logging.getLogger("ticketd")


class Page:
    def __init__(self) -> None:
        self.url: str | None = None
        self._site: page.Site | None = None
        self._listener: socket.socket | None = None
        self._trouble: str | None = None
        self._warned = False

    async def follow(self, home: Home) -> None:
        """Serves what the settings now ask for. After a failure, each call tries again."""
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
            except (OSError, TypeError) as error:  # TypeError is for a host name that cannot be encoded.
                number = getattr(error, "errno", None) or 0
                cause = os.strerror(number) if number > 0 else "no such host"
                where = f"{site.host}:{site.port}" if site.port else site.host
                trouble = f"{where}: {cause}. Change ticketd.webHost or ticketd.webPort."
        self._report(home, trouble and f"The answer page cannot be served. {trouble}")

    def _open(self, home: Home, site: page.Site) -> None:
        self._site, self._listener = site, port.listen(home, site)
        self.url = port.url_of(site, self._listener)
        log.info("the answer page is at %s", self.url)

    def _report(self, home: Home, trouble: str | None) -> None:
        if trouble and trouble != self._trouble:
            log.warning("%s", trouble)
            files.save_state(page.trouble_path(home), trouble.encode())
            self._warned = False
        self._trouble = trouble

    def link_to(self, order_id: str) -> wire.Message:
        warnings = [self._trouble] if self._trouble and not self._warned else []
        self._warned = True
        return {"url": self.url and f"{self.url}#{order_id}", "warnings": warnings}

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
        self.url = self._site = self._listener = None
