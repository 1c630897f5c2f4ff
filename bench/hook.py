"""What `ticketd hook` adds to an agent's tool call."""

import json
import subprocess
import sys

from bench.common import ENV, TICKETD, report, repository, run, side_by_side

_WORKER = {"CT_MODE": "yolo", "TICKETD_ROLE": "worker", "TICKETD_ORDER": "T0010"}
_EVENT = json.dumps({"tool_name": "Read", "tool_response": "x" * 20_000})


def main():
    with repository(orders=200) as root:

        def hook(environ):
            command = [TICKETD, "hook", "PostToolUse"]
            done = subprocess.run(
                command,
                cwd=root,
                env=ENV | environ,
                input=_EVENT,
                capture_output=True,
                text=True,
            )
            assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), done

        def after_an_edit(_):
            (root / "workorders" / "T0020-order.md").touch()
            hook(_WORKER | {"TICKETD_ORDER": "T0020"})

        actions = {
            "python, doing nothing": lambda _: run(root, sys.executable, "-c", "pass"),
            "hook, outside a worker": lambda _: hook({}),
            "hook, a worker whose order is unchanged": lambda _: hook(_WORKER),
            "hook, the first call after its order has changed": after_an_edit,
        }
        for what, milliseconds in side_by_side(actions, runs=31).items():
            report(what, milliseconds)


if __name__ == "__main__":
    main()
