"""Fuzz targets.

`python -m tests.fuzz SECONDS` runs them under atheris; `test_seeded.py` runs them
without.
"""
