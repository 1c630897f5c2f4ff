"""A scripted model behind the three hosts' APIs. It runs inside the host's network namespace.

    python model.py SCRIPT LOG COMMAND...

SCRIPT is a JSON array of turns: {"text": ...}, or {"tool": ..., "input": ...}. Each request that offers tools gets the
next turn and is appended to LOG. The rest (titles, routing) get a bare reply.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8137  # The namespace is the test's own, so it is free.


def anthropic(turn, number):
    if "tool" in turn:
        block = {
            "type": "tool_use",
            "id": f"toolu_{number}",
            "name": turn["tool"],
            "input": {},
        }
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn["input"])}
    else:
        block, delta = (
            {"type": "text", "text": ""},
            {"type": "text_delta", "text": turn["text"]},
        )
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [],
    }
    reason = "tool_use" if "tool" in turn else "end_turn"
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(turn, number):
    if "tool" in turn:
        namespace, _, name = turn["tool"].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name}
        item |= {"arguments": json.dumps(turn["input"])} | (
            {"namespace": namespace} if namespace else {}
        )
    else:
        content = [{"type": "output_text", "text": turn["text"]}]
        item = {
            "type": "message",
            "role": "assistant",
            "id": f"msg_{number}",
            "content": content,
        }
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}"}},
    ]


def google(turn, _):
    part = (
        {"functionCall": {"name": turn["tool"], "args": turn["input"]}}
        if "tool" in turn
        else turn
    )
    return [
        {
            "candidates": [
                {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
            ]
        }
    ]


def serve(turns, log):
    script = enumerate(turns)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            routes = {
                "/messages": anthropic,
                "/responses": openai,
                ":streamGenerateContent": google,
            }
            api = next(
                (
                    each
                    for end, each in routes.items()
                    if self.path.partition("?")[0].endswith(end)
                ),
                None,
            )
            if api is None:
                return self.send_error(404)
            number, turn = -1, {"text": "Fine."}
            if request.get("tools"):
                with log.open("a") as file:
                    print(json.dumps(request), file=file)
                number, turn = next(
                    script, (len(turns), {"text": "The script is over."})
                )
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in api(turn, number):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            return None

        def log_message(self, *_):
            pass

    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever,
        daemon=True,
    ).start()


if __name__ == "__main__":
    script, log, *command = sys.argv[1:]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    serve(json.loads(Path(script).read_text()), Path(log))
    sys.exit(subprocess.run(command).returncode)
