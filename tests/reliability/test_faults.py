import json
import os
import subprocess
import sys

import pytest

from tests.reliability.faults import FAULTS
from tests.support import PROJECT, QUESTION

COMMANDS = {
    "ask": "ask T0001 --file ../question.json",
    "answer": "answer T0001 Q-2 A --by user",
    "new": "new Second",
    "wait": "wait T0001 Q-1",
    "revise": "revise T0001 Q-1 B --by user",
    "withdraw": "withdraw T0001 Q-2",
    "finish": "finish T0001 --status PARTIAL",
}
LONG = [("answer", fault) for fault in FAULTS] + [("ask", "kill")]
USUAL = [
    ("new", "kill"),
    *(pytest.param(*each, marks=pytest.mark.slow) for each in LONG),
]
EVERY = [(command, fault) for command in COMMANDS for fault in FAULTS]


@pytest.mark.parametrize(
    ("command", "fault"), EVERY if os.environ.get("TICKETD_SOAK") else USUAL
)
def test_a_fault_at_any_step_loses_nothing_and_doubles_nothing(repo, command, fault):
    repo.new()
    repo.ask(questions=[QUESTION, QUESTION | {"question": "And here?"}])
    repo.answer()
    repo.write("staged.txt", "Someone else's.\n")
    repo.git("add", "staged.txt")
    question = repo.root.with_name("question.json")
    question.write_text(json.dumps({"question": "A third?"}))
    words = COMMANDS[command].replace("../question.json", str(question)).split()
    program = [
        sys.executable,
        "-m",
        "tests.reliability.faults",
        str(repo.root),
        fault,
        *words,
    ]
    done = subprocess.run(program, cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 4
