import pytest

from ticketd.errors import TicketdError
from ticketd.store.orders import locate

FILES = {
    "T0032-base.md": "T0032",
    "T0032.5-between.md": "T0032.5",
    "T0033-A-first.md": "T0033-A",
    "T0033-B-second.md": "T0033-B",
    "T0034-one.md": "T0034",
    "T0034-two.md": "T0034",
    "CP-T0035-X-prefixed.md": "CP-T0035-X",
    "_archive/workorders/T0034-one.md": "T0034",
}


@pytest.fixture
def home(repo):
    for name, stated in FILES.items():
        repo.write(f"workorders/{name}", f"---\nid: {stated}\nstatus: TODO\n---\n")
    return repo.home()


def test_an_id_or_a_path_names_one_order(home):
    for given, name in {
        "T0032": "T0032-base.md",
        "T0032.5": "T0032.5-between.md",
        "t0033-b": "T0033-B-second.md",
        "T0035": "CP-T0035-X-prefixed.md",
        "T0035-X": "CP-T0035-X-prefixed.md",
        "T0034-two.md": "T0034-two.md",
        "./workorders/T0034-one.md": "T0034-one.md",
        str(home.root / "workorders/T0033-A-first.md"): "T0033-A-first.md",
    }.items():
        assert locate(home, given).name == name


def test_nothing_is_guessed(home):
    for given, (code, *named) in {
        "T0033": ("conflict", "T0033-A-first.md", "T0033-B-second.md"),
        "T0034": ("conflict", "T0034-one.md", "T0034-two.md"),
        "T0033-C": ("no-such-order",),
        "docs/T0034-one.md": ("no-such-order",),
        "workorders/_archive/workorders/T0034-one.md": ("no-such-order",),
        "README.md": ("no-such-order",),
    }.items():
        with pytest.raises(TicketdError) as refusal:
            locate(home, given)
        assert refusal.value.code == code
        assert all(name in str(refusal.value) for name in named)
