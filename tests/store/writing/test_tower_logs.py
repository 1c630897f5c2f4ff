"""The decision log and the YOLO history."""

import difflib
import re
import shutil

import pytest

from tests.support import QUESTION, Clock, received
from ticketd.ops.answering import decide
from ticketd.protocol.model import By, Kind

LOG, STATE = "_ct-workorders/_decision-log.md", "_ct-workorders/_tower-state.md"
CURRENT = """# Decision Log

## 索引

| ID | 日期 | 決策 | 相關工單 |
|----|------|------|---------|
| D002 | 2026-01-02 | 乙 | T0900 |
| D001 | 2026-01-01 | 甲 | T0900 |

---

## 詳細紀錄（倒序）

### D002 2026-01-02 — 乙

- **背景**：見 D777

```
### D888 範例
```

### D001 2026-01-01 — 甲
"""
APRIL = """# 決策

## 決策索引

| ID | 日期 | 標題 | 相關工單 |
|----|------|------|---------|
| D001-D012 | 2026-01-01 | 早期 | — |
| D013 | 2026-01-02 | 丙 | T0900 |

---

## 決策紀錄（降序，最新在上）

---

### D013 2026-01-02 — 丙

- **決定**：丙
"""
HISTORY = """# 塔台

## 🔍 環境快照

略

## YOLO 歷程

### 當前 Session（2026-03-02 08:00）

- [啟動] 2026-03-02 08:00 — 今天

### 當前 Session（2026-02-01 08:00）

- [啟動] 2026-02-01 08:00 — 上個月

### 計數器

- 連續 FAILED／BLOCKED: 0 / 3
- 本 session 提問: 4
"""


@pytest.fixture
def tower(repo):
    """A Control Tower repository with one open question."""
    (repo.root / "_ct-workorders").mkdir()
    repo.ask(repo.new(), clock=Clock())
    return repo


def read(repo, path=LOG):
    return (repo.root / path).read_bytes().decode()


def give(repo, **books):
    for name, content in books.items():
        repo.write({"log": LOG, "state": STATE}[name], content)
    repo.commit()


def committed(repo):
    return repo.git("show", "--name-only", "--format=").splitlines()


def numbers(text):
    return re.findall(r"^\| (D\d+)", text, re.M), re.findall(
        r"^### (D\d+) \d", text, re.M
    )


def lost_lines(old, new):
    return [
        line[2:]
        for line in difflib.ndiff(old.splitlines(), new.splitlines())
        if line.startswith("- ")
    ]


def test_all_four_events_enter_both_books_in_the_orders_commit(tower):
    clock = Clock()
    home = tower.home(clock, TICKETD_ROLE="tower")
    steps = [
        lambda: decide.escalate(home, "T0001", 1, Kind.SCOPE, "多一張表"),
        lambda: decide.answer(
            home, "T0001", {1: decide.decision(home, "A", "帳本如此", By.USER)}
        ),
        lambda: decide.revise(
            home, "T0001", 1, decide.decision(tower.home(), "B", "", By.USER)
        ),
        lambda: (
            received(home, "T0001", seconds=0),
            tower.ask(questions={"question": "Name?"}, clock=clock),
            clock.advance(minutes=31),
            received(home, "T0001", seconds=0),
        ),
    ]
    for step in steps:
        step()
        assert committed(tower) == [
            "_ct-workorders/T0001-export-invoices.md",
            LOG,
            STATE,
        ]
    assert numbers(read(tower)) == (["D004", "D003", "D002", "D001"],) * 2
    assert re.findall(r"\*\*決定\*\*：(.*)", read(tower)) == [
        "走備援，工單 BLOCKED，理由：Q-2 逾時未答，走備援（2026-03-02T09:31:00+0800）",
        "答覆修訂 #2：選 B（2026-03-02T09:00:00+0800；使用者決定）",
        "選 A，理由：帳本如此（2026-03-02T09:00:00+0800；塔台轉達；使用者決定）",
        "轉問使用者，理由：scope——多一張表（2026-03-02T09:00:00+0800）",
    ]
    for entry in read(tower).split("\n### ")[1:]:
        assert re.findall(r"^- \*\*(.+?)\*\*", entry, re.M) == [
            "背景",
            "選項",
            "決定",
            "影響",
            "相關工單",
        ]
        assert entry.count("\n  - ") == 2
    first = "- [提問] 2026-03-02 09:00 — T0001 Q-1 Round half up, or truncate? → "
    assert re.findall(r"^- .*", read(tower, STATE), re.M) == [
        first + "等使用者決定（已提醒）",
        first + "[A] Half up，塔台轉達（使用者決定）",
        first + "答覆修訂 #2：[B] Truncate（使用者決定）",
        (
            "- [提問] 2026-03-02 09:31 — T0001 Q-2 Name? → 未答，工單 BLOCKED"
            "（逾時走備援）"
        ),
        "- 本 session 提問: 2",
    ]
    assert tower.git("status", "--porcelain") == ""


def test_a_question_that_is_the_users_from_the_start_does_not_silence_control_tower(
    tower,
):
    tower.ask(questions={"question": "Ship it?", "kind": "publish"})
    assert "Q-2 Ship it? → 須由使用者決定（尚未提醒）" in read(tower, STATE)
    assert "轉問使用者，理由：publish" in read(tower)


def test_english_repositories_get_an_english_log_and_no_state_file(repo):
    repo.ask(repo.new(), clock=Clock())
    for _ in range(2):  # A repeat enters nothing.
        repo.answer(by="tower", clock=Clock())
    log = read(repo, "workorders/_decision-log.md")
    assert numbers(log) == (["D001"], ["D001"])
    assert (
        "| D001 | 2026-03-02 | T0001 Q-1 Round half up, or truncate? → [A] Half"
        " up | T0001 |"
    ) in log
    assert (
        "- **Decision**: [A] Half up. Reason: As the ledger does"
        " (2026-03-02T09:00:00+08:00; tower)"
    ) in log
    assert not re.search("[一-鿿]", log)
    assert not (repo.root / "workorders/_tower-state.md").exists()


@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip],
    ids=["lf", "bom-crlf", "no-end"],
)
@pytest.mark.parametrize(
    ("log", "rows", "entries"),
    [
        (CURRENT, ["D003", "D002", "D001"], ["D003", "D002", "D001"]),
        (APRIL, ["D001", "D013", "D014"], ["D014", "D013"]),
        (
            APRIL.replace("| ID |", "| # |").replace("\n| D013", "\n\n| D013"),
            ["D001", "D013", "D014"],
            ["D014", "D013"],
        ),
    ],
    ids=["current", "april", "hash-and-blank-line"],
)
def test_both_layouts_are_spliced_and_their_other_bytes_stay(
    tower, log, rows, entries, saved
):
    give(tower, log=saved(log))
    assert not tower.answer().warnings
    new = read(tower)
    assert numbers(new) == (rows, entries)
    row = re.search(rf"\| {entries[0]} .*\n", new)[0]
    entry = new[new.index(f"### {entries[0]}") : new.index(f"### {entries[1]}")]
    assert new.replace(row, "").replace(entry, "") == saved(log)
    assert entry.rstrip().endswith("---") == (log != CURRENT)
    assert new.count("\r\n") in (0, new.count("\n"))


def test_an_empty_log_loses_its_placeholder(tower):
    old = (
        CURRENT[: CURRENT.index("| D002")]
        + "\n## 詳細紀錄（倒序）\n\n（尚無紀錄）\n\n## 封存\n"
    )
    give(tower, log=old)
    tower.answer()
    assert lost_lines(old, read(tower)) == ["（尚無紀錄）"]
    assert read(tower).endswith("- **相關工單**：T0001\n\n## 封存\n")


def test_the_history_grows_in_the_latest_session(tower):
    give(tower, state=HISTORY)
    tower.answer(by="tower", clock=Clock())
    line = (
        "- [提問] 2026-03-02 09:00 — T0001 Q-1 Round half up, or truncate? → [A]"
        " Half up（塔台代決）\n"
    )
    assert read(tower, STATE) == HISTORY.replace("今天\n", "今天\n" + line).replace(
        "提問: 4", "提問: 5"
    )


@pytest.mark.parametrize(
    ("old", "order"),
    [
        (
            "# 塔台\n\n## 🔍 環境快照\n\n略\n\n---\n\n## 其他\n",
            ["略", "## YOLO 歷程", "[提問]", "---", "## 其他"],
        ),
        (
            "# 塔台\n\n## YOLO 歷程\n\n> 說明\n\n### 計數器\n",
            ["> 說明", "### 當前 Session", "[提問]", "### 計數器"],
        ),
        (
            "---\nschema_kind: tower-state\n---",
            ["state\n---\n\n## YOLO 歷程", "[提問]"],
        ),
    ],
)
def test_missing_sections_are_made_in_their_place(tower, old, order):
    give(tower, state=old)
    tower.answer()
    assert lost_lines(old, read(tower, STATE)) == []
    assert sorted(order, key=read(tower, STATE).index) == order


@pytest.mark.parametrize(
    ("counter", "after"),
    [
        ("- 決策最大編號：D040\n", "- 決策最大編號：D041\n"),
        ("## 🔢 編號追蹤\n\n| 決策 | D040 |\n", "| 決策 | D041 |\n"),
        (
            "| **決策最大編號** | D040（見上） |\n",
            "| **決策最大編號** | D041（見上） |\n",
        ),
        (
            "---\nnext_ids:\n  user: 3\n  decision: 41\n---\n",
            "  user: 3\n  decision: 42\n",
        ),
        ('---\nnext_ids: {user: 3, decision: "D041"}\n---\n', 'decision: "D042"}'),
    ],
)
def test_the_state_files_counter_counts_and_is_advanced(tower, counter, after):
    give(tower, log=CURRENT, state=counter)
    tower.answer()
    assert numbers(read(tower))[0][0] == "D041"
    assert after in read(tower, STATE)


def test_a_number_is_not_reused_after_the_books_and_all_state_are_deleted(tower):
    tower.answer()
    tower.git("rm", "-q", LOG, STATE)
    tower.commit()
    shutil.rmtree(tower.home().state_dir)
    tower.ask(questions={"question": "Name?"})
    tower.answer(number=2, letters="")
    assert numbers(read(tower)) == (["D002"], ["D002"])


def test_archived_numbers_stay_taken(tower):
    tower.write("_ct-workorders/_archive/decisions/_decision-log-D001-D999.md", "")
    tower.answer()
    assert numbers(read(tower)) == (["D1000"], ["D1000"])


@pytest.mark.parametrize(
    "how",
    ["edited", "staged", "staged-only", "untracked", "assume-unchanged", "ignored"],
)
def test_someones_uncommitted_book_is_spliced_but_not_committed(tower, how):
    if how == "ignored":
        tower.write(".git/info/exclude", "_decision-log.md\n")
    elif how != "untracked":
        give(tower, log=CURRENT)
    if how == "assume-unchanged":
        tower.git("update-index", "--assume-unchanged", LOG)
    if how != "ignored":
        tower.write(LOG, CURRENT + "草稿\n")
    if how.startswith("staged"):
        tower.git("add", LOG)
    if how == "staged-only":
        tower.write(LOG, CURRENT)
    index = tower.git("ls-files", "-s", LOG)
    done = tower.answer()
    assert "T0001 Q-1" in read(tower)
    assert read(tower).endswith("草稿\n") == (how not in ("ignored", "staged-only"))
    assert committed(tower)[1:] == [STATE]
    assert tower.git("ls-files", "-s", LOG) == index
    assert len(done.warnings) == (how != "ignored")


@pytest.mark.parametrize(
    "fault", ["prose", "no-table", "big5", "symlink", "directory", "huge", "deleted"]
)
def test_a_log_that_cannot_be_used_only_warns(tower, fault):
    path = tower.root / LOG
    if fault == "symlink":
        path.symlink_to("../README.md")
    elif fault == "directory":
        path.mkdir()
    else:
        contents = {
            "prose": "Our decisions.\n",
            "no-table": "## 索引\n\n## 詳細紀錄\n",
            "big5": CURRENT.encode("big5"),
            "huge": CURRENT + "x" * 2**23,
        }
        give(tower, log=contents.get(fault, CURRENT))
    if fault == "deleted":
        path.unlink()
    before = path.is_file() and path.read_bytes()
    done = tower.answer()
    assert done.questions[0].answer.choices == ("A",)
    assert [each.partition(". ")[0] for each in done.warnings] == [
        f"Nothing was entered in {LOG}"
    ]
    assert (path.is_file() and path.read_bytes()) == before
    assert committed(tower)[1:] == [STATE]


def test_text_stays_text_in_the_books(tower):
    hostile = "a | b\n### D900 2026-01-01 — x\n- 決策最大編號：D900\n```\n<!-- <script>"
    tower.ask(
        questions={"question": hostile, "options": [hostile, "No"], "impact": hostile}
    )
    tower.answer(number=2, text=hostile)
    tower.answer()
    assert numbers(read(tower)) == (["D002", "D001"],) * 2
    assert {
        row.count("|") for row in read(tower).splitlines() if row.startswith("|")
    } == {5}
    assert not re.search("<script|<!--|^```", read(tower) + read(tower, STATE), re.M)


@pytest.mark.slow
def test_eight_orders_answered_at_once_get_eight_numbers(either):
    (either.root / "_ct-workorders").mkdir()
    ids = [either.new() for _ in range(8)]
    for each in ids:
        either.ask(each, QUESTION)
    for running in [
        either.spawn(f"answer {each} Q-1 A --by tower", "As before") for each in ids
    ]:
        assert running.result().err == ""
    log = either.git("show", f"HEAD:{LOG}")
    assert numbers(log) == ([f"D{n:03}" for n in range(8, 0, -1)],) * 2
    assert sorted(re.findall(r"\*\*相關工單\*\*：(.*)", log)) == ids
    assert either.git("show", f"HEAD:{STATE}").count("（塔台代決）") == 8
    assert either.git("status", "--porcelain") == ""
