"""Carries one notice to the user's Apprise services, in a process of its own.

That process outlives the command. The URLs hold secrets, so they travel on stdin and
appear in no argument, log or message.
"""

import json
import logging
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from ticketd.channel import client
from ticketd.errors import TicketdError
from ticketd.store.home.home import Home, open_home
from ticketd.store.state import Table
from ticketd.system import processes

_PAUSES = (0, 1, 5, 25)
# Giving up on a service that is only slow would tell the user twice.
_READ_SECONDS = 30
# Why the last notice did not arrive, until one does.
FAILURES = Table("notice-failures", list[str])


def dispatch(home: Home, urls: list[str], order_id: str, text: str) -> None:
    notice = {
        "urls": urls,
        "root": str(home.main.root),
        "order": order_id,
        "text": text,
    }
    try:
        processes.send_off(
            [sys.executable, "-P", "-m", __name__],
            json.dumps(notice).encode(),
            cwd=home.main.root,
            env=processes.outside_any_run(os.environ),
        )
    except OSError as error:
        why = f"The notice about {order_id} could not be sent: {error.strerror}."
        FAILURES.put(home, [why])


def _link(root: Path, order_id: str) -> str:
    with suppress(TicketdError):
        status = client.request(open_home(root, environ={}), "status")
        if status and status.get("url"):
            return f"{status['url']}#{order_id}"
    return f"Run: ticketd show {order_id}"


def _deliver(url: str, title: str, body: str) -> str | None:
    """Returns why it failed, or None once it has arrived."""
    import apprise

    service = apprise.Apprise.instantiate(url)
    if service is None:
        return "is not a URL that Apprise can use"
    if "rto=" not in url:
        service.socket_read_timeout = _READ_SECONDS
    sender = apprise.Apprise(service)
    for pause in _PAUSES:
        time.sleep(pause)
        arrived = sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT)
        if arrived:
            return None
    return f"({service.service_name}) failed {len(_PAUSES)} times"


def main() -> None:

    from concurrent.futures import ThreadPoolExecutor  # Slow, and `ask` loads this.

    logging.disable()
    notice = json.load(sys.stdin)
    root = Path(notice["root"])
    order_id = notice["order"]
    urls = list(dict.fromkeys(notice["urls"]))
    title = f"ticketd: {root.name}"
    body = f"{notice['text']}\n{_link(root, order_id)}"
    with ThreadPoolExecutor(len(urls)) as pool:
        outcomes = pool.map(lambda url: _deliver(url.strip(), title, body), urls)
    failed = f"The notice about {order_id} did not arrive:"
    failures = [
        f"{failed} ticketd.notifyUrl number {position} {why}."
        for position, why in enumerate(outcomes, 1)
        if why
    ]
    with suppress(TicketdError):  # The repository may have been deleted meanwhile.
        FAILURES.put(open_home(root, environ={}), failures)


if __name__ == "__main__":
    main()
