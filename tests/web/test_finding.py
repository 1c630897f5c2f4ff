"""Finding orders and decisions among many, and finding one's place again."""

import pytest
from playwright.sync_api import expect

from tests.web import scenes
from tests.web.scenes import ROUNDING, card, ready, typed
from ticketd.ops.answering import decide

TITLES = [
    "- **任務名稱**：{}",
    "- **任務名稱**:{}",
    "- **標題：** {}",
    "| 欄位 | 值 |\n|---|---|\n| **標題** | {} |",
]


def write_legacy_orders(repo, count):
    for number in range(2, count + 2):
        name = f"T{number:04}-some-slug"
        title = TITLES[number % len(TITLES)].format(f"修復第{number}號按鈕")
        body = f"# 工單 {name}\n\n{title}\n\n- **狀態**：DONE\n\n改了 part{number}.ts\n"
        repo.write(f"workorders/{name}.md", body)
    repo.commit()


@pytest.mark.slow
def test_orders_that_share_an_id_are_each_opened_and_answered(repo, visit):
    repo.ask()
    first, text = repo.path(), repo.text()
    twin = first.with_name("T0001-雙胞 #2?.md")
    twin.write_text(text.replace("Export invoices", "The twin"))
    old = text.replace("Export invoices", "The old one")
    repo.write("workorders/_archive/workorders/T0001-old.md", old)
    repo.commit()
    page = visit("order/T0001")
    expect(page.get_by_text("Several orders have this ID")).to_be_visible()
    for title in ("Export invoices", "The old one", "The twin"):
        page.get_by_role("link", name="Orders", exact=True).click()
        expect(page.get_by_role("searchbox")).to_be_visible()
        page.get_by_role("link", name=title).click()
        expect(page.locator(".title")).to_contain_text(title)
    expect(page.locator(".document .file")).to_contain_text(twin.name)

    page.get_by_role("link", name="Inbox").click()
    expect(page.locator(".card")).to_have_count(2)
    question = page.locator("form", has_text="The twin").locator(".card")
    question.get_by_role("radio", name="Truncate").click()
    expect(page.locator("input:checked")).to_have_count(1)
    ready(question)
    typed(page, "\n")
    expect(page.locator(".card")).to_have_count(1)
    assert "[B] Truncate (" in twin.read_text()
    assert first.read_text() == text


@pytest.mark.slow
def test_orders_are_found_by_title_and_text_and_the_place_is_kept(repo, visit):
    write_legacy_orders(repo, 200)
    page = visit("orders")
    search, names = page.get_by_role("searchbox"), page.locator(".line .name")
    for words, number in [
        *((f"第{number}號", number) for number in (20, 21, 22, 23)),
        ("ＰＡＲＴ77.ts　按鈕", 77),
    ]:
        search.fill(words)
        expect(names).to_contain_text([f"修復第{number}號按鈕"])
        expect(names).to_have_count(1)
    expect(page.locator(".found")).to_have_text("改了 part77.ts")
    expect(page.locator(".found mark")).to_have_text("part77.ts")

    let_go = scenes.detain(page, "view")
    search.fill("按")
    expect(page.locator("#blocks")).to_have_attribute("aria-busy", "true")
    let_go()

    search.fill("按鈕")
    page.get_by_role("button", name="Show more").click()
    expect(names).to_have_count(200)
    far = page.get_by_role("link", name="第50號")
    far.click()
    expect(page.locator(".document")).to_contain_text("part50.ts")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(search).to_have_value("按鈕")
        expect(far).to_be_in_viewport()
    page.go_forward()
    expect(page.locator(".title")).to_contain_text("第50號")
    page.go_back()
    expect(visit(page.url.partition("#")[2]).locator(".line")).to_have_count(200)


@pytest.mark.slow
def test_the_historys_search_covers_all_that_it_shows(repo, visit):
    repo.ask(questions=[ROUNDING, {"question": "Which colour?"}])
    decide.answer(repo.home(), "T0001", {}, (1, "A remark"))
    repo.answer(by="tower", text="A first reason")
    scenes.revise(repo, "B", "A second thought")
    decide.withdraw(repo.home(), "T0001", 2, "Overtaken")
    page = visit("history")
    only_first = "format_total|from now on|reconciles|March on|remark|first reason"
    only_first += "|second thought|Tower decided|Not yet received|Revision 2"
    for words in only_first.split("|"):
        for query, number in ((words, 1), ("overtaken withdrawn", 2)):
            page.get_by_role("searchbox").fill(query)
            expect(card(page, number)).to_be_visible()
            expect(page.locator(".card")).to_have_count(1)
    page.get_by_role("searchbox").fill("reconciles")
    expect(page.locator(".found")).to_have_text(ROUNDING["why"])


@pytest.mark.slow
def test_the_history_is_searched_in_shares_until_all_is_found(repo, visit):
    repo.ask()
    repo.answer(text="Once")
    text = repo.text()
    for number in range(2, 70):
        name, reason = f"T{number:04}", "Often" if number % 30 else "Seldom"
        copy = text.replace("T0001", name).replace("Once", reason)
        repo.write(f"workorders/{name}-copy.md", copy)
    repo.commit()
    page = visit("orders")
    with page.expect_response(
        lambda it: "api/view" in it.url and "Searching the older" in it.text()
    ):
        page.evaluate("location.hash = 'history?search=seldom'")
    expect(page.locator(".batch h3 .id")).to_have_text(["T0060", "T0030"])
    expect(page.locator("[data-again]")).to_have_count(0)
