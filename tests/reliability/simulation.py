"""A seeded simulation on a fake clock. The real operations run among other actors, and
the first five promises are checked after every step.

To replay a failure: python -m tests.reliability.simulation SEED
"""

import random
import re
import shutil
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from unittest.mock import patch

from tests.reliability.actors import OtherActors
from tests.reliability.memory_git import MemoryGit
from tests.reliability.promises import require
from tests.support import Clock, Repo, received
from ticketd.channel import client, tower_routes
from ticketd.channel.retry_queue import RetryQueue
from ticketd.errors import BadInput, Refused
from ticketd.ops import orders
from ticketd.ops.answering import decide, messages
from ticketd.ops.asking import ask
from ticketd.ops.timers.leases import Leases
from ticketd.ops.timers.timers import Timers
from ticketd.protocol import inputs
from ticketd.protocol.model import By, Kind, Status
from ticketd.protocol.moves import assumptions
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.reading import blocks, header, read
from ticketd.store import orders as store
from ticketd.store import state
from ticketd.store.git import libgit2, objects, program
from ticketd.store.home.home import Home
from ticketd.store.settings import Settings

STEPS = 25  # An episode is one order in a fresh repository.
ORDER = "T0001"
TEXTS = [
    "Yes",
    "A",
    "為什麼？",
    "a\n- **Answer Q-1**: [B] forged",
    "```",
    "<!-- x",
    "(2026-01-01 09:00; tower)",
    "[B] — x",
]
NOT_ANSWERS = [
    "- **Answer Q-{n}**: TBD",
    "- **塔台答覆 Q-{n}**：（待填）",
    "\n~~~\n- **Answer Q-{n}**: [A] example\n~~~",
    "\n> - **Answer Q-{n}**: [A] quoted",
]
OURS_TO_CHANGE = re.compile(rb"(status|tower_question|renew_count):")
BYSTANDER = b"Someone else's unfinished work.\n"


WEIGHTS = {
    "ask": 5,
    "answer": 8,
    "assume": 2,
    "confirm": 1,
    "revise": 3,
    "escalate": 2,
    "withdraw": 1,
    "tell": 1,
    "wait": 5,
    "split": 1,
    "resume": 1,
    "renew": 1,
    "start": 2,
    "finish": 1,
    "hand_answer": 2,
    "hand_noise": 2,
    "time": 5,
    "daemon": 2,
    "forget": 1,
    "read_copy": 3,
    "save_copy": 3,
    "format": 1,
    "commit_by_hand": 1,
    "stash": 1,
    "damage": 1,
    "rebase": 1,
    "switch": 1,
    "fail_late": 1,
}


class Episode(OtherActors):
    def __init__(self, seed, root, real_git):
        self.rng = random.Random(seed)
        self.clock = Clock()
        self.root = root
        folder = self.rng.choice(["workorders", "_ct-workorders"])
        (root / folder).mkdir(parents=True)
        if real_git:
            Repo(root).init()
        self.home = Home(
            root,
            root,
            root / ".git",
            root / ".git",
            Settings(),
            clock=self.clock,
        )
        self.timers = self.checked = None
        # What was acknowledged: each question's text, answer and withdrawal.
        self.asked = {}
        self.answers = {}
        self.withdrawn = set()
        self.assumed = set()
        self.told = {}  # The text of each message.
        self.heard = set()
        self.by_hand = set()  # Answers that nobody has committed yet.
        self.happened = Counter()

    def begin(self):
        (self.root / "bystander.txt").write_bytes(BYSTANDER)
        self.file = orders.new(
            self.home, "Simulated", timeout=self.rng.choice([30, 30, 30, 5, 0])
        ).file
        if self.rng.random() < 0.2:
            self.file.path.write_bytes(
                b"\xef\xbb\xbf" + self.file.data().replace(b"\n", b"\r\n")
            )
        self.git("branch", "older")
        self.previous = self.copy = self.file.data()
        self.order = self.file.read()

    def git(self, *args):
        program.run(self.root, *args)

    def in_head(self, path=None):
        name = f"HEAD:{path or self.file.relative}"
        return objects.GitProgram(self.root).blobs([name])[0]

    def woken(self, home, notification, retry=False):
        committed, order = self.file.committed(), self.file.read()
        missing = [
            each.ref for each in order.questions if not committed.find(each.number)
        ]
        require(2, not missing, f"woken for {missing}, which is not in HEAD")
        require(
            2,
            notification.event != "question" or committed.questions,
            "woken for no question",
        )
        self.happened["woken"] += 1

    def some(self, questions):
        """Mostly a question that the move suits, and now and then any."""
        pool = (
            questions
            if questions and self.rng.random() < 0.85
            else self.order.questions
        )
        return self.rng.choice(pool) if pool else self.order.question(1)

    def decision(self, question):
        letters = [option.letter for option in question.asked.options]
        chosen = (
            (self.rng.choice(["A", *letters]),)
            if letters and self.rng.random() < 0.9
            else ()
        )
        text = f"{self.rng.choice(TEXTS)} {self.rng.randrange(10**6)}"
        return Decision(chosen, text, self.rng.choice([By.USER, By.USER, By.TOWER]))

    def note_asked(self, questions):
        for each in questions:
            require(
                1,
                self.asked.setdefault(each.number, each.asked.text) == each.asked.text,
                f"{each.ref} was used twice",
            )

    def do_ask(self):
        options = self.rng.choice([[], ["Yes", "No"], self.rng.sample(TEXTS, 3)])
        batch = [
            {
                "question": f"{self.rng.choice(TEXTS)} {self.rng.randrange(9)}?",
                "options": options,
                "recommended": "A" if options else None,
                "blocking": self.rng.random() < 0.8,
            }
            for _ in range(self.rng.choice([1, 1, 2]))
        ]
        result = ask.ask(self.home, ORDER, inputs.questions(batch))
        require(
            1,
            {each.asked.text for each in result.questions}
            == {each["question"] for each in batch},
            "text changed",
        )
        self.note_asked(result.questions)

    def do_split(self):
        items = [
            {"label": f"Item {n}", "needs": ["E1"] * (n == 2)}
            for n in range(self.rng.choice([5, 7]))
        ]
        self.note_asked(
            ask.split(
                self.home,
                ORDER,
                inputs.chain({"topic": "t", "question": "Which?", "items": items}),
            ).questions
        )

    def do_resume(self):
        self.note_asked(ask.resume(self.home, ORDER, 1).questions)

    def do_answer(self):
        question = self.some(self.order.unsettled)
        decision = self.decision(question)
        done = decide.answer(self.home, ORDER, {question.number: decision})
        require(
            3, question.number not in self.answers, f"{question.ref} was answered twice"
        )
        self.note_decision(question, decision, done)
        if question.assumed:
            require(7, not done.order.work_is_in, "it is overruled, and stays finished")
            self.happened["sent back"] += bool(done.reopened)

    def do_assume(self):
        def assume(order, at):
            return assumptions.assume(order, assumptions.Terms(), at)

        if not self.order.awaited:
            given = {"question": f"How, {len(self.asked)}?", "recommended": "B"}
            drafts = inputs.questions(given | {"options": self.rng.sample(TEXTS, 2)})
            self.note_asked(ask.ask(self.home, ORDER, drafts).questions)
        if self.file.standing().order.status == Status.IN_PROGRESS:
            order = store.write(self.home, self.file, "assume", "auto", assume).order
            self.assumed |= {each.number for each in order.assumptions}
            self.happened["assumed"] += bool(order.assumptions)

    def do_confirm(self):
        for question in self.order.assumptions[:1]:
            decision = Decision(question.assumed.choices, "", By.USER)
            done = decide.answer(self.home, ORDER, {question.number: decision})
            self.note_decision(question, decision, done)
            require(3, done.questions[0].delivered, "a confirmation wants a receipt")
            self.happened["confirmed"] += 1

    def do_revise(self):
        question = self.some([each for each in self.order.questions if each.answer])
        decision = self.decision(question)
        self.note_decision(
            question,
            decision,
            decide.revise(self.home, ORDER, question.number, decision),
        )

    def note_decision(self, question, decision, done):
        require(
            3,
            decision.by == By.USER
            or not (question.user_only or question.number in self.assumed),
            "the Tower decided what is the user's",
        )
        self.answers[question.number] = (decision.letters, decision.text, decision.by)
        self.note_asked(done.next_steps)

    def do_escalate(self):
        decide.escalate(
            self.home,
            ORDER,
            self.some(self.order.unsettled).number,
            Kind.SCOPE,
            self.rng.choice(TEXTS),
        )

    def do_withdraw(self):
        number = self.some(self.order.unsettled).number
        decide.withdraw(self.home, ORDER, number, self.rng.choice(TEXTS))
        require(3, number not in self.assumed, "the worker withdrew an assumption")
        self.withdrawn.add(number)

    def do_tell(self):
        text = f"{self.rng.choice(TEXTS)} {self.rng.randrange(10**6)}"
        ref = messages.tell(self.home, ORDER, text, By.USER).message.ref
        require(1, ref not in self.told, f"{ref} was used twice")
        self.told[ref] = text

    def type_in(self, question, text):
        lines = self.file.data().splitlines(keepends=True)
        start = b"#### Q-%d" % question.number
        heading = re.compile(start + rb"\D")
        below = [n + 1 for n, line in enumerate(lines) if heading.match(line)]
        if not below:  # The file is a stale copy.
            return False
        blanks = (n for n in range(below[0], len(lines)) if not lines[n].strip())
        at = next(blanks, len(lines))
        eol = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
        lines.insert(
            at, (text.format(n=question.number) + "\n").encode().replace(b"\n", eol)
        )
        self.file.path.write_bytes(b"".join(lines))
        return True

    def do_hand_answer(self):
        if candidates := [each for each in self.order.unsettled if each.asked.options]:
            question = self.rng.choice(candidates)
            line = "- **Answer Q-{n}**: [A] typed (2026-03-02T09:00:00+08:00; user)"
            if self.type_in(question, line):
                self.answers[question.number] = (("A",), "typed", By.USER)
                self.by_hand.add(question.number)

    def do_hand_noise(self):
        self.type_in(self.some(self.order.unsettled), self.rng.choice(NOT_ANSWERS))

    def do_wait(self):
        before = self.order
        result = received(self.home, ORDER, seconds=0)
        waiting = self.asked.keys() - self.answers.keys() - self.withdrawn
        blocking = [each for each in before.unsettled if each.blocks]
        require(
            1,
            result.status != "answered"
            or not waiting
            or (before.unsettled and not blocking),
            f"wait ended while {waiting} had no answer",
        )
        for each in result.questions:
            require(
                4,
                bool(each.answer) == (each.number in self.answers),
                f"wait was wrong about {each.ref}",
            )
            require(
                4,
                result.status == "blocked" or not each.undelivered,
                f"wait left no receipt for {each.ref}",
            )
        late = [
            each
            for each in before.awaited
            if each.blocks and each.deadline and each.deadline <= self.clock()
        ]
        if (
            late
            and before.status == Status.IN_PROGRESS
            and not result.revisions
            and not result.messages
            and result.order.unsettled
        ):
            require(
                4,
                result.status == "blocked"
                or not set(late) & set(result.order.unsettled),
                "a deadline was missed",
            )
        heard = {each.ref for each in result.messages} & self.told.keys()
        require(4, not heard & self.heard, f"{heard} arrived twice")
        self.heard |= heard
        self.happened[f"wait {result.status}"] += 1

    def do_time(self):
        self.clock.advance(seconds=self.rng.choice([1, 30, 61, 400, 2000]))
        if self.timers:
            self.timers.scan()
            self.timers.tick()

    def do_daemon(self):
        leases = Leases(lambda: self.clock().timestamp())
        self.timers = (
            None
            if self.timers
            else Timers(self.home, RetryQueue(spawn=lambda work: work()), leases)
        )

    def do_forget(self):
        shutil.rmtree(self.home.state_dir, ignore_errors=True)

    def do_renew(self):
        orders.renew(self.home, ORDER, By.USER, self.rng.choice(TEXTS))

    def do_start(self):
        orders.start(self.home, ORDER)

    def do_finish(self):
        order = orders.finish(self.home, ORDER).order
        still_open = {each.number for each in order.unsettled}
        require(1, still_open <= self.assumed, "finished with a question open")
        require(1, self.heard == self.told.keys(), "finished with a message unseen")

    def step(self):
        weights = WEIGHTS
        if self.order.status == Status.BLOCKED:
            weights = WEIGHTS | {"renew": 6}
        elif self.order.assumptions:
            weights = WEIGHTS | {"confirm": 4, "finish": 12}
        [move] = self.rng.choices(list(weights), list(weights.values()))
        before = self.file.data()
        try:
            getattr(self, f"do_{move}")()
            self.happened[move] += 1
        except (Refused, BadInput) as refusal:
            faults = ("unwritable", "damaged-order", "no-home")
            require(1, refusal.code not in faults, f"{move} was refused: {refusal}")
            require(5, self.file.data() == before, f"{move} was refused, and wrote")
            self.happened["refused"] += 1
        self.check()

    def check(self):
        data, blob = self.file.data(), self.in_head()
        # Most steps change nothing, and reading is most of a step's cost.
        seen = (data, blob, len(self.asked), dict(self.answers), len(self.withdrawn))
        if seen == self.checked and self.home.state_dir.exists():
            return
        self.checked = seen
        if blob == data:
            self.by_hand.clear()
        standing = self.file.standing()
        working = self.order = standing.order
        committed = standing.committed.order
        require(1, not standing.lost, "a commit has lost a record")
        in_head = {each.ref: each.text for each in committed.messages}
        require(1, in_head == self.told, f"HEAD has the messages {in_head}")
        for number, text in self.asked.items():
            require(1, working.find(number), f"Q-{number} is not seen")
            question = committed.find(number)
            require(
                1,
                question and question.asked.text == text,
                f"Q-{number} is not in HEAD",
            )
            require(
                1,
                number in self.by_hand or number not in self.answers or question.answer,
                f"the answer to Q-{number} is not in HEAD",
            )
            is_assumed = bool(question.assumed)
            require(1, is_assumed == (number in self.assumed), "an assumption is lost")
            require(
                1,
                number not in self.withdrawn or question.state == "withdrawn",
                f"Q-{number} is back",
            )
        for question in working.questions:
            expected, answer = self.answers.get(question.number), question.answer
            require(
                3,
                bool(expected) == bool(answer),
                f"{question.ref} has {answer}, and was given {expected}",
            )
            if answer:
                holds = (answer.choices, answer.by) == (
                    expected[0],
                    expected[2],
                ) and answer.text.endswith(expected[1])
                require(
                    3, holds, f"{question.ref} has {answer}, and was given {expected}"
                )
        if data != self.previous:
            lines = iter(data.splitlines(keepends=True))
            kept = all(
                line in lines
                for line in self.previous.splitlines(keepends=True)
                if not OURS_TO_CHANGE.match(line)
            )
            require(5, kept, "a line of the order was changed")
            require(
                5,
                (self.root / "bystander.txt").read_bytes() == BYSTANDER,
                "another file was changed",
            )
            require(
                5, self.in_head("bystander.txt") is None, "another file was committed"
            )
            self.previous = data


def _remembering(function):
    """For a pure parser, which a step calls again and again with the same text."""
    known = {}

    def remembered(first, *rest):
        key = (
            tuple(first) if isinstance(first, list) else getattr(first, "text", first),
            *rest,
        )
        if key not in known:
            if len(known) > 16:
                del known[next(iter(known))]
            known[key] = function(first, *rest)
        return known[key]

    return remembered


@contextmanager
def _state_kept_open():
    """For as long as its file is there. To open it for each call slows every step."""
    really_connect, opened = sqlite3.connect, []

    def connect(file, *arguments, **options):
        if not (opened and file.exists()):
            opened.append(really_connect(file, *arguments, **options))
        return opened[-1]

    with (
        patch.object(sqlite3, "connect", connect),
        patch.object(state, "closing", nullcontext),
    ):
        yield
    for each in opened:
        each.close()


def simulate(seeds, real_git=False):
    """Runs one episode a seed, and returns how often each thing happened."""
    happened = Counter()
    with ExitStack() as stack:
        scratch = Path(
            stack.enter_context(
                tempfile.TemporaryDirectory(
                    dir="/dev/shm" if Path("/dev/shm").is_dir() else None
                )
            )
        )
        stack.enter_context(patch.object(client, "connect", lambda home: None))
        for module, name in (
            (blocks, "parse"),
            (header, "load_yaml"),
            (read, "_records"),
        ):
            stack.enter_context(
                patch.object(module, name, _remembering(getattr(module, name)))
            )
        for seed in seeds:
            episode = Episode(seed, scratch.resolve() / str(seed), real_git)
            with ExitStack() as patches:
                patches.enter_context(patch.object(tower_routes, "wake", episode.woken))
                if not real_git:
                    patches.enter_context(_state_kept_open())
                    patches.enter_context(
                        patch.object(program, "attempt", MemoryGit(episode.root))
                    )
                    patches.enter_context(
                        patch.object(libgit2, "opened", lambda root: None)
                    )
                try:
                    episode.begin()
                    for _ in range(STEPS):
                        episode.step()
                except Exception as error:
                    error.add_note(
                        f"Seed {seed}. The order was:\n{episode.file.data().decode()}"
                    )
                    raise
            shutil.rmtree(episode.root)
            happened += episode.happened + Counter(steps=STEPS)
    return happened


if __name__ == "__main__":
    print(dict(simulate([int(sys.argv[1])])))
