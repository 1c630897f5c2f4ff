"""Reviewing, confirming, approving and landing on the page."""

import pytest
from playwright.sync_api import expect

from tests.assumed import write
from tests.night import Agent
from tests.reliability import night_timeline
from tests.results import code, done, tip
from tests.supervisor.test_reviewing import reviewer
from tests.support import posix_only, until
from tests.web.scenes import button, said
from tests.web.test_looks import MARKUP, serious
from ticketd.protocol import messages
from ticketd.protocol.model import Status
from ticketd.protocol.runs import fit_moves, fits, results

pytestmark = [pytest.mark.slow, posix_only("the worker and the check are scripts")]

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True}
SOURCE = '"""\n' + "prose\n" * 9 + 'for old\n"""\ndef size():\n    return 1\n'

# T0001 and T0002 clash. T0003 assumes an answer, and T0004 fails.
WORKER = """
if [ "$TICKETD_FIT" ]; then
  grep -v '^[<=>]' CHANGES | sort > ../$id.new; mv ../$id.new CHANGES
  git commit -qam "Fit $id"; finish; exit
fi
case $id.$try in
T0003.1)
  echo '{"question": "Which?", "options": ["This", "That"], "recommended": "B"}' |
  ticketd ask $id;;
T0003.*) save; echo "It is a mess" | ticketd new "Tidy up" --file -; finish;;
T0004.*) finish --status FAILED;;
*) echo "$id" >> CHANGES; save; finish;;
esac
"""


@pytest.fixture
def repo(repo):
    """The branches of results would outlive a test in the shared repository."""
    yield repo
    for ref in repo.git("for-each-ref", "--format=%(refname)").split():
        if ref.startswith(("refs/heads/work/", "refs/heads/ticketd/")):
            repo.git("update-ref", "-d", ref)


def changed(page, path):
    return page.locator(f'.changed[data-path="{path}"]')


def tick(page, name):
    return page.get_by_role("checkbox", name=name, exact=True)


def comment(page, row, words):
    row.click(position={"x": 20, "y": 10})
    page.keyboard.type(words)


def fits_a_phone(page):
    return page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_diff_is_coloured_text_and_its_comments_are_one_reopening(repo, visit):
    repo.write("cache.py", SOURCE)
    repo.write(".gitattributes", "api.ts linguist-generated\n")
    repo.commit()
    first = done(repo, {"other.txt": "Not its own\n"})
    changes = {
        "cache.py": SOURCE.replace("old", "new").replace("1", "2"),
        "<b>頁.html": f"{MARKUP}\n",
        "uv.lock": "locked\n",
        "api.ts": "let a\n",
        "table.txt": "row\n" * 5_000,
        "logo.png": "\0",
    }
    name = done(repo, changes, after=[first], report="Sizes are **doubled**.")
    page = visit(f"order/{name}", **PHONE)
    cache = changed(page, "cache.py")
    expect(page.locator("aside strong")).to_have_text("doubled")
    expect(cache.locator(".plus .s")).to_have_text("for new")  # Inside a docstring.
    expect(cache.locator(".plus .k")).to_have_text("return")
    expect(changed(page, "other.txt")).to_have_count(0)
    shown = MARKUP.replace("\u202e", "\\u202e")
    expect(changed(page, "<b>頁.html").locator(".plus")).to_have_text(shown)
    expect(page.locator("#blocks :is(script, img, b)")).to_have_count(0)
    folded = page.locator(".changed:not([open]) .tag")
    expect(folded).to_have_text(["Generated", "Binary", "Large", "Generated"])

    comment(page, cache.locator('.plus[data-line="14"]'), "Why 2?\nSay so")
    cache.locator('.minus[data-line="11"]').tap()
    page.keyboard.type("Keep this")
    cache.locator(".lines").focus()
    for key in ("ArrowDown", "Enter", "x"):
        page.keyboard.press(key)
    expect(page.locator(".comments li")).to_have_count(3)
    page.reload()
    expect(cache.get_by_role("textbox")).to_have_count(3)
    assert fits_a_phone(page) and serious(page) == []
    button(cache, "Remove").first.click()
    changed(page, "table.txt").locator("summary").click()
    expect(changed(page, "table.txt").locator(".plus")).to_have_count(5_000)
    assert repo.order(name).status == Status.DONE

    page.get_by_label("Anything else").fill("Nearly")
    page.get_by_role("button", name="Reopen with comments (2)").click()
    expect(page.locator(".comment")).to_have_count(0)
    [instruction] = messages.for_worker(repo.order(name))
    assert instruction.text == (
        "Nearly\n\ncache.py:11 (removed line)\n> for old\n\nKeep this\n\n"
        "cache.py:14\n> return 2\n\nWhy 2?\nSay so"
    )
    assert repo.order(name).status == Status.PENDING


@pytest.mark.own_daemon
def test_land_shows_its_check_and_takes_only_what_was_shown(repo, site, visit):
    gate = repo.root.with_name("gate")
    wait = f"echo Still testing; until [ -e {gate} ]; do sleep 0.1; done"
    repo.write("check.sh", f"{wait}\necho No bad file; test ! -e bad\n")
    repo.commit()
    repo.config(check="sh check.sh")
    first = done(repo, {"a": "1\n"})
    second = done(repo, {"b": "1\n"}, after=[first])
    bad = done(repo, {"bad": "1\n"})
    unseen = {first: [repo.head()]}, {second: [tip(repo, second)]}
    for shown in unseen:
        assert "not as it was" in site.request("/api/land", {"results": shown}).text

    page = visit("digest")
    run = page.locator(".run")
    button(page, "Land 3 on main").click()
    expect(run).to_contain_text("Still testing")
    button(page, "Stop").click()
    expect(run).to_contain_text("Stopped.")
    gate.touch()
    button(page, "Land 3 on main").click()
    expect(page.locator('.run[data-state="refused"]')).to_contain_text("No bad file")
    assert "a" not in code(repo)

    tick(page, bad).uncheck()
    tick(page, first).uncheck()
    expect(tick(page, second)).not_to_be_checked()
    tick(page, second).check()
    page.reload()
    before = repo.head()
    tick(page, "One commit an order").check()
    button(page, "Land 2 on main").click()
    expect(run).to_contain_text(f"passed, and main has {first}, {second}.")
    assert {"a", "b", "bad"} & set(code(repo)) == {"a", "b"}
    parents = repo.git("log", "--format=%P", f"{before}..main", "--", "a", "b")
    assert len(parents.split()) == 2
    assert not repo.git("log", "--merges", f"{before}..main")
    assert f"Do {first}" not in repo.git("log", "--format=%s", "main")


@pytest.mark.own_daemon
def test_a_night_is_reviewed_confirmed_and_landed_on_a_phone(repo, visit):
    repo.write("CHANGES", "")
    repo.commit()
    for _ in range(3):
        repo.new()
    Agent(repo, WORKER).work("--jobs 1 --check true --assume", code=None)
    assert list(night_timeline.faults(repo)) == []
    page = visit("order/T0002", **PHONE)
    expect(page.locator("aside")).to_contain_text("was fitted to T0001")
    expect(page.locator('[data-side="fit"] .minus').first).to_contain_text("<<<<<<<")
    page.evaluate("location.hash = 'order/T0003'")
    expect(page.locator('aside [data-part="assumptions"]')).to_contain_text("That")

    page.get_by_role("link", name="Digest").click()
    expect(tick(page, "T0003")).to_be_disabled()
    expect(page.locator('.item[data-part="T0002"]')).to_contain_text("a fit to T0001")
    expect(page.locator(".lane li", has_text=" Fit")).to_have_count(1)
    expect(page.locator(".lane .state")).to_have_text(["FAILED", *["DONE"] * 3])
    expect(page.locator('.lane rect[data-state="failed"]')).to_have_count(1)
    assert fits_a_phone(page) and serious(page) == []
    button(page, "Confirm 1 as assumed").click()
    expect(tick(page, "T0003")).to_be_checked()
    assert said(repo, 1, "T0003")[::2] == ("B", "user")
    tick(page, "T0005").check()
    button(page, "Approve 1").click()
    until(lambda: repo.order("T0005").status == Status.PENDING)
    expect(tick(page, "T0005")).to_have_count(0)
    button(page, "Land 3 on main").click()
    expect(page.locator('.run[data-state="landed"]')).to_be_visible()
    assert repo.git("show", "main:CHANGES").split() == ["T0001", "T0002"]
    assert "T0003.txt" in code(repo)


def test_a_reopening_names_what_it_makes_stale(repo, visit):
    first = done(repo, {"a": "1\n"})
    second = done(repo, {"b": "1\n"}, after=[first])
    page = visit(f"order/{first}", locale="zh-TW")
    page.get_by_label("還需要做什麼").fill("Again")
    button(page, "退回重做").click()
    expect(page.locator(".toast.warn", has_text=f"{second} 建立在")).to_be_visible()
    page.get_by_role("link", name="摘要").click()
    expect(page.locator(".item")).to_contain_text(f"{first} 已被退回")
    expect(tick(page, second)).to_be_disabled()


@pytest.mark.own_daemon
def test_the_reviewers_remarks_are_beside_the_change(repo, visit):
    order_id = repo.new()
    agent = Agent(repo)
    flags = reviewer(agent, {"verdict": "pass", "remarks": "Both are tested."})
    agent.work(f"{order_id} {flags}")
    page = visit(f"order/{order_id}")
    expect(page.get_by_role("complementary")).to_contain_text("Both are tested.")


def test_a_clashing_result_says_whether_a_fit_is_coming(repo, visit):
    name, why = done(repo, {"a": "1\n"}), "it conflicts with main in a"
    write(repo, lambda order, at: fit_moves.note_clash(order, why, at), name)
    warning = ["in its fit, it deletes tests: test_a.py"]
    write(repo, lambda order, at: results.warn(order, warning, at), name)
    page = visit("digest", locale="zh-TW")
    row = page.locator(".item")
    expect(row).to_contain_text("即將調和")
    expect(row).to_contain_text("警告：在調和時，它刪除了測試：test_a.py")
    assert "a fit is coming" in repo.run("digest").out

    fit = fits.Fit(
        tip(repo, name), tip(repo, name), repo.head(), repo.head(), (), 0, why
    )
    write(repo, lambda order, at: fit_moves.begin(order, fit, at), name)
    expect(row).to_contain_text("已開始調和")
    write(repo, lambda order, at: fit_moves.fail(order, "it gave up", at), name)
    expect(row).to_contain_text(f"不會再自動調和。若要再試一次：ticketd work {name}")


def test_a_refusal_replaces_the_outcome_of_the_landing_before(repo, visit):
    done(repo, {"a": "1\n"})
    others = [done(repo, {"b": text}) for text in ("1\n", "2\n")]
    page = visit("digest")
    for name in others:
        tick(page, name).uncheck()
    button(page, "Land 1 on main").click()
    expect(page.locator('.run[data-state^="landed"]')).to_be_visible()
    for name in others:
        tick(page, name).check()
    button(page, "Land 2 on main").click()
    expect(page.locator(".checklist .error")).to_contain_text("Nothing has landed")
    expect(page.locator(".run")).to_be_hidden()
