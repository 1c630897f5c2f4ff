import re
import tomllib

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import PROJECT
from tests.web import scenes
from tests.web.scenes import button, card
from ticketd.web import words

MARKUP = (
    "**bold** <script>window.ran = 1</script> <img src=x onerror='window.ran ="
    " 1'> [run](javascript:window.ran=1) "
    "![pixel](https://example.invalid/p.png) [api](api/view)"
    " [docs](https://example.invalid/docs) \u202eevil"
)


def serious(page):
    found = Axe().run(page).response["violations"]
    return [
        (each["id"], each["nodes"][0]["html"])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]


def test_markup_in_an_order_stays_text(repo, visit):
    table = "\n\n| a | b |\n|--:|---|\n| 1 | 2 |"
    options = [{"label": MARKUP, "description": MARKUP}, "__init__.py"]
    order_id = repo.new(MARKUP)
    repo.ask(
        order_id,
        {
            "question": MARKUP,
            "detail": MARKUP + table,
            "options": options,
            "impact": MARKUP,
        },
    )
    repo.answer(order_id, text=MARKUP + "\"'>")
    page = visit(order_id)
    expect(page.locator(".document")).to_be_visible()
    button(page, "Revise").click()
    expect(page.locator(".verdict .said")).to_contain_text("evil\"'>")
    expect(page.locator(".detail strong")).to_have_text("bold")
    expect(page.locator(".question")).to_contain_text("<script>window.ran = 1</script>")
    expect(page.locator(".question")).to_contain_text("\\u202eevil")
    expect(page.get_by_role("radio", name="__init__.py")).to_be_visible()
    expect(page.locator(".detail td").first).to_have_css("text-align", "right")
    expect(page.locator("#blocks :is(script, img)")).to_have_count(0)
    links = page.locator(".prose a").evaluate_all("all => all.map(each => each.href)")
    assert set(links) == {"https://example.invalid/docs"}
    assert page.evaluate("window.ran") is None


@pytest.mark.own_daemon
@pytest.mark.slow
def test_every_view_is_accessible_and_fits_a_phone_in_both_themes(repo, visit):
    repo.git("rm", "-rq", "workorders")
    repo.git("commit", "-q", "--amend", "--allow-empty", "-m", "No orders")
    repo.git("reflog", "expire", "--expire=all", "--all")
    scenes.busy_day(repo)
    page = visit(viewport={"width": 375, "height": 700})
    page.keyboard.type("long" * 30)
    repo.answer(text="x" * 200)
    expect(button(page, "Send as a revision")).to_be_enabled()
    views = {
        "inbox": ".batch",
        "history": "#q-T0005-1",
        "orders": ".line",
        "order/T0002": ".document",
    }
    for view, sign in views.items():
        page.evaluate(f"location.hash = '{view}'")
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        for scheme in (
            ("light", "dark")
            if view == "inbox"
            else ("dark" if view == "history" else "light",)
        ):
            page.emulate_media(color_scheme=scheme)
            assert serious(page) == [], (view, scheme)
    page.keyboard.press("?")
    assert serious(page) == []
    assert serious(visit(signed_in=False)) == []


def test_a_chinese_table_keeps_its_columns_on_a_phone(repo, visit):
    rows = f"| 驗收標準 | 說明 |\n|---|---|\n| 匯出發票 | `{'a/long/path' * 9}` |"
    repo.ask(questions={"question": "哪一個？", "detail": rows})
    page = visit(viewport={"width": 375, "height": 700})
    assert page.locator("td").first.bounding_box()["height"] < 40  # One line.
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_language_is_the_browsers_until_one_is_chosen_and_the_theme_is_kept(
    repo, visit
):
    repo.ask()
    page = visit(locale="zh-HK")
    expect(button(page, "送出")).to_be_visible()
    scenes.pick(card(page), "B")
    button(page, "設定與快速鍵").click()
    light = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    page.get_by_label("外觀").select_option("dark")
    page.get_by_label("語言").select_option("zh-CN")
    expect(button(page, "发送")).to_be_visible()
    expect(page.locator("html")).not_to_have_css("background-color", light)
    expect(card(page).get_by_role("radio", name="Truncate")).to_be_checked()


def test_every_phrase_is_in_every_language_with_the_same_blanks():
    table = tomllib.loads((PROJECT / "ticketd/web/words.toml").read_text("utf-8"))
    for name, row in table.items():
        assert len(row) == len(words.LANGUAGES), name
        assert len({frozenset(re.findall(r"\{\d\}", phrase)) for phrase in row}) == 1, (
            name
        )
    sources = [
        *(PROJECT / "ticketd/web").glob("assets/*.js"),
        *(PROJECT / "ticketd/web").glob("templates/*"),
    ]
    used = {
        name
        for path in sources
        for name in re.findall(
            r"""\bt\(["']([\w-]+)["'][,)]""", path.read_text("utf-8")
        )
    }
    assert used and used <= set(table)
