"""The review of a commit that has passed the check.

The pass is recorded only after it. Until then nothing stacks or builds on the result.
"""

from ticketd.drivers import prompts
from ticketd.landing import own_change
from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import Edit, Event, Order
from ticketd.protocol.runs import results, reviews, supervision
from ticketd.protocol.runs.reviews import ReviewOutcome
from ticketd.protocol.runs.tower_calls import Reply
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import summary
from ticketd.store.git.review import Diff
from ticketd.supervisor import agents
from ticketd.supervisor.agents import Agent
from ticketd.supervisor.consulting import Consultation, Material
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry

_SHOWN_CHARS = 300
_TOO_LARGE = f"Its diff has over {reviews.MOST_DIFF_CHARS:,} characters, the limit."


def review(night: Night, entry: Entry, ledger: Ledger, commit: str) -> Entry | None:
    """The order as it is afterwards, or None if its claim is not to be passed now.

    A call that an earlier `work` began is seen out, even with no `--review`.
    """
    order, reviewer = entry.order, agents.of_reviewer(night.options)
    if begun := reviews.open_call(order):
        call = _call(night, entry, begun)
        reply = call.adopt()
        call.tidy()
    elif reviewer and not reviews.of_commit(order, commit):
        entry, reply = _consult(night, entry, ledger, commit, reviewer)
    else:
        return entry
    asked_before = len(entry.order.questions)

    def end(order: Order, at: Situation) -> list[Edit]:
        return reviews.end(order, commit, reply, at, night.interrupt.is_set())

    entry = night.write(entry, "review", end)
    for question in entry.order.questions[asked_before:]:
        text = summary(question.asked.text, _SHOWN_CHARS)
        night.say(order.id, f"{question.ref} is from the reviewer, for you: {text}")
    ended = supervision.latest(entry.order, "reviewed")
    assert ended
    if ended.value == ReviewOutcome.SENT_BACK:
        remarks = summary(ended.text, _SHOWN_CHARS)
        night.say(order.id, f"is sent back by the reviewer: {remarks}")
    return None if ended.value in (ReviewOutcome.SENT_BACK, *reviews.VOID) else entry


def _call(night: Night, entry: Entry, begun: Event) -> Consultation:
    return Consultation(
        night, entry, prompts.REVIEWER, begun, night.options.review_time
    )


def _consult(
    night: Night, entry: Entry, ledger: Ledger, commit: str, reviewer: Agent
) -> tuple[Entry, Reply]:
    diff = _diff(entry, ledger, commit)
    if diff is None:
        return entry, Reply(failure=_TOO_LARGE)
    if night.budget_is_spent:
        return entry, Reply(failure="The night's budget was spent.")
    entry = night.write_if_unchanged(
        entry,
        "review",
        lambda order, at: reviews.begin(
            order, reviewer.driver.name, commit, at, reviewer.name
        ),
    )
    begun = reviews.open_call(entry.order)
    assert begun
    footings = results.footings(entry.order)
    base = footings[-1].base if footings else night.options.base
    material = Material(base, {"diff": diff}, {prompts.DIFF_FILE: diff})
    call = _call(night, entry, begun)
    reply = call.make(reviewer.driver, material, f"is being reviewed at {commit[:9]}")
    call.tidy()
    return entry, reply


def _diff(entry: Entry, ledger: Ledger, commit: str) -> str | None:
    """None if it is too large. A part of it would be reviewed as if it were all."""
    change = own_change.of(ledger, entry.order, commit)
    if change is None:  # The base has that commit already.
        return ""
    if change.size.added + change.size.removed > reviews.MOST_DIFF_CHARS:
        return None
    folder = entry.file.checkout.folder
    text = Diff(ledger.commits.root, change.start, change.end, folder).text()
    return text if len(text) <= reviews.MOST_DIFF_CHARS else None
