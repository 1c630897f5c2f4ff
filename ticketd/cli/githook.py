"""The Python half of the git hooks. It loads no command-line library: every commit of an order waits for it."""

import gc
import os
import sys
from pathlib import Path

from ticketd.errors import Refused, TicketdError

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
        "Nothing was pushed. Rewrite these commits, or accept them with git push"
        " --no-verify."
    ),
    "pre-receive": "The push is refused. Rewrite these commits, and push again.",
}


def run(name: str, directory: Path) -> int:
    """Exits as `Refused` does when the hook's verdict is no. The scripts tell that from a failure to run."""
    from ticketd.ops.home import open_home, system_clock

    if name not in _VERDICTS:
        from ticketd.channel import client

        client.nudge(open_home(directory))
        return 0

    from ticketd.cli import findings
    from ticketd.ops.checks import audit
    from ticketd.store.repository import open_repository

    repository = open_repository(directory)
    if name in ("pre-push", "pre-receive"):
        refs = [line.decode(errors="replace").split() for line in sys.stdin.buffer]
        updates = [
            (each[-1], each[-3]) if name == "pre-push" else (each[0], each[1])
            for each in refs
            if each[2:]
        ]
        done = audit.push(
            repository,
            updates,
            "--remotes" if name == "pre-push" else "--all",
            system_clock(),
        )
        found, said = done.findings, list(findings.lines(done.findings, done.commits))
    else:
        found = audit.staged(repository, system_clock(), os.environ).introduced
        said = list(findings.lines(found))
    if findings.errors(found):
        said.append(f"ticketd: {findings.tally(found)}. {_VERDICTS[name]} {_EXPLAIN}")
    sys.stderr.buffer.write(
        "".join(f"{line}\n" for line in said).encode(errors="backslashreplace")
    )
    return Refused.exit_code if findings.errors(found) else 0


if __name__ == "__main__":
    gc.disable()  # The process is too short-lived for a collection to pay.
    try:
        code = run(sys.argv[1], Path())
    except TicketdError as error:
        print(f"ticketd: {error}", file=sys.stderr)
        code = 2
    sys.stderr.flush()
    os._exit(code)
