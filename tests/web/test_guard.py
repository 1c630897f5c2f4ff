import json
import re
import secrets
import socket
import stat
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support import Clock, until
from tests.web.conftest import Site
from ticketd.ops import daemon
from ticketd.ops import page as page_ops
from ticketd.web import writes

pytestmark = pytest.mark.own_daemon

WRITES = [f"/api/{name}" for name in writes.WRITES]
VIEW = {"view": "inbox"}


def test_a_workers_link_opens_nothing_without_the_token(repo, site, visit):
    assert repo.ask().url == f"{site.url}#T0001"
    page = visit("T0001", signed_in=False)
    expect(page.get_by_text("ticketd open", exact=True)).to_be_visible()
    cookie = f"ticketd-{page_ops.repository_id(repo.home())}={site.token}"
    guarded = [("/events", None), ("/api/view", VIEW), *((each, {}) for each in WRITES)]
    for wrong in (None, f"Bearer {site.token[:-1]}", "Bearer é"):
        for path, body in guarded:
            response = site.request(path, body, Authorization=wrong, Cookie=cookie)
            assert response.status == 401, path
    for path in ("/", "/?token=x"):
        frame = site.request(path, Authorization=None, Cookie=cookie).text
        assert site.token not in frame and repo.root.name not in frame
    assert "default-src 'none'" in site.request("/").headers["Content-Security-Policy"]
    assert stat.S_IMODE((repo.home().state_dir / "web-token").stat().st_mode) == 0o600
    assert (
        site.token
        not in daemon.log_path(repo.home()).read_text()
        + repo.git("log", "-p")
        + repo.run("daemon status").out
    )


def test_another_server_of_this_host_gets_nothing_and_signing_out_clears_the_screen(
    repo, site, visit
):
    received = []

    class DevelopmentServer(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.path + str(self.headers))
            self.send_error(404)

    repo.ask()
    page = visit()
    assert page.url == site.url and page.context.cookies() == []
    with ThreadingHTTPServer(("127.0.0.1", 0), DevelopmentServer) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.evaluate(f"location = 'http://127.0.0.1:{other.server_port}/'")
        expect(page.get_by_text("Error code: 404")).to_be_visible()
        other.shutdown()
    assert received and site.token not in "".join(received)
    assert page.evaluate("localStorage.length") == 0

    page.goto(f"{site.url}#T0001")
    page.get_by_role("textbox").fill("My draft")
    (repo.home().state_dir / "web-token").unlink()
    repo.new()
    expect(page.get_by_text("This browser is not signed in")).to_be_visible()
    assert not re.search("truncate|T0001|project", page.content())
    page.goto(page_ops.link(site.url, page_ops.token(repo.home())))
    expect(page.get_by_role("textbox")).to_have_value("My draft")


def test_the_token_that_was_once_a_cookie_opens_nothing(repo):
    leaked = secrets.token_urlsafe(32)
    page_ops.token(repo.home())
    (repo.home().state_dir / "web-token").write_text(leaked)
    assert page_ops.admit(repo.home(), "any.tenure", leaked) is None
    assert page_ops.token(repo.home()) != leaked


def test_other_hosts_and_origins_are_refused_but_the_users_tunnel_is_not(repo, site):
    assert site.url.startswith("http://127.0.0.1:")
    tunnel = {"Host": "desk.example.invalid", "Origin": "https://desk.example.invalid"}
    strangers = [tunnel, {"Host": "192.0.2.1"}, {"Host": "["}]
    strangers += [
        {"Origin": origin}
        for origin in (None, "", "null", "http://127.0.0.1:1", tunnel["Origin"])
    ]
    for headers in strangers:
        assert site.request("/api/view", VIEW, **headers).status == 403, headers
    assert (
        site.request(
            "/api/view", VIEW, Host="localhost:8", Origin="http://localhost:8"
        ).status
        == 200
    )

    repo.config(webUrl="https://Desk.example.invalid:443")
    until(lambda: daemon.status(repo.home())["url"] == "https://desk.example.invalid/")
    assert site.request("/api/view", VIEW, **tunnel).status == 200


def test_bad_requests_are_refused_and_write_nothing(repo, site):
    repo.ask()
    head = repo.head()
    bodies = [
        b"{",
        b"\xff",
        [],
        {},
        {"order": "../x", "answers": []},
        {"order": "T0001", "answers": [{"number": "1"}]},
    ]
    for path in (*WRITES, "/api/view"):
        # Stopping has no fields, so every object is a good request for it.
        bad = bodies[:3] if path == "/api/stop-landing" else bodies
        assert {site.request(path, body).status for body in bad} <= {400, 409}, path
    assert site.request("/api/answer", b" " * (2**20 + 1)).status == 413
    stale = {
        "order": "T0001",
        "answers": [{"number": 1, "stamp": "old", "letters": ["A"]}],
    }
    assert (
        json.loads(site.request("/api/answer", stale).text)["refused"]["1"]["code"]
        == "question-changed"
    )
    assert site.request("/assets/../app.py").status == 404
    assert repo.head() == head


def test_two_repositories_share_a_browser(make_repo, site, visit):
    other = Site(make_repo("other").init())
    page = visit()
    page.goto(page_ops.link(other.url, other.token))
    expect(page).to_have_title("other · ticketd")
    page.goto(site.url)
    expect(page).to_have_title("project · ticketd")


def test_open_starts_the_daemon_and_hands_a_browser_only_a_short_pass(repo, tmp_path):
    repo.new()
    assert (
        repo.json("open", code=3, env={"TICKETD_ROLE": "worker"})["error"]["code"]
        == "wrong-role"
    )
    assert not daemon.status(repo.home())["running"]
    url = repo.json("open T0001")["url"]
    served = page_ops.served(repo.home())
    pass_ = page_ops.pass_for(repo.home(), served.tenure)
    assert url == f"{served.url}?token={pass_}#T0001"

    no_desktop = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    assert repo.run("open T0001 --print", env=no_desktop).out == url + "\n"
    code = repo.run("open --qr", env=no_desktop)
    assert "█" in code.out and "Only this machine" in code.err

    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\nprintf %s "$1" > "$0.url"\n')
    browser.chmod(0o755)
    assert pass_ not in repo.run("open", env=no_desktop | {"BROWSER": str(browser)}).out
    offered = browser.with_suffix(".url").read_text().partition("token=")[2]
    assert pass_ not in offered
    assert page_ops.admit(repo.home(), served.tenure, offered).pass_ == pass_
    assert page_ops.admit(repo.home(), served.tenure, "9" + offered) is None
    late = repo.home(Clock("2200-01-01T00:00:00+00:00"))
    assert page_ops.admit(late, served.tenure, offered) is None
    daemon.stop(repo.home())
    tenure = page_ops.served(repo.home()).tenure
    for ended in (pass_, offered):
        assert page_ops.admit(repo.home(), tenure, ended) is None


def test_ask_warns_once_of_a_page_that_cannot_be_served(repo):
    repo.new()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        repo.config(webPort=taken.getsockname()[1])
        repo.start_daemon()
        asked = [repo.ask(questions={"question": text}) for text in ("One?", "Two?")]
        assert [(each.url, each.channel) for each in asked] == [(None, "socket")] * 2
        assert [
            sum("answer page" in warning for warning in each.warnings) for each in asked
        ] == [1, 0]
        assert "already in use" in repo.run("open --print", code=3).err
    repo.git("config", "--unset", "ticketd.webPort")
    until(lambda: daemon.status(repo.home())["url"])


def test_the_page_can_be_turned_off(repo, site):
    assert site.request("/").status == 200
    repo.config(web="false")
    until(lambda: daemon.status(repo.home())["url"] is None)
    asked = repo.ask()
    assert asked.url is None and not any(
        "page" in warning for warning in asked.warnings
    )
    assert repo.json("open", code=3)["error"]["code"] == "page-off"
    with pytest.raises(ConnectionRefusedError):
        site.request("/")
