"""`_tower-state.md`: Control Tower's YOLO history, and its copies of the decision counter. Always in zh-TW."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from ticketd.protocol.entries import Entry, Event, inline
from ticketd.protocol.model import By
from ticketd.protocol.outline import Outline
from ticketd.protocol.text import summary
from ticketd.protocol.vocabulary import ZH, word

FILE = "_tower-state.md"

_HIGHEST = re.compile(
    r"(?:[-*]\s+\**決策最大編號\**\s*[:：]|\|\s*\**決策(?:最大編號)?\**\s*\|)[\s*`]*D(\d{1,9})(?!\d)"
)
_NEXT = re.compile(r"(?:\s+|next_ids:.*[{,]\s*)decision:\s*[\"']?D?(\d{1,9})(?!\d)")
_ASKED_COUNT = re.compile(r"[-*]\s+本\s?session\s?提問\s*[:：]\s*(\d{1,9})(?!\d)", re.I)
_ENTERED = re.compile(r"[-*]\s+\[提問\].*?(?<![\w-])((?:[A-Z]{2,4}-)?T\d+ Q-\d+)", re.A)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?")


def empty(eol: str) -> bytes:
    return f"# Tower State{eol}".encode()


def _counters(state: Outline) -> Iterator[tuple[int, re.Match[str], int]]:
    """Each copy of the counter: its line, its digits, and how far it runs ahead of the highest number."""
    key = ""
    for n, line in enumerate(state.lines[: state.body]):
        key = line.partition(":")[0] if line[:1].isalpha() else key
        if key == "next_ids" and (found := _NEXT.match(line)):
            yield n, found, 1
    yield from (
        (n, found, 0)
        for n, line in enumerate(state.visible)
        if (found := _HIGHEST.match(line))
    )


def highest(state: Outline) -> int:
    return max(
        (int(found[1]) - ahead for _, found, ahead in _counters(state)), default=0
    )


def enter(
    state: Outline, entries: Sequence[Entry], last_number: int | None, now: datetime
) -> bytes:
    """`last_number` is the newest in the decision log. A Tower that trusted a stale counter would use it again."""
    if last_number:
        _advance(state, last_number)
    lines = [_line(entry, now) for entry in entries]
    entered = {found[1] for line in state.visible if (found := _ENTERED.match(line))}
    fresh = len({entry.name for entry in entries} - entered)
    session = [f"### 當前 Session（{now:%Y-%m-%d %H:%M}）", "", *lines]
    history = next(iter(state.headings(2, r"YOLO\s?歷程")), None)
    if history is None:
        above = [state.section(each) for each in state.headings(2, "環境快照")] or [
            state.whole
        ]
        counters = ["### 計數器", "", f"- 本 session 提問: {fresh}"]
        state.insert_block(
            state.end_of(above[0]), ["## YOLO 歷程", "", *session, "", *counters]
        )
        return state.data()
    section = state.section(history)
    if current := state.headings(3, r"當前\s?Session", section):
        # Real files keep several.
        latest = max(
            current,
            key=lambda n: (
                [each.replace("T", " ") for each in _DATE.findall(state.lines[n])[:1]],
                n,
            ),
        )
        end = state.end_of(state.section(latest))
        (
            state.insert
            if state.lines[end - 1].startswith(("- ", "  "))
            else state.insert_block
        )(end, lines)
    else:
        state.insert_block(
            next(iter(state.headings(3, "", section)), state.end_of(section)), session
        )
    _count_questions(state, section, fresh)
    return state.data()


def _advance(state: Outline, last_number: int) -> None:
    """Of several counters of one form, the lower ones are notes of earlier sessions."""
    by_form: dict[str, list[tuple[int, re.Match[str], int]]] = {}
    for counter in _counters(state):
        by_form.setdefault(counter[1].string[: counter[1].start(1)], []).append(counter)
    for counters in by_form.values():
        n, found, ahead = max(counters, key=lambda each: int(each[1][1]))
        state.overwrite(n, found.span(1), str(last_number + ahead).zfill(len(found[1])))


def _count_questions(state: Outline, history: range, more: int) -> None:
    # A counter whose heading says more belongs to a session that has ended.
    for heading in state.headings(3, "計數器$", history)[:1]:
        for n in state.section(heading):
            if found := _ASKED_COUNT.match(state.visible[n]):
                return state.overwrite(n, found.span(1), str(int(found[1]) + more))
    return None


def _line(entry: Entry, now: datetime) -> str:
    if answer := entry.answer:
        revision = f"答覆修訂 #{answer.revision}：" * (entry.event == Event.REVISION)
        relayed = f"，{word('relayed', ZH)}" * answer.relayed
        outcome = (
            f"{revision}{entry.choice}{relayed}（{word(By(answer.by or By.USER), ZH)}）"
        )
    elif entry.event == Event.ESCALATION:
        outcome = (
            "等使用者決定（已提醒）" if entry.reminded else "須由使用者決定（尚未提醒）"
        )
    else:
        outcome = "未答，工單 BLOCKED" + (
            "（逾時走備援）" if entry.why == "timeout" else "（走備援）"
        )
    return f"- [提問] {now:%Y-%m-%d %H:%M} — " + inline(
        f"{entry.name} {summary(entry.asked.text)} → {outcome}"
    )
