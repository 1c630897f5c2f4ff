"""A real Gitea on loopback, over HTTP, with one user."""

import base64
import json
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

from tests.support import until

USER = "tester"
_SETTINGS = """\
RUN_USER = {account}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    def __init__(self, program):
        self.folder = Path(tempfile.mkdtemp(prefix="ticketd-gitea-"))
        # Gitea does not run as root.
        self.account = pwd.getpwuid(os.getuid())
        if os.getuid() == 0:
            self.account = pwd.getpwnam("nobody")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}"
        self.password = secrets.token_hex(12)
        self.program = program
        settings = self.folder / "app.ini"
        settings.write_text(_SETTINGS.format(account=self.account.pw_name, port=port))
        for path in (self.folder, settings):
            os.chown(path, self.account.pw_uid, self.account.pw_gid)
        self.server = None

    def start(self):
        assert self._spawn("migrate").wait() == 0
        user = ["--username", USER, "--password", self.password]
        user += ["--email", "tester@example.invalid", "--must-change-password=false"]
        assert self._spawn("admin", "user", "create", *user).wait() == 0
        self.server = self._spawn("web")
        until(self._is_up, 90)

    def _spawn(self, *args):
        name = self.account.pw_name
        return subprocess.Popen(
            [self.program, "-w", self.folder, "-c", self.folder / "app.ini", *args],
            cwd=self.folder,
            env={"HOME": self.folder, "USER": name, "PATH": os.environ["PATH"]},
            user=self.account.pw_uid,
            stdout=subprocess.DEVNULL,
        )

    def _is_up(self):
        assert self.server.poll() is None
        try:
            return self.api("version")
        except urllib.error.URLError:
            return None

    def api(self, path, body=None, method=None):
        login = base64.b64encode(f"{USER}:{self.password}".encode()).decode()
        request = urllib.request.Request(
            f"{self.address}/api/v1/{path}",
            data=body and json.dumps(body).encode(),
            headers={
                "Authorization": f"Basic {login}",
                "Content-Type": "application/json",
            },
            method=method,
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def stop(self):
        if self.server:
            self.server.terminate()
            self.server.wait()
        shutil.rmtree(self.folder)
