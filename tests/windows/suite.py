"""The tests that run on Windows: `python -m tests.windows.suite [PYTEST ARGUMENTS]`.

To add a test, list it here and start its programs with `sys.executable`, not `sh`.
Mark what cannot work on Windows with `tests.support.posix_only`.
"""

import sys

import pytest

SUITE = [
    "tests/protocol",
    "tests/scenarios",
    "tests/daemon",
    "tests/agents/mcp/test_server.py",
    "tests/ops/running/test_guardian.py",
    "tests/store/test_transcript.py",
    "tests/system",
    "tests/windows",
]
OPTIONS = ["-q", "-p", "no:cacheprovider", "--timeout=600"]

if __name__ == "__main__":
    sys.exit(pytest.main([*OPTIONS, *(sys.argv[1:] or SUITE)]))
