"""The main flows in Firefox. `make test-page` runs them."""

import os

import pytest

from tests.web import scenes
from tests.web.firefox import CONTROL, DOWN, SHIFT, Firefox
from tests.web.scenes import BATCH, ROUNDING, said
from tests.web.test_finding import write_legacy_orders
from ticketd.ops import orders
from ticketd.ops import page as page_ops
from ticketd.protocol import chain, messages
from ticketd.protocol.model import Status

pytestmark = pytest.mark.skipif(
    not os.environ.get("TICKETD_TEST_PAGE"), reason="run by make test-page"
)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    browser = Firefox(tmp_path_factory.mktemp("firefox"))
    yield browser
    browser.close()


@pytest.fixture
def show(firefox, site):
    def show(fragment=""):
        firefox.call("/url", url=page_ops.link(site.url, site.token, fragment))

    yield show
    firefox.run("localStorage.clear()")
    firefox.call("/url", url="about:blank")


def ready(firefox, number=1, order_id="T0001"):
    firefox.find(f"#q-{order_id}-{number}[data-ui-keys]")


def test_a_batch_by_keys_clicks_and_a_paste(repo, firefox, show):
    repo.ask(questions=[*BATCH, {"question": "Where?"}, {"question": "And again?"}])
    show()
    ready(firefox)
    firefox.type("a c\n")
    firefox.click("#q-T0001-2 .option", "Yes")
    firefox.type(DOWN + "/usr/bin?")
    firefox.type("\n", holding=SHIFT)
    firefox.type("  two\n'quick find")
    firefox.type("ac", holding=CONTROL)
    firefox.type("\n")
    firefox.type("v", holding=CONTROL)
    firefox.type("\n")
    firefox.find("h2", "No open questions")
    assert [said(repo, number)[1] for number in range(1, 6)] == [
        "CSV, Parquet",
        "Yes",
        "/usr/bin?\n  two",
        "'quick find",
        "'quick find",
    ]


def test_words_stay_words_and_a_late_answer_is_kept(repo, firefox, show):
    repo.ask(questions=ROUNDING)
    show()
    ready(firefox)
    firefox.type("ban")
    repo.answer(by="tower")
    firefox.find(".notice", "Another answer came first")
    firefox.type("ker's\n\n")
    firefox.call("/refresh")
    firefox.find("textarea", "banker's")
    assert said(repo)[2] == "tower"
    firefox.click("button", "Send as a revision")
    firefox.find("h2", "No open questions")
    assert said(repo) == ("", "banker's", "user")


def test_a_chain_is_held_and_resumed(repo, firefox, show):
    scenes.split(repo)
    show()
    ready(firefox)
    firefox.type("a\n")
    ready(firefox, 2)
    firefox.click("button", "Hold")
    firefox.click("button", "Resume")
    ready(firefox, 3)
    assert chain.progress(repo.order())[0].decisions == {"E1": "include"}


def test_renew_tell_search_and_back(repo, firefox, show):
    write_legacy_orders(repo, 60)
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    show()
    firefox.click("textarea")
    firefox.type("Go on\n")
    firefox.click(".toast a")
    firefox.click(".tell textarea")
    firefox.type("And test it\n")
    firefox.find(".message", "And test it")
    texts = [each.text for each in messages.for_worker(repo.order())]
    assert texts == ["Go on", "And test it"]

    firefox.click("nav a", "Orders")
    firefox.find("#search")
    firefox.type("/按鈕")
    firefox.click(".line", "第5號")
    firefox.find(".document", "part5.ts")
    firefox.call("/back")
    firefox.find("#search", "按鈕")
    firefox.find(".line", "第5號")
    assert firefox.run("return scrollY") > 1000
