"""Stands in for Claude Code behind its `.cmd` file, and notes what it was given.

An order whose title has `[ask]` asks once, and one whose title has `[hang]` hangs.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

ORDER = os.environ["TICKETD_ORDER"]
NOTES = Path(os.environ["HOST_NOTES"])
QUESTION = {"question": "50% & more?", "options": ["要", "不要"]}


def run(*command, stdin=""):
    done = subprocess.run(command, input=stdin.encode(), stdout=subprocess.PIPE)
    return done.stdout.decode()


def note(kind, facts):
    with (NOTES / f"{ORDER}.{kind}").open("a") as file:
        print(json.dumps(facts), file=file)


def hang():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    note("pids", [os.getpid(), child.pid])
    time.sleep(600)


def finish():
    Path(f"{ORDER} 成果.txt").write_text(ORDER)
    run("git", "add", "-A")
    # The rig has no sh for the hook that names the order in each commit.
    hooks = [] if shutil.which("sh") else ["-c", f"core.hooksPath={os.devnull}"]
    run("git", *hooks, "commit", "-qm", f"Do {ORDER}")
    run("ticketd", "finish", ORDER, "--file", "-", stdin="做完了")


def main():
    print(json.dumps({"type": "system", "subtype": "init", "session_id": f"s-{ORDER}"}))
    brief = run("ticketd", "brief", ORDER)
    note("starts", {"arguments": sys.argv[1:], "brief": brief})
    title = brief.partition("\n")[0]  # Further down are the other orders' titles.
    if "[hang]" in title:
        hang()
    elif "[ask]" in title and "--resume" not in sys.argv:
        run("ticketd", "ask", ORDER, stdin=json.dumps(QUESTION))
    else:
        finish()
    print(json.dumps({"type": "result", "is_error": False, "result": "Done"}))


if __name__ == "__main__":
    main()
