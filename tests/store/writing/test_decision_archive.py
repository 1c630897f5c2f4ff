"""A full decision log rolls over into the archive."""

import re

import pytest

from ticketd.protocol.tower_logs import decision_log
from ticketd.protocol.tower_logs.outline import Outline
from ticketd.protocol.vocabulary import EN, ZH

LOG = "workorders/_decision-log.md"
ARCHIVE = "workorders/_archive/decisions"


def entry(number):
    return f"### D{number:03} 2026-01-01 — 選 {number}\n\n- **Context**: {'x' * 900}\n"


def log_of(count, language=EN):
    numbers = range(count, 0, -1)
    rows = "".join(f"| D{n:03} | 2026-01-01 | 選 {n} | T0900 |\n" for n in numbers)
    blank = decision_log.empty(language, "\n").decode()
    return blank.replace("-|\n", f"-|\n{rows}") + "\n" + "\n".join(map(entry, numbers))


def numbers(pattern, texts):
    return sorted(int(n) for text in texts for n in re.findall(pattern, text, re.M))


def assert_unbroken(texts, count):
    assert numbers(r"^### D(\d+) ", texts) == list(range(1, count + 1))
    assert numbers(r"^\| D(\d+) \|", texts) == list(range(1, count + 1))


def logs_in(repo, revision):
    paths = repo.git("ls-tree", "-r", "--name-only", revision).splitlines()
    logs = [path for path in paths if "_decision-log" in path]
    return {path: repo.git("show", f"{revision}:{path}") for path in logs}


@pytest.mark.parametrize(
    ("language", "eol", "heading", "cut"),
    [(EN, "\n", "## Archive", 276), (ZH, "\r\n", "## 封存", 274)],
)
def test_old_entries_move_whole_and_the_log_says_where(language, eol, heading, cut):
    log = Outline(log_of(400, language).replace("\n", eol).encode(), "\n")
    archives = decision_log.roll_over(log, {f"_decision-log-D001-D{cut}.md"})
    live = log.data().decode()
    texts = [live, *(each.data.decode() for each in archives)]
    assert_unbroken(texts, 400)
    assert all(entry(n).replace("\n", eol) in "".join(texts) for n in range(1, 401))
    assert all(text.count("\n") == text.count(eol) for text in texts)
    older, newer = f"D001-D{cut}", f"D{cut + 1}-D365"
    assert [each.path.rpartition("/")[2] for each in archives] == [
        f"_decision-log-{older}-2.md",
        f"_decision-log-{newer}.md",
    ]
    assert re.findall(r"\| (D\d+-D\d+) \|", live) == [newer, older]
    assert all(each.path in live.partition(heading)[2] for each in archives)
    assert decision_log.layout(Outline(archives[0].data, "\n")).language == language


def test_a_log_that_stopped_at_its_limit_goes_on(repo):
    repo.ask(repo.new())
    repo.write(LOG, log_of(4300))
    repo.commit()
    assert (repo.root / LOG).stat().st_size > 4 << 20
    assert repo.answer().warnings == []
    logs = logs_in(repo, "HEAD")
    assert_unbroken(logs.values(), 4301)
    assert max(len(text.encode()) for text in logs.values()) < 400_000
    assert len(logs[LOG]) < 50_000
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_it_rolls_over_on_every_machine_of_a_remote(pair, forge):
    first, second = pair
    first.write(f".ticketd/{LOG}", log_of(300))
    first.git("-C", ".ticketd", "add", "-A")
    first.git("-C", ".ticketd", "commit", "-m", "Decisions")
    for machine in (first, second):
        order_id = machine.new()
        machine.ask(order_id)
        machine.answer(order_id)
    logs = logs_in(forge.bare, "ticketd/orders")
    assert len(logs) == 2
    assert_unbroken(logs.values(), 302)
    assert second.git("-C", ".ticketd", "status", "--porcelain") == ""


@pytest.mark.parametrize("obstacle", ["uncommitted", "ignored archive", "a file"])
def test_no_entry_is_lost_and_no_answer_stopped(repo, obstacle):
    repo.ask(repo.new())
    repo.write(LOG, log_of(300))
    if obstacle == "ignored archive":
        repo.write(".gitignore", "_archive/\n")
    if obstacle == "a file":
        repo.write(ARCHIVE, "in the way\n")
    if obstacle != "uncommitted":
        repo.commit()
    repo.answer()
    logs = (repo.root / "workorders").rglob("_decision-log*")
    texts = [path.read_text("utf-8") for path in logs]
    assert_unbroken(texts, 301)
    assert len(texts) == {"ignored archive": 2}.get(obstacle, 1)
