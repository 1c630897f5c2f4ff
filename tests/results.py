"""Checked results, as `work` leaves them, made without a night."""

from ticketd.ops import orders as new_orders
from ticketd.protocol.model import Report, SetField
from ticketd.protocol.runs import results, supervision_moves
from ticketd.store import orders, supervisors


def done(repo, changes, title="Work", after=(), report="It is done.", status="DONE"):
    """Makes an order, and its branch with these files. Returns its ID."""
    order_id = new_orders.new(repo.home(), title, after=after).order.id
    return finish(repo, order_id, changes, report, status)


def finish(repo, order_id, changes, report="It is done.", status="DONE"):
    file, base = orders.locate(repo.home(), order_id), repo.head()
    after = file.read().depends_on
    repo.git("switch", "-qc", f"work/{order_id}")
    given = tuple((each, tip(repo, each)) for each in after)
    for _, commit in given:
        repo.git("merge", "-q", "--no-edit", commit)
    for path, text in changes.items():
        repo.write(path, text)
        if text.startswith("#!"):
            (repo.root / path).chmod(0o755)
    if changes:
        repo.git("add", "--force", *changes)
        repo.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", f"Do {order_id}")
    commit = repo.head()
    repo.git("switch", "-q", "main")
    machine = supervisors.name_machine(repo.home())
    home, footing = repo.home(), results.Footing(base, "main", given)
    ran = bool(home.settings.text("check"))
    moves = (
        lambda order, at: supervision_moves.take(order, machine, at),
        lambda order, at: results.build_on(order, footing, at),
        lambda _, at: [Report(1, report, at.now), SetField("status", status)],
    )
    orders.write(home, file, "finish", "worker", *moves)

    def check(order, at):
        return supervision_moves.pass_check(order, commit, ran, at)

    orders.write(home, file, "check", "supervisor", check)
    return order_id


def tip(repo, order_id):
    return repo.git("rev-parse", f"work/{order_id}")


def state(repo, order_id):
    return (repo.json(f"show {order_id}")["result"] or {}).get("state")


def branches(repo):
    return repo.git("branch", "--list", "--format=%(refname:short)", "work/*").split()


def code(repo, revision="main"):
    """The files outside the orders' folder."""
    names = repo.git("ls-tree", "-r", "--name-only", revision).split("\n")
    return [name for name in names if not name.startswith(repo.folder)]
