"""Generated orders of real size, scratch repositories, the peers, and timing of whole
processes.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

BIN = Path(sys.executable).parent
TICKETD = str(BIN / "ticketd")
PEERS = BIN.parent / "peers"
ENV = {
    key: value
    for key, value in os.environ.items()
    if not key.startswith(("GIT_", "CT_", "BAT_", "TICKETD_"))
}
ENV |= {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "TICKETD_STATE_DIR": str(BIN.parent / "bench-state"),
    "PATH": f"{BIN}{os.pathsep}{ENV['PATH']}",
}
ENV.pop("PYTHONDONTWRITEBYTECODE", None)

_WORDS = (
    "ledger invoice export column header retry cache parser queue worker schema"
    " index report filter total"
)
_QUESTIONS = """### Questions for the Tower

#### Q-1: Round half up, or truncate?

- Asked: 2026-03-02T09:00:00+08:00
- Options:
  - [A] Half up
  - [B] Truncate
  - [C] Other: ________
- Recommended: [A], because the ledger does
- Impact: invoice.py
- Blocking: yes
{answer}
"""
_ANSWER = """\
- **Answer Q-1**: [A] Half up — as the ledger does (2026-03-02T09:05:00+08:00; tower)

### Interaction log

- [09:05] Q-1: Round half up, or truncate? → A (tower): [A] Half up
"""


def body(seed):
    """About 8 KB of headings, lists, code and prose."""
    rng = random.Random(seed)

    def sentence():
        return (
            " ".join(rng.choices(_WORDS.split(), k=rng.randint(6, 10))).capitalize()
            + "."
        )

    parts = []
    while sum(map(len, parts)) < 7_600:
        steps = "\n".join(f"- {sentence()}" for _ in range(5))
        code = f"```python\nprint({len(parts)})\n```"
        parts.append(
            f"## Part {len(parts) + 1}\n\n{sentence()}\n{sentence()}\n\n"
            f"{steps}\n\n{code}\n\n"
        )
    return "".join(parts)


def order(number):
    """One order in ten has a question, and one in a hundred has no answer yet."""
    waiting = number % 100 == 0
    questions = (
        _QUESTIONS.format(answer="" if waiting else _ANSWER) if number % 10 == 0 else ""
    )
    flag = "tower_question: open\n" if waiting else ""
    head = (
        f'---\nid: T{number:04}\ntitle: "Order {number}"\nstatus: IN_PROGRESS\n'
        f"{flag}---\n\n"
    )
    return f"{head}{body(number)}## Report\n\n{questions}".rstrip() + "\n"


def run(cwd, *command, stdin="", codes=(0,)):
    done = subprocess.run(
        command, cwd=cwd, env=ENV, input=stdin, capture_output=True, encoding="utf-8"
    )
    assert done.returncode in codes, (
        command,
        done.returncode,
        done.stdout[-2000:],
        done.stderr[-2000:],
    )
    return done.stdout


@contextmanager
def _scratch(*git_command):
    """The repository that this command of git makes."""
    with tempfile.TemporaryDirectory(prefix="ticketd-bench-") as directory:
        root = Path(directory) / "project"
        run(directory, "git", *git_command, "-q", str(root))
        run(root, "git", "config", "user.name", "bench")
        run(root, "git", "config", "user.email", "bench@example.invalid")
        run(root, "git", "config", "gc.auto", "0")
        try:
            yield root
        finally:
            run(root, TICKETD, "daemon", "stop")


def clone(source):
    return _scratch("clone", str(source))


@contextmanager
def repository(orders=0):
    with _scratch("init", "-b", "main") as root:
        (root / "workorders").mkdir()
        for number in range(1, orders + 1):
            path = root / "workorders" / f"T{number:04}-order.md"
            path.write_text(order(number), "utf-8")
        (root / "notes.txt").write_text("notes\n")
        run(root, "git", "add", "-A")
        run(root, "git", "commit", "-qm", "Orders")
        yield root


def npm_peer(package, command):
    if not (path := PEERS / "node_modules" / ".bin" / command).exists():
        PEERS.mkdir(exist_ok=True)
        run(PEERS, "npm", "install", "--silent", "--prefix", str(PEERS), package)
    return str(path)


def timed(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def side_by_side(actions, runs=11):
    """Median milliseconds of each action.

    They take turns, so that all meet the same machine; each gets the turn.
    """
    samples = {name: [] for name in actions}
    for turn in range(runs + 1):
        for name, action in actions.items():
            samples[name].append(timed(lambda action=action, turn=turn: action(turn)))
    return {name: statistics.median(each[1:]) for name, each in samples.items()}


def report(what, value, unit="ms", note=""):
    print(f"{what:64}{value:10.1f} {unit:8}{note}", flush=True)
