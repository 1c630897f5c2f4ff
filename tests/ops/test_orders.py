"""Text that an agent's JSON can hold, and no file or path can."""

import pytest

from ticketd.errors import BadInput
from ticketd.ops import orders


def test_half_of_a_surrogate_pair_in_a_new_order_is_refused(repo):
    with pytest.raises(BadInput, match="The text is not valid Unicode"):
        orders.new(repo.home(), "Export", "a\ud800b")


@pytest.mark.parametrize("folder", ["a\0b", "a\ud800b"])
def test_a_path_that_no_system_has_names_no_order(repo, folder):
    repo.new()
    with pytest.raises(BadInput, match="no active order"):
        orders.start(repo.home(), f"{folder}/T0001-order.md")
