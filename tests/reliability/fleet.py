"""A night of four machines, of which one is killed for good and one is cut off.

    python -m tests.reliability.fleet [--orders 100] [--alive 90] [--into DIRECTORY]

Each is a clone that runs the installed `ticketd work`. A fifth lands the results.
"""

import argparse
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.reliability.night import isolate
from tests.support import Repo
from ticketd.protocol.runs import supervision
from ticketd.store import lock

NAMES = ("killed", "cut-off", "third", "fourth")
_SECONDS_AN_ORDER = 60
_CHECK = "sh -c '! grep -qs \"^<<<<<<<\" *.txt'"

# The worker that finds its machine's `trap` waits there. Then it tries to finish.
_WORKER = """\
#!/bin/sh
id=$TICKETD_ORDER
cat > /dev/null
number=$(expr "${id#T}" + 0)
if [ "$TICKETD_FIT" ]; then
  for file in $(git diff --name-only --diff-filter=U); do
    grep '^T' "$file" | sort -u > merged && mv merged "$file"
  done
else
  echo "$MACHINE" > "$id.txt"
  shared=shared-$((number / 10)).txt
  case $((number % 10)) in
    1 | 2 | 7) grep -qs $id $shared || echo $id >> $shared ;;
  esac
fi
git add -A
git commit -qm "Do $id on $MACHINE"
if mv "$NOTES/$MACHINE.trap" "$NOTES/$MACHINE.caught" 2> /dev/null; then
  echo $id > "$NOTES/$MACHINE.caught"
  until [ -e "$NOTES/$MACHINE.go" ]; do sleep 1; done
fi
echo "By $MACHINE" | ticketd finish $id --file -
echo "$id $MACHINE $?" >> "$NOTES/finishes"
"""


def needs(number):
    """In each ten, a diamond whose sides may be on two machines, and a chain."""
    before = {4: [1], 5: [2], 6: [1, 2], 8: [1], 9: [1], 0: [1, 4]}
    return [f"T{number - each:04}" for each in before.get(number % 10, [])]


def shares_a_file(number):
    return number % 10 in (1, 2, 7)


class Fleet:
    def __init__(self, directory, count, alive):
        self.directory, self.count, self.alive = directory, count, alive
        self.notes = directory / "notes"
        self.bare = Repo(directory / "remote.git")
        self.clones = {}
        self.works = {}
        self.lost = {}  # The order that each of the two had in hand.
        self.late_finish = None  # The exit code that the cut-off worker has got.
        self.began = time.monotonic()

    def prepare(self):
        for folder in (self.notes, self.bare.root):
            folder.mkdir()
        self.bare.git("init", "-q", "--bare", "-b", "main")
        seed = Repo(self.directory / "seed").init()
        for number in range(1, self.count + 1):
            head = f"status: PENDING\ndepends_on: [{', '.join(needs(number))}]"
            seed.write(f"workorders/T{number:04}-do.md", f"---\n{head}\n---\n# Do\n")
        seed.commit()
        seed.git("push", "-q", str(self.bare.root), "main")
        for name in NAMES:
            self.clone(name)
        for path, text in {
            self.notes / "worker": _WORKER,
            self.bare.root / "hooks/post-receive": "#!/bin/sh\nxargs >> pushes\n",
        }.items():
            path.write_text(text)
            path.chmod(0o755)

    def clone(self, name):
        """Each reaches the remote through a link of its own, which can be cut."""
        self.link(name).symlink_to(self.bare.root)
        repo = self.clones[name] = Repo(self.directory / name)
        self.bare.git("clone", "-q", f"file://{self.link(name)}", str(repo.root))
        repo.config(machine=name, aliveSeconds=self.alive, web="false")
        repo.run("remote setup --code")
        return repo

    def link(self, name):
        return self.directory / f"{name}.link"

    def until(self, what, condition):
        give_up = self.began + _SECONDS_AN_ORDER * self.count + 5 * self.alive
        while not (value := condition()):
            assert time.monotonic() < give_up, f"It never happened: {what}"
            time.sleep(1)
        print(f"{time.monotonic() - self.began:5.0f} s  {what}", flush=True)
        return value

    def finishes(self):
        path = self.notes / "finishes"
        lines = path.read_text().splitlines() if path.exists() else []
        return [line.split() for line in lines]

    def caught(self, name):
        path = self.notes / f"{name}.caught"
        return self.until(
            f"a worker on {name} has committed, and waits",
            lambda: path.exists() and path.read_text().strip(),
        )

    def run(self):
        calm = self.count // 25 * 5  # So many are finished before the trouble begins.
        command = ["work", "--jobs", "2" if calm else "1", "--check", _CHECK]
        if not calm:
            self.set_traps()
        for name, repo in self.clones.items():
            env = {"MACHINE": name, "NOTES": str(self.notes)}
            worker = ["--", str(self.notes / "worker")]
            self.works[name] = repo.spawn([*command, *worker], env=env)
        if calm:
            self.until(f"{calm} have finished", lambda: len(self.finishes()) >= calm)
            self.set_traps()
        self.lost["killed"] = self.caught("killed")
        self.kill("killed")
        self.lost["cut-off"] = self.caught("cut-off")
        self.cut_off("cut-off")
        self.until(
            "the night is over",
            lambda: all(
                each.process.poll() is not None for each in self.works.values()
            ),
        )

    def set_traps(self):
        for name in NAMES[:2]:
            (self.notes / f"{name}.trap").touch()

    def kill(self, name):
        """With all that it has started, detached or not."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                environ = process.environ()
                if (environ.get("NOTES"), environ.get("MACHINE")) == (
                    str(self.notes),
                    name,
                ):
                    process.kill()

    def cut_off(self, name):
        """Its worker is the first to find the remote again, and tries to finish."""
        order_id, work = self.lost[name], self.works[name].process
        self.link(name).unlink()
        self.until(
            f"{order_id} is taken from {name}",
            lambda: supervision.machine(self.clones["third"].order(order_id)) != name,
        )
        # Stopped with the write lock in hand, it would hold its own worker up.
        with lock.take_turn(self.clones[name].home().lock_path("write"), 120):
            work.send_signal(signal.SIGSTOP)
        self.link(name).symlink_to(self.bare.root)
        earlier = len(self.finishes())  # If it is in a fit, it has finished before.
        (self.notes / f"{name}.go").touch()
        [(*_, self.late_finish)] = self.until(
            f"its worker on {name} has tried to finish",
            lambda: [e for e in self.finishes()[earlier:] if e[:2] == [order_id, name]],
        )
        work.send_signal(signal.SIGCONT)

    def faults(self):
        for name in NAMES[1:]:
            ran = self.works[name].result(None)
            (self.notes / f"{name}.log").write_text(ran.out + ran.err)
            if ran.code or "bug in ticketd" in ran.out + ran.err:
                yield f"work on {name} has ended with {ran.code}: see {name}.log"
        if self.late_finish == "0":
            yield "the worker that was cut off has had its finish accepted"
        fifth = self.clone("fifth")
        landing = fifth.spawn(["land", "--json", "--check", _CHECK])
        landing.process.wait()
        landed = landing.result().json
        if len(landed["landed"]) != self.count:
            yield f"not all have landed: {landed['left']}"
            return
        for number in range(1, self.count + 1):
            yield from self._faults_of(fifth, number)
        for where in (fifth.root, fifth.root / ".ticketd"):
            if (audit := fifth.run("audit", code=None, cwd=where)).code:
                yield f"audit: {audit.out}{audit.err}"

    def faults_of_tidying(self):
        fifth = self.clones["fifth"]
        fifth.git("push", "-q", "origin", "main")
        fifth.spawn("land").process.wait()
        if left := self.bare.git("branch", "--list", "work/*").split():
            yield f"all is pushed, and the remote still has {left}"

    def _faults_of(self, fifth, number):
        order = fifth.order(f"T{number:04}")
        holder, accepted, done_on = None, Counter(), None
        for event in order.events:
            holder = event.value if event.kind == "taken" else holder
            if (event.kind, event.value) in (("status", "DONE"), ("fit", "claimed")):
                accepted[holder] += 1
                done_on = holder if event.kind == "status" else done_on
        said = Counter(e[1] for e in self.finishes() if (e[0], e[2]) == (order.id, "0"))
        if said - accepted:
            yield f"{order.id} accepted {dict(said)}, but records {dict(accepted)}"
        author = (fifth.root / f"{order.id}.txt").read_text().strip()
        if author != done_on:
            yield f"{order.id} is done on {done_on}, with the work of {author}"
        shared = fifth.root / f"shared-{number // 10}.txt"
        if shares_a_file(number) and order.id not in shared.read_text().split():
            yield f"{shared.name} lacks {order.id}"

    def figures(self):
        pushes = (self.bare.root / "pushes").read_text().splitlines()
        signs = sum("refs/ticketd/alive/" in each for each in pushes)
        kinds = self.bare.git("log", "--format=%s", "ticketd/orders").splitlines()
        counts = Counter(each.split()[2] for each in kinds if " T0" in each)
        return (
            f"{len(pushes) - signs} pushes, and {signs} signs of life: {dict(counts)}"
        )

    def close(self):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # `timeout` sends two.
        for name, repo in self.clones.items():
            if work := self.works.get(name):
                (self.notes / f"{name}.log").write_text(
                    work.printed() + work.printed(2)
                )
            self.kill(name)
            repo.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--orders", type=int, default=100)
    parser.add_argument("--alive", type=int, default=90, help="ticketd.aliveSeconds")
    parser.add_argument("--into", type=Path, help="a new directory for the clones")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory = options.into or Path(tempfile.mkdtemp(prefix="ticketd-fleet-"))
    directory.mkdir(parents=True, exist_ok=True)
    print(f"The clones are kept, in {directory}", flush=True)
    isolate(directory.resolve())
    fleet = Fleet(directory.resolve(), options.orders, options.alive)
    try:
        fleet.prepare()
        fleet.run()
        faults = list(fleet.faults())
        figures = fleet.figures()
        faults += fleet.faults_of_tidying()
    finally:
        fleet.close()
    for fault in faults:
        print(f"FAULT: {fault}")
    print(f"{len(faults)} faults in {options.orders} orders. {figures}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
