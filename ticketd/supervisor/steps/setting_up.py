"""Runs the user's set-up again, for a worker that has added a dependency."""

from datetime import timedelta

from ticketd.errors import bad_input
from ticketd.ops.asking import assignments
from ticketd.protocol.runs import supervision
from ticketd.protocol.views import Json
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.supervisor import sessions
from ticketd.workspace import workspace
from ticketd.workspace.check import Recipe


def again(home: Home, order_id: str) -> Json:
    file = orders.locate(home, order_id)
    orders.require_own(home, file)
    order = file.read()
    given = assignments.read(home, order.id)
    if not (given and given.setup and supervision.open_run(order)):
        raise bad_input(
            f"No worker of {order.id} runs under `ticketd work` with a set-up.",
            "If you cannot install what you need yourself, ask.",
        )
    environ = {**home.environ, **given.environ}
    limit, logs = timedelta(seconds=given.seconds), sessions.folder(home, order.id)
    recipe = Recipe(given.setup, (), environ, limit, logs, confined=given.confined)
    with workspace.held(home, order.id, recipe) as space:
        if not space.exists:
            raise bad_input(f"The workspace of {order.id} is gone.", "End your turn.")
        failure = space.set_up_again()
    if failure is None:
        return {"order": order.id, "passed": True, "output": ""}
    output = f"{failure.cause}\n{failure.output.reveal()}"
    return {"order": order.id, "passed": False, "output": output}
