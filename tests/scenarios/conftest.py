import pytest

from tests import warm


@pytest.fixture(autouse=True)
def installed_command(monkeypatch):
    monkeypatch.setattr(warm, "AVAILABLE", False)
