"""The tests that run on Windows: `python -m tests.windows.suite [PYTEST ARGUMENTS]`.

To add a test, list it here and start its programs with `sys.executable`, not `sh`.
Mark what cannot work on Windows with `tests.support.posix_only`.
"""

import subprocess
import sys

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
# The tests read and write UTF-8. The commands that they run keep the code page.
PYTEST = [sys.executable, "-X", "utf8", "-m", "pytest", "-q", "--timeout=600"]

if __name__ == "__main__":
    sys.exit(subprocess.call([*PYTEST, *(sys.argv[1:] or SUITE)]))
