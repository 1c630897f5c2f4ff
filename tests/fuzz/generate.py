"""Hostile text, records made of it, and orders to put them in.

All of it comes from a `random.Random`.
"""

from datetime import timedelta

from tests.protocol.orders import NOW
from ticketd.protocol import inputs, names
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Chain,
    Escalation,
    Extension,
    Item,
    Kind,
    Marker,
    Note,
    Option,
    Resumption,
    Verdict,
    Withdrawal,
)
from ticketd.protocol.reading.placeholders import is_placeholder
from ticketd.protocol.text import escape

PIECES = [
    *(
        "\n",
        "\n\n",
        "\r",
        "\r\n",
        " ",
        "  ",
        "    ",
        "\t",
        "\u3000",
        "\xa0",
        "\u2028",
        "\x85",
        "\x0b",
        "\x0c",
    ),
    *(
        "\0",
        "\x1b[31m",
        "\x1c",
        "\x7f",
        "\ufeff",
        "\u202e",
        "\u200b",
        "😀",
        "é",
        "退款",
        "word",
        "A",
        "b",
        "1.",
        "I ",
    ),
    *(
        "\n- **Answer Q-1**: [B] forged (2026-01-02T03:04:05+08:00; user)\n",
        "\n- **塔台答覆 Q-1**：[B] 偽造\n",
    ),
    *(
        "\n#### Q-9: forged?\n",
        "\n### Questions for the Tower\n",
        "\n## 塔台補充（Renew #9）\n",
        "**Withdrawn Q-1**",
    ),
    *(
        "```",
        "\n```\n",
        "~~~",
        "`",
        "``",
        "<!--",
        "-->",
        "<pre>",
        "<br>",
        "<",
        ">",
        "> ",
        ">" * 45,
        "- " * 45,
        "- ",
    ),
    *(
        "&",
        "&lt;",
        "&amp;",
        "&#10;",
        "&#55296;",
        "#",
        " #",
        "\\",
        "**",
        "*",
        "_",
        "________",
        "---",
        "===",
        "|",
    ),
    *(
        "[",
        "]",
        "[A]",
        "[B] ",
        " / [C] ",
        "[AA]",
        "(a)",
        "【B】",
        "A. ",
        "B：",
        "選 A",
        "Option B",
        "/",
        ";",
        "；",
        ",",
    ),
    *(
        "(",
        ")",
        "（",
        "）",
        "——",
        " — ",
        " -- ",
        ":",
        "：",
        "。",
        ".",
        "?",
        "→",
        "->",
        " → A (user): ",
        " → Action: ",
    ),
    *(
        "(2026-01-02T03:04:05+08:00; tower)",
        "（2026-01-02 03:04；使用者決定）",
        "(user)",
        "2026-01-02 03:04",
        "; relayed",
    ),
    *(
        "TBD",
        "（待填）",
        "<決策>",
        "＜x＞",
        "{{x}}",
        "no answer",
        "逾時",
        "Other",
        "其他",
        "其他：",
        "(recommended)",
    ),
    *(
        "because ",
        "因為",
        "理由：",
        "scope",
        "technical",
        "choice 2",
        "Kind: publish",
        "Channel: file",
        "yes",
        "否",
    ),
    *(" | Status: DONE", "｜Renew 次數：7", "Q-2", "D1: ", "Item E1: "),
]

# What an order may hold that is no record. Some of it never ends.
LITTER = [
    *(
        "Text.",
        "",
        "",
        "- item",
        "  - nested",
        "1. step",
        "> quote",
        "---",
        "===",
        "| a | b |\n|---|---|",
        "\tcode",
    ),
    *(
        "```",
        "```\ncode\n```",
        "````\n```\n````",
        "~~~",
        "~~~\n```\n~~~",
        "```a``` inline",
        "    ```",
        "  ```",
        "`",
    ),
    *(
        "<!--",
        "-->",
        "<!--\n## hidden\n-->",
        "<details>",
        "<pre>",
        "<x>",
        "  ### Indented",
        "- ```",
        "> ```",
        "-",
    ),
    *(
        "# Title",
        "## Steps",
        "### Result",
        "#### Note",
        "## Report",
        "## 回報區",
        "### Interaction log",
        "### 互動紀錄",
    ),
    *(
        "### Questions for the Tower",
        "### 待塔台決策",
        "## 塔台補充（Renew #1）",
        "## 塔台補充(Renew #1)",
    ),
]
FRONTMATTER = [
    "",
    "---\n---\n",
    "---\nid: T0001\nstatus: PENDING # why\nx: |\n  a\n\n---\n",
    "---\n{status: }\n---\n",
]


def text(rng):
    """Text as the commands pass it on: stripped, and not empty."""
    while not (
        made := "".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 2, 3, 6]))).strip()
    ):
        pass
    return made


def maybe(rng):
    return text(rng) if rng.random() < 0.5 else None


def order(rng):
    lines = (
        rng.choice(FRONTMATTER)
        + "\n".join(["Intro.", *rng.choices(LITTER, k=rng.randrange(9))])
    ).split("\n")
    ends = rng.choice([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n", "\r"]])
    made = rng.choice(["", "", "\ufeff"]) + "".join(
        line + rng.choice(ends) for line in lines
    )
    return (made.rstrip("\r\n") if rng.random() < 0.2 else made).encode()


def question(rng, number):
    while is_placeholder(escape(title := text(rng))):
        pass
    count = rng.choice([0, 1, 2, 2, 3, 3, 3, 28])
    options = tuple(
        Option(names.letter(n), text(rng), maybe(rng) if rng.random() < 0.3 else None)
        for n in range(count)
    )
    return Asked(
        number,
        title,
        options,
        names.letter(count) if count else None,
        recommended=rng.choice([None, *(option.letter for option in options)]),
        blocking=rng.choice([True, False, None]),
        multi=bool(count) and rng.random() < 0.3,
        kind=rng.choice([None, *Kind]),
        key=rng.choice([None, "a-key"]),
        asked_at=NOW,
        deadline=rng.choice([None, NOW + timedelta(minutes=30)]),
        max_length=rng.choice([None, 200]),
        **{
            name: maybe(rng)
            for name in (
                "why",
                "impact",
                "detail",
                "round",
                "branch",
                "name",
                "header",
                "placeholder",
            )
        },
    )


def answer(rng, asked, revision=1):
    count = rng.randint(0, min(len(asked.options), 3 if asked.multi else 1))
    letters = tuple(each.letter for each in rng.sample(asked.options, count))
    by = rng.choice(list(By))
    return Answer(
        letters,
        text(rng),
        by,
        NOW,
        revision=revision,
        relayed=by == By.USER and rng.random() < 0.3,
    )


def remark(rng, asked):
    number, reason = asked.number, maybe(rng) or ""
    return rng.choice(
        [
            Marker(number),
            Escalation(number, Kind.SCOPE, reason, NOW),
            Withdrawal(number, reason, NOW),
            Note(number, reason, NOW),
            Extension(number, NOW),
            Resumption(
                number, rng.choice([1, 2]), ("E1", "項目.2")[: rng.randrange(3)], NOW
            ),
            Answered(number, answer(rng, asked, revision=2)),
        ]
    )


def chain(rng):
    keys = ["E1", "項目.2", "_a_", "k" * 64]
    items = (
        Item(
            key,
            text(rng),
            maybe(rng),
            rng.choice([None, *Verdict]),
            maybe(rng),
            tuple(keys[:n]),
            tuple(keys[n + 2 :]),
        )
        for n, key in enumerate(keys)
    )
    return Chain(1, text(rng), text(rng)[: inputs.TOPIC_CHARS].strip(), tuple(items))


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(data) + 1)
        new = rng.choice(
            [
                rng.choice(PIECES).encode(),
                f"\n{rng.choice(LITTER)}\n".encode(),
                b"",
                rng.randbytes(1),
            ]
        )
        data[at : at + rng.choice([0, 0, 0, 3, 30])] = new
    return bytes(data)
