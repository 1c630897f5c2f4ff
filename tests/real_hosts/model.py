"""A scripted model behind the three hosts' APIs. It runs in the hosts' namespace.

    python model.py SCRIPT LOG COMMAND...

SCRIPT is a JSON array of turns, which may grow while this runs. A turn is {"text"},
{"tool", "input"}, or an HTTP failure: {"status", "headers", "body"}. Each request that
offers tools gets the next turn and is appended to LOG. A failure is repeated for as
long as it is the last turn. Other requests (titles, routing) get a bare reply.
"""

import itertools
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
    if isinstance(turn.get("input"), str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}"}
        item |= {"name": turn["tool"], "input": turn["input"]}
    elif "tool" in turn:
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


APIS = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}
# Gemini CLI's default model first has another one rate the task.
RATING = {"text": '{"complexity_reasoning": "Hard", "complexity_score": 90}'}
ROUTING = {"status": 200, "body": google(RATING, 0)[0]}


class Script:
    def __init__(self, path, log):
        self.path, self.log = path, log
        self.played = 0
        self.lock = threading.Lock()

    def next_turn(self, request):
        with self.lock:
            with self.log.open("a") as file:
                print(json.dumps(request), file=file)
            left = json.loads(self.path.read_text())[self.played :]
            if not left:
                return {"text": "The script is over."}
            if len(left) > 1 or "status" not in left[0]:
                self.played += 1
            return left[0]


def is_a_turn(request):
    """Codex sends its tools as an item of the input, also when it asks for a title."""
    items = [each for each in request.get("input", []) if isinstance(each, dict)]
    if "single-line task title" in json.dumps(items[-1:]):
        return False
    return any(each.get("tools") for each in [request, *items])


def serve(script):
    numbers = itertools.count()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = self.path.partition("?")[0]
            apis = [api for end, api in APIS.items() if path.endswith(end)]
            if path.endswith(":generateContent"):
                return self.send_json(ROUTING)
            if not apis:
                return self.send_error(404)
            turn = {"text": "Fine."}
            if is_a_turn(request):
                turn = script.next_turn(request)
            if "status" in turn:
                return self.send_json(turn)
            return self.stream(apis[0](turn, next(numbers)))

        def send_json(self, turn):
            self.send_response(turn["status"])
            self.send_header("Content-Type", "application/json")
            for name, value in turn.get("headers", {}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(turn["body"]).encode())

        def stream(self, events):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


if __name__ == "__main__":
    script, log, *command = sys.argv[1:]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    serve(Script(Path(script), Path(log)))
    sys.exit(subprocess.run(command).returncode)
