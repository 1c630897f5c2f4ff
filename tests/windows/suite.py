"""The tests that run on Windows: `python -m tests.windows.suite [PYTEST ARGUMENTS]`.

To add a test, list it here and start its programs with `sys.executable`, not `sh`.
Mark what cannot work on Windows with `tests.support.posix_only`.
"""

import os
import subprocess
import sys

from ticketd.system import processes

# Every process is slow to start under Wine. So of the scenarios, this has those that
# run with the daemon both up and down, and a few that depend on the system.
SCENARIOS = [
    "test_round_trip.py",
    "test_revisions.py",
    "test_chains.py::test_five_platforms_run_as_five_steps_and_a_final",
    "test_other_actors.py::test_a_stale_copy_loses_no_question",
    "test_other_actors.py::test_a_stale_copy_saved_just_as_git_commits_is_not_committed",
    "test_layouts.py::test_a_question_goes_round[autocrlf]",
    "test_bad_input.py::test_a_silent_stdin_is_no_reason_to_hang",
]
SUITE = [
    "tests/windows/test_night.py",
    "tests/daemon",
    "tests/windows/test_doors.py",
    "tests/windows/test_windows.py",
    *(f"tests/scenarios/{each}" for each in SCENARIOS),
    "tests/agents/mcp/test_server.py::test_a_worker_and_a_tower_ask_escalate_answer_and_revise",
    "tests/guardian/test_guardian.py",
    "tests/guardian/test_transcript.py",
    "tests/system",
    "tests/protocol",
    "-k",
    "not sha256",
    # The longest tests are listed first, and handed out one by one.
    "--numprocesses=2",
    "--maxschedchunk=1",
]
PYTEST = [sys.executable, "-m", "pytest", "-q", "--timeout=1500"]

if __name__ == "__main__":
    # Without a console to share, every git and ticketd would start a hidden one.
    code = subprocess.call(
        [*PYTEST, *(sys.argv[1:] or SUITE)],
        # The tests read and write UTF-8. The commands that they run keep the code page.
        env={**os.environ, "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        stdout=sys.stdout,
        stderr=sys.stderr,
        **processes.no_window(),
    )
    sys.exit(code)
