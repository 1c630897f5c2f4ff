import threading
from pathlib import Path

import pytest

from ticketd.store import files
from ticketd.system import disk


@pytest.fixture
def order(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "BUSY_SECONDS", 5)
    (tmp_path / "T0001.md").write_bytes(b"old")
    return tmp_path / "T0001.md"


def refuse_once(monkeypatch, meanwhile=lambda: None):
    """Windows' refusal to replace an open file, on any system."""
    real = Path.replace

    def refuse(*_):
        monkeypatch.setattr(Path, "replace", real)
        meanwhile()
        raise PermissionError

    monkeypatch.setattr(Path, "replace", refuse)


def test_a_busy_file_is_tried_again(order, monkeypatch):
    refuse_once(monkeypatch)
    assert files.replace(order, b"new", b"old")
    assert order.read_bytes() == b"new"


def test_what_the_program_in_the_way_saves_is_kept(order, monkeypatch):
    refuse_once(monkeypatch, lambda: order.write_bytes(b"edited"))
    assert not files.replace(order, b"new", b"old")
    assert order.read_bytes() == b"edited"
    assert list(order.parent.iterdir()) == [order]


def test_a_file_is_removed_once_its_reader_has_gone(order):
    threading.Timer(0.1, order.open("rb").close).start()
    disk.remove(order)
    assert not order.exists()
