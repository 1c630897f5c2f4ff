"""The real ntfy server on loopback, and what the app on a phone would do with it."""

import json
import os
import socket
import subprocess
import time
from urllib.request import Request, urlopen


class Ntfy:
    def __init__(self, program, folder, *options):
        folder.mkdir(exist_ok=True)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"http://{self.address}"
        self.log = folder / "log"
        self.command = [
            *(program, "serve", "-c", os.devnull, "--listen-http", self.address),
            *("--cache-file", str(folder / "cache.db")),
            *("--visitor-request-limit-exempt-hosts", "127.0.0.1"),
            *options,
        ]
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        give_up = time.monotonic() + 30
        while not self._is_up():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < give_up, "ntfy did not start"
            time.sleep(0.02)

    def _is_up(self):
        try:
            return bool(self.request("v1/health"))
        except OSError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()

    def request(self, path, body=None):
        data = None if body is None else body.encode()
        with urlopen(f"{self.url}/{path}", data, timeout=30) as reply:
            return reply.read().decode()


class App:
    """Subscribed to one topic. It knows nothing but what the notices say."""

    def __init__(self, server, topic):
        self.server = server
        self.topic = topic

    def events(self):
        lines = self.server.request(f"{self.topic}/json?poll=1").split("\n")
        return [json.loads(line) for line in lines if line]

    def messages(self):
        """All that ticketd has sent, including those that were since replaced."""
        return [each for each in self.events() if "title" in each]

    def tray(self):
        shown = {}
        for each in self.events():
            shown.pop(each.get("sequence_id"), None)
            if "title" in each:
                shown[each["sequence_id"]] = each
        return list(shown.values())

    def find(self, words):
        """The latest notice in the tray with these words in its title."""
        found = [each for each in self.tray() if words in each["title"]]
        return found[-1] if found else None

    def buzzes(self):
        return sum(each.get("priority", 3) >= 3 for each in self.messages())

    def tap(self, notice, label):
        action = button(notice, label)
        request = Request(
            action["url"],
            action["body"].encode(),
            action.get("headers", {}),
            method=action["method"],
        )
        urlopen(request, timeout=30).close()

    def type(self, text):
        self.server.request(self.topic, text)


def labels(notice):
    return [action["label"] for action in notice.get("actions", [])]


def button(notice, label):
    found = [each for each in notice["actions"] if each["label"].startswith(label)]
    assert found, (label, labels(notice))
    return found[0]


def code(notice):
    """For a typed answer, from the notice's last line."""
    return notice["message"].split("\n")[-1][:6]
