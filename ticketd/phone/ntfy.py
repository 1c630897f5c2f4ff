"""The HTTP interface of an ntfy server. No error names a topic or the token."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from msgspec import Struct

from ticketd.errors import GitFailure

_REPLY_SECONDS = 10
_SILENT_SECONDS = 100  # A server sends a keepalive every 45 s.
_LINE_BYTES = 64 * 1024
_MEANINGS = {
    401: "it does not accept the token",
    403: "it denies access to the topic",
    429: "it has had too many requests",
    42908: "the day's messages are used up",
    42909: "too many sign-ins have failed",
}
# The first pause after a refusal, in seconds, by ntfy's code or else the HTTP status.
# A public server bans an address that goes on after errors.
_PAUSES = {401: 900, 403: 900, 429: 30, 42908: 3_600, 42909: 900}
_OTHER_PAUSE = 15
_MOST_DOUBLINGS = 3
LONGEST_PAUSE = 86_400


class ServerFailure(GitFailure):
    def __init__(
        self, server: str, cause: str, status: int | None = None, pause: float = 0
    ) -> None:
        super().__init__("phone-failed", f"The ntfy server {server} failed: {cause}.")
        self.status = status
        self._pause = pause

    def pause(self, failures_before: int) -> float:
        """Seconds to leave the server alone. 0 if it has not been reached."""
        doubled = self._pause * 2.0 ** min(failures_before, _MOST_DOUBLINGS)
        return min(doubled, LONGEST_PAUSE)


class ServerEvent(Struct, frozen=True):
    kind: str  # open, keepalive, message and others
    id: str
    time: int
    topic: str
    text: str
    tags: tuple[str, ...]


class NtfyServer(Struct, frozen=True):
    url: str
    token: str = ""

    def __repr__(self) -> str:
        return f"Server({self.url!r})"  # The token is secret.

    def publish(self, message: Mapping[str, object]) -> None:
        body = json.dumps(message, ensure_ascii=False)
        self._call("POST", "", body)

    def post(self, topic: str, text: str) -> None:
        """What a button does."""
        self._call("POST", topic, text)

    def clear(self, topic: str, sequence_id: str) -> None:
        self._call("PUT", f"{topic}/{sequence_id}/clear")

    def check_health(self) -> None:
        self._call("GET", "v1/health")

    def subscribe(
        self, topics: Sequence[str], since: int | None
    ) -> Iterator[ServerEvent]:
        """What is cached from that Unix time on, then what comes, until it fails."""
        path = f"{','.join(topics)}/json?since={since or 'all'}"
        with self._request("GET", path, None, _SILENT_SECONDS) as stream:
            while line := stream.readline(_LINE_BYTES):
                yield event(json.loads(line))
        raise ServerFailure(self.url, "it closed the connection")

    def _call(self, method: str, path: str, body: str | None = None) -> None:
        with self._request(method, path, body, _REPLY_SECONDS) as reply:
            # A proxy's sign-in page also says 200, and must not count as delivery.
            json.loads(reply.read(_LINE_BYTES))

    @contextmanager
    def _request(
        self, method: str, path: str, body: str | None, seconds: float
    ) -> Iterator[HTTPResponse]:
        try:
            request = Request(f"{self.url}/{path}", method=method)
            if body is not None:
                request.data = body.encode(errors="replace")
            if self.token:
                request.add_unredirected_header("Authorization", f"Bearer {self.token}")
            with urlopen(request, timeout=seconds) as reply:
                yield reply
        except HTTPError as error:
            raise _refusal(self.url, error) from None
        except URLError as error:
            reason = getattr(error.reason, "strerror", None) or error.reason
            raise ServerFailure(self.url, f"it cannot be reached ({reason})") from None
        except (OSError, HTTPException):
            raise ServerFailure(self.url, "the connection broke or timed out") from None
        except (ValueError, KeyError, TypeError):
            raise ServerFailure(self.url, "it does not answer as ntfy does") from None


def _refusal(server: str, error: HTTPError) -> ServerFailure:
    status = code = error.code
    unreadable = (OSError, HTTPException, ValueError, LookupError, TypeError)
    with error, suppress(*unreadable):
        code = int(json.loads(error.read(_LINE_BYTES))["code"])
    cause = _MEANINGS.get(code) or _MEANINGS.get(status, "it refused the request")
    pause = _PAUSES.get(code) or _PAUSES.get(status, _OTHER_PAUSE)
    with suppress(ValueError):  # ntfy sends none, but a proxy may.
        pause = max(
            pause, min(int(error.headers.get("Retry-After", "")), LONGEST_PAUSE)
        )
    return ServerFailure(server, f"{cause} (HTTP {status})", status, pause)


def event(found: Any) -> ServerEvent:
    return ServerEvent(
        kind=str(found["event"]),
        id=str(found["id"]),
        time=int(found["time"]),
        topic=str(found["topic"]),
        text=str(found.get("message", "")),
        tags=tuple(found.get("tags", ())),
    )
