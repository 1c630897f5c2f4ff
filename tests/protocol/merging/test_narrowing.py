"""A change without its untouched questions is judged and logged as the whole one is."""

import random

import pytest

from tests.lint.scenes import HEAD, NOW, PATH, answer, question
from ticketd.lint import check
from ticketd.lint.change import LintChange
from ticketd.lint.subject import LintSubject
from ticketd.ops.reading import log
from ticketd.protocol.config import Config
from ticketd.protocol.merging import narrowing
from ticketd.protocol.reading import read

STRAYS = [
    *["```\n", "<!--\n", "-->\n", "<div>\n"],
    *["## Notes\n", " ## Notes\n", "text\n", "\n"],
    *[answer(5, "[B] No"), answer(7, "TBD"), answer(40), question(6), question(30)],
    question(31) + answer(31),
    "- [09:06] Q-4: Keep column 4? → A (tower): [B] No\n",
    "### Questions for the Tower\n",
]


def parts_of(count):
    numbers = range(1, count + 1)
    return [
        HEAD,
        *(part for n in numbers for part in (question(n), answer(n))),
        "\n### Interaction log\n\n",
        *(f"- [09:06] Q-{n}: Keep column {n}? → A (tower): [A] Yes\n" for n in numbers),
    ]


def edited(parts, rng):
    parts = list(parts)
    here, there = rng.randrange(1, len(parts) - 1), rng.randrange(1, len(parts))
    match rng.randrange(6):
        case 0:
            del parts[here : here + rng.choice([1, 2, 9])]
        case 1:
            parts[here] = parts[here].replace("Keep", "Drop").replace("[A]", "[B]")
        case 2:
            moved = parts[here : here + 2]
            del parts[here : here + 2]
            parts[there:there] = moved
        case 3:
            parts[0] = HEAD.replace("IN_PROGRESS\ntower_question: open", "DONE")
        case _:
            parts.insert(here, rng.choice(STRAYS))
    return parts


def outcome(texts):
    old, new = (LintSubject(PATH, text, Config(), NOW) for text in texts)
    introduced, _ = check.change(LintChange(new, [old]), errors_only=True)
    before, after = (
        {each.identity for each in log.of_questions(subject.order)}
        for subject in (old, new)
    )
    return bool(introduced), after - before


@pytest.mark.slow
def test_the_verdict_and_the_new_events_are_those_of_the_whole_order(cases=150):
    rng = random.Random(1)
    faults = shortened = 0
    for _ in range(cases):
        old = parts_of(12)
        if rng.random() < 0.5:
            old = edited(old, rng)
        whole = ["".join(parts).encode() for parts in (old, edited(old, rng))]
        if narrowed := narrowing.of(*whole):
            expected = outcome(whole)
            assert outcome(narrowed) == expected, whole
            faults += expected[0]
            shortened += len(narrowed[1]) < len(whole[1])
    assert faults > 30
    assert shortened > 60


def test_what_is_left_does_not_grow_with_the_order():
    for last in (20, 200):
        whole = ("".join(parts_of(each)).encode() for each in (last - 1, last))
        left = read.heading_numbers(narrowing.of(*whole)[1])
        # The new one, the one whose end it changes, and the neighbours that stay.
        assert left == {1, last - 2, last - 1, last}
