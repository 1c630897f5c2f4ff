import os
import signal
import socket
import subprocess

from tests.support import until


class Forge:
    """A bare repository, served by `git daemon` on loopback."""

    def __init__(self, make_repo):
        self.make_repo = make_repo
        self.bare = make_repo("forge/project.git")
        self.bare.root.mkdir(parents=True)
        self.bare.git("init", "-q", "--bare", "-b", "main")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"git://127.0.0.1:{self.port}/project.git"
        self.process = None
        self.start()
        self.first = make_repo("first").init()
        self.first.git("remote", "add", "origin", self.url)
        self.first.config(fetchSeconds=0.2)
        self.first.new()
        self.first.git("push", "-q", "origin", "main")

    def start(self):
        options = [
            "--listen=127.0.0.1",
            f"--port={self.port}",
            "--reuseaddr",
            "--export-all",
            "--enable=receive-pack",
        ]
        command = ["git", "daemon", *options, f"--base-path={self.bare.root.parent}"]
        self.process = subprocess.Popen(
            command, start_new_session=True, stderr=subprocess.DEVNULL
        )
        until(
            lambda: (
                subprocess.run(
                    ["git", "ls-remote", self.url], capture_output=True
                ).returncode
                == 0
            )
        )

    def stop(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def clone(self, name, join=True):
        repo = self.make_repo(name)
        subprocess.run(["git", "clone", "-q", self.url, str(repo.root)], check=True)
        repo.config(fetchSeconds=0.2)
        if join:
            repo.run("remote setup")
        return repo

    def hook(self, name, script):
        self.bare.write(f"hooks/{name}", f"#!/bin/sh\n{script}\n")
        (self.bare.root / "hooks" / name).chmod(0o755)

    def text(self):
        return self.bare.git(
            "show", "ticketd/orders:workorders/T0001-export-invoices.md"
        )
