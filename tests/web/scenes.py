"""Orders for the page to show."""

import re

from msgspec.structs import replace
from playwright.sync_api import expect

from ticketd.ops import orders
from ticketd.ops.answering import decide
from ticketd.ops.asking import ask
from ticketd.protocol import inputs
from ticketd.protocol.model import By, Kind, Status

ROUNDING = {
    "question": "Should invoice totals round half up, or truncate?",
    "detail": (
        "The old export truncates in `format_total()`, so 14 of last month's"
        " invoices differ from the ledger."
    ),
    "options": [
        {
            "label": "Round half up",
            "description": "Totals match the ledger from now on.",
        },
        {
            "label": "Truncate",
            "description": "Totals match the invoices that customers already have.",
        },
    ],
    "recommended": "A",
    "why": "Accounting reconciles against the ledger.",
    "impact": "`billing/export.py`, and every invoice from March on",
}
BATCH = [
    {
        "question": "Which formats does the report need?",
        "options": ["CSV", "JSON", "Parquet"],
        "multi": True,
    },
    {
        "question": "Keep the old endpoint for one more release?",
        "options": ["Yes", "No"],
        "recommended": "A",
    },
    {"question": "What should the new command be called?", "blocking": False},
]
PLATFORMS = {
    "topic": "ship",
    "question": "Which integrations ship in 2.0?",
    "items": [
        {
            "key": f"E{number}",
            "label": label,
            "recommended": "include",
            "why": "Most users ask for it.",
        }
        for number, label in enumerate(
            ["Slack", "Discord", "Teams", "Telegram", "Email digest"], 1
        )
    ],
}


def split(repo, order_id="T0001", more=0):
    extra = [
        {"key": f"X{number}", "label": f"Extra {number}"} for number in range(more)
    ]
    ask.split(
        repo.home(),
        order_id,
        inputs.chain(PLATFORMS | {"items": PLATFORMS["items"] + extra}),
    )


def interview(repo, order_id="T0001", name="Storage"):
    """A round: a rating, a text of at most 5 characters, and an optional choice."""
    given = [
        (
            {
                "question": f"{name}: how much does speed matter?",
                "options": list("12345"),
            },
            {"header": "Speed"},
        ),
        (
            {"question": f"{name}: what is its code name?"},
            {"header": "Name", "max_length": 5, "placeholder": "A word"},
        ),
        (
            {
                "question": f"{name}: which engine?",
                "options": ["SQLite", "Postgres"],
                "blocking": False,
            },
            {},
        ),
    ]
    drafts = [
        replace(
            inputs.question(each | {"kind": "preference"}, "It"),
            round=name.lower(),
            branch=name,
            **extra,
        )
        for each, extra in given
    ]
    ask.ask(repo.home(), order_id, drafts)


def revise(repo, letters, text, order_id="T0001", number=1):
    home = repo.home()
    decide.revise(
        home, order_id, number, decide.decision(home, list(letters), text, By.USER)
    )


def busy_day(repo):
    """Something of every kind."""
    repo.ask(repo.new("Export invoices as CSV"), ROUNDING)
    decide.escalate(
        repo.home(),
        "T0001",
        1,
        Kind.IRREVERSIBLE,
        "Sent invoices cannot be recalled, so this is yours.",
    )
    split(repo, repo.new("Chat integrations"))
    repo.answer("T0002", 1, "A", "")
    repo.answer("T0002", 2, "C", "")
    repo.ask(repo.new("Usage report"), BATCH)
    interview(repo, repo.new("Plan the cache"))
    repo.ask(
        repo.new("Retry failed webhooks"),
        {"question": "How many retries?", "options": ["Three", "Five"]},
    )
    repo.answer("T0005", 1, "A", "The other queues retry three times", by="tower")
    revise(repo, "B", "Their endpoint is often down for minutes", "T0005")
    orders.finish(repo.home(), "T0005", Status.BLOCKED)


def card(page, number=1, order_id="T0001"):
    return page.locator(f"#q-{order_id}-{number}")


def button(within, name):
    """Send goes on, after a colon, to say what it will send."""
    return within.get_by_role("button", name=re.compile(f"^{name}($|[:：])"))


def pick(question, letter, keys=""):
    """Clicks an option, and types on."""
    question.locator(f'input[data-letter="{letter}"]').click()
    ready(question)
    question.page.keyboard.type(keys)


def said(repo, number=1, order_id="T0001"):
    answer = repo.order(order_id).question(number).answer
    return answer and ("".join(answer.choices), answer.text, answer.by)


def ready(question):
    """Waits until this card has the keys, and nothing is being sent."""
    expect(question).to_have_attribute("data-ui-keys", "")
    expect(question.page.locator("[data-ui-busy]")).to_have_count(0)


def spare(page):
    """The field for what is typed while no question has the keys."""
    return page.locator("#spare:not(.unseen) textarea")


def typed(page, keys):
    """At a quick person's speed."""
    page.keyboard.type(keys, delay=60)


def detain(page, name):
    """Holds the page's next call of this name back. Returns what lets it go."""
    routes = []
    page.route(f"**/api/{name}", lambda route: routes.append(route), times=1)

    def let_go():
        while not routes:
            page.wait_for_timeout(20)
        routes[0].continue_()

    return let_go
