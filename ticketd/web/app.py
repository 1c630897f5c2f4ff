"""The routes, and uvicorn as a guest in the daemon's event loop.

Each route decodes a request, does its work in a thread, and replies.
"""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import uvicorn
from markupsafe import escape
from msgspec import Meta, Struct, ValidationError, convert
from msgspec.structs import replace
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ticketd.errors import BadInput, TicketdError, bad_input
from ticketd.morning import background
from ticketd.ops import page
from ticketd.ops.home import Home
from ticketd.ops.page import Site
from ticketd.ops.reading.listing import Catalog
from ticketd.protocol import inputs, limits, text
from ticketd.protocol.views import Json
from ticketd.web import drawing, reviewing, views, words
from ticketd.web.gate import Gate, access_of, refusal
from ticketd.web.news import News
from ticketd.web.views import inbox
from ticketd.web.views.blocks import PageBlock
from ticketd.web.views.scene import Scene, Wish
from ticketd.web.writes import WRITES, Write, has_arrived

T = TypeVar("T")

_STATUS_OF_EXIT = {2: 400, 3: 409, 6: 503}


def application(
    home: Callable[[], Home], site: Site, tenure: str, news: News
) -> ASGIApp:
    """`home` gives the repository with its latest settings."""
    viewer = _Viewer(home, news)

    def shell(request: Request) -> Response:
        """Anyone may have it. Only a link that opens the page puts the pass into it."""
        access = page.admit(home(), tenure, request.query_params.get("token", ""))
        repository = {
            "id": page.repository_id(home()),
            "pass": access and access.pass_,
        }
        table = {
            name: {"tab": view.tab, "searchable": view.searchable}
            for name, view in views.VIEWS.items()
        }
        html = drawing.page("shell", request, repository=repository, views=table)
        return HTMLResponse(html)

    def events(request: Request) -> Response:
        return StreamingResponse(
            news.events(lambda: bool(access_of(home(), tenure, request))),
            media_type="text/event-stream",
            headers={"X-Accel-Buffering": "no"},
        )

    async def lines(request: Request) -> Response:
        wanted = _decoded(await _body(request), reviewing.WantedFile)
        return _json(await run_in_threadpool(reviewing.lines, home(), wanted))

    routes = [
        Route("/", shell),
        Route("/events", events),
        Route("/api/view", viewer.endpoint, methods=["POST"]),
        Route("/api/lines", lines, methods=["POST"]),
        *(_write_route(home, news, name, write) for name, write in WRITES.items()),
        Mount("/assets", StaticFiles(directory=Path(__file__).with_name("assets"))),
    ]
    handlers = {TicketdError: _failure, Exception: _bug}
    return Gate(
        Starlette(routes=routes, exception_handlers=handlers), home, site, tenure
    )


class _Drawn(Struct):
    have: set[str] = set()  # The hashes of the blocks that the page shows.


class _Viewer:
    def __init__(self, home: Callable[[], Home], news: News) -> None:
        self._home = home
        self._news = news
        self._catalog = Catalog(home())
        self._one_at_a_time = threading.Lock()

    async def endpoint(self, request: Request) -> Response:
        form = await _body(request)
        wish = _decoded(form, Wish)
        language = words.language_of(request)
        wish = replace(wish, pages=max(1, wish.pages), language=language)
        have = _decoded(form, _Drawn).have
        return _json(await run_in_threadpool(self._look, wish, have))

    def _look(self, wish: Wish, have: set[str]) -> Json:
        """The view's blocks in order, with the HTML of those that the page lacks."""
        home = replace(self._home())  # A copy looks for worktrees afresh.
        listed = []
        with self._one_at_a_time:
            started = time.thread_time()
            scene = Scene(home, self._catalog)
            blocks = views.blocks_of(scene, wish)
            self._news.cost = time.thread_time() - started
            for key, mark, html in _drawn(blocks, wish):
                needed = None if mark in have else html
                listed.append({"key": key, "hash": mark, "html": needed})
        return {
            "blocks": listed,
            "name": home.root.name,
            "count": scene.waiting,
            "now": home.clock().timestamp(),
        }


def _drawn(blocks: list[PageBlock], wish: Wish) -> list[tuple[str, str, str]]:
    """Keys, hashes and HTML. A draft that has lost its place gets one at the top."""
    drawn = [(each.key, *drawing.block(each, wish.language)) for each in blocks]
    for draft in dict.fromkeys(wish.visible):
        if not any(f'data-draft="{escape(draft)}"' in html for _, _, html in drawn):
            orphan = inbox.orphan(draft)
            drawn.insert(0, (orphan.key, *drawing.block(orphan, wish.language)))
    return drawn


class _Once(Struct):
    once: Annotated[str, Meta(pattern=r"^[0-9a-z:-]{0,64}\Z")] = ""  # The write's ID.
    if_arrived: bool = False  # It only asks after an earlier try, and completes that.


def _write_route(
    home: Callable[[], Home], news: News, name: str, write: Write
) -> Route:
    kind, operation = write

    async def endpoint(request: Request) -> Response:
        body = await _body(request)
        form, mark = _decoded(body, kind), _decoded(body, _Once)
        door = replace(home(), door="web", write_id=mark.once)
        # Starlette's threads, not the daemon's few: a write may wait for the lock.
        if mark.if_arrived and not await run_in_threadpool(has_arrived, door, form):
            return _json({"missing": True})
        reply = await run_in_threadpool(operation, door, form)
        news.tell()  # A page that has lost this reply asks after it at its next look.
        language = words.language_of(request)
        warnings = [words.why(each, language) for each in reply["warnings"]]
        return _json(reply | {"warnings": warnings})

    return Route(f"/api/{name}", endpoint, methods=["POST"])


async def _body(request: Request) -> object:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limits.REQUEST_BYTES:
            most = limits.REQUEST_BYTES >> 20
            raise BadInput("too-large", f"The page sends at most {most} MiB at a time.")
    return inputs.load_json(text.decode(bytes(data)))


def _decoded(form: object, kind: type[T]) -> T:
    try:
        return convert(form, kind)
    except (ValidationError, UnicodeError) as error:
        raise bad_input(
            f"The request is malformed: {error}.", "Reload the page."
        ) from None


def _json(value: Json, status: int = 200) -> Response:
    # ASCII, because a file's name or a refused input may hold what UTF-8 cannot.
    return Response(json.dumps(value), status, media_type="application/json")


def _failure(_: Request, error: Exception) -> Response:
    assert isinstance(error, TicketdError)
    status = _STATUS_OF_EXIT[error.exit_code]
    if error.code == "too-large":
        status = 413
    return _json({"error": error.to_json()}, status)


def _bug(_: Request, error: Exception) -> Response:
    message = f"ticketd has failed ({type(error).__name__})."
    hint = "The daemon's log says where. In a terminal, run: ticketd inbox"
    return refusal(500, "bug", message, hint)


async def serve(
    listener: socket.socket,
    home: Callable[[], Home],
    site: Site,
    tenure: str,
    news: News,
) -> None:
    """Until the news ends."""

    class Guest(uvicorn.Server):
        async def main_loop(self) -> None:
            await news.ended.wait()  # uvicorn's own wakes ten times a second.

        @contextmanager
        def capture_signals(self) -> Iterator[None]:
            yield

    config = uvicorn.Config(
        application(home, site, tenure, news),
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="critical",
        access_log=False,  # A request's line may hold the token.
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    try:
        await Guest(config).serve([listener])
    finally:
        background.stop()  # The daemon could not exit during a check.
