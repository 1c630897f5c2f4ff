"""Where the answer page is, and what opens it.

Any program may take the page's port once the daemon has left it. It then gets all that
a browser sends there, and can read what the page has stored. So there are three
secrets, each made from the one before:

- the token, in a file, which no browser is given;
- the key of one place, which an open tab holds in memory, and never sends;
- the pass of one tenure, which is in links, requests and storage.

A tenure is one daemon's hold on one place. Its name is public, but cannot be foreseen.
So a tab can make the next daemon's pass, and nobody can have it made in advance.
"""

import hashlib
import hmac
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from ticketd.errors import Refused, bad_input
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


class Served(Struct, frozen=True):
    url: str
    tenure: str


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
    busy = "Another ticketd is making the page's token."
    with lock.require(home.lock_path("web-token"), 5, busy):
        if (found := _stored_token(home)) is None:
            found = secrets.token_urlsafe(33)
            disk.write_private(_token_path(home), found.encode())
        return found


def new_tenure(site: Site, bound: tuple[str, int]) -> str:
    """Its name is its place, a dot, and a random part."""
    place = hashlib.sha256(repr((bound, site.public_url)).encode()).hexdigest()[:16]
    return f"{place}.{secrets.token_hex(16)}"


def _sign(secret: str, text: str) -> str:
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


class Access(Struct, frozen=True):
    key: str
    pass_: str


def _access(secret: str, tenure: str) -> Access:
    key = _sign(secret, tenure.partition(".")[0])
    return Access(key, _sign(key, tenure))


def pass_for(home: Home, tenure: str) -> str:
    return _access(token(home), tenure).pass_


def short_pass(home: Home, tenure: str) -> str:
    """Stands for the pass for a few minutes.

    It is for a browser's command line, which other accounts can read.
    """
    expires = str(int(home.clock().timestamp()) + PASS_SECONDS)
    return f"{expires}.{_sign(pass_for(home, tenure), expires)}"


def admit(home: Home, tenure: str, offered: str) -> Access | None:
    """None unless it is a pass that still holds or, from a program, the token."""
    secret = _stored_token(home)
    if secret is None or not offered.isascii():
        return None
    access = _access(secret, tenure)
    good = [secret, access.pass_]
    timed = re.fullmatch(r"(\d{1,12})\.\w+", offered)
    if timed and int(timed[1]) >= home.clock().timestamp():
        good.append(f"{timed[1]}.{_sign(access.pass_, timed[1])}")
    if any(hmac.compare_digest(offered, each) for each in good):
        return access
    return None


def served(home: Home) -> Served:
    """Starts the daemon if need be."""
    roles.refuse_worker(home, "open the answer page")
    if site(home) is None:
        raise Refused(
            "page-off",
            "The answer page is turned off.",
            "Run: git config ticketd.web true",
        )
    found = daemon.start(home)
    if found["url"] and found.get("tenure"):
        return Served(found["url"], found["tenure"])
    why = TROUBLE.get(home) or "The daemon does not serve the answer page."
    if found["url"]:
        why = "The daemon is of an earlier version."
    raise Refused("page-failed", why, "Then run: ticketd daemon stop && ticketd open")


def link(url: str, pass_: str, order_id: str | None = None) -> str:
    if order_id:
        return f"{url}?token={pass_}#{order_id}"
    return f"{url}?token={pass_}"
