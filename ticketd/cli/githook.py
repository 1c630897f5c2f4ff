"""The Python half of the git hooks. Every commit of an order waits for it to load."""

import gc
import os
import sys
from pathlib import Path

from ticketd.checks import audit
from ticketd.cli import findings
from ticketd.errors import Refused, TicketdError
from ticketd.ops import daemon
from ticketd.ops.home import open_home

NAMES = (
    "pre-commit",
    "pre-merge-commit",
    "pre-push",
    "pre-receive",
    "post-commit",
    "post-merge",
)

_EXPLAIN = "To read about a rule: ticketd explain RULE"
_VERDICTS = {
    "pre-commit": (
        "Nothing was committed. Mend the order, git add it, and commit again."
    ),
    "pre-merge-commit": (
        "The merge is not committed. Mend the order, git add it, and run git commit."
    ),
    "pre-push": (
        "Nothing was pushed. Run ticketd repair to put lost records back,"
        " mend anything else, and push again."
    ),
    "pre-receive": (
        "The push is refused. Run ticketd repair to put lost records back,"
        " mend anything else, and push again."
    ),
}


def run(name: str, directory: Path) -> int:
    """A verdict of no exits as `Refused` does, which a failure to run never does."""
    if name not in _VERDICTS:
        daemon.look_again(open_home(directory))
        return 0
    if name == "pre-push":
        done = audit.on_push(directory, _stdin_lines())
    elif name == "pre-receive":
        done = audit.on_receive(directory, _stdin_lines())
    else:
        done = audit.on_commit(directory)
    said = list(findings.lines(done.findings, done.commits))
    refused = findings.errors(done.findings) > 0
    if refused:
        tally = findings.tally(done.findings)
        said.append(f"ticketd: {tally}. {_VERDICTS[name]} {_EXPLAIN}")
    for line in said:
        sys.stderr.buffer.write(f"{line}\n".encode(errors="backslashreplace"))
    if not refused:
        return 0
    return Refused.exit_code


def _stdin_lines() -> list[str]:
    return [line.decode(errors="replace") for line in sys.stdin.buffer]


if __name__ == "__main__":
    gc.disable()  # The process is too short-lived for a collection to pay.
    try:
        code = run(sys.argv[1], Path())
    except TicketdError as error:
        print(f"ticketd: {error}", file=sys.stderr)
        code = 2
    sys.stderr.flush()
    os._exit(code)
