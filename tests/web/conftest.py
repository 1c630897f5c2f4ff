import http.client
import json
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import Repo, program, until
from ticketd.daemon.page import LAST_PORT
from ticketd.ops import page as page_ops

expect.set_options(timeout=30_000)


# Not the whole session's: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="package")
def browser():
    # The shell is the same engine, and is lighter on the processor.
    path = shutil.which("chromium-headless-shell") or program("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        yield chromium
        chromium.close()


class Site:
    """A repository's daemon, and plain HTTP requests to its page."""

    def __init__(self, repo):
        self.daemon = repo.start_daemon()
        self.url = page_ops.served(repo.home()).url
        self.token = page_ops.token(repo.home())
        self.port = LAST_PORT.get(repo.home())

    def request(self, path, body=None, **headers):
        """A header that is None is left out."""
        usual = {
            "Authorization": f"Bearer {self.token}",
            "Origin": f"http://127.0.0.1:{self.port}",
        }
        sent = {
            name: value
            for name, value in (usual | headers).items()
            if value is not None
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, data, sent)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response


def pytest_configure(config):
    config.addinivalue_line("markers", "own_daemon: has a repository of its own")


@pytest.fixture(scope="package")
def shared():
    """Holds the one repository and daemon that most of these tests take turns with."""
    held = {}
    yield held
    if held:
        held["repo"].close()


@pytest.fixture
def repo(request, shared, make_repo, tmp_path_factory):
    """With one order, T0001. A test marked `own_daemon` gets a new, empty one."""
    if request.node.get_closest_marker("own_daemon"):
        return make_repo().init()
    if not shared:
        made = Repo(tmp_path_factory.mktemp("page") / "project").init()
        made.new()
        shared.update(repo=made, start=made.head(), site=Site(made))
    made = shared["repo"]
    # A write that the last test left under way may still hold git's lock.
    until(lambda: made.git("reset", "--hard", shared["start"], check=False))
    made.git("clean", "-qfd")
    # An earlier test's result would keep its order's ID, and be in the digest.
    for ref in made.git("for-each-ref", "--format=%(refname)").split():
        if ref != "refs/heads/main":
            made.git("update-ref", "-d", ref)
    # A number that the reflog remembers is not given out again.
    made.git("reflog", "expire", "--expire=all", "--all")
    return made


@pytest.fixture
def site(request, repo, shared):
    if request.node.get_closest_marker("own_daemon"):
        repo.new()
        return Site(repo)
    return shared["site"]


@pytest.fixture
def visit(browser, site):
    """Opens the page in a new browser profile.

    A script error, or a request to anywhere else, fails the test.
    """
    contexts, faults = [], []

    def visit(fragment="", signed_in=True, **options):
        contexts.append(browser.new_context(**{"locale": "en-US", **options}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console",
            lambda line: (
                "Content Security Policy" in line.text and faults.append(line.text)
            ),
        )
        page.on(
            "request",
            lambda sent: (
                urlsplit(sent.url).hostname == "127.0.0.1" or faults.append(sent.url)
            ),
        )
        page.goto(
            page_ops.link(site.url, site.token, fragment)
            if signed_in
            else f"{site.url}#{fragment}"
        )
        if signed_in:
            expect(page.locator("#blocks")).to_have_attribute("aria-busy", "false")
            expect(page.locator(".card:focus:not([data-ui-keys])")).to_have_count(0)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
    assert "Traceback" not in site.daemon.printed(2)
    assert " page: " not in site.daemon.printed(2)
