"""The question that each step of a split chain puts to the user, in both dialects."""

import re

from ticketd.protocol import limits, names
from ticketd.protocol.chain import GROUP, VERDICTS, Progress, Step
from ticketd.protocol.model import Asked, Chain, Item, Kind, Option, Verdict
from ticketd.protocol.vocabulary import ZH

_PHRASES = {
    "0": (
        "{0} There are {1} items, one question each. How do you want to go on?",
        "{0} 共 {1} 項，每項一題，要怎麼進行？",
    ),
    "0-options": (
        "Go through all|Narrow the set first|Groups of {0}",
        "逐項決定|先縮小範圍|每 {0} 項一組",
    ),
    "0-why": ("no item depends on another", "各項互相獨立"),
    "narrow": (
        "The worker proposes to leave out {0}. What becomes of them?",
        "Worker 提議不逐項問 {0}，要怎麼處理？",
    ),
    "narrow-options": (
        "Defer them|Cut them|Go through them too|Hold",
        "全部延後|全部砍掉|照樣逐項決定|暫停",
    ),
    "item": ("{0}: include, defer or cut?", "{0}：納入、延後還是砍掉？"),
    "item-options": ("Include|Defer|Cut|Hold", "納入|延後|砍掉|暫停"),
    "item-of": ("Item {1} of {2}: {0}", "第 {1} 項，共 {2} 項：{0}"),
    "item-note": (
        "The options differ in kind, not in coverage. Hold stops the chain.",
        "各選項性質不同，不是完整度不同。暫停會停止分鏈。",
    ),
    "needs": ("It needs {0}.", "依賴 {0}。"),
    "needed": ("Leaving it out strands {0}.", "不納入會使 {0} 失去依賴。"),
    "conflicts": ("It conflicts with {0}.", "與 {0} 衝突。"),
    "broken": (
        "{0} needs {1}, which is not included. What now?",
        "{0} 依賴 {1}，但它沒有納入，要怎麼處理？",
    ),
    "broken-options": (
        "Keep {1}|Cut {0} too|Accept it as it is",
        "保留 {1}|連 {0} 一起砍掉|維持現狀",
    ),
    "clash": (
        "{0} conflicts with {1}, and both are included. What now?",
        "{0} 與 {1} 衝突，但兩者都已納入，要怎麼處理？",
    ),
    "clash-options": (
        "Keep {0}, cut {1}|Keep {1}, cut {0}|Accept it as it is",
        "保留 {0}，砍掉 {1}|保留 {1}，砍掉 {0}|維持現狀",
    ),
    "final": ("The set is: {0}. Ship it?", "最後的範圍：{0}。就這樣定案嗎？"),
    "final-options": (
        "Ship this set|Revise one item|Cut more",
        "就此定案|修訂其中一項|再砍一些",
    ),
    "final-why": ("every item has your decision", "每一項都已由你決定"),
    "nothing": ("nothing", "無"),
    "hold": ("Hold", "暫停"),
    "pick": ("Which item do you want to revise?", "要修訂哪一項？"),
    "cut": ("Which items do you want to cut?", "要再砍掉哪些項目？"),
    "superseded": (
        "the chain has moved on, and asks again if it must",
        "分鏈狀態已改變，需要時會重問",
    ),
}


def phrase(name: str, language: str, *values: object) -> str:
    return _PHRASES[name][language == ZH].format(*values)


def _slug(text: str) -> str:
    from anyascii import anyascii

    # Each Chinese character is a word of its own: 台北 gives tai-bei.
    spaced = re.sub("([\u3400-\u9fff])", r" \1 ", text)
    return "-".join(re.findall("[a-z0-9]+", anyascii(spaced).lower()))


def _key(chain: Chain, slug: str, suffix: str = "") -> str:
    prefix = f"{_slug(chain.topic)[:40].rstrip('-') or 'chain'}-split-"
    return (
        prefix
        + (slug or "item")[: limits.KEY_CHARS - len(prefix) - len(suffix)].rstrip("-")
        + suffix
    )


def item_keys(chain: Chain) -> dict[str, str]:
    """The question key of each item: `<topic>-split-<slug>`."""
    keys: dict[str, str] = {}
    for item in chain.items:
        slug = _slug(item.label) or _slug(item.key)
        candidates = (
            _key(chain, slug, f"-{count}" if count > 1 else "")
            for count in range(1, len(chain.items) + 1)
        )
        keys[item.key] = next(each for each in candidates if each not in keys.values())
    return keys


def draft(state: Progress, step: Step, language: str) -> Asked:
    chain = state.chain
    items = {item.key: item for item in chain.items}

    def say(name: str, *values: object) -> str:
        return phrase(name, language, *values)

    def choices(name: str, *values: object) -> list[tuple[str, str | None]]:
        return [(label, None) for label in say(f"{name}-options", *values).split("|")]

    def overview(keys: list[str]) -> str:
        return "\n".join(
            f"- {_named(items[key])}"
            + (f" → {verdicts[key]}" if key in verdicts else "")
            for key in keys
        )

    words = dict(zip(Verdict, say("item-options").split("|"), strict=False))
    verdicts = {key: words[verdict] for key, verdict in state.decisions.items()}
    key = _key(chain, f"step-{step.name}")
    detail: str | None = overview(state.keys)
    recommended = why = None
    if step.on_item:
        item = items[step.about[0]]
        text, options, detail = (
            say("item", _named(item)),
            choices("item"),
            _item_detail(chain, item, language),
        )
        recommended = next(
            (
                letter
                for letter, verdict in VERDICTS.items()
                if verdict == item.recommended
            ),
            None,
        )
        why, key = item.why, item_keys(chain)[item.key]
    elif step.name == "0":
        text, options = say("0", chain.text, len(items)), choices("0", GROUP)
        if not any(item.needs or item.conflicts for item in chain.items):
            recommended, why = "A", say("0-why")
    elif step.name == "narrow":
        text, options, detail = (
            say("narrow", ", ".join(step.about)),
            choices("narrow"),
            overview(list(step.about)),
        )
    elif step.name == "final" and step.about:
        problem = "broken" if state.needs(step.about) else "clash"
        text, options = (
            say(problem, *(_named(items[each]) for each in step.about)),
            choices(problem, *step.about),
        )
    elif step.name == "final":
        text, options = (
            say("final", ", ".join(state.having(Verdict.INCLUDE)) or say("nothing")),
            choices("final"),
        )
        recommended, why = "A", say("final-why")
    else:
        text, options, detail = (
            say(step.name),
            [(_named(items[each]), verdicts.get(each)) for each in step.about],
            None,
        )
    return Asked(
        0,
        text,
        options=tuple(
            Option(names.letter(index), *option) for index, option in enumerate(options)
        ),
        other=names.letter(len(options)),
        recommended=recommended,
        why=why,
        detail=detail,
        blocking=True,
        multi=step.name == "cut",
        kind=Kind.SCOPE,
        key=key,
        step=f"{chain.ref}.{step.name}",
        about=step.about,
    )


def _named(item: Item) -> str:
    return f"{item.key} {item.label}"


def _item_detail(chain: Chain, item: Item, language: str) -> str:
    linked = {
        "needs": [each for each in chain.items if each.key in item.needs],
        "needed": [each for each in chain.items if item.key in each.needs],
        "conflicts": [
            each
            for each in chain.items
            if each.key in item.conflicts or item.key in each.conflicts
        ],
    }
    parts = [
        phrase(
            "item-of",
            language,
            chain.text,
            chain.items.index(item) + 1,
            len(chain.items),
        ),
        item.detail,
    ]
    parts += [
        phrase(name, language, ", ".join(map(_named, found)))
        for name, found in linked.items()
        if found
    ]
    return "\n\n".join(filter(None, [*parts, phrase("item-note", language)]))
