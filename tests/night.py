"""Workers for `ticketd work`, written as shell scripts."""

import os
import shlex
import time
from datetime import timedelta

from tests.support import PATIENCE, until
from ticketd.protocol.runs import supervision
from ticketd.store import supervisors
from ticketd.store.repo import system_clock
from ticketd.supervisor import options as work_options
from ticketd.supervisor.night import Night
from ticketd.supervisor.supervisor import Supervisor

_PRELUDE = """\
#!/bin/sh
id=$TICKETD_ORDER notes={notes}
echo "$id" >> "$notes/starts"
try=$(grep -c "^$id$" "$notes/starts")
brief="$notes/$id.$try.brief"
cat > "$brief"
ask() {{ echo '{{"question": "Which?", "options": ["This", "That"]}}' |
  ticketd ask "$id"; }}
save() {{ echo "${{2:-$id}}" > "${{1:-$id.txt}}"
  git add -A; git commit -qm "Do $id"; }}
finish() {{ echo "Did $id" | ticketd finish "$id" --file - "$@"; }}
hang() {{ echo $$ > "$notes/$id.pid"; exec sleep 600; }}
cost() {{ echo '{{"type": "system", "subtype": "init", "session_id": "'$id'"}}'
  echo '{{"type": "result", "is_error": false, "total_cost_usd": '$1'}}'; }}
api_error() {{
  echo '{{"type": "assistant", "message": {{"content": []}}, "error": "'$1'"}}'
  echo '{{"type": "result", "is_error": true, "result": "'$1'"}}'; exit 1; }}
limit() {{ info='{{"status": "rejected", "resetsAt": '$1'}}'
  echo '{{"type": "rate_limit_event", "rate_limit_info": '$info'}}'
  api_error rate_limit; }}
"""


class Agent:
    """`script` may use $id, $try, $brief, ask, save [FILE [TEXT]], finish and hang.

    One named `claude` prints that host's events with cost USD, limit TIME and
    api_error.
    """

    def __init__(self, repo, script="save; finish", name="agent"):
        self.repo = repo
        self.notes = repo.root.with_name(f"{repo.root.name}.notes")
        self.notes.mkdir(exist_ok=True)
        self.path = self.notes / name
        self.does(script)

    def does(self, script):
        fresh = self.notes / "agent.new"
        fresh.write_text(_PRELUDE.format(notes=shlex.quote(str(self.notes))) + script)
        fresh.chmod(0o755)
        fresh.replace(self.path)

    def command(self, options=""):
        return ["work", *shlex.split(options), "--", str(self.path)]

    def work(self, options="", code=0):
        return self.repo.run(self.command(options), code=code)

    def spawn(self, options=""):
        return self.repo.spawn(self.command(options))

    @property
    def starts(self):
        path = self.notes / "starts"
        return path.read_text().split() if path.exists() else []

    def brief(self, order_id="T0001", attempt=1):
        return (self.notes / f"{order_id}.{attempt}.brief").read_text()

    def hanging(self, order_id="T0001"):
        """Waits until the worker hangs, and returns its pid."""
        path = self.notes / f"{order_id}.pid"
        return int(until(lambda: path.exists() and path.read_text()))


class InProcess:
    """A supervisor without the command and the daemon, on a clock that can skip."""

    def __init__(self, agent, *order_ids, **flags):
        self.said = []
        self.states = {}
        self.after_first_round = None
        self._skipped = timedelta()
        self._goal = None
        home = agent.repo.home(lambda: system_clock() + self._skipped, **os.environ)
        options = work_options.read(home, order_ids, [str(agent.path)], flags)
        night = Night(home, options, supervisors.name_machine(home), self._say)
        self.supervisor = Supervisor(night, self._show)

    def skip(self, **delta):
        self._skipped += timedelta(**delta)

    def run(self):
        """To the night's end."""
        self._goal = lambda: False
        self._give_up = time.monotonic() + PATIENCE * 3
        return self.supervisor.run()

    def run_until(self, order_id, state):
        """For at least one round. A later call goes on with the same night."""
        self._goal = lambda: self.states.get(order_id) == state
        self._give_up = time.monotonic() + PATIENCE * 3
        try:
            self.supervisor.run()
        except _Reached:
            return
        raise AssertionError(f"The night is over: {self.said}")

    def _say(self, order_id, text):
        self.said.append(f"{order_id} {text}".strip())

    def _show(self, lines):
        self.states = {line.id: line.state for line in lines}
        assert time.monotonic() < self._give_up, (self.states, self.said)
        if action := self.after_first_round:
            self.after_first_round = None
            action()
        if self._goal():
            raise _Reached


class _Reached(Exception):
    pass


def endings(repo, order_id="T0001"):
    return [each.value for each in repo.order(order_id).events if each.kind == "ended"]


def causes(repo, order_id="T0001"):
    """Why its claims of DONE were sent back."""
    checks = (each for each in repo.order(order_id).events if each.kind == "check")
    return [each.text for each in checks if each.value == "failed"]


def warnings(repo, order_id="T0001"):
    [order] = [each for each in repo.json("digest")["orders"] if each["id"] == order_id]
    return "\n".join(order["warnings"])


def until_parked(repo, order_id="T0001"):
    def parked():
        order = repo.order(order_id)
        return order.unsettled and not supervision.open_run(order)

    until(parked, 60)


def retries(repo, count):
    repo.write(f"{repo.folder}/_tower-config.yaml", f"yolo_max_retries: {count}\n")
    repo.commit()
