"""`explain` and docs/rules.md, written from the rules and their examples.

Each rule has an order that breaks it and one that does not. The tests run both.
To renew the page, run: ticketd explain --all > docs/rules.md
"""

import difflib
import textwrap

from msgspec import Struct

from ticketd.lint import check
from ticketd.lint.rule import Rule

EXAMPLE_NAME = "T0007-invoices.md"


class Example(Struct, frozen=True):
    text: str | bytes
    before: str | None = None  # For a rule over a change: the committed text.
    earlier: str | None = None  # And the text of a commit before that.
    twins: tuple[str, ...] = ()
    stale: bool = False
    note: str = ""


def _order(
    *parts: str, status: str = "IN_PROGRESS", flag: bool = True, keys: str = ""
) -> str:
    if flag:
        keys = f"tower_question: open\n{keys}"
    head = f"---\nid: T0007\nstatus: {status}\n{keys}---\n"
    if not parts:
        return head
    return "\n".join([head, "### Questions for the Tower\n", *parts])


def _question(
    number: int = 1,
    text: str = "Round half up?",
    more: str = "",
    at: str = "2026-03-02T09:00+08:00",
) -> str:
    return (
        f"#### Q-{number}: {text}\n- Asked: {at}\n- Options: [A] Yes / [B] No\n-"
        f" Blocking: yes\n{more}"
    )


def _answer(text: str = "[A] Yes", by: str = "tower", label: str = "Answer Q-1") -> str:
    return f"- **{label}**: {text} (2026-03-02T09:05+08:00; {by})\n"


def _step(number: int, step: str, about: str, choice: str = "") -> str:
    options = "[A] Include / [B] Defer / [C] Cut / [D] Hold"
    if step == "final":
        options = "[A] Ship / [B] Revise / [C] Cut more"
    more = f"- Step: D1.{step}\n"
    if about:
        more += f"- Decides: {about}\n"
    if choice:
        more += _answer(choice, "user", f"Answer Q-{number}")
    question = _question(number, f"{about or 'This set'}?", more)
    return question.replace("[A] Yes / [B] No", options)


_Q2 = _question(2, "Keep the header row?")
_OPEN = _order(_question())
_ANSWERED = _order(_question(more=_answer()))
_REVISED = _order(_question(more=_answer() + _answer("[B] No", label="Revised Q-1 #2")))
_WITHDRAWAL = "- **Withdrawn Q-1**: the ledger settles it\n"
_BESIDE_T0006 = "Beside T0006-ledger.md."
_BARE = _order(flag=False)
_ITEM = "- **Item E2**: Mail\n"
_CHAIN = f"#### Chain D1: Which platforms ship?\n- **Item E1**: Slack\n{_ITEM}"
_FIRST = _step(1, "1", "E1", "[A] Include")
_HOLD = _step(1, "1", "E1", "[D] Hold")
_RENEW = "\n## Tower addendum (Renew #1)\n\nUse the new ledger.\n"
_RESEARCH = [
    f"#### Q-{n}: Source {n}?\n- Asked: 2026-03-02T09:00+08:00\n- Blocking: no\n"
    for n in range(1, 5)
]
_ZH = _order() + (
    "\n### 待塔台決策\n\n#### Q-1：要四捨五入嗎？\n-"
    " 提問時間：2026-03-02T09:00:00+0800\n- 阻塞：是\n"
    "\n~~~\n{}- **塔台答覆 Q-1**：範例\n~~~\n"
)
_MARKED = f"<<<<<<< HEAD\n{_question()}=======\n{_Q2}\n>>>>>>> feature\n"

_PAIRS: dict[str, tuple[Example | str, Example | str]] = {
    "unreadable-file": (
        Example(_BARE.encode("utf-16"), note="Saved as UTF-16."),
        Example(_BARE, note="Saved as UTF-8."),
    ),
    "bad-frontmatter": (
        _order(flag=False, keys="title: Fix: totals\n"),
        _order(flag=False, keys='title: "Fix: totals"\n'),
    ),
    "conflict-markers": (_order(_MARKED), _order(_question(), _Q2)),
    "id-mismatch": (_BARE.replace("T0007", "T0070"), _BARE),
    "duplicate-id": (
        Example(_BARE, twins=("T0007-refunds.md",), note="Beside T0007-refunds.md."),
        Example(_BARE, note="Beside T0008-refunds.md."),
    ),
    "unknown-dependency": (
        Example(_order(flag=False, keys="depends_on: [T0060]\n"), note=_BESIDE_T0006),
        Example(_order(flag=False, keys="depends_on: [T0006]\n"), note=_BESIDE_T0006),
    ),
    "dependency-cycle": (
        _order(flag=False, keys="depends_on: [T0006, T0007]\n"),
        _order(flag=False, keys="depends_on: [T0006]\n"),
    ),
    "unknown-status": (
        _order(status="FINISHED", flag=False),
        _order(status="DONE", flag=False),
    ),
    "missing-status": ("---\nid: T0007\n---\n", _BARE),
    "stale-flag": (_order(), _BARE),
    "timeout-out-of-range": (
        _order(flag=False, keys="worker_question_timeout: 480\n"),
        _order(flag=False, keys="worker_question_timeout: 120\n"),
    ),
    "duplicate-question": (
        _order(_question(), _Q2.replace("Q-2", "Q-1")),
        _order(_question(), _Q2),
    ),
    "decreasing-question": (_order(_Q2, _question()), _order(_question(), _Q2)),
    "missing-flag": (_order(_question(), flag=False), _OPEN),
    "conflicting-answers": (
        _order(_question(more=_answer() + _answer("[B] No"))),
        _REVISED,
    ),
    "answer-without-question": (
        _order(_question(more=_answer(label="Answer Q-10"))),
        _ANSWERED,
    ),
    "done-with-open-question": (
        _order(_question(), status="DONE"),
        _order(_question(more=_WITHDRAWAL), status="DONE", flag=False),
    ),
    "unknown-choice": (_order(_question(more=_answer("[D] Yes"))), _ANSWERED),
    "user-only": (
        _order(_question(more="- Kind: scope\n" + _answer())),
        _order(_question(more="- Kind: scope\n" + _answer(by="user"))),
    ),
    "missing-field": (_order("#### Q-1: Round half up?\n"), _OPEN),
    "bad-time": (_order(_question(at="just now")), _OPEN),
    "renew-mismatch": (
        _order(flag=False, keys="renew_count: 0\n") + _RENEW,
        _order(flag=False, keys="renew_count: 1\n") + _RENEW,
    ),
    "too-many-questions": (
        _order(*_RESEARCH, keys="type: research\n"),
        _order(*_RESEARCH[:3], keys="type: research\n"),
    ),
    "placeholder-answer": (_order(_question(more="- **Answer Q-1**: TBD\n")), _OPEN),
    "hidden-question": (
        _order("```\nmake test\n", _question(), flag=False),
        _order("```\nmake test\n```\n", _question()),
    ),
    "misplaced-answer": (_order(_question(), "### Notes\n", _answer()), _ANSWERED),
    "near-miss": (_order(_question(more=_answer().replace("**", ""))), _ANSWERED),
    "control-tower-disagrees": (_ZH.format(""), _ZH.format("  ")),
    "chain-undecided": (
        _order(_CHAIN, _FIRST, _step(2, "final", "", "[A] Ship")),
        _order(_CHAIN, _FIRST, _step(2, "2", "E2")),
    ),
    "chain-step-after-hold": (
        _order(_CHAIN, _HOLD, _step(2, "2", "E2")),
        _order(_CHAIN, _HOLD + "- **Resumed Q-1**: E2\n", _step(2, "2", "E2")),
    ),
    "chain-unknown-item": (
        _order(_CHAIN.replace(_ITEM, ""), _step(1, "2", "E2")),
        _order(_CHAIN, _step(1, "2", "E2")),
    ),
    "record-deleted": (
        Example(_BARE, _OPEN),
        Example(_order(_question(more=_WITHDRAWAL), flag=False), _OPEN),
    ),
    "record-reworded": (
        Example(_order(_question(more=_answer("[B] No"))), _ANSWERED),
        Example(_REVISED, _ANSWERED),
    ),
    "question-renumbered": (
        Example(_order(_question(2)), _OPEN),
        Example(_order(_question(), _Q2), _OPEN),
    ),
    "number-reused": (
        Example(
            _order(_Q2.replace("Q-2", "Q-1")),
            _BARE,
            _OPEN,
            note="An earlier commit had another Q-1.",
        ),
        Example(_order(_Q2), _BARE, _OPEN),
    ),
    "answered-in-advance": (Example(_ANSWERED, _BARE), Example(_ANSWERED, _OPEN)),
    "chain-item-removed": (
        Example(_order(_CHAIN.replace(_ITEM, ""), _FIRST), _order(_CHAIN, _FIRST)),
        Example(_order(_CHAIN, _FIRST, _step(2, "2", "E2")), _order(_CHAIN, _FIRST)),
    ),
    "stale-index": (
        Example(
            _order(status="PENDING", flag=False),
            _BARE,
            stale=True,
            note="The working file still says IN_PROGRESS.",
        ),
        Example(
            _order(status="PENDING", flag=False),
            _BARE,
            note="The working file says PENDING too.",
        ),
    ),
}


def example_of(rule: str) -> tuple[Example, Example]:
    """The bad example and the good one."""
    bad, good = (
        each if isinstance(each, Example) else Example(each) for each in _PAIRS[rule]
    )
    return bad, good


_INTRODUCTION = f"""\
# Lint rules

An error breaks the protocol, and a warning marks a likely mistake. \
[Hooks and lint](hooks-and-lint.md) says how to
run the rules and turn them off. Each example is the file `{EXAMPLE_NAME}`.

This page is the output of `ticketd explain --all`."""


def _shown(example: Example) -> tuple[str, str]:
    """The language and the text of an example's code block."""
    text = example.text
    if isinstance(text, bytes):
        text = text.decode("utf-16")
    if example.before is None:
        return "markdown", text.rstrip("\n")
    before, after = example.before.splitlines(), text.splitlines()
    diff = list(difflib.unified_diff(before, after, n=2, lineterm=""))
    hunks = diff[3:]  # After the two file names and the first @@ line.
    lines = ["…" if line.startswith("@@") else line.rstrip() for line in hunks]
    return "diff", "\n".join(lines)


def _headed(rule: Rule) -> list[tuple[str, Example]]:
    pair = zip(("Bad", "Good"), example_of(rule.name), strict=True)
    return [(f"{label}: {example.note}".rstrip(), example) for label, example in pair]


def explanation(rule: Rule) -> str:
    parts = [
        f"{rule.name} ({rule.severity})",
        textwrap.fill(f"{rule.summary} {rule.why}", 100),
    ]
    parts += [
        f"{label}\n{textwrap.indent(_shown(example)[1], '    ')}"
        for label, example in _headed(rule)
    ]
    return "\n\n".join(parts)


def page() -> str:
    parts = [_INTRODUCTION]
    groups = {
        "Rules on an order": check.order_rules(),
        "Rules over a change": check.change_rules(),
    }
    for heading, rules in groups.items():
        rows = [
            f"| [{rule.name}](#{rule.name}) | {rule.severity} | {rule.summary} |"
            for rule in rules
        ]
        parts += [
            f"## {heading}",
            "\n".join(["| Rule | Severity | Finds |", "|---|---|---|", *rows]),
        ]
    parts.append("## Each rule")
    for rule in check.all_rules().values():
        parts += [
            f"### {rule.name}",
            textwrap.fill(
                f"{rule.severity.capitalize()}. {rule.summary} {rule.why}", 120
            ),
        ]
        for label, example in _headed(rule):
            language, text = _shown(example)
            parts += [label, f"````{language}\n{text}\n````"]
    return "\n\n".join(parts)


def view(rule: Rule) -> dict[str, object]:
    bad, good = (_shown(example)[1] for example in example_of(rule.name))
    return {**rule._asdict(), "bad": bad, "good": good}
