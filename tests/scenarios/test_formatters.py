"""Real formatters over the folder: every record reads as before, and the hooks pass."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.support import QUESTION, posix_only, program, received
from ticketd.ops import orders
from ticketd.ops.answering import decide, messages
from ticketd.ops.asking import ask
from ticketd.ops.reading import log
from ticketd.protocol import inputs
from ticketd.protocol.model import By, Kind, Status

pytestmark = [pytest.mark.installed, posix_only("git runs hooks through sh")]

ODD = "30 s for *all* of `a_b`, __init__.py and <div> [x] at https://example.com/a_b"
LINES = (
    "Steps:\n\n* one\n* two\n\n1. a\n2. b\n\n```js\nf('a')\n```\n\n|a|b|\n|-|-|\n|1|2|"
)
RULES = {"MD004": {"style": "asterisk"}, "MD050": {"style": "underscore"}}


def run_formatter(name, repo, tmp_path):
    if name == "markdownlint":
        (tmp_path / "rules.json").write_text(json.dumps(RULES))
        command = [program(name), "--fix", "--config", str(tmp_path / "rules.json")]
    elif name == "prettier":
        command = [program(name), "--write"]
    else:
        command = [sys.executable, "-m", "mdformat", "--extensions", "frontmatter"]
    folders = ["workorders", "_ct-workorders"]
    present = [each for each in folders if (repo.root / each).is_dir()]
    subprocess.run([*command, *present], cwd=repo.root, capture_output=True)


def lived_in(repo):
    home = repo.home()
    repo.new()
    rich = {"question": f"{ODD}.", "options": [ODD, "b_c"], "detail": LINES, "why": ODD}
    repo.ask(questions=[QUESTION, rich, {"question": "Why?"}, {"question": "Who?"}])
    repo.answer(text=ODD)
    repo.answer(number=3, letters="", text=LINES)
    decide.escalate(home, "T0001", 2, Kind.SCOPE, ODD)
    decide.withdraw(home, "T0001", 4, ODD)
    repo.answer(number=2, letters="B", text=LINES.removeprefix("Steps:\n\n"))
    received(home, "T0001")
    orders.finish(home, "T0001", Status.FAILED)
    orders.renew(home, "T0001", By.USER, LINES)
    messages.tell(home, "T0001", LINES, By.USER)
    items = [{"label": f"*Item* {number}"} for number in range(5)]
    chain = inputs.chain({"topic": "ship", "question": "Which?", "items": items})
    ask.split(home, "T0001", chain)


def as_read(repo):
    return replace(repo.order(), title=None)


@pytest.mark.parametrize("folder", ["workorders", "_ct-workorders"])
@pytest.mark.parametrize("formatter", ["prettier", "mdformat", "markdownlint"])
@pytest.mark.slow
def test_every_record_reads_as_before(repo, tmp_path, formatter, folder):
    (repo.root / folder).mkdir()
    lived_in(repo)
    repo.git("init", "-q", "--bare", str(tmp_path / "origin.git"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    repo.run("hooks install")
    before, written = as_read(repo), repo.text()
    questions = repo.json("show T0001")["questions"]
    logged = log.log(repo.home(), messages=True)

    run_formatter(formatter, repo, tmp_path)
    formatted = repo.text()
    assert formatted != written
    assert as_read(repo) == before
    assert repo.json("show T0001")["questions"] == questions
    repo.commit()
    assert as_read(repo) == before
    assert log.log(repo.home(), messages=True) == logged
    assert "Q-5" in repo.run("inbox").out

    assert "repair" not in repo.run("answer T0001 Q-5 A --by user").err
    lines = iter(repo.text().splitlines())
    assert all(line in lines for line in formatted.splitlines())
    answered = as_read(repo)
    assert answered.questions[:4] == before.questions[:4]
    repo.run("lint")
    repo.git("push", "-q", "origin", "main")

    repo.git("clone", "-q", "-b", "main", str(tmp_path / "origin.git"), "../clone")
    shown = repo.json("show T0001", cwd=tmp_path / "clone")
    assert shown["questions"] == repo.json("show T0001")["questions"]


def test_a_skill_that_is_only_formatted_is_still_ticketds(repo):
    repo.run("init --hosts claude")
    repo.commit()
    subprocess.run([program("prettier"), "--write", ".claude"], cwd=repo.root)
    assert "SKILL.md" not in repo.run("init --hosts claude").out
    assert "SKILL.md" in repo.git("status", "--porcelain")
    repo.run("uninstall")
    assert not list(repo.root.glob(".claude/skills/*/SKILL.md"))
