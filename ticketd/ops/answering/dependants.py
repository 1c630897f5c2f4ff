"""Tells whoever reopens an order which other orders were built on it."""

from ticketd.protocol.model import Order
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.protocol.statuses import QUEUED
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing


def warnings(home: Home, order: Order) -> list[str]:
    rows = [row for row in Listing(home).rows() if row.heading]
    graph = Graph([Node.listed(row.id, row.heading) for row in rows])
    behind = graph.dependants(order.id)
    found = []
    if built := ", ".join(graph.built_on(order.id)):
        found.append(
            f"Built on {order.id}: {built}. What has not landed is now stale,"
            f" and `ticketd work` resumes it once {order.id} is done again."
        )
    if queued := ", ".join(each.id for each in behind if each.status in QUEUED):
        found.append(f"Waiting for {order.id}: {queued}.")
    return found
