from ticketd.protocol.runs import supervision_moves
from ticketd.store import orders


def test_a_worker_gets_its_brief_although_the_preferences_cannot_be_read(repo):
    order_id, home = repo.new(), repo.home()
    orders.write(
        home,
        orders.locate(home, order_id),
        "take",
        "supervisor",
        lambda order, at: supervision_moves.take(order, "here", at),
    )
    repo.write("workorders/_preferences.yaml", "rounding: [never-ask\n")
    assert f"You are the worker of {order_id}" in repo.json(f"brief {order_id}")["text"]
