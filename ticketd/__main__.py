"""The `ticketd` command."""

import gc
import os
import sys


def _restore_identity() -> None:
    """Takes the role, the order and git's identity from their place for Gemini CLI."""
    packed = os.environ.get("GEMINI_CLI_TICKETD")
    if packed and "TICKETD_ROLE" not in os.environ:
        import json

        os.environ.update(json.loads(packed))
    if packed := os.environ.get("GEMINI_CLI_GIT_IDENTITY"):
        import json

        os.environ.update(json.loads(packed))


def main() -> None:
    _restore_identity()
    gc.set_threshold(50_000)  # Collecting during the imports would only slow the start.
    # A host calls `hook` around every tool, and takes click's exit code 2 as a veto.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from ticketd.agents.hooks.entry import handle

        code = handle(sys.argv[2:])
    else:
        from ticketd.cli.main import run

        code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        pass
    # Tearing the interpreter down would keep a worker waiting for another 15 ms.
    os._exit(code)


if __name__ == "__main__":
    main()
