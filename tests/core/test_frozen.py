import pickle
from dataclasses import FrozenInstanceError, replace

import pytest

from ticketd.protocol.model import Marker, Note, Option, Withdrawal


def test_it_behaves_as_a_frozen_dataclass():
    option = Option("A", label="Half up")
    assert repr(option) == "Option(letter='A', label='Half up', description=None)"
    assert replace(option, letter="B") == Option("B", "Half up", None) != option
    assert pickle.loads(pickle.dumps(option)) == option
    assert {Marker(1, line=3), Marker(1, line=9)} == {Marker(1)}
    assert Note(1, "x", None) != Withdrawal(1, "x", None)
    with pytest.raises(FrozenInstanceError):
        option.label = "Other"


@pytest.mark.parametrize(
    ("args", "named"),
    [(("A",), {}), (("A", "b", "c", "d"), {}), (("A", "b"), {"letter": "B"}), (("A", "b"), {"colour": 1})],
)
def test_wrong_arguments_are_refused(args, named):
    with pytest.raises(TypeError):
        Option(*args, **named)
