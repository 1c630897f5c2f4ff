"""The shell examples of the READMEs and the getting-started page run as printed."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support import PROJECT, Running, posix_only, until

pytestmark = [pytest.mark.installed, posix_only("the examples are for a POSIX shell")]

# `make wheel` installs the package and runs the demo. The last runs this test.
IN_THE_CHECKOUT = {"pip install .", "make demo", "make test"}


def examples(page):
    """The page's blocks for a user's project."""
    text = (PROJECT / page).read_text("utf-8")
    blocks = re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [block for block in blocks if not commands(block) <= IN_THE_CHECKOUT]


def commands(block):
    return {line.partition("#")[0].strip() for line in block.splitlines()}


@pytest.fixture
def shell(repo, tmp_path):
    """Starts a block in a project that has tests, with a scripted `claude`."""
    repo.write("Makefile", "test:\n\ttest -f README.md\n")
    repo.commit()
    (tmp_path / "bin").mkdir()
    shutil.copy(Path(__file__).with_name("claude.sh"), tmp_path / "bin" / "claude")
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environ = {**os.environ, "PATH": path, "BROWSER": "true"}

    def start(block):
        repo.children.append(Running(["sh", "-ec", block], repo.root, environ, ""))
        return repo.children[-1]

    return start


@pytest.mark.parametrize(("page", "size"), [("README.md", 10), ("README.zh-TW.md", 1)])
@pytest.mark.slow
def test_the_quick_start_lands_a_plan(page, size, repo, shell):
    numbers = range(1, size + 1)
    after = {4: "After: 1, 3", 7: "After: Part 4", 10: "After: 7-9"}
    sections = (f"## Part {n}\n\nAdd a step.\n\n{after.get(n, '')}\n" for n in numbers)
    repo.write("PLAN.md", "# Billing\n\nKeep the API.\n\n" + "\n".join(sections))
    (block,) = examples(page)
    assert "work/T0001" in shell(block).result().out
    for order in repo.json("list"):
        assert order["status"] == "DONE"
    for number in numbers:
        assert repo.git("show", f"main:T{number:04}.py") == "step()"


def test_getting_started_leads_from_the_set_up_to_the_landing(repo, shell):
    blocks = examples("docs/getting-started.md")
    set_up, orders, work, look, answer, digest, send_back, land = blocks
    shell(set_up).result()
    assert repo.git("status", "--porcelain") == ""
    assert "Mail the export" in shell(orders).result().out

    night = shell(work)
    until(lambda: repo.order("T0002").unsettled or night.process.poll(), 120)
    assert "One file, or one a customer?" in shell(look).result().out
    shell(answer).result()
    night.result()
    morning = shell(digest).result().out
    assert "Amounts round half up." in morning
    assert repo.order().question(1).answer.by == "tower"

    assert "+step()" in morning

    shell(send_back).result()
    assert not (repo.root / "T0001.py").exists()
    shell(land).result()
    assert (repo.root / "T0001.py").read_text() == "step()\n"
    assert (repo.root / "T0002.py").read_text() == "step()\nstep()\n"
