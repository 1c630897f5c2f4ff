"""uvicorn, as a guest in the daemon's event loop."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from ticketd.ops.home import Home
from ticketd.ops.page import Site
from ticketd.web.app import application
from ticketd.web.news import News


async def serve(
    listener: socket.socket, home: Callable[[], Home], site: Site, news: News
) -> None:
    """Until the news ends."""

    class Guest(uvicorn.Server):
        async def main_loop(self) -> None:
            await news.ended.wait()  # uvicorn's own wakes ten times a second.

        @contextmanager
        def capture_signals(self) -> Iterator[None]:
            yield

    config = uvicorn.Config(
        application(home, site, news),
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="critical",
        access_log=False,  # A request's line may hold the token.
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    await Guest(config).serve([listener])
