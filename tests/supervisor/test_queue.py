import pytest

from ticketd.store.orders import OrderFile
from ticketd.supervisor.queue import Queue


def test_orders_without_records_are_known_from_the_listing_alone(repo, monkeypatch):
    statuses = ["PENDING", "urgent", "TODO", "todo", "COMPLETED", "Odd", ""]
    for number, status in enumerate(statuses, 1):
        head = f"id: T000{number}\ntitle: Do\nstatus: {status}\ndepends_on: [T0001]"
        repo.write(f"workorders/T000{number}-do.md", f"---\n{head}\n---\n")
    repo.commit()
    home = repo.home()
    with monkeypatch.context() as patch:
        for method in ("read", "committed"):
            patch.setattr(OrderFile, method, lambda _: pytest.fail("It was read"))
        entries = Queue(home).scan(home).entries
    assert len(entries) == len(statuses)
    for entry in entries:
        assert entry.committed
        for name in ("id", "title", "status", "written_status", "depends_on"):
            assert getattr(entry.order, name) == getattr(entry.file.read(), name)
