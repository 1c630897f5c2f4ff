"""The answer page in Chromium: loading a full inbox, a new question's way to it, a
large diff, a search, and what an open page costs.
"""

import json
import shutil
import statistics
import time
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cache

import psutil
from playwright.sync_api import sync_playwright

from bench.common import TICKETD, report, repository, run
from bench.common import order as order_text
from bench.land import checked_result
from ticketd.ops.timers.timers import UNANNOUNCED_SECONDS
from ticketd.store import supervisors
from ticketd.store.home.home import open_home

ORDERS, QUESTIONS_EACH = 50, 4
RUNS = 11
IDLE_SECONDS = 120
DIFF_LINES = 5_000
SEARCHED, QUERY = 200, "ledger 0177"

# Resolves, with the time, after the first frame that passes the test. Playwright's
# `evaluate` has no time limit of its own.
_FRAME_WITH = """test => new Promise((done, fail) => {
    const limit = performance.now() + 60_000;
    const look = () => {
        const trouble = document.querySelector("#trouble")?.textContent;
        if (test()) setTimeout(() => done([Date.now(), performance.now()]));
        else if (trouble || performance.now() > limit) {
            fail(new Error(trouble || "The view did not appear in a minute."));
        } else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
})"""
_PAINTED = f"selector => ({_FRAME_WITH})(() => document.querySelector(selector))"


def question(name):
    return {
        "question": f"Should `{name}` round half up, or truncate?",
        "detail": (
            f"The old export of **{name}** truncates, so some of last month's"
            " invoices differ from the ledger."
        ),
        "options": [
            {"label": "Round half up", "description": "As the ledger does"},
            "Truncate",
            "Round to even",
        ],
        "recommended": "A",
        "why": "Accounting reconciles against the ledger",
        "impact": f"{name}.py",
    }


def ask(root, order, *names):
    run(
        root,
        TICKETD,
        "ask",
        f"T{order:04}",
        stdin=json.dumps([question(name) for name in names]),
    )


@contextmanager
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell")
            or shutil.which("chromium"),
            args=["--disable-background-networking"],
        )
        yield browser.new_page()
        browser.close()


def link(root):
    return json.loads(run(root, TICKETD, "open", "--json"))["url"]


def load(page, url):
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    return page.evaluate(_PAINTED, ".card")[1]


def arrival(page, root, order):
    """From the moment that git wrote the branch."""
    page.evaluate(
        f"selector => {{ window.painted = ({_PAINTED})(selector) }}",
        f"#q-T{order:04}-{QUESTIONS_EACH + 1}",
    )
    ask(root, order, f"late_{order}")
    return (
        page.evaluate("window.painted")[0]
        - (root / ".git/refs/heads/main").stat().st_mtime * 1000
    )


def full_inbox():
    with repository(ORDERS + 10) as root, tab() as page:
        url = link(root)
        orders = [number for number in range(1, ORDERS + 10) if number % 10][:ORDERS]
        for order in orders:
            ask(
                root,
                order,
                *(f"total_{order}_{each}" for each in range(QUESTIONS_EACH)),
            )
        what = f"inbox with {ORDERS * QUESTIONS_EACH} open questions"
        report(f"{what}: a daemon's first visit", load(page, url))
        report(f"{what}: load", statistics.median(load(page, url) for _ in range(RUNS)))
        assert page.locator(".card").count() == ORDERS * QUESTIONS_EACH
        times = [arrival(page, root, order) for order in orders[:RUNS]]
        report(
            f"{what}: commit to screen",
            statistics.median(times),
            note=f"slowest {max(times):.0f}",
        )


_FUNCTION = '''def total_{0}(rows, rate=0.{0}):
    """The sum of the rows, with tax."""
    net = sum(row["price"] * row["count"] for row in rows if row["paid"])
    return round(net * (1 + rate), 2)  # As the ledger does.

'''
# Opens an order, and resolves after the first frame that has so many lines.
_DIFF_SHOWN = f"""async ([order, lines]) => {{
    const start = performance.now();
    location.hash = `order/${{order}}`;
    const [, end] = await ({_FRAME_WITH})(() => {{
        document.querySelector('.changed:not([open])[data-ui-seen] summary')?.click();
        return document.querySelectorAll('.plus').length >= lines;
    }});
    return end - start;
}}"""


def processor_ms(root):
    """Of the daemon, its git and the browser. A busy machine changes it little."""
    processes = {daemon_of(root), *psutil.Process().children(recursive=True)}
    return 1000 * sum(sum(each.cpu_times()[:4]) for each in processes)


def shown(page, root, order, lines):
    """The time, and the processor's."""
    page.evaluate("location.hash = 'orders'")
    page.wait_for_selector("a.line")
    page.wait_for_timeout(1000)  # The last round's colours are still being made.
    before = processor_ms(root)
    return page.evaluate(_DIFF_SHOWN, [order, lines]), processor_ms(root) - before


def large_diff():
    """Python, which is among the slowest to colour. Every line is to be there."""
    with repository() as root, tab() as page:
        machine = supervisors.name_machine(open_home(root, environ={}))
        home = open_home(root, environ={})
        base = run(root, "git", "rev-parse", "HEAD").strip()
        page.goto(link(root))
        for number, count in enumerate((20, 1), 1):
            text = "".join(map(_FUNCTION.format, range(DIFF_LINES // 5 // count)))
            files = {f"part_{each}.py": text for each in range(count)}
            checked_result(home, machine, base, number, files)
            order = f"T{number:04}"
            what = f"diff of {DIFF_LINES:,} lines, files: {count}"
            runs = [shown(page, root, order, DIFF_LINES) for _ in range(5)]
            times, used = zip(*runs, strict=True)
            note = f"slowest {max(times):.0f}; processor {statistics.median(used):.0f}"
            report(what, statistics.median(times), note=note)


_LOOK = """async ([view, search]) => {
    const { call } = await import("./assets/given.js");
    const times = [];
    for (let again = true; again; ) {
        const started = performance.now();
        const { blocks } = await call("view", { view, search });
        times.push(performance.now() - started);
        again = blocks.some((each) => each.html.includes("data-again"));
    }
    return times;
}"""


@cache
def daemon_of(root):
    status = json.loads(run(root, TICKETD, "daemon", "status", "--json"))
    return psutil.Process(status["pid"])


def search():
    """Each key's request, over finished orders that all have a decision."""
    with repository(1) as root, tab() as page:
        for number in range(2, SEARCHED + 2):
            day = date(2025, 1, 1) + timedelta(number)
            text = order_text(10).replace("T0010", f"T{number:04}")
            text = text.replace("IN_PROGRESS", "DONE").replace("2026-03-02", str(day))
            path = root / f"workorders/T{number:04}-done.md"
            path.write_text(f"{text}\n發票，第 {number} 張\n", "utf-8")
        run(root, "git", "add", "-A")
        run(root, "git", "commit", "-qm", "Finished orders")
        page.goto(link(root))
        page.wait_for_selector('#blocks[aria-busy="false"]')
        daemon = daemon_of(root)
        steps = {
            "first visit": [""],
            "first search, no match": ["nowhere"],
            "a key": [QUERY[: n + 1] for n in range(len(QUERY))],
        }
        for view in ("orders", "history"):
            for step, queries in steps.items():
                before = sum(daemon.cpu_times()[:4])
                looks = [page.evaluate(_LOOK, [view, each]) for each in queries]
                times = [took for each in looks for took in each]
                used = 1000 * (sum(daemon.cpu_times()[:4]) - before) / len(times)
                note = f"slowest {max(times):.0f} of {len(times)}; processor {used:.0f}"
                what = f"{view} with {SEARCHED} orders: {step}"
                report(what, statistics.median(times), note=note)


def idle_page():
    with repository(10_000) as root, tab() as page:
        page.goto(link(root))
        page.wait_for_selector(".card", timeout=300_000)
        daemon = daemon_of(root)
        time.sleep(
            UNANNOUNCED_SECONDS + 30
        )  # Until the daemon has announced the questions that it found.
        before = sum(daemon.cpu_times()[:4])
        time.sleep(IDLE_SECONDS)
        what = "idle daemon, 10,000 orders, page open"
        report(
            f"{what}: processor",
            100 * (sum(daemon.cpu_times()[:4]) - before) / IDLE_SECONDS,
            "%",
        )
        report(f"{what}: memory", daemon.memory_info().rss / 2**20, "MB")


def main():
    full_inbox()
    large_diff()
    search()
    idle_page()


if __name__ == "__main__":
    main()
