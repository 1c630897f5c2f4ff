"""Whatever is written, into whatever order, is read back exactly and changes nothing else."""

import random

import pytest

from tests.fuzz import generate, targets


@pytest.mark.parametrize("seed", range(6))
def test_hostile_text_in_littered_orders(seed):
    rng = random.Random(seed)
    for _ in range(25):
        targets.exchange(rng, generate.order(rng))
