import pytest

from tests.protocol.orders import order_of
from ticketd.protocol.runs.dependencies import Graph, Node


@pytest.mark.parametrize(
    "written",
    [
        "[T0001, CP-T0002]",
        "t0001，cp-t0002",
        "\n  - T0001（已完成，見 #12）\n  - CP-T0002 (done)",
    ],
)
def test_depends_on_as_people_write_it(written):
    order = order_of(f"---\nstatus: PENDING\ndepends_on: {written}\n---\n")
    assert order.depends_on == ("T0001", "CP-T0002")


def test_what_holds_an_order_back():
    nodes = [
        Node("T0001", "DONE"),
        Node("T0002", "DONE", unchecked=True),
        Node("CP-T0003", "FAILED"),
        Node("T0004", "PENDING", ["T0001", "T0002", "T0003", "T0009"]),
        Node("T0005", "PENDING", ["T0006"]),
        Node("T0006", "PENDING", ["T0005"]),
        Node("T0007", "PENDING", ["T0007"]),
    ]
    reasons = [Graph(nodes).holding_back(node) for node in nodes[3:]]
    assert reasons == [
        ["T0009, which is no order", "T0002 (not checked yet)", "CP-T0003 (FAILED)"],
        ["a cycle: T0005 → T0006 → T0005"],
        ["a cycle: T0006 → T0005 → T0006"],
        ["a cycle: T0007 → T0007"],
    ]


def test_a_long_chain_is_not_walked_again_for_each_order(monkeypatch):
    nodes = [Node(f"T{n}", "PENDING", [f"T{n - 1}"]) for n in range(1, 300)]
    graph, looks = Graph([Node("T0", "PENDING"), *nodes]), []
    needs = graph.needs
    monkeypatch.setattr(graph, "needs", lambda node: looks.append(node) or needs(node))
    assert [graph.holding_back(node) for node in nodes][-1] == ["T298 (PENDING)"]
    assert len(looks) < 3 * len(nodes)
