import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ticketd.store import state

NUMBERS = state.Table("numbers", int)


@pytest.fixture
def place(tmp_path):
    return SimpleNamespace(common_dir=tmp_path)


def test_values_are_found_by_table_and_key(place):
    others = state.Table("others", int)
    NUMBERS.put_all(place, {"a/題": 2, "b": 3})
    others.put(place, 4, "b")
    assert NUMBERS.get(place, "b") == 3
    assert NUMBERS.take(place) == {"a/題": 2, "b": 3}
    assert (NUMBERS.items(place), others.items(place)) == ({}, {"b": 4})


def test_one_of_fifty_writers_adds_a_key(place):
    with ThreadPoolExecutor(50) as pool:
        added = list(pool.map(lambda each: NUMBERS.add(place, each), range(50)))
    assert added.count(True) == 1
    assert NUMBERS.get(place) == added.index(True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: shutil.rmtree(file.parent),
        lambda file: file.write_bytes(b"not a database" * 100),
        lambda file: file.write_bytes(file.read_bytes()[:5000]),
    ],
)
def test_a_damaged_database_is_begun_anew(place, damage):
    NUMBERS.put(place, 1, "old")
    damage(state.path(place.common_dir))
    NUMBERS.put(place, 2, "new")
    assert NUMBERS.items(place) == {"new": 2}


def test_a_changed_value_or_one_of_another_type_is_missing(place):
    words = state.Table("words", str)
    words.put_all(place, {"a": "first", "b": "second"})
    file = state.path(place.common_dir)
    file.write_bytes(file.read_bytes().replace(b"first", b"worst"))
    assert words.items(place) == {"b": "second"}
    assert state.Table("words", int).items(place) == {}
