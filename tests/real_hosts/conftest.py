import os

# These install the real hosts from npm. Run them with: make test-hosts
collect_ignore_glob = (
    [] if os.environ.get("TICKETD_TEST_HOSTS") == "1" else ["test_*.py"]
)
