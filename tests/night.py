"""Workers for `ticketd work`, written as shell scripts."""

import shlex

from tests.support import until
from ticketd.protocol import supervision

_PRELUDE = """\
#!/bin/sh
id=$TICKETD_ORDER notes={notes}
echo "$id" >> "$notes/starts"
try=$(grep -c "^$id$" "$notes/starts")
brief="$notes/$id.$try.brief"
cat > "$brief"
ask() {{ echo '{{"question": "Which?", "options": ["This", "That"]}}' | ticketd ask "$id"; }}
save() {{ echo "${{2:-$id}}" > "${{1:-$id.txt}}"; git add -A; git commit -qm "Do $id"; }}
finish() {{ echo "Did $id" | ticketd finish "$id" --file - "$@"; }}
hang() {{ echo $$ > "$notes/$id.pid"; exec sleep 600; }}
"""


class Agent:
    """`script` may use $id, $try, $brief, ask, save [FILE [TEXT]], finish and hang."""

    def __init__(self, repo, script="save; finish"):
        self.repo = repo
        self.notes = repo.root.with_name(f"{repo.root.name}.notes")
        self.notes.mkdir(exist_ok=True)
        self.path = self.notes / "agent"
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


def endings(repo, order_id="T0001"):
    return [each.value for each in repo.order(order_id).events if each.kind == "ended"]


def until_parked(repo, order_id="T0001"):
    def parked():
        order = repo.order(order_id)
        return order.unsettled and not supervision.open_run(order)

    until(parked, 60)


def retries(repo, count):
    repo.write(f"{repo.folder}/_tower-config.yaml", f"yolo_max_retries: {count}\n")
    repo.commit()
