"""The commands that are run most do not load what only others need."""

import json
import subprocess
import sys
import time

from tests.support import QUESTION

_SCRIPT = (
    "import sys; from ticketd.cli.main import run;"
    " code = run(sys.argv[1:]); print(*sys.modules); sys.exit(code)"
)
LIBRARIES = {"rich", "apprise", "pygit2", "psutil", "markdown_it", "yaml", "anyascii"}
WRITE_PATH = {"ticketd.store.writing.moves", "ticketd.store.writing.tower_logs"}


def loaded_by(repo, *arguments, stdin=""):
    command = [sys.executable, "-c", _SCRIPT, *arguments]
    done = subprocess.run(
        command, cwd=repo.root, input=stdin, capture_output=True, text=True, check=True
    )
    modules = set(done.stdout.splitlines()[-1].split())
    assert "click" in modules
    return modules


def test_ask_loads_no_large_library_and_no_other_command(repo):
    modules = loaded_by(repo, "ask", repo.new(), stdin=json.dumps(QUESTION))
    assert not modules & (
        LIBRARIES | {"ticketd.cli.tower.deciding", "ticketd.ops.orders"}
    )


def test_answer_loads_no_large_library_and_no_installer(repo):
    order_id = repo.new()
    repo.ask(order_id)
    modules = loaded_by(repo, "answer", order_id, "Q-1", "A", "--by", "user")
    assert not modules & (LIBRARIES | {"ticketd.install", "ticketd.ops.orders"})


def test_reading_loads_no_large_library_and_no_write_path(repo):
    repo.ask(repo.new())
    for command in ("inbox", "list", "log"):
        assert not loaded_by(repo, command) & (LIBRARIES | WRITE_PATH), command


def test_a_warm_list_loads_no_model_and_a_warm_inbox_no_reader_or_sender(repo):
    repo.ask(repo.new())
    time.sleep(0.1)  # The listing does not trust a file that has only just changed.
    loaded_by(repo, "list")
    assert "ticketd.protocol.model" not in loaded_by(repo, "list")
    spared = {"ticketd.protocol.reading.document", "ticketd.ops.notify"}
    assert not loaded_by(repo, "inbox") & spared
