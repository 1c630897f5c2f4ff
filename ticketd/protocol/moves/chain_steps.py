"""The question that each step of a split chain puts to the user."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ticketd.protocol import limits, names
from ticketd.protocol.chain import GROUP, VERDICTS, ChainStep, Progress
from ticketd.protocol.model import (
    Asked,
    Chain,
    Item,
    Kind,
    Option,
    Verdict,
)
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
        "The smaller set would leave out {0}. What becomes of them?",
        "縮小範圍後不逐項問 {0}，要怎麼處理？",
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
    from anyascii import anyascii  # Every write loads this module, and few need it.

    # Each Chinese character is a word of its own: 台北 gives tai-bei.
    spaced = re.sub("([\u3400-\u9fff])", r" \1 ", text)
    return "-".join(re.findall("[a-z0-9]+", anyascii(spaced).lower()))


def _key(chain: Chain, slug: str, suffix: str = "") -> str:
    topic = _slug(chain.topic)[:40].rstrip("-") or "chain"
    prefix = f"{topic}-split-"
    room = limits.KEY_CHARS - len(prefix) - len(suffix)
    return prefix + (slug or "item")[:room].rstrip("-") + suffix


def item_keys(chain: Chain) -> dict[str, str]:
    """The question key of each item: `<topic>-split-<slug>`."""
    keys: dict[str, str] = {}
    for item in chain.items:
        slug = _slug(item.label) or _slug(item.key)
        key = _key(chain, slug)
        count = 1
        while key in keys.values():
            count += 1
            key = _key(chain, slug, f"-{count}")
        keys[item.key] = key
    return keys


def step_question(state: Progress, step: ChainStep, language: str) -> Asked:
    asked = _Steps(state, language).question(step)
    return replace(
        asked,
        other=names.letter(len(asked.options)),
        blocking=True,
        kind=Kind.SCOPE,
        key=asked.key or _key(state.chain, f"step-{step.name}"),
        step=f"{state.chain.ref}.{step.name}",
        about=step.about,
    )


class _Steps:
    """Words each kind of step, for a chain in its present state."""

    def __init__(self, state: Progress, language: str) -> None:
        self.state = state
        self.chain = state.chain
        self.language = language
        self.items = {item.key: item for item in self.chain.items}
        words = dict(zip(Verdict, self._say("item-options").split("|"), strict=False))
        self.verdicts = {key: words[each] for key, each in state.decisions.items()}

    def question(self, step: ChainStep) -> Asked:
        if step.on_item:
            return self._item(self.items[step.about[0]])
        if step.name == "0":
            return self._opening()
        if step.name == "narrow":
            return self._narrowing(step.about)
        if step.name == "final" and step.about:
            return self._problem(step.about)
        if step.name == "final":
            return self._summary()
        return self._selection(step)

    def _item(self, item: Item) -> Asked:
        letters = {verdict: letter for letter, verdict in VERDICTS.items()}
        return Asked(
            0,
            self._say("item", _named(item)),
            self._options("item"),
            recommended=letters[item.recommended] if item.recommended else None,
            why=item.why,
            detail=_item_detail(self.chain, item, self.language),
            key=item_keys(self.chain)[item.key],
        )

    def _opening(self) -> Asked:
        text = self._say("0", self.chain.text, len(self.items))
        detail = self._overview(self.state.keys)
        asked = Asked(0, text, self._options("0", GROUP), detail=detail)
        if any(item.needs or item.conflicts for item in self.chain.items):
            return asked
        return replace(asked, recommended="A", why=self._say("0-why"))

    def _narrowing(self, left_out: tuple[str, ...]) -> Asked:
        text = self._say("narrow", ", ".join(left_out))
        return Asked(0, text, self._options("narrow"), detail=self._overview(left_out))

    def _problem(self, pair: tuple[str, ...]) -> Asked:
        name = "broken" if self.state.needs(pair) else "clash"
        text = self._say(name, *(_named(self.items[key]) for key in pair))
        detail = self._overview(self.state.keys)
        return Asked(0, text, self._options(name, *pair), detail=detail)

    def _summary(self) -> Asked:
        included = ", ".join(self.state.having(Verdict.INCLUDE))
        return Asked(
            0,
            self._say("final", included or self._say("nothing")),
            self._options("final"),
            recommended="A",
            why=self._say("final-why"),
            detail=self._overview(self.state.keys),
        )

    def _selection(self, step: ChainStep) -> Asked:
        """Pick the item to revise, or those to cut."""
        options = tuple(
            Option(names.letter(index), _named(self.items[key]), self.verdicts.get(key))
            for index, key in enumerate(step.about)
        )
        return Asked(0, self._say(step.name), options, multi=step.name == "cut")

    def _say(self, name: str, *values: object) -> str:
        return phrase(name, self.language, *values)

    def _options(self, name: str, *values: object) -> tuple[Option, ...]:
        labels = self._say(f"{name}-options", *values).split("|")
        return tuple(Option(names.letter(n), label) for n, label in enumerate(labels))

    def _overview(self, keys: Sequence[str]) -> str:
        lines = []
        for key in keys:
            line = f"- {_named(self.items[key])}"
            if key in self.verdicts:
                line += f" → {self.verdicts[key]}"
            lines.append(line)
        return "\n".join(lines)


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
    position = chain.items.index(item) + 1
    heading = phrase("item-of", language, chain.text, position, len(chain.items))
    parts = [heading, item.detail]
    parts += [
        phrase(name, language, ", ".join(map(_named, found)))
        for name, found in linked.items()
        if found
    ]
    return "\n\n".join(filter(None, [*parts, phrase("item-note", language)]))
