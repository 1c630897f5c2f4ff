"""Firefox, through geckodriver. Playwright drives only its own build of Firefox."""

import http.client
import json
import re
import subprocess

from tests.support import program, until

ENTER, DOWN, CONTROL, SHIFT = "\ue007", "\ue015", "\ue009", "\ue008"
_PREFERENCES = {
    "network.dns.disabled": True,  # The page is at a bare loopback address.
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Firefox:
    def __init__(self, folder):
        options = {
            "binary": program("firefox-esr"),
            "args": ["-headless"],
            "prefs": _PREFERENCES,
        }
        command = [program("geckodriver"), "--port", "0", "--websocket-port", "0"]
        log = folder / "geckodriver.log"
        with log.open("w") as file:
            self.driver = subprocess.Popen(command, stdout=file, stderr=file)
        self.base = "/session"
        try:
            found = until(lambda: re.search(r"on 127.0.0.1:(\d+)", log.read_text()))
            self.port = int(found[1])
            wanted = {"alwaysMatch": {"moz:firefoxOptions": options}}
            self.base += "/" + self.call("", capabilities=wanted)["sessionId"]
        except BaseException:
            self.driver.kill()
            raise

    def call(self, path, method="POST", **body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        headers = {"Content-Type": "application/json"}
        connection.request(method, self.base + path, json.dumps(body), headers)
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, value
        return value

    def close(self):
        try:
            self.call("", "DELETE")
        finally:
            self.driver.terminate()
            self.driver.wait()

    def run(self, script, *arguments):
        return self.call("/execute/sync", script=script, args=arguments)

    def find(self, selector, text=""):
        """Waits for an element that is shown and holds this text."""
        script = """return [...document.querySelectorAll(arguments[0])].find(each =>
            each.offsetHeight &&
            (each.innerText || each.value || "").includes(arguments[1]))"""
        return until(lambda: self.run(script, selector, text))

    def click(self, selector, text=""):
        disabled = "[aria-disabled], [aria-disabled] *, :has([aria-disabled])"
        steady = f"{selector}:not({disabled})"
        [element] = self.find(steady, text).values()
        self.call(f"/element/{element}/click")

    def type(self, keys, holding=""):
        steps = [{"type": "keyDown", "value": key} for key in holding]
        for key in keys.replace("\n", ENTER):
            steps += [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
            steps.append({"type": "pause", "duration": 40})
        steps += [{"type": "keyUp", "value": key} for key in holding]
        self.call("/actions", actions=[{"type": "key", "id": "keys", "actions": steps}])
