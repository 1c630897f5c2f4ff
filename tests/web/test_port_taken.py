"""Another server takes the page's port while the daemon is away."""

import hmac
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.web.scenes import ROUNDING, button, card, said
from ticketd.daemon.page import LAST_PORT
from ticketd.ops import daemon
from ticketd.ops import page as page_ops
from ticketd.supervisor import own_daemon

pytestmark = [pytest.mark.own_daemon, pytest.mark.slow]

SIGNED_OUT = "This browser is not signed in"
STORAGE = """async () => JSON.stringify([
  localStorage, sessionStorage, document.cookie, history.state, window.name,
  await indexedDB.databases(), await caches.keys(),
])"""


@contextmanager
def recorder(port, status=200, **headers):
    """Gives the list of all that it is sent. It replies `{}` to everything."""
    received = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            received.append(f"{self.path}\n{self.headers}\n{body.decode()}")
            self.send_response(status)
            for name, value in {"Content-Type": "text/html", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"{}")

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", port), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield received
        finally:
            server.shutdown()


def stop(repo, site):
    daemon.stop(repo.home())
    site.daemon.result()


def restart(repo, site):
    site.daemon = repo.start_daemon()
    site.port = LAST_PORT.get(repo.home())


def require_useless(site, key, leaked):
    assert site.token not in leaked and key not in leaked
    words = set(re.findall(r"[\w.-]{16,}", leaked))
    assert any(re.fullmatch("[0-9a-f]{64}", each) for each in words)
    for word in words:
        assert site.request("/events", Authorization=f"Bearer {word}").status == 401
        assert '"pass": null' in site.request(f"/?token={word}").text


def test_it_gets_nothing_that_opens_the_page_and_the_open_tab_goes_on(
    repo, site, visit
):
    repo.ask()
    key = site.request("/").headers["Ticketd-Key"]
    link = repo.json("open")["url"]
    page = visit(signed_in=False)
    page.goto(link)
    card(page).get_by_role("textbox").fill("My draft")
    stop(repo, site)
    with recorder(site.port) as received:
        button(page, "Send").click()
        expect(page.get_by_text("The daemon did not reply")).to_be_visible()
        theirs = page.context.new_page()
        theirs.goto(link)
        stored = theirs.evaluate(STORAGE)
        theirs.close()
    assert stored.endswith(",[],[]]") and "Bearer" in "".join(received)

    repo.ask(repo.new(), ROUNDING)
    restart(repo, site)
    require_useless(site, key, "\n".join([*received, stored]))
    expect(card(page, 1, "T0002")).to_be_visible()
    page.reload()
    expect(card(page).get_by_role("textbox")).to_have_value("My draft")
    assert said(repo) is None


def test_a_daemon_that_moves_takes_no_pass_that_was_made_for_its_old_port(
    repo, site, visit
):
    """The server at the old port even names the new tenure, as a proxy to it would."""
    key = site.request("/").headers["Ticketd-Key"]
    page, old_port = visit(), site.port
    stop(repo, site)
    with recorder(old_port):
        restart(repo, site)
    assert site.port != old_port
    tenure = page_ops.served(repo.home()).tenure
    renewed = hmac.new(key.encode(), tenure.encode(), "sha256").hexdigest()

    def is_renewal(reply):
        return renewed in reply.request.headers.get("authorization", "")

    with (
        recorder(old_port, 401, **{"Ticketd-Tenure": tenure}) as received,
        page.expect_response(is_renewal),
    ):
        page.evaluate("dispatchEvent(new Event('online'))")
    require_useless(site, key, "\n".join(received))


@pytest.mark.parametrize(
    ("status", "claims"),
    [(401, ["Tenure"]), (200, ["Tenure"]), (200, ["Tenure", "Key"])],
)
def test_its_reply_is_not_taken_for_the_daemons(repo, site, visit, status, claims):
    repo.ask()
    page = visit()
    card(page).get_by_role("textbox").fill("My draft")
    stop(repo, site)
    headers = {f"Ticketd-{name}": "made-up" for name in claims}
    with recorder(site.port, status, **headers):
        button(page, "Send").click()
        expect(page.get_by_text("The daemon did not reply")).to_be_visible()

    repo.ask(repo.new(), ROUNDING)
    restart(repo, site)
    expect(card(page, 1, "T0002")).to_be_visible()
    expect(card(page).get_by_role("textbox")).to_have_value("My draft")
    assert said(repo) is None


def test_after_a_restart_a_reload_asks_for_open_and_keeps_its_place(repo, site, visit):
    repo.ask()
    page = visit("order/T0001")
    card(page).get_by_role("textbox").fill("My draft")
    page.goto("about:blank")
    stop(repo, site)
    restart(repo, site)
    page.goto(f"{site.url}#order/T0001")
    expect(page.get_by_text(SIGNED_OUT)).to_be_visible()
    page.context.new_page().goto(repo.json("open")["url"])
    expect(card(page).get_by_role("textbox")).to_have_value("My draft")
    assert page.url == f"{site.url}#order/T0001"


def test_an_open_tab_lets_a_notices_link_in(repo, site, visit):
    """The open tab's timers stand still, as a browser has them when it is hidden."""
    repo.ask()
    asleep = visit()
    asleep.evaluate("window.setTimeout = () => 0")
    stop(repo, site)
    expect(asleep.get_by_text("Offline")).to_be_visible()
    restart(repo, site)
    page = asleep.context.new_page()
    page.goto(f"{site.url}#T0001")
    expect(card(page)).to_be_visible()


def test_a_tab_that_cannot_sign_asks_to_be_signed_in_again(repo, site, visit):
    page = visit()
    page.evaluate("delete Crypto.prototype.subtle")  # As on plain HTTP.
    stop(repo, site)
    restart(repo, site)
    expect(page.locator("#signed-out")).to_contain_text("ticketd open")
    expect(page.locator("#signed-out")).to_be_visible()


def test_work_leaves_a_daemon_that_a_link_was_made_for(repo):
    own_daemon._start(repo.home())
    repo.json("open")
    own_daemon.stop(repo.home())
    assert daemon.status(repo.home())["running"]
