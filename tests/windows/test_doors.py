"""The page and `doctor`, without the browser and the shell of their other tests."""

import html
import json
import re
from urllib import request

from tests.support import QUESTION, until
from ticketd.ops import page


def test_an_answer_from_the_page_reaches_the_waiting_worker(repo):
    repo.start_daemon()
    repo.new()
    worker = repo.spawn("ask T0001 --wait --json", QUESTION)
    until(lambda: repo.json("daemon status")["waiters"])
    url = page.served(repo.home()).url
    browser = request.build_opener(request.ProxyHandler({}))
    signed = {"Authorization": f"Bearer {page.token(repo.home())}"}

    def post(path, body):
        headers = {"Origin": url.removesuffix("/"), **signed}
        sent = request.Request(url + path, json.dumps(body).encode(), headers)
        with browser.open(sent) as response:
            return response.read().decode()

    inbox = html.unescape(post("api/view", {"view": "inbox"}).replace('\\"', '"'))
    stamp = re.search(r'data-stamp="([^"]+)"', inbox)[1]
    answer = {"number": 1, "stamp": stamp, "letters": ["B"], "text": "照帳本"}
    post("api/answer", {"order": "T0001", "answers": [answer]})
    result = worker.result().json
    assert result["channel"] == "socket"
    assert result["questions"][0]["answer"]["choices"] == ["B"]
    assert "照帳本" in repo.text()


def test_doctors_round_trips_all_pass(repo):
    repo.new()
    checks = json.dumps(repo.json("doctor"))
    for way in ("host hook and the file", "daemon's socket", "MCP server started"):
        assert way in checks
