"""Runs every benchmark, or the named ones. Each is a module here with a `main`."""

import os
import platform
import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or sorted(
    path.stem
    for path in Path(__file__).parent.glob("[!_]*.py")
    if path.stem != "common"
)
git = subprocess.run(
    ["git", "--version"], capture_output=True, text=True
).stdout.strip()
print(
    f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python"
    f" {platform.python_version()}, {git}"
)
for name in names:
    print(f"\n== {name}", flush=True)
    # A process each, since a command's peak memory starts at that of its parent.
    script = f"from bench.{name} import main; main()"
    subprocess.run([sys.executable, "-c", script], check=True)
