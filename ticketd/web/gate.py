"""The Host, Origin and token checks of a request, and the headers of a response."""

import ipaddress
import logging
import socket
import traceback
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ticketd.errors import Refused
from ticketd.ops import page
from ticketd.ops.home import Home

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none';"
        " frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(status: int, code: str, message: str, hint: str = "") -> Response:
    return JSONResponse({"error": Refused(code, message, hint).to_json()}, status)


def access_of(home: Home, tenure: str, request: Request) -> page.Access | None:
    """By a header, and never a cookie: browsers send those to every port of a host."""
    offered = request.headers.get("authorization", "").removeprefix("Bearer ")
    return page.admit(home, tenure, offered)


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return False


class Gate:
    def __init__(
        self, app: ASGIApp, home: Callable[[], Home], site: page.Site, tenure: str
    ) -> None:
        self.tenure = tenure
        self.app = app
        self.home = home
        self.public = urlsplit(site.public_url or "")
        self.everywhere = site.host in ("0.0.0.0", "::")
        self.names = {"localhost", page.LOOPBACK, "::1", site.host.lower()}
        if self.public.hostname:
            self.names.add(self.public.hostname)
        if self.everywhere:
            own = socket.gethostname().lower()
            self.names |= {own, f"{own}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = _HEADERS | {"Ticketd-Tenure": self.tenure}

        async def secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        request = Request(scope)
        try:
            access = access_of(self.home(), self.tenure, request)
            if access:
                headers["Ticketd-Key"] = access.key
            handler = self._stranger(request) or _door(request, access) or self.app
            await handler(scope, receive, secured)
        except Exception as error:
            # Its message may quote an order, and the log holds none of their text.
            where = traceback.extract_tb(error.__traceback__)[-1]
            logging.getLogger("ticketd").error(
                "page: %s at %s:%s", type(error).__name__, where.filename, where.lineno
            )

    def _stranger(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if not self._knows(host):
            hint = "For a tunnel or another name, set ticketd.webUrl."
            return refusal(
                403, "wrong-host", "The page is not served under this name.", hint
            )
        origin = request.headers.get("origin")
        if origin is None and request.method in ("GET", "HEAD"):
            return None
        ours = {f"http://{host}"}
        if self.public.netloc:
            ours.add(f"{self.public.scheme}://{self.public.netloc}")
        if origin in ours:
            return None
        message = "The request does not come from the answer page."
        return refusal(403, "wrong-origin", message)

    def _knows(self, host: str) -> bool:
        """Any port will do, for the sake of `ssh -L`."""
        if "@" in host:
            return False
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        # DNS rebinding needs a name, so a bare address is safe.
        return name in self.names or (self.everywhere and _is_address(name))


def _door(request: Request, access: page.Access | None) -> Response | None:
    path = request.scope["path"]
    if access or path == "/" or path.startswith("/assets/"):
        return None
    return refusal(
        401, "no-token", "This browser is not signed in.", "Run: ticketd open"
    )
