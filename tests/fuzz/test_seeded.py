import random

import pytest

from tests.fuzz import generate, targets


@pytest.mark.parametrize(
    ("name", "runs"), [("reader", 1000), ("splicer", 100), ("decoder", 3000)]
)
def test_target(name, runs):
    target, seeds = targets.TARGETS[name]
    rng = random.Random(name)
    for _ in range(runs):
        target(generate.mutated(rng, rng.choice(seeds)))
