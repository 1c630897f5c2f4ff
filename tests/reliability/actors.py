"""The simulation's other actors: a stale saver, a formatter, a person at git, and a
commit that fails late. None of them means harm, and none knows of ticketd.
"""

import re
from subprocess import CompletedProcess
from unittest.mock import patch

from tests.reliability.promises import require
from tests.support import received
from ticketd.errors import GitFailure, Refused
from ticketd.ops import repair
from ticketd.ops.answering import decide
from ticketd.ops.asking import ask
from ticketd.protocol import inputs
from ticketd.store.git import program

# What prettier, mdformat and markdownlint do to the lines that ticketd writes.
FORMATS = [
    (rb"(?m)^( *)- ", rb"\1* "),
    (rb"(?m)^([-*] )\*\*(.*?)\*\*", rb"\1__\2__"),
    (rb"(?m)^([-*] .*?)(?<!\\)\[([A-Z])\]", rb"\1\\[\2\\]"),
    (rb"_{8}", rb"\\_" * 8),
    (rb"(?m)^(#### .*\n)(?=[-*])", rb"\1\n"),
]
DAMAGE = [b"```\n", b"<!--\n", b"<<<<<<< Updated upstream\n=======\n>>>>>>> Stashed\n"]
STOP_AT_THE_ORDER = "sequence.editor=sed -i.bak 2s/pick/edit/"


class OtherActors:
    """A part of `Episode`. What nobody has committed yet is not theirs to destroy."""

    @property
    def is_clean(self):
        return self.file.data() == self.in_head()

    def overwrite(self, data):
        self.file.path.write_bytes(data)
        self.previous = data

    def refusal(self, action):
        try:
            action()
        except Refused as error:
            return error.code
        return None

    def glance(self):
        return received(self.home, self.file.id, seconds=0)

    def ask_anew(self):
        ask.ask(self.home, self.file.id, inputs.questions({"question": "Anew?"}))

    # An agent that reads its order, thinks, and writes all of it back

    def do_read_copy(self):
        if not self.by_hand:
            self.copy = self.file.data()

    def do_save_copy(self):
        if not self.by_hand:
            self.overwrite(self.copy + b"\nWorked %d.\n" % self.rng.randrange(999))
            self.happened["stale save"] += self.copy != self.in_head()

    # A formatter

    def do_format(self):
        if self.is_clean:
            pattern, replacement = self.rng.choice(FORMATS)
            self.overwrite(re.sub(pattern, replacement, self.file.data()))
            self.happened["formatted"] += not self.is_clean

    # A person

    def do_commit_by_hand(self):
        """Without the hooks, so it may commit a stale copy. `repair` follows."""
        if self.is_clean:
            return
        self.git("commit", "-m", "By hand", "--", self.file.relative)
        self.happened["loss repaired"] += len(repair.repair(self.home).orders)

    def do_stash(self):
        if not self.by_hand:
            self.copy = self.file.data()  # Saving the copy stands for the pop.
            self.overwrite(self.in_head())

    def do_damage(self):
        if not self.is_clean or not self.order.questions:
            return
        data = self.file.data()
        at = re.search(rb"(?m)^### (?:Questions|%s)" % "待塔台".encode(), data).start()
        damaged = data[:at] + self.rng.choice(DAMAGE) + data[at:]
        self.overwrite(damaged)
        for action in (self.glance, self.ask_anew):
            code = self.refusal(action)
            require(1, code == "damaged-order", f"a damaged order gave {code}")
        [done] = repair.repair(self.home, self.file.id).orders
        require(5, done.kept.read_bytes() == damaged, "the draft was not kept")
        self.previous = data
        self.happened["damaged"] += 1

    def do_rebase(self):
        if not self.is_clean:
            return
        self.git("-c", STOP_AT_THE_ORDER, "rebase", "-i", "--root", "--force-rebase")
        seen = self.file.read()
        require(1, seen.questions == self.order.questions, "a rebase hid a record")
        self.git("rebase", "--continue")
        self.happened["rebased"] += 1

    def do_switch(self):
        if not self.is_clean or not self.order.questions:
            return
        self.git("switch", "older")
        for action in (self.glance, self.ask_anew):
            code = self.refusal(action)
            require(1, code == "no-home", f"an older copy gave {code}")
        self.git("switch", "main")
        self.happened["switched"] += 1

    # A commit that takes long, and then fails

    def do_fail_late(self):
        question = self.some(self.order.unsettled)
        decision = self.decision(question)
        attempt, before = program.attempt, self.file.data()

        def failing(cwd, *args, **options):
            if "update-ref" not in args:
                return attempt(cwd, *args, **options)
            seen = self.file.read().question(question.number)
            require(3, seen.answer == question.answer, "an uncommitted answer was seen")
            return CompletedProcess(args, 1, b"", b"fatal: the disk is full")

        try:
            with patch.object(program, "attempt", failing):
                decide.answer(self.home, self.file.id, {question.number: decision})
        except GitFailure:
            require(5, self.file.data() == before, "a failed commit left a change")
            self.happened["failed late"] += 1
