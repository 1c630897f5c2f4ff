"""A worker that asks and exits, and finishes once its brief has the answer.

It adds the time of each start to the file that is its argument.
"""

import json
import os
import subprocess
import sys
import time

with open(sys.argv[1], "a") as starts:
    print(time.time(), file=starts)
order = os.environ["TICKETD_ORDER"]
if "[B] Drop it" in sys.stdin.buffer.read().decode().replace("- [B]", ""):
    finish = ["ticketd", "finish", order, "--file", "-"]
    subprocess.run(finish, input=b"The table is dropped.", check=True)
else:
    question = {"question": "The old table?", "options": ["Keep it", "Drop it"]}
    asked = json.dumps(question | {"kind": "irreversible"})
    subprocess.run(["ticketd", "ask", order], input=asked.encode())
