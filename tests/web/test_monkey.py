"""A seeded monkey answers on the page while a terminal and a worker race it.

The monkey looks at the screen, means something for the question that it sees there, and
then acts without looking again. All that the page commits must have been meant for that
very question, and be what the Send button said. All that it types must be
committed or in view. Every label and sentence is unique.

`make test-page` sets TICKETD_TEST_PAGE, for more seeds and longer runs.
"""

import os
import random
import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count

import pytest
from playwright.sync_api import expect

from ticketd.errors import Refused
from ticketd.ops.answering import decide
from ticketd.protocol import views
from ticketd.protocol.effective import only
from ticketd.protocol.model import Answered

LONG = bool(os.environ.get("TICKETD_TEST_PAGE"))
SEEDS = range(3 if LONG else 1)
STEPS = 35 if LONG else 5
LEAST_ANSWERS = 5 if LONG else 1
MOST_LOOKS = 100
LOOK = """() => {
    const card = document.querySelector('.card[data-ui-keys][data-mode="open"]');
    if (!card) return null;
    const labels = [...card.querySelectorAll(".label")].map(each => each.textContent);
    return {key: card.dataset.draft, labels};
}"""
SENTENCES = [
    "A/B test both first",
    "b/c it is cheaper",
    "DuckDB",
    "add a cache?",
    "a, b or neither",
    "/var/db is full",
]
# What the button says at the moment of each request.
WATCH = """() => {
    window.promised = [];
    window.sent = new Map();
    const real = fetch;
    window.fetch = (path, options) => {
        const button = document.querySelector('[data-ui-busy] [data-part="send"]');
        if (path === "api/answer") {
            const {order, answers} = JSON.parse(options.body);
            const numbers = answers.map(each => each.number);
            promised.push([order, numbers, button.textContent]);
            for (const card of button.form.querySelectorAll(".card[data-ui-draft]")) {
                sent.set(card.dataset.draft, card.querySelector("textarea").value);
            }
        }
        return real(path, options);
    };
}"""
KEPT = """() => {
    const texts = new Map(sent);
    for (const field of document.querySelectorAll("textarea")) {
        const key = field.closest("[data-draft]")?.dataset.draft;
        if (field.value && field.checkVisibility()) texts.set(key, field.value);
    }
    return [...texts.values()].join("");
}"""
# As a click on the question's text does. Focusing it is no move if it has the focus.
MOVE = """(fraction) => {
    const all = document.querySelectorAll('.card[data-mode="open"]');
    const card = all[Math.floor(fraction * all.length)];
    document.activeElement.blur();
    card?.dispatchEvent(new PointerEvent("pointerdown", {bubbles: true}));
    card?.focus();
}"""


def counted(text):
    return Counter(text.replace("\n", ""))


class Monkey:
    def __init__(self, repo, seed):
        self.repo = repo
        self.random = random.Random(seed)
        self.serial = count()
        self.orders = ["T0001", repo.new("Second"), repo.new("Third")]
        self.meant = defaultdict(set)  # The labels and words, by ORDER/NUMBER.
        self.terminals = []
        self.typed = ""  # In this step, and not taken back.
        self.page = None

    # The others

    def open_questions(self):
        return [
            (order_id, question)
            for order_id in self.orders
            for question in self.repo.order(order_id).unsettled
        ]

    def ask(self):
        questions = []
        for _ in range(self.random.choice([1, 1, 2, 3])):
            name = next(self.serial)
            size = self.random.choice([0, 2, 2, 4])
            questions.append({"question": f"What of {name}?"})
            if size:
                questions[-1]["options"] = [f"pick-{name}-{n}." for n in range(size)]
        self.repo.ask(self.random.choice(self.orders), questions)

    def race(self, key):
        """Something happens elsewhere, most often to the question that is in view."""
        order_id, number = key.split("/")
        if self.random.random() < 0.3 and (others := self.open_questions()):
            order_id, question = self.random.choice(others)
            number = question.number
        match self.random.choice(["answer", "answer", "withdraw", "ask", "edit"]):
            case "answer":
                command = f"answer {order_id} Q-{number} --by tower"
                self.terminals.append(self.repo.spawn(command, "From a terminal"))
            case "withdraw":
                with suppress(Refused):
                    decide.withdraw(self.repo.home(), order_id, int(number))
            case "ask":
                self.ask()
            case "edit":
                self.rename_options(order_id, int(number))

    def rename_options(self, order_id, number):
        self.wait_for_terminals()  # An editor does not take ticketd's lock.
        question = self.repo.order(order_id).question(number)
        if question.settled or not question.asked.options:
            return
        for option in question.asked.options:
            self.repo.edit(option.label, f"new-{next(self.serial)}.", order_id)
        self.repo.commit()
        self.repo.run(f"repair {order_id} --accept")

    def wait_for_terminals(self):
        while self.terminals:
            assert self.terminals.pop().result(None).code in (0, 3)

    # The person

    def look(self):
        """Moves until an open question has the keys, and reads it."""
        page = self.page
        expect(page.locator("[data-ui-busy]")).to_have_count(0)
        page.wait_for_timeout(self.random.choice([0, 500]))
        for _ in range(MOST_LOOKS):
            if seen := page.evaluate(LOOK):
                return seen
            if not self.open_questions():
                self.ask()
            page.evaluate(MOVE, self.random.random())
            page.wait_for_timeout(200)
        pytest.fail("No open question takes the keys")

    def type(self, keys):
        self.typed += keys
        self.page.keyboard.type(keys, delay=self.random.choice([0, 30, 90]))

    def write(self, sentence):
        """With typos, each of which is put right."""
        for character in sentence:
            if self.random.random() < 0.15:
                self.type(self.random.choice("abd/?"))
                self.page.keyboard.press("Backspace")
                self.typed = self.typed[:-1]
            self.type(character)

    def step(self):
        seen = self.look()
        meant = self.meant[seen["key"]]
        self.page.keyboard.press("Control+a")  # Over what an earlier step has left.
        if self.page.locator("textarea:focus").count():
            self.page.keyboard.press("Delete")
        if self.random.random() < 0.5:
            self.page.keyboard.press("Escape")
        self.page.evaluate("sent.clear()")  # A question may be sent more than once.
        before, self.typed = self.characters(), ""
        if self.random.random() < 0.6:
            self.race(seen["key"])
            self.page.wait_for_timeout(self.random.choice([0, 50, 200, 600]))
        action = self.random.choice(["letter", "click", "words", "words"])
        if action == "words" or not seen["labels"]:
            sentence = f"{self.random.choice(SENTENCES)} {next(self.serial)}"
            meant.add(sentence)
            self.write(sentence)
        elif action == "letter":
            index = self.random.randrange(len(seen["labels"]))
            meant.add(seen["labels"][index])
            meant.add("abcde"[index])  # Beside a clicked choice, it is a note.
            self.type("abcde"[index])  # The last is Other.
        else:
            self.click_somewhere()
        self.send()
        expect(self.page.locator("[data-ui-busy]")).to_have_count(0)
        lost = counted(self.typed) - (self.characters() - before)
        assert not lost, (self.typed, seen, self.page.locator("body").aria_snapshot())

    def characters(self):
        """Those in the fields on the screen, and those that were typed and sent."""
        return counted(self.page.evaluate(KEPT))

    def click_somewhere(self):
        """On whatever option is there by now. The monkey sees what that has chosen."""
        boxes = self.page.locator('.card[data-mode="open"] input').evaluate_all(
            """all => all.map(each => each.getBoundingClientRect().toJSON())
                .filter(box => box.top > 60 && box.bottom < innerHeight)"""
        )
        if not boxes:
            return
        box = self.random.choice(boxes)
        self.page.mouse.click(box["x"] + 30, box["y"] + 10)
        checked = self.page.locator(".card input:checked").evaluate_all(
            """all => all.map(each => [
                each.closest(".card").dataset.draft,
                each.parentNode.querySelector(".label").textContent])"""
        )
        for key, label in checked:
            self.meant[key].add(label)

    def send(self):
        """Then it may type on, which is meant for no question that it has seen."""
        self.page.keyboard.press(self.random.choice(["Enter", "Control+Enter"]))
        if self.page.locator("[data-ui-busy]").count():
            self.page.wait_for_timeout(self.random.choice([0, 100, 400]))
            self.type(self.random.choice(["", "\n\n", "and so on\nb\n\n"]))

    def committed(self):
        """Each of the user's answers: its key, itself, its options and its words."""
        for order_id in self.orders:
            order = self.repo.order(order_id)
            for record in only(Answered, order.records):
                answer, asked = record.answer, order.question(record.number).asked
                if answer.by == "user":
                    options = [asked.option(each) for each in answer.choices]
                    words = views.reason(answer, asked)
                    yield f"{order_id}/{record.number}", answer, options, words

    def promised(self):
        """By key, what the button said when that question was last sent."""
        found = {}
        for path, numbers, label in self.page.evaluate("promised"):
            parts = label.partition(": ")[2].split(" · ")
            for number, part in zip(numbers, parts, strict=True):
                key = f"{re.search('T[0-9]+', path)[0]}/{number}"
                found[key] = part.removeprefix(f"Q-{number} ")
        return found


@pytest.mark.timeout(300)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_the_page_commits_only_what_was_meant_for_that_question(repo, visit, seed):
    monkey = Monkey(repo, seed)
    for _ in range(3):
        monkey.ask()
    monkey.page = visit()
    monkey.page.evaluate(WATCH)
    for step in range(1, STEPS * 4):
        monkey.step()
        if step >= STEPS and len(list(monkey.committed())) >= LEAST_ANSWERS:
            break
    expect(monkey.page.locator("[data-ui-busy]")).to_have_count(0)
    monkey.wait_for_terminals()
    committed = list(monkey.committed())
    assert len(committed) >= LEAST_ANSWERS
    promised = monkey.promised()
    for key, answer, options, words in committed:
        assert answer.revision == 1, key
        content = {*(each.label for each in options), words} - {None, ""}
        assert content <= monkey.meant[key], key
        parts = [f"[{each.letter}] {each.label}" for each in options]
        if words:
            parts.append(f"“{words}”")
        assert " — ".join(parts) == promised[key]
