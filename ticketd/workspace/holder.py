"""Runs a command, prints its exit code, and stays: `holder SECONDS COMMAND...`.

A guardian ends all that a command has started once the command is over. With this in
between, the servers that a set-up starts last until the guardian is told to stop.
"""

import re
import subprocess
import sys
import time

from ticketd.system import processes

EXITED = re.compile(rb"\[ticketd: exit code (-?\d+)\]\r?\n")


def main(seconds: str, *command: str) -> None:
    try:
        code = subprocess.call(processes.runnable(command), stderr=subprocess.STDOUT)
    except OSError as error:
        print(f"The program {command[0]} cannot be run: {error.strerror}.")
        code = 127
    print(f"[ticketd: exit code {code}]", flush=True)
    time.sleep(float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
