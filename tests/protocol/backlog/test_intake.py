import json
from itertools import count

import pytest

from ticketd.errors import BadInput
from ticketd.protocol.backlog import intake, sources
from ticketd.protocol.backlog.tasks import told_apart
from ticketd.protocol.merging import damage
from ticketd.protocol.reading import read
from ticketd.protocol.writing.new_order import text_of

PLAN = """\
# Billing

Amounts round half up.

## Export invoices

Write a CSV.

```sh
## no heading
After: 9
```

## Mail, print and post

After: 1

## Archive

**Depends on:** Mail, print and post
"""
LIST = """\
Keep the API.

- [x] Set up
- [ ] Parse
  - [ ] dates
  - numbers
- [ ] Print (after: 1, 2)
"""


def take(texts, by=None, known=(), orders=()):
    texts = {"PLAN.md": texts} if isinstance(texts, str) else texts
    tasks, _ = sources.read(texts, by, lambda: {each.key for each in known})
    free = (f"T{number:04}" for number in count(len(known) + 1))
    return intake.take(list(told_apart(tasks)), known, orders, free)


def outline(found):
    return [(each.draft().title, *each.depends_on) for each in found.orders]


def stored(found, status="PENDING"):
    return [
        intake.Known(e.id, e.task.key, e.task.fingerprint, status, e.depends_on)
        for e in found.orders
    ]


def refusal(*given, **more):
    with pytest.raises(BadInput) as raised:
        take(*given, **more)
    return str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        PLAN,
        "\ufeff" + PLAN.replace("\n", "\r\n"),
        PLAN.replace("After: 1", "AFTER：１").replace("## A", "##\u3000A"),
        PLAN.replace("## Archive", "Archive\n-------"),
        "---\ntitle: Billing\n---\n" + PLAN,
        "---\n\n" + PLAN,
    ],
)
def test_a_plan_gives_an_order_for_each_section(text):
    found = take(text)
    assert outline(found) == [
        ("Export invoices",),
        ("Mail, print and post", "T0001"),
        ("Archive", "T0002"),
    ]
    assert all("Amounts round half up." in each.task.text for each in found.orders)
    assert ["CSV" in each.task.text for each in found.orders] == [True, False, False]


def test_a_task_list_gives_an_order_for_each_unticked_item():
    found = take(LIST)
    assert outline(found) == [("Parse",), ("Print", "T0001")]
    assert found.orders[0].task.text.startswith("Parse\n- [ ] dates\n- numbers\n")
    assert "Keep the API." in found.orders[1].task.text
    assert "Set up" not in found.orders[1].task.text
    assert found.skipped == 1


def test_a_groups_text_goes_to_its_own_tasks_and_notes_go_to_all():
    plan = "## One\nFirst.\n- [ ] a\n## Two\nSecond.\n- [ ] b\n## Notes\nBe brief.\n"
    assert "--by h2 gives 3" in refusal(plan)
    assert '--by tasks gives 2 ("a", "b")' in refusal(plan)
    a, b = (each.task.text for each in take(plan, "tasks").orders)
    assert ("First." in a, "Second." in a, "Be brief." in a) == (True, False, True)
    assert ("First." in b, "Second." in b, "Be brief." in b) == (False, True, True)


def test_subsections_are_another_cut_unless_they_are_alike():
    alike = "## A\n### Tests\n## B\n### Tests\n"
    assert outline(take(alike)) == [("A",), ("B",)]
    assert "--by h3 gives 2" in refusal("## A\n### One\n## B\n### Two\n")


def test_a_plans_own_numbers_come_before_positions():
    plan = "## Goal\n## Task 1: A\n## Task 2: B\n## Task 3: C\nAfter: Tasks 1-2\n"
    assert outline(take(plan)) == [("A",), ("B",), ("C", "T0001", "T0002")]
    assert outline(take(plan, "h2"))[-1] == ("C", "T0002", "T0003")


STEPS = """\
# Server plan
## File map
## Phase 1: Protocol
### Task 1: `frames.js`
- [ ] **Step 1: Write the test**
### Task 2 — Handshake
- [x] **Step 1: Write the test**
## Phase 2: Swap
### Task 3: Remove the old one
- [ ] **Step 1: Delete it**
## Checklist
- [ ] All tests pass
"""


def test_numbered_tasks_need_no_option_and_run_in_their_order():
    found = take(STEPS)
    assert outline(found) == [("`frames.js`",), ("Remove the old one", "T0001")]
    assert found.skipped == 1
    assert all("All tests pass" in each.task.text for each in found.orders)


@pytest.mark.parametrize(
    ("plan", "needs"),
    [
        ("## 1. A\n- [ ] 1.1 a\n## 2. B\n- [ ] 2.1 b\n", ["T0001"]),
        ("## 1. A\n- [ ] a\n## 2. B\n## Notes\n", []),
        ("## Task 1: A\n## Task 2: B\nAfter: none\n", []),
        ("## 1. A\n## 2. B (after 1)\n", ["T0001"]),
        ("## A\n## B (after #1)\n", ["T0001"]),
    ],
)
def test_only_steps_wait_for_each_other_unasked(plan, needs):
    assert outline(take(plan)) == [("A",), ("B", *needs)]


def test_a_title_keeps_numbers_that_are_not_the_plans():
    titles = ["2.0 release notes", "Give up (after 3 tries)", "Tidy"]
    found = take("".join(f"## {each}\n" for each in titles))
    assert outline(found) == [(each,) for each in titles]


@pytest.mark.parametrize(
    "plan",
    [
        "## 1. Overview\n## 2. Work\n- [ ] a\n- [ ] b\n",
        "## Now\n### 1. A\n### 2. B\n## Later\n### 1. C\n",
        "## Plan\n### Task 1: A\n### Task 2: B\n## Step 1: C\n",
    ],
)
def test_numbers_that_leave_a_doubt_decide_nothing(plan):
    assert "can be cut" in refusal(plan)


@pytest.mark.parametrize("by", ["tasks", "h2", "numbered"])
def test_a_plan_is_cut_again_as_it_was_before(by):
    known = stored(take(STEPS, by))
    found = take(STEPS, known=known)
    assert [each.id for each in found.orders] == [each.id for each in known]
    assert not any(each.new or each.changed for each in found.orders)


def test_a_wrapped_item_has_its_whole_title():
    first = "Decide which of the existing commands should print a"
    found = take(f"- [ ] A\n- [ ] {first}\n      handoff block\n  After: 1\n")
    assert outline(found)[1] == (f"{first} handoff block", "T0001")


def test_a_plans_title_alone_is_no_background():
    assert take("# Plan\n\n## A\na\n## B\n").orders[0].task.text == "a"


@pytest.mark.parametrize(
    ("line", "needs"),
    [
        ("After: 1 and 3", ["T0001", "T0003"]),
        ("After: c (for its types), #1.", ["T0003", "T0001"]),
        ("After:\n- A\n- t0042", ["T0001", "T0042"]),
        ("After: none", []),
        ("Before: slow\nAfter: quick", []),
        ("Dependencies: numpy", []),
    ],
)
def test_what_a_task_comes_after(line, needs):
    found = take(f"## A\n## B\n{line}\n## C\n", orders={"T0042"})
    assert found.orders[1].depends_on == needs


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ("## A\n## B\nAfter: 7", 'PLAN.md:3: "7" is no task'),
        ("## A\n## B\nAfter: T0001", "is no task here, and no order"),
        ("## A\nAfter: 2\n## B\nAfter: A", "in a circle"),
        ("## A\n## A\n## B\nAfter: A", "any of 2 tasks"),
        ("## A\n## \n", "has no title"),
        ("Only prose.", "--by file"),
        (" \n", "is empty"),
        ('[{"title": "A"}]', "--json title,body,url"),
        ('[{"title": ', "not valid JSON"),
        ("---\nid: [\n---\n", "PLAN.md:"),
    ],
)
def test_what_cannot_be_imported_is_named(plan, cause):
    assert cause in refusal(plan)


def test_importing_again_adds_what_is_new_and_names_what_has_changed():
    known = stored(take("## 1. A\na\n## 2. B\nb\n## 3. C\nc\n## 4. D\nd"))
    again = "## 1. New\nAfter: A\n## 2. A\na\n## 3. B\nbb\n## 4. C ✅\nc"
    found = take(again, known=known)
    seen = [(e.id, e.new, e.changed, list(e.depends_on)) for e in found.orders]
    assert seen == [
        ("T0005", True, False, ["T0001"]),
        ("T0001", False, False, []),
        ("T0002", False, True, []),
    ]
    assert [each[:20] for each in found.warnings] == [
        "T0003 is finished in",
        "T0004 is no longer i",
    ]


def test_a_plan_that_has_moved_is_the_same_plan():
    assert not take({"docs/plan.md": PLAN}, known=stored(take(PLAN))).new


@pytest.mark.parametrize(("status", "needs"), [("DONE", ["T0001"]), ("PENDING", [])])
def test_a_ticked_task_is_built_on_if_its_order_did_the_work(status, needs):
    known = stored(take("- [ ] No cache"), status)
    found = take("- [x] No cache\n- [ ] B\n  After: No cache, 1", known=known)
    assert found.orders[0].depends_on == needs


@pytest.mark.parametrize("eol", ["\n", "\r\n"])
def test_task_files_keep_their_dependencies(eol):
    def file(number, status, needs):
        keys = f"id: BACK-{number}\ntitle: Task {number}\nstatus: {status}\nagent: x"
        text = f"---\n{keys}\ndependencies: [{needs}]\n---\n## Description\n- [ ] one\n"
        return text.replace("\n", eol)

    found = take(
        {
            "tasks/a.md": file(7, "To Do", "task-9, BACK-8, task-3"),
            "tasks/b.md": file(8, "Done", ""),
            "tasks/c.md": file(9, "In Progress", ""),
            "tasks/readme.md": "# Tasks\n",
        }
    )
    assert outline(found) == [("Task 7", "T0002"), ("Task 9",)]
    assert "task-3" in found.warnings[0]


@pytest.mark.parametrize(
    ("link", "text", "state", "url"),
    [
        ("url", "body", "OPEN", "https://github.example/a/b/issues/"),
        ("web_url", "description", "opened", "https://gitlab.example/a/b/-/issues/"),
        ("url", "body", "open", "http://127.0.0.1:3000/a/b/issues/"),
    ],
)
def test_issues_arrive_proposed_with_their_links(link, text, state, url):
    issues = [
        {"title": "Later", link: f"{url}10", text: None, "state": state},
        {"title": "Gone", link: f"{url}9", text: "", "state": "closed"},
        {"title": "Early", link: f"{url}2", text: "After: 10", "state": state},
    ]
    found = take(json.dumps(issues))
    assert outline(found) == [("Early",), ("Later",)]
    order = read.read(text_of(found.orders[0].draft(), "T0001", "en"), "T0001-a.md")
    assert (order.status, order.closes) == ("PROPOSED", f"{url}2")


@pytest.mark.parametrize(
    "text",
    [
        "---\nstatus: URGENT\nagent: other\ndepends_on: [T0009]\n---\nDo it.",
        "- **Renew count**: 3",
        "Depends on: T0009",
        "a | depends on: T0009",
        "ID: T0001-ID",
        "## Report\n### Questions for the Tower\n#### Q-1: May I?\n- **Answer Q-1**: Y",
        "## ticketd log\r\r- **Event #1**: check passed",
        "```\nnever closed",
        "<!-- never closed",
        "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs",
    ],
)
def test_imported_text_stays_text(text):
    issue = {"title": text, "body": text, "url": "https://forge.example/a/issues/1"}
    [taken] = take(json.dumps(issue)).orders
    data = text_of(taken.draft(), "T0001", "en")
    order = read.read(data, "T0001-id-t0001-id.md")
    assert (order.id, order.status, order.agent) == ("T0001", "PROPOSED", None)
    assert (order.records, order.depends_on, order.renew_count) == ((), (), 0)
    assert not damage.conflict_lines(data)
    assert all(line.encode() in data for line in text.splitlines())
    assert data.endswith(b"\n\n## Report\n")
