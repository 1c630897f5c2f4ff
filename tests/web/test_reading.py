"""What is to be decided is shown whole, in its order and as it was written."""

from playwright.sync_api import expect

from tests.web.scenes import BATCH, button
from ticketd.ops import backlog, orders
from ticketd.ops.answering import decide, messages
from ticketd.ops.reading import inbox
from ticketd.protocol.model import By, Kind, Status


def test_a_batch_keeps_the_order_in_which_it_was_asked(repo, visit):
    repo.ask(questions=BATCH)
    decide.escalate(repo.home(), "T0001", 2, Kind.SCOPE, "It widens the work")
    pending = inbox.inbox(repo.home()).pending
    assert [each.question.number for each in pending] == [1, 2, 3]
    expect(visit().locator(".question")).to_have_text([q["question"] for q in BATCH])


def test_a_proposal_is_read_where_it_is_approved(repo, visit):
    repo.ask()
    backlog.propose(repo.home(), "T0001", [backlog.proposal("One", "Name it", [])])
    page = visit("digest")
    expect(page.locator(".checklist")).to_contain_text("Name it")
    page.locator(".checklist h3 a").click()
    button(page, "Approve 1").click()
    expect(page.locator(".toast.warn")).to_contain_text("To give it a worker, run")
    assert repo.order("T0002").status == Status.PENDING


def test_a_line_comment_stays_text_in_the_orders_text(repo, visit):
    comment = "src/__init__.py:1\n> a = *b* <i>\n\nSee __all__"
    repo.ask()
    repo.answer()
    orders.finish(repo.home(), "T0001", Status.DONE)
    messages.reopen(repo.home(), "T0001", comment, By.USER)
    messages.tell(repo.home(), "T0001", comment, By.USER)
    page = visit("order/T0001")
    expect(page.locator(".document .verbatim")).to_have_text([comment, comment])
    expect(page.get_by_text("From you")).to_have_count(2)


def test_a_warning_does_not_cover_the_field_that_is_typed_into(repo, visit):
    repo.ask(questions=BATCH)
    page = visit(viewport={"width": 900, "height": 500})
    page.evaluate("""async () => {
        const { toast } = await import("./assets/feedback.js");
        toast("warn", "No supervisor has it. ".repeat(10));
    }""")
    field = page.locator(".card textarea").nth(1)
    field.focus()
    field.evaluate("it => scrollBy(0, it.getBoundingClientRect().bottom - 470)")
    page.keyboard.type("In sight")
    typed, warning = field.bounding_box(), page.locator(".toast.warn").bounding_box()
    assert typed["y"] + typed["height"] <= warning["y"]
