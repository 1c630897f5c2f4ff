"""`_tower-state.md`: Control Tower's YOLO history and decision counters, in zh-TW."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ticketd.protocol.model import By
from ticketd.protocol.names import STATED_ID
from ticketd.protocol.text import summary
from ticketd.protocol.tower_logs.log_entries import LogEntry, Occasion, inline
from ticketd.protocol.tower_logs.outline import Outline
from ticketd.protocol.vocabulary import ZH, word

FILE = "_tower-state.md"

_HIGHEST = re.compile(
    r"(?:[-*]\s+\**決策最大編號\**\s*[:：]|\|\s*\**決策(?:最大編號)?\**\s*\|)"
    r"[\s*`]*D(\d{1,9})(?!\d)"
)
_NEXT = re.compile(r"(?:\s+|next_ids:.*[{,]\s*)decision:\s*[\"']?D?(\d{1,9})(?!\d)")
_ASKED_COUNT = re.compile(r"[-*]\s+本\s?session\s?提問\s*[:：]\s*(\d{1,9})(?!\d)", re.I)
_ENTERED = re.compile(rf"[-*]\s+\[提問\].*?(?<![\w-])({STATED_ID.pattern} Q-\d+)", re.A)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?")


def empty(eol: str) -> bytes:
    return f"# Tower State{eol}".encode()


class _Counter(NamedTuple):
    """A copy of the decision counter."""

    line: int
    found: re.Match[str]  # Group 1 is its digits.
    ahead: int  # 1 if it names the next number, 0 if the highest.

    @property
    def value(self) -> int:
        return int(self.found[1])

    @property
    def form(self) -> str:
        return self.found.string[: self.found.start(1)]


def _counters(state: Outline) -> Iterator[_Counter]:
    key = ""
    for n, line in enumerate(state.lines[: state.body]):
        if line[:1].isalpha():
            key = line.partition(":")[0]
        if key == "next_ids" and (found := _NEXT.match(line)):
            yield _Counter(n, found, ahead=1)
    for n, line in enumerate(state.visible):
        if found := _HIGHEST.match(line):
            yield _Counter(n, found, ahead=0)


def highest(state: Outline) -> int:
    return max((each.value - each.ahead for each in _counters(state)), default=0)


def enter(
    state: Outline, entries: Sequence[LogEntry], last_number: int | None, now: datetime
) -> bytes:
    """`last_number` is the newest in the decision log. The counters move up to it."""
    if last_number:
        _advance(state, last_number)
    lines = [_line(entry, now) for entry in entries]
    entered = {found[1] for found in map(_ENTERED.match, state.visible) if found}
    fresh = len({entry.name for entry in entries} - entered)
    new_session = [f"### 當前 Session（{now:%Y-%m-%d %H:%M}）", "", *lines]
    histories = state.headings(2, r"YOLO\s?歷程")
    if not histories:
        _add_history(state, new_session, fresh)
        return state.data()

    history = state.section(histories[0])
    if sessions := state.headings(3, r"當前\s?Session", history):
        _extend_latest(state, sessions, lines)
    else:
        first = next(iter(state.headings(3, "", history)), state.end_of(history))
        state.insert_block(first, new_session)
    _count_questions(state, history, fresh)
    return state.data()


def _add_history(state: Outline, session: list[str], asked: int) -> None:
    snapshots = state.headings(2, "環境快照")
    if snapshots:
        above = state.section(snapshots[0])
    else:
        above = state.whole
    counters = ["### 計數器", "", f"- 本 session 提問: {asked}"]
    history = ["## YOLO 歷程", "", *session, "", *counters]
    state.insert_block(state.end_of(above), history)


def _extend_latest(state: Outline, sessions: list[int], lines: list[str]) -> None:
    """Real files call several sessions the current one."""

    def recency(heading: int) -> tuple[str, int]:
        date = _DATE.search(state.lines[heading])
        if not date:
            return "", heading
        return date[0].replace("T", " "), heading

    end = state.end_of(state.section(max(sessions, key=recency)))
    if state.lines[end - 1].startswith(("- ", "  ")):
        state.insert(end, lines)
    else:
        state.insert_block(end, lines)


def _advance(state: Outline, last_number: int) -> None:
    """Of several counters of one form, the lower ones are notes of earlier sessions."""
    by_form: dict[str, list[_Counter]] = {}
    for counter in _counters(state):
        by_form.setdefault(counter.form, []).append(counter)
    for counters in by_form.values():
        line, found, ahead = max(counters, key=lambda each: each.value)
        digits = str(last_number + ahead).zfill(len(found[1]))
        state.overwrite(line, found.span(1), digits)


def _count_questions(state: Outline, history: range, more: int) -> None:
    # A counter whose heading says more belongs to a session that has ended.
    for heading in state.headings(3, "計數器$", history)[:1]:
        for n in state.section(heading):
            if found := _ASKED_COUNT.match(state.visible[n]):
                state.overwrite(n, found.span(1), str(int(found[1]) + more))
                return


def _line(entry: LogEntry, now: datetime) -> str:
    what = f"{entry.name} {summary(entry.asked.text)} → {_outcome(entry)}"
    return f"- [提問] {now:%Y-%m-%d %H:%M} — {inline(what)}"


def _outcome(entry: LogEntry) -> str:
    if answer := entry.answer:
        said = entry.choice
        if entry.event == Occasion.REVISION:
            said = f"答覆修訂 #{answer.revision}：{said}"
        if answer.relayed:
            said += f"，{word('relayed', ZH)}"
        return f"{said}（{word(answer.by or By.USER, ZH)}）"
    if entry.event == Occasion.ESCALATION and entry.reminded:
        return "等使用者決定（已提醒）"
    if entry.event == Occasion.ESCALATION:
        return "須由使用者決定（尚未提醒）"
    if entry.why == "timeout":
        return "未答，工單 BLOCKED（逾時走備援）"
    return "未答，工單 BLOCKED（走備援）"
