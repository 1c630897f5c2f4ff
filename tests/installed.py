"""Installs ticketd in a fresh environment and uses it there: python tests/installed.py WHEEL|git+file://…"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path


def install_and_use(requirement):
    requirement = (
        requirement if "://" in requirement else str(Path(requirement).resolve())
    )
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "venv", f"{scratch}/venv"], check=True)
        python = f"{scratch}/venv/bin/python"
        subprocess.run(
            [
                python,
                "-m",
                "pip",
                "install",
                "-q",
                "--disable-pip-version-check",
                "--no-compile",
                requirement,
            ],
            check=True,
        )
        Path(scratch, ".gitconfig").write_text(
            "[user]\nname = ticketd tests\nemail = tests@example.invalid\n"
        )
        Path(scratch, "project").mkdir()
        environ = {
            "HOME": scratch,
            "PATH": f"{scratch}/venv/bin{os.pathsep}{os.environ['PATH']}",
        }
        subprocess.run(
            [python, "-I", Path(__file__).resolve(), "--use"],
            cwd=f"{scratch}/project",
            env=environ,
            check=True,
        )
    print(f"{Path(requirement).name}: the demo, the hooks, the page and MCP work.")


def run(*command, stdin="", code=0):
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    assert done.returncode == code, (command, done.stdout, done.stderr)
    return done.stdout + done.stderr * bool(code)


def use_the_hooks():
    [order] = Path("workorders").glob("T0001*")
    order.write_text(order.read_text().replace("Q-1: Tabs?", "Q-1: Reworded?"))
    assert "Q-1" in run("git", "commit", "-am", "Reword", code=1)
    run("git", "checkout", "--", str(order))


def use_the_page():
    url = json.loads(run("ticketd", "open", "--json"))["url"]
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with browser.open(url) as response:
        page, base = response.read().decode(), response.url
    headers = {
        "Origin": "http://" + urllib.parse.urlsplit(base).netloc,
        "Authorization": "Bearer " + url.partition("token=")[2],
    }
    inbox = urllib.request.Request(
        urllib.parse.urljoin(base, "api/view"), b'{"view": "inbox"}', headers
    )
    assert b"Tabs?" in browser.open(inbox).read()
    assets = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))[^"]*"', page)
    assert assets
    for asset in assets:
        assert browser.open(urllib.parse.urljoin(base, asset)).read()


async def use_mcp():
    from mcp import Client, StdioServerParameters

    async with Client(
        StdioServerParameters(command="ticketd", args=["mcp", "--role", "tower"])
    ) as tower:
        result = await tower.call_tool(
            "answer",
            {"order": "T0001", "ref": "Q-1", "choices": ["A"], "text": "As elsewhere"},
        )
        assert not result.is_error, result
    assert "As elsewhere" in run("ticketd", "wait", "T0001")


def use():
    assert "finish (DONE)" in run("ticketd", "demo")
    run("git", "init", "-q")
    run("ticketd", "init", "--hosts", "claude,codex,gemini")
    run("ticketd", "new", "Format")
    run(
        "ticketd",
        "ask",
        "T0001",
        stdin='{"question": "Tabs?", "options": ["Yes", "No"]}',
    )
    try:
        use_the_hooks()
        use_the_page()
        asyncio.run(use_mcp())
    finally:
        run("ticketd", "daemon", "stop")


if __name__ == "__main__":
    use() if sys.argv[1] == "--use" else install_and_use(sys.argv[1])
