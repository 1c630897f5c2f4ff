"""The daemon's messages: one JSON object a line, each with the protocol's version."""

import json
from typing import Any

from ticketd.errors import BadInput, bad_input
from ticketd.protocol import limits

VERSION = 1
HEARTBEAT_SECONDS = 0.4
FROZEN_SECONDS = 1.6

Message = dict[str, Any]


def encode(**message: Any) -> bytes:
    return json.dumps({"v": VERSION, **message}).encode() + b"\n"


def decode(line: bytes) -> Message:
    if len(line) > limits.REQUEST_BYTES:
        raise too_large()
    try:
        message = json.loads(line.decode())
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise bad_input("A message is one JSON object on one line, in UTF-8.")
    return message


def too_large() -> BadInput:
    mebibytes = limits.REQUEST_BYTES >> 20
    message = f"The request is larger than {mebibytes} MiB, the limit."
    return BadInput("too-large", message)
