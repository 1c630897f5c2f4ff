import importlib

import pytest

from tests.support import PROJECT

NAMES = sorted(path.stem for path in PROJECT.glob("bench/[!_]*.py"))


@pytest.mark.parametrize("name", [each for each in NAMES if each != "common"])
def test_a_benchmark_finds_what_it_imports(name):
    """Nothing else in the suite would notice that a module has moved."""
    assert callable(importlib.import_module(f"bench.{name}").main)
