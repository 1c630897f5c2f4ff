"""The ways in which hand-written orders depart from the template."""

import pytest

from tests.protocol.orders import (
    EN,
    EN_QUESTION,
    HEADER,
    ZH,
    ZH_QUESTION,
    order_of,
    question_of,
)
from ticketd.protocol import names
from ticketd.protocol.text import find_time

ISO = "2026-01-02T03:04:05+0800"
ANSWER = f"- **塔台答覆 Q-1**：[A] 保留——較安全（{ISO}；塔台代決）\n"


def asked(fields):
    return question_of(f"{ZH}#### Q-1：留哪個？\n{fields}\n").asked


@pytest.mark.parametrize(
    "body",
    [
        f"## 回報區\n\n> 由 Worker 填\n\n### 待塔台決策\n\n{ZH_QUESTION}{ANSWER}",
        f"## 回報區\n> 由 Worker 填\n### 待塔台決策\n{ZH_QUESTION}{ANSWER}",
        (
            "### 待塔台決策\n#### Q-1：留哪個？\n\n- 選項：[A] 保留 / [B] 刪除\n\n"
            f"- **通道**：工單\n\n{ANSWER}"
        ),
        f"### 待塔台決策（沒有就留空）\n{ZH_QUESTION}{ANSWER}\n（Worker 填寫）",
        f"### 待塔台決策\n{ZH_QUESTION}{ANSWER}（Worker 填寫）",
        f"### 待塔台決策\n{ZH_QUESTION}{ANSWER}### 互動紀錄\n",
        f"### 待塔台決策 ###\n{ZH_QUESTION}{ANSWER}---\n",
        f"### 待塔台決策\n{ZH_QUESTION}\n小標\n---\n\n{ANSWER}",
        (
            "### 待塔台決策\n#### Q-1：<一句話問題>\n- 選項：[A] <a> / [B] <b>\n\n"
            f"{ZH_QUESTION}{ANSWER}"
        ),
    ],
)
def test_placement(body):
    question = question_of(HEADER + body)
    assert (question.asked.text, len(question.asked.options)) == ("留哪個？", 2)
    assert (question.answer.choices, question.answer.text, question.answer.by) == (
        ("A",),
        "保留——較安全",
        "tower",
    )


@pytest.mark.parametrize(
    "text",
    [
        f"{ZH}1. 選哪個？\n",
        f"{HEADER}### 異常 / 待塔台決策\n{ZH_QUESTION}",
        f"{HEADER}## 待塔台決策\n{ZH_QUESTION}",
        f"{HEADER}待塔台決策\n---\n{ZH_QUESTION}",
        f"{HEADER}```\n### 待塔台決策\n{ZH_QUESTION}```\n",
        (
            f"{HEADER}1. 照這樣寫：\n   ### 待塔台決策\n   #### Q-1：留哪個？\n"
            "   - [A] 保留\n"
        ),
        "---\nnote: |\n  ### 待塔台決策\n  #### Q-1：留哪個？\n---\n",
        f"{ZH}#### Q-n：<one sentence>\n",
        f"{ZH}#### Q-1：（待填）\n",
        f"{ZH}##### Q-1：留哪個？\n",
    ],
)
def test_no_question(text):
    assert order_of(text).questions == ()


@pytest.mark.parametrize(
    ("heading", "text"),
    [
        ("Q-2：快取——同 Q-1：要改嗎", "快取——同 Q-1：要改嗎"),
        ("Q-2：`a: b` 要改。還是不改", "`a: b` 要改。還是不改"),
        *(
            (f"Q-2{colon}Which?", "Which?")
            for colon in (":", ": ", " : ", " ", ". ", " — ", " - ")
        ),
        ("**Q-2**: Which?", "Which?"),
        ("**Q-2: Which?**", "Which?"),
        ("q-02: C#?", "C#?"),
        ("Q2: **Which?**", "**Which?**"),
    ],
)
def test_heading(heading, text):
    question = question_of(f"{ZH}#### {heading}\n")
    assert (question.number, question.asked.text) == (2, text)


@pytest.mark.parametrize("label", ["{}：", "**{}**：", "{}: ", "**{}：**", "**{}**: "])
@pytest.mark.parametrize(
    ("spellings", "value", "field", "expected"),
    [
        ("提問時間|Asked|asked", ISO, "asked_at", find_time(ISO)),
        (
            "Worker 建議|worker建議|建議|建議與理由|Recommended",
            "[B]，因為快",
            "recommended",
            "B",
        ),
        ("理由|建議理由|Why", "較快", "why", "較快"),
        ("影響範圍|影響|IMPACT", "a.py", "impact", "a.py"),
        (
            "阻塞|是否阻塞|是否阻塞後續步驟|是否阻擋後續步驟|是否阻擋後續|Blocking",
            "是",
            "blocking",
            True,
        ),
    ],
)
def test_labels(label, spellings, value, field, expected):
    for spelling in spellings.split("|"):
        found = asked(
            f"- {label.format('選項')}[A] 甲 / [B] 乙\n"
            f"- {label.format(spelling)}{value}"
        )
        assert (getattr(found, field), len(found.options)) == (expected, 2)


@pytest.mark.parametrize("label", ["問題", "背景", "說明", "現況", "證據"])
def test_an_extra_field_is_detail_and_its_bullets_are_no_options(label):
    found = asked(
        f"- **{label}**：兩處不符\n  - [A] 左\n  - B. 右\n- 選項：[A] 保留 / [B] 刪除"
    )
    assert [option.label for option in found.options] == ["保留", "刪除"]
    assert "兩處不符\n- [A] 左\n- B. 右" in found.detail


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("[A] 讀 / 寫 / [B] 唯讀 / [C] 其他", ["讀 / 寫", "唯讀"]),
        ("[A] 保留（預設）/ [B] 刪除", ["保留（預設）", "刪除"]),
        ("[A] 保留 [B] 刪除", ["保留", "刪除"]),
        ("[A] 同 [B] 但較慢 / [B] 刪除", ["同 [B] 但較慢", "刪除"]),
        ("[A] 讀 `x / [B]` / [B] 刪除", ["讀 `x / [B]`", "刪除"]),
        ("A 保留；其餘不動；B 刪除；其他", ["保留；其餘不動", "刪除"]),
        ("A. Keep; B. Drop; C. Other", ["Keep", "Drop"]),
        ("(a) Keep, (b) Drop", ["Keep", "Drop"]),
        ("A) Keep B) Drop", ["Keep", "Drop"]),
        ("保留 / 刪除", ["保留", "刪除"]),
        ("[A] 保留 / [C] 刪除 / [D] 其他", ["保留", "刪除"]),
        ("\n  - [A] 保留\n  - [B] 刪除", ["保留", "刪除"]),
        ("\n  - A. 保留\n  - B. 刪除", ["保留", "刪除"]),
        ("\n  - A：保留\n  - B：刪除", ["保留", "刪除"]),
        ("\n  - A（建議）：保留\n  - B：刪除", ["保留", "刪除"]),
        ("\n  - **A（建議）**：保留\n  - **[B]** 刪除", ["保留", "刪除"]),
        ("\n    * [A] 保留\n\n    * [B] 刪除", ["保留", "刪除"]),
        ("\n\t- [A] 保留\n\t- [B] 刪除", ["保留", "刪除"]),
        ("\n  1. 保留\n  2. 刪除", ["保留", "刪除"]),
        ("\n  [A] 保留\n  [B] 刪除", ["保留", "刪除"]),
        ("\n- [A] 保留\n- [B] 刪除\n- [C] 其他\n- 影響：a.py", ["保留", "刪除"]),
        ("\n  - [A] **快**：讀 `[1]`\n  - [B] 慢", ["**快**：讀 `[1]`", "慢"]),
        ("[A] 只有這個 / [B] 其他", ["只有這個"]),
        ("[A] 甲 / [B] 乙 / [C] 丙 / [D] 其他", ["甲", "乙", "丙"]),
        ("[A] 其他 / [B] 其他模組也改", ["其他", "其他模組也改"]),
        ("[A] Mine / [B] Other people's", ["Mine", "Other people's"]),
        (f"[A] {'長' * 900} / [B] 短", ["長" * 900, "短"]),
        (
            " / ".join(f"[{names.letter(n)}] 第 {n}" for n in range(60)),
            [f"第 {n}" for n in range(60)],
        ),
    ],
)
def test_options(written, labels):
    assert [option.label for option in asked(f"- 選項：{written}").options] == labels


@pytest.mark.parametrize(
    "other",
    [
        "[C] 其他",
        "[C] 其他：________（請說明）",
        "[其他] 自填",
        "其他。",
        "其他",
        "C. Other",
    ],
)
@pytest.mark.parametrize(
    "shape",
    ["[A] 甲 / [B] 乙 / {}", "A 甲；B 乙；{}", "\n  - [A] 甲\n  - [B] 乙\n  - {}"],
)
def test_other_is_no_option(shape, other):
    options = asked(f"- 選項：{shape.format(other)}").options
    assert [(option.letter, option.label) for option in options] == [
        ("A", "甲"),
        ("B", "乙"),
    ]


def test_a_tag_in_an_option_recommends_it():
    found = asked("- 選項：\n  - A：甲\n  - B（建議）：乙\n- 建議理由：較快")
    assert (found.recommended, found.why) == ("B", "較快")


@pytest.mark.parametrize(
    ("written", "letter", "why"),
    [
        ("[A]。較快", "A", "較快"),
        ("[A]。原因：較快", "A", "較快"),
        ("[A]（較快）", "A", "（較快）"),
        ("[A] 保留，較快", "A", "保留，較快"),
        ("A。理由：較快", "A", "較快"),
        ("B（或 A）。", "B", "（或 A）。"),
        ("無偏好（測試）", None, "無偏好（測試）"),
        ("A smaller change", None, "A smaller change"),
        ("B because it is fast", "B", "it is fast"),
        ("[F]", None, "[F]"),
    ],
)
def test_recommendation(written, letter, why):
    found = asked(f"- 選項：[A] 保留 / [B] 刪除\n- 建議：{written}")
    assert (found.recommended, found.why) == (letter, why)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *(
            (each, True)
            for each in (
                "是",
                "是（第 2 步）。",
                "是（收尾）；其餘先做。",
                "**是**",
                "Yes, from step 2",
            )
        ),
        *((each, False) for each in ("否", "否（其餘照做）", "不阻塞", "No")),
        *(
            (each, None)
            for each in (
                "只擋收尾。",
                "只阻擋收單",
                "阻擋實作。",
                "是 / 否",
                "是否要等",
                "not sure",
                "",
            )
        ),
    ],
)
def test_blocking(written, expected):
    assert asked(f"- 阻塞：{written}").blocking is expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (ISO, "2026-01-02T03:04:05+08:00"),
        ("2026-01-02T03:04:05+08:00 (UTC+8)", "2026-01-02T03:04:05+08:00"),
        (f"{ISO}（取自系統）", "2026-01-02T03:04:05+08:00"),
        ("2026-01-02 03:04 (UTC+8)", "2026-01-02T03:04:00+08:00"),
        ("2026-01-02T03:04:05.123Z", "2026-01-02T03:04:05+00:00"),
        ("2026/1/2 3:04 PM", "2026-01-02T15:04:00"),
        ("2026年1月2日 03:04", "2026-01-02T03:04:00"),
        ("2026年1月2日 下午 3:04", "2026-01-02T15:04:00"),
        *(
            (each, None)
            for each in (
                "01/02/2026 03:04",
                "2026-13-45T03:04",
                "2026-01-02T03:04+9900",
                "<time>",
            )
        ),
    ],
)
def test_time(written, expected):
    found = asked(f"- 提問時間：{written}").asked_at
    assert (found and found.isoformat()) == expected


@pytest.mark.parametrize(
    ("written", "marked"),
    [
        ("工單", True),
        ("BAT（`q-1`）", False),
        ("BAT（`q-0a1b2c3d-…`，09:00 answered，choice 1 = A）", False),
        ("BAT（`q-1`），塔台以 choice 1（A）答覆", False),
    ],
)
def test_channel(written, marked):
    question = question_of(f"{ZH}{ZH_QUESTION}- **通道**：{written}\n")
    assert (question.file_channel, question.state) == (marked, "open")


@pytest.mark.parametrize(
    ("written", "choices", "by", "at"),
    [
        (f"：[A] 保留——較安全（{ISO}；塔台代決）", "A", "tower", "03:04:05"),
        (f"：[A]——保留。理由：較安全。（{ISO}；使用者決定）", "A", "user", "03:04:05"),
        (f"：[A] 保留——見（甲；乙）（{ISO}；塔台代決）", "A", "tower", "03:04:05"),
        ("（BAT 通道 `q-1`，choice 1）：採 A，保留。（Worker 轉錄）", "A", None, None),
        ("：A（BAT 通道，2026-01-02 03:04）。保留", "A", None, "03:04:00"),
        (
            (
                "：採 A，保留（經 BAT 問答通道收到，choice 1，2026-01-02 約"
                " 03:04）。條件：無"
            ),
            "A",
            None,
            "03:04:00",
        ),
        ("：A：保留。（BAT 通道答覆，抄錄）", "A", None, None),
        ("：兩個都不要。保留原樣。", "", None, None),
        (f": [b] 刪除 - 快 ({ISO}; 塔台代決)", "B", "tower", "03:04:05"),
        (" [B] 刪除", "B", None, None),
        ("：**[B]** 刪除", "B", None, None),
        (f"：[C] 其他：保留一半（{ISO}；使用者決定）", "", "user", "03:04:05"),
        (f"：[A] 保留——\n  太長了（{ISO}；塔台代決）", "A", "tower", "03:04:05"),
        ("：A smaller batch", "", None, None),
        ("：API 不動", "", None, None),
    ],
)
def test_answer_line(written, choices, by, at):
    answer = question_of(f"{ZH}{ZH_QUESTION}- **塔台答覆 Q-1**{written}\n").answer
    assert (answer.choices, answer.by, answer.at and f"{answer.at:%T}") == (
        tuple(choices),
        by,
        at,
    )
    assert answer.text


@pytest.mark.parametrize(
    "written",
    [
        *(
            "",
            "：",
            "：（待填）",
            "：TBD",
            "：tbd.",
            "：…",
            "：<決策>",
            "：________",
            "：[C] 其他：________",
            "：等待中",
        ),
        *(
            "：<決策>——<理由>（<時間>；塔台代決）",
            f"：（待填）（{ISO}；塔台代決）",
            "：<!-- 填這裡 -->",
            "：[ ]",
        ),
        *(
            "：[A] <決策>——<理由>",
            "：{{answer}}",
            "：（待塔台答覆）",
            "：(pending)",
            "：TBD — ask the user",
            "：[TBD]",
        ),
    ],
)
def test_a_placeholder_is_no_answer(written):
    assert (
        question_of(f"{ZH}{ZH_QUESTION}- **塔台答覆 Q-1**{written}\n").state == "open"
    )


@pytest.mark.parametrize(
    "written",
    [
        "等 `塔台答覆 Q-1` 出現",
        *(
            f"\n{lead}**塔台答覆 Q-1**：[A] 保留"
            for lead in ("* ", "+ ", "1. ", " - ", "  - ", "> - ", "")
        ),
        "- 塔台答覆 Q-1：[A] 保留",
        f"\n## 塔台補充（執行中 #1）\n{ANSWER}",
        f"\n## 塔台補充（Renew #1）\n### 細節\n{ANSWER}",
        f"\n# 附錄\n{ANSWER}",
        f"\n<details>\n{ANSWER}",
        f"\n<!--\n\n{ANSWER}",
    ],
)
def test_a_near_miss_is_no_answer(written):
    assert question_of(f"{ZH}{ZH_QUESTION}{written}\n").state == "open"


@pytest.mark.parametrize(
    ("written", "choices", "by"),
    [
        ("Q-1：甲？ → A（塔台）：保留 → Action：照做", "", "tower"),
        ("Q-1: 甲？ → A（塔台，BAT 通道）: 其他——保留一半", "", "tower"),
        ("Q-1: 甲？ → A（塔台，BAT 通道，choice 2）: 照這個做", "B", "tower"),
        ("Q-1: 甲？ → A（塔台，BAT 通道 answered，等待 3 s）: [A] 保留", "A", "tower"),
        ("Q-1: 甲？ → A（塔台）: 選 A", "A", "tower"),
        (
            "Q-1: 甲？ → A（塔台，`## 塔台補充（Renew #1）`，使用者決定）: [B] 刪除",
            "B",
            "user",
        ),
        ("Q-1 塔台答覆（Renew #1）：保留 → Action: 收尾", "", "tower"),
        (
            "Q-1: 甲？ → A（塔台）: [A] 保留（塔台代決，D001） → Action: 照做",
            "A",
            "tower",
        ),
        ("Q-1: 甲 → 乙？ → A（塔台）: [A] 甲 → 乙 → Action: 再問 Q-2", "A", "tower"),
        ("Q-1: 甲？ → 未等答覆（逾時為 0）→ Action: 備援", None, None),
        ("Q-1: 甲？ → 沒有答覆：逾時 → Action: 備援", None, None),
        ("Q-1: 甲？ → A（塔台）: 沒有答覆 → Action: 備援", None, None),
        ("Q-1: <summary> → A（塔台）: <answer> → Action: <action>", None, None),
        ("Q-1 已寫入 → 送通知", None, None),
        ("Q-10: 甲？ → A（塔台）: [A] 保留 → Action: 同 Q-1", None, None),
        ("Q: 甲？ → A: 保留 → Action: 照做", None, None),
    ],
)
def test_log(written, choices, by):
    log = (
        f"### 互動紀錄\n- [08:00] 第 1 步完成\n- [09:00] {written}\n"
        "- [09:30] Q-1 已結案\n"
    )
    question = question_of(f"{ZH}{ZH_QUESTION}{log}")
    if choices is None:
        assert question.state == "open"
    else:
        answer = question.answer
        assert (answer.choices, answer.by, answer.source, question.delivered) == (
            tuple(choices),
            by,
            "log",
            True,
        )
        assert "Action" not in answer.text


def line(letter, by="; tower", label="Answer Q-1"):
    return f"- **{label}**: [{letter}] so ({ISO}{by})\n"


def receipt(text, ref="Q-1"):
    return f"### Interaction log\n- [09:00] {ref}: Which? → A (tower): {text}\n"


def renew(number):
    return f"## Tower addendum (Renew #{number})\n"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (line("A") + line("A"), "A"),
        (line("A") + line("A", by=""), "A"),
        (line("A") + line("B"), "conflict"),
        (line("A") + line("B", by=""), "conflict"),
        (line("A") + line("A", by="; user").replace("so", "but later"), "conflict"),
        (line("A") + line("B") + line("B", label="Revised Q-1 #2"), "B"),
        (line("A", label="Revised Q-1 #3") + line("B", label="Revised Q-1 #2"), "A"),
        (line("A", label="Revised Q-1 #2") + renew(1) + line("B"), "A"),
        (line("A") + renew(2) + line("B") + renew(1) + line("A"), "B"),
        (line("A") + receipt("[B] no"), "A"),
        (receipt("[A] so") + receipt("[B] no", "Q-1 #2"), "B"),
        (receipt("in words") + receipt("[A] so") + receipt("[B] no"), "conflict"),
        (EN_QUESTION + line("A"), "conflict"),
        (EN_QUESTION + "- **Withdrawn Q-1**:\n", "withdrawn"),
        ("- **Escalated Q-1**: scope\n", "escalated"),
        ("- Kind: publish\n", "escalated"),
    ],
)
def test_the_effective_answer(lines, expected):
    question = order_of(EN + EN_QUESTION + lines).questions[0]
    assert (
        question.answer.choices[0] if question.answer else question.state
    ) == expected


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("- **狀態**：DONE", "DONE"),
        ("- **狀態**: ✅ FIXED（已驗收）", "FIXED"),
        ("**狀態**：⏸️ PAUSED", "PAUSED"),
        ("- **狀態：** `done`", "DONE"),
        ("- **狀態**：DONE已驗收", "DONE"),
        ("| 欄位 | 值 |\n|---|---|\n| **狀態** | 🔄 IN_PROGRESS |", "IN_PROGRESS"),
        ("- **編號**：T0001｜**狀態**：PENDING｜**類型**：fix", "PENDING"),
        ("Status: in progress", "IN_PROGRESS"),
        ("- **狀態**：PARTIAL\n## 回報區\n- **狀態**：DONE", "PARTIAL"),
        (
            (
                "```\n- **狀態**：DONE\n```\n<!--\n- **狀態**：DONE\n-->\n"
                "> **狀態**：DONE\n\n- **狀態**：FAILED"
            ),
            "FAILED",
        ),
        ("| Status | Meaning |\n|---|---|\n\n- **Status**: PENDING", "PENDING"),
        ("- **狀態**：REVIEW", "REVIEW"),
        ("- 子項\n  - **狀態**：DONE", None),
        ("### 待塔台決策\n#### Q-1：甲？\n- 影響：a | 狀態：DONE", None),
        ("### 完成狀態\nBLOCKED", None),
    ],
)
def test_legacy_status(body, status):
    order = order_of(f"# 工單 T0001 — 退款\n\n{body}\n", "T0011-merge-T0008.md")
    assert (order.id, order.title, order.status) == ("T0011", "退款", status)


def test_frontmatter_beats_the_body():
    order = order_of(
        "---\nid: CP-T0113\nstatus: PENDING\nrenew_count: 2\n---\n"
        "- **狀態**：BLOCKED｜**Renew 次數**：1\n"
    )
    assert (order.id, order.status, order.renew_count) == ("CP-T0113", "PENDING", 2)


@pytest.mark.parametrize(
    ("body", "language"),
    [
        ("## 📝 回報區（Worker 填寫）", "zh-TW"),
        ("## 工單回報區", "zh-TW"),
        ("- **狀態**：DONE", "zh-TW"),
        ("## 回報區\n```\n## Report\n```", "zh-TW"),
        ("## Report\n### 待塔台決策", "zh-TW"),
        ("## Report\n```\n### 待塔台決策\n```", "en"),
    ],
)
def test_dialect(body, language):
    assert order_of(body).language == language
