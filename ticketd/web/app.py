"""The routes. Each decodes a request, calls an operation in a thread, and replies."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ticketd.errors import TicketdError
from ticketd.ops import orders
from ticketd.ops.background import page
from ticketd.ops.deciding import forms
from ticketd.ops.home import Home
from ticketd.ops.worker import ask
from ticketd.protocol.model import By
from ticketd.protocol.views import Json
from ticketd.web import decode, render, words
from ticketd.web.board import Board, Wish
from ticketd.web.decode import field, texts
from ticketd.web.guard import Guard, refusal
from ticketd.web.news import News

_STATUS_OF_EXIT = {2: 400, 3: 409, 6: 503}


def _answer(home: Home, form: Any) -> Json:
    entries = dict(map(decode.entry, field(form, "answers", list)))
    note = field(form, "note", dict, {})
    noted = (field(note, "number", int), field(note, "text", str)) if note else None
    return _sent(forms.answer(home, field(form, "order", str), entries, noted))


def _revise(home: Home, form: Any) -> Json:
    return _sent(
        forms.revise(
            home,
            field(form, "order", str),
            *decode.entry(form),
            field(form, "seen", int),
        )
    )


def _sent(sent: forms.Sent) -> Json:
    refused = {number: error.to_json() for number, error in sent.refused.items()}
    return {
        "answered": sent.answered,
        "refused": refused,
        "noted": sent.noted,
        "warnings": sent.warnings,
    }


def _renew(home: Home, form: Any) -> Json:
    return {
        "warnings": (
            orders.renew(
                home, field(form, "order", str), By.USER, field(form, "text", str, "")
            ).warnings
        )
    }


def _resume(home: Home, form: Any) -> Json:
    ask.resume(
        home, field(form, "order", str), field(form, "chain", int), texts(form, "items")
    )
    return {"warnings": []}  # Those of a resumption are advice for a worker.


def _json(value: Json, status: int = 200) -> Response:
    # ASCII, because a file's name or a refused input may hold what UTF-8 cannot.
    return Response(json.dumps(value), status, media_type="application/json")


def _failure(_: Request, error: Exception) -> Response:
    assert isinstance(error, TicketdError)
    return _json(
        {"error": error.to_json()},
        413 if error.code == "too-large" else _STATUS_OF_EXIT[error.exit_code],
    )


def _bug(_: Request, error: Exception) -> Response:
    message = f"ticketd has failed ({type(error).__name__})."
    return refusal(
        500,
        "bug",
        message,
        "The daemon's log says where. In a terminal, run: ticketd inbox",
    )


def application(home: Callable[[], Home], site: page.Site, news: News) -> ASGIApp:
    board, one_at_a_time = Board(home()), threading.Lock()

    def shell(request: Request) -> Response:
        repository = {"name": home().root.name, "id": page.repository_id(home())}
        return HTMLResponse(render.page("shell", request, repository=repository))

    def events(_: Request) -> Response:
        return StreamingResponse(
            news.events(),
            media_type="text/event-stream",
            headers={"X-Accel-Buffering": "no"},
        )

    def look(form: Any, language: str) -> Json:
        """The view's blocks in order, with the HTML of those that the page does not have."""
        wish = Wish(
            field(form, "view", str),
            field(form, "order", str, ""),
            field(form, "search", str, ""),
            max(1, field(form, "pages", int, 1)),
            tuple(texts(form, "shown")),
            tuple(texts(form, "drafts")),
        )
        have = set(texts(form, "have"))
        with one_at_a_time:
            started = time.thread_time()
            blocks, count = board.view(
                replace(home()), wish
            )  # A copy knows of worktrees that are new.
            news.cost = time.thread_time() - started
            drawn = [(block.key, *render.block(block, language)) for block in blocks]
        listed = [
            {"key": key, "hash": mark, "html": None if mark in have else html}
            for key, mark, html in drawn
        ]
        return {"blocks": listed, "count": count, "now": home().clock().timestamp()}

    async def view(request: Request) -> Response:
        return _json(
            await run_in_threadpool(
                look, await decode.read(request), words.language_of(request)
            )
        )

    def write(name: str, action: Callable[[Home, Any], Json]) -> Route:
        async def endpoint(request: Request) -> Response:
            # Starlette's threads, not the daemon's few: a write may wait a minute for the lock.
            return _json(
                await run_in_threadpool(
                    action, replace(home(), door="web"), await decode.read(request)
                )
            )

        return Route(f"/api/{name}", endpoint, methods=["POST"])

    routes = [
        Route("/", shell),
        Route("/events", events),
        Route("/api/view", view, methods=["POST"]),
        write("answer", _answer),
        write("revise", _revise),
        write("renew", _renew),
        write("resume", _resume),
        Mount("/assets", StaticFiles(directory=Path(__file__).with_name("assets"))),
    ]
    return Guard(
        Starlette(
            routes=routes, exception_handlers={TicketdError: _failure, Exception: _bug}
        ),
        home,
        site,
    )
