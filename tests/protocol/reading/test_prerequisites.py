import pytest

from tests.protocol.orders import order_of

BOTH = ("T0011", "T0012")


def needs(front="", body=""):
    return order_of(f"---\nstatus: PENDING\n{front}\n---\n# Do\n\n{body}\n").depends_on


@pytest.mark.parametrize(
    "key",
    ["dependencies", "depends-on", "dependsOn", "blocked_by", "前置工單"],
)
def test_other_keys(key):
    assert needs(f"{key}: [T0011, t0012, requests>=2.0, python3]") == BOTH


def test_another_tools_id_is_kept_so_that_it_holds_the_order_back():
    assert needs("dependencies:\n  - task-7") == ("TASK-7",)


@pytest.mark.parametrize(
    "body",
    [
        "- **前置工單**：T0011（匯出，見 T0099）+ T0012（commit `412d52c`）",
        "- **前置工单**:T0011 / T0012",
        "- **依賴**：T0011 ✅ DONE、Ｔ００１２、BUG-031",
        "- **依賴**：\n  - T0011 ✅\n  - T0012\n- **關聯**：T0099",
        "- **狀態**：PENDING｜**前置**：T0011～T0012｜**關聯**：T0099",
        "**Depends on:** T0011 and T0012",
        "Ｄｅｐｅｎｄｓ ｏｎ：T0011, T0012",
        "Blocked by:\n\n- T0011\n- T0012\n\nSee T0099.",
        "| Key | Value |\n|---|---|\n| **Dependencies** | T0011, T0012 |",
        "## 依賴\n\n- **必須先完成**：T0011、T0012，T0099 可並行",
        "## Dependencies\n\n- [ ] T0011\n- T0012\n\n## Steps\n\n- T0099",
    ],
)
def test_lines_in_the_body(body):
    assert needs(body=body) == BOTH
    assert needs(body=body.replace("\n", "\r\n")) == BOTH


@pytest.mark.parametrize(
    "body",
    [
        "- **依賴**：無（可並行 T0011）",
        "- Depends on: none, may run beside T0011",
        "- **關聯**：T0011",
        "```\n- Depends on: T0011\n```",
        "Nothing here depends on: T0011",
        "## 依賴\n\n- **可並行**：與 T0011 無關\n- **同一計畫**：T0012",
        "## Dependencies\n\n- Blocks: T0011\n- T0012 can run in parallel",
        "## 前置條件\n\n- 先讀 T0011",
        "## Report\n\n- Blocked by: T0011",
    ],
)
def test_what_is_no_dependency(body):
    assert needs(body=body) == ()
