"""Where the answer page is, and the token that opens it."""

import hashlib
import hmac
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from msgspec import Struct

from ticketd.errors import GitFailure, Refused, bad_input
from ticketd.ops import daemon, roles
from ticketd.store import files, lock
from ticketd.store.home.home import Home
from ticketd.store.state import Table
from ticketd.system import disk

LOOPBACK = "127.0.0.1"
PASS_SECONDS = 300
TROUBLE = Table("page-trouble", str)  # Why the daemon cannot serve the page.


class Site(Struct, frozen=True):
    host: str
    port: int | None  # None leaves the choice to the daemon.
    public_url: str | None


def site(home: Home) -> Site | None:
    """What the settings ask for. None if the page is turned off."""
    settings = home.settings
    if not settings.is_on("web"):
        return None
    return Site(
        (settings.text("webHost") or LOOPBACK).strip("[] "),
        settings.web_port or None,
        _public(settings.text("webUrl")),
    )


def _public(url: str | None) -> str | None:
    if url is None:
        return None
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and not re.search("[?#@]", url)
        ):
            host = parts.netloc.lower().removesuffix(
                ":443" if parts.scheme == "https" else ":80"
            )
            return f"{parts.scheme}://{host}{parts.path.rstrip('/')}/"
    hint = "For example: git config ticketd.webUrl https://desk.example.net"
    raise bad_input(
        "ticketd.webUrl must be an http or https address, with no user, query or"
        " fragment.",
        hint,
    )


def repository_id(home: Home) -> str:
    return hashlib.sha256(os.fsencode(home.common_dir.resolve())).hexdigest()[:12]


def _token_path(home: Home) -> Path:
    return home.state_dir / "web-token"


def _stored_token(home: Home) -> str | None:
    """A shorter one is from 0.1.0, whose cookie showed it to other servers."""
    found = (files.read(_token_path(home)) or b"").decode(errors="replace").strip()
    return found if re.fullmatch(r"[\w-]{44}", found, re.ASCII) else None


def token(home: Home) -> str:
    """Made on first use. Deleting its file signs every browser out."""
    with lock.acquire(home.lock_path("web-token"), 5) or _busy():
        if (found := _stored_token(home)) is None:
            found = secrets.token_urlsafe(33)
            disk.write_private(_token_path(home), found.encode())
        return found


def _busy() -> NoReturn:
    raise GitFailure(
        "git-busy", "Another ticketd is making the page's token.", "Try again."
    )


def _sign(secret: str, expires: str) -> str:
    signature = hmac.new(secret.encode(), expires.encode(), "sha256")
    return f"{expires}.{signature.hexdigest()}"


def short_pass(home: Home) -> str:
    """Stands for the token for a few minutes.

    It is for a browser's command line, which other accounts can read.
    """
    return _sign(token(home), str(int(home.clock().timestamp()) + PASS_SECONDS))


def admit(home: Home, offered: str) -> str | None:
    """The token, if `offered` is the token or a pass that still holds."""
    secret = _stored_token(home)
    if secret is None or not offered.isascii():
        return None
    timed = re.fullmatch(r"(\d{1,12})\.\w+", offered)
    if timed and int(timed[1]) < home.clock().timestamp():
        return None
    expected = _sign(secret, timed[1]) if timed else secret
    if not hmac.compare_digest(offered, expected):
        return None
    return secret


def address(home: Home) -> str:
    """The page's URL, without the token. Starts the daemon if need be."""
    roles.refuse_worker(home, "open the answer page")
    if site(home) is None:
        raise Refused(
            "page-off",
            "The answer page is turned off.",
            "Run: git config ticketd.web true",
        )
    url = daemon.start(home)["url"]
    if url:
        return str(url)
    why = TROUBLE.get(home) or "The daemon does not serve the answer page."
    raise Refused("page-failed", why, "Then run: ticketd daemon stop && ticketd open")


def link(url: str, key: str, order_id: str | None = None) -> str:
    if order_id:
        return f"{url}?token={key}#{order_id}"
    return f"{url}?token={key}"
