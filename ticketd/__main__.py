"""The `ticketd` command."""

import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    from ticketd.cli.main import run

    code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        pass
    # Tearing the interpreter down would keep a worker from its answer for another 15 ms.
    os._exit(code)


if __name__ == "__main__":
    main()
