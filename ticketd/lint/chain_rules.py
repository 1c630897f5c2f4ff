"""Rules about split chains: the user decides every item, and Hold means stop."""

from ticketd.lint.rule import Hit, Hits, RuleSet
from ticketd.lint.subject import LintSubject
from ticketd.protocol import chain
from ticketd.protocol.effective import only
from ticketd.protocol.model import SUCCEEDED, Answered, Question
from ticketd.protocol.text import aware, summary

RULES = RuleSet[LintSubject]()


@RULES.error
def chain_undecided(subject: LintSubject) -> Hits:
    """A chain was shipped, or its order is DONE or FIXED, while an item has no
    decision.

    A split exists so that no option is dropped without the user having seen it.
    """
    order = subject.order
    for state in chain.progress(order):
        if state.shipped or order.status in SUCCEEDED:
            for key in state.undecided:
                hint = (
                    "Reopen the order,"
                    f" and run: ticketd resume {order.id} {state.chain.ref}"
                )
                yield Hit(
                    state.chain.line,
                    f"{state.chain.ref} is finished, but {summary(key)} is undecided."
                    f" {hint}",
                )


@RULES.error
def chain_step_after_hold(subject: LintSubject) -> Hits:
    """A step was asked after the user stopped the chain, and no record says that it was
    resumed.

    Hold, or an answer in the user's own words, means that the user wants to talk first.
    """
    order = subject.order
    places = {
        (each.number, each.answer.revision): each.after
        for each in only(Answered, order.records)
    }
    for state in chain.progress(order):
        for hold in list(state.holds.values())[:1]:
            for step in state.steps:
                if _asked_after(step, hold, places, state.grouped):
                    hint = (
                        "Take the step out,"
                        f" and go on with: ticketd resume {order.id} {state.chain.ref}"
                    )
                    yield Hit(
                        step.asked.line,
                        f"{step.ref} was asked though {hold.ref} holds the chain."
                        f" {hint}",
                    )


def _asked_after(
    step: Question, hold: Question, places: dict[tuple[int, int], int], grouped: bool
) -> bool:
    assert hold.answer
    asked, answered = step.asked.asked_at, hold.answer.at
    later = bool(asked and answered and aware(asked, answered) > aware(answered, asked))
    if hold.answer.revision > 1:
        # A revision is written below the latest question, unless it was typed by hand.
        above = places.get((hold.number, hold.answer.revision), 0)
        return later and step.number > max(hold.number, above)
    same_group = (
        grouped
        and chain.step_of(step).on_item
        and step.number - hold.number < chain.GROUP
        and not later
    )
    return step.number > hold.number and not same_group


@RULES.error
def chain_unknown_item(subject: LintSubject) -> Hits:
    """A step decides an item that its chain does not list.

    The item was taken out of the chain, so its decision is in no summary.
    """
    items = {
        each.ref: {item.key for item in each.items} for each in subject.order.chains
    }
    for question in subject.order.questions:
        ref = chain.ref_of(question)
        if unknown := [
            key
            for key in question.asked.about
            if ref in items and key not in items[ref]
        ]:
            message = (
                f"{question.ref} decides {summary(unknown[0])},"
                f" which {ref} does not list. Put the item back."
            )
            yield Hit(question.asked.line, message)
