"""Whether a standing preference may answer a question. `rule` decides that."""

import re
import unicodedata
from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from ticketd.protocol.model import Asked, Kind, Question
from ticketd.protocol.text import summary

_ANSWER_CHARS = 200


class Preference(StrEnum):
    NEVER_ASK = "never-ask"
    ONE_WAY = "ask-only-for-one-way"
    ALWAYS_ASK = "always-ask"


_SECRET = (
    r"(?:keys?|tokens?|secrets?|credentials?|passwords?|cert(?:ificate)?s?|access)"
)
# A match only makes ticketd ask. A false alarm costs a question; a miss may cost data.
_LOSES_DATA = (
    r"\b(?:delet|wip(?:e|ing)|purg|truncat|destroy|destruct|eras(?:e|ing)|remov)",
    r"\b(?:discard|overwrit|overwrote|shred|nuk(?:e|ing)|tear.?down|decommission)",
    r"\b(?:drop(?:s|ped|ping)?|dropdb|prun(?:e|es|ing)|flush(?:all|db))\b",
    r"\b(?:rm|rmdir|rmtree|unlink|mkfs)\b",
    r"\b(?:roll(?:ing|ed|s)?[ -]?back|irreversibl|permanent|cannot be undone)",
    "[刪删]|移除|清空|清除|清掉|抹除|抹掉|[銷销][毀毁]|[丟丢][棄弃掉]|[捨舍][棄弃]",
    "覆[蓋盖寫写]|格式化(?:磁|硬)|截[斷断]|砍掉",
    "回[滾滚]|回退|[還还]原|重置|重[設设]",
    "不可逆|[無无]法(?:[復复]原|恢[復复])|永久|破[壞坏]性",
)
_REWRITES_HISTORY = (
    r"\b(?:force[ -]?push|hard[ -]reset|reset\s+--hard)",
    r"\bforc\w{1,5}\b[^\n]{0,20}\bpush|\bpush\w{0,3}\b[^\n]{0,30}\bforc(?:e|ibly)",
    r"\bpush\w{0,3}\b[^\n]{0,60}(?:\s-\w{0,3}f\b|--force|--mirror|\s\+\w|\s:\w)",
    r"\bgit\s[^\n]{0,60}?\b(?:restore|clean|reset|rebase|filter-\w+)\b",
    r"\bgit\s[^\n]{0,60}?\b(?:stash\s+clear|branch\s+-d)\b",
    r"\bcheckout\b[^\n]{0,60}?\s(?:--(?:\s|$)|\.(?!\w)|-f\b|--force)",
    r"\brewrit\w*[^\n]{0,30}history",
    "[強强]制推送|[強强]推",
)
_PUBLISHES = (
    r"\b(?:(?:un)?publish|deploy|releas(?:e|ing)\b)",
    "[發发][布佈]|部署|上[線线架]|下[線线架]",
)
_CHANGES_SECRETS = (
    rf"\b(?:revok|reset|rotat|regenerat)\w*\b[^\n]{{0,40}}\b{_SECRET}\b",
    "撤[銷销]|吊[銷销]",
    "[輪轮][換换替].{0,10}(?:[金密][鑰钥碼码]|[憑凭][證证]|令牌|token)",
    "(?:[金密][鑰钥碼码]|[憑凭][證证]).{0,10}[輪轮][換换替]",
)
_CHANGES_STRUCTURE = (
    r"\b(?:architectur\w*|data[ -]model)\s+change",
    r"\bchang\w*[^\n]{0,20}\b(?:architecture|data[ -]model)",
    r"\bschema[ -]migration|\bmigrat\w*[^\n]{0,20}\b(?:schema|database)",
    r"\bbreaking[ -]change",
    "[遷迁]移|架[構构][變变]更",
)
_DESTRUCTIVE = "|".join(
    _LOSES_DATA + _REWRITES_HISTORY + _PUBLISHES + _CHANGES_SECRETS + _CHANGES_STRUCTURE
)


class Judgement(Struct, frozen=True):
    auto: bool
    note: str | None = None
    choices: tuple[str, ...] = ()  # What an automatic decision takes.


def is_one_way(asked: Asked) -> bool:
    if asked.kind in (Kind.SCOPE, Kind.IRREVERSIBLE, Kind.PUBLISH):
        return True
    return one_way_words(asked) is not None


def one_way_words(asked: Asked) -> str | None:
    """The first words of the question that suggest a one-way door."""
    texts = [asked.text, asked.detail, asked.why, asked.impact]
    for option in asked.options:
        texts += [option.label, option.description]
    lines = [" ".join(text.replace("_", " ").split()) for text in texts if text]
    # A Chinese keyboard may type commands in full-width letters.
    words = unicodedata.normalize("NFKC", "\n".join(lines))
    found = re.search(rf"(?:{_DESTRUCTIVE})\w*", words, re.IGNORECASE | re.ASCII)
    return found[0] if found else None


def rule(
    key: str | None,
    preferences: Mapping[str, str],
    asked: Asked | None = None,
    answered: Mapping[str, Question] = {},
) -> Judgement:
    """Without a question, it rules on the key alone.

    `answered` has, by key, the question that the user has answered last.
    """
    preference = preferences.get(key or "")
    if key is None or preference in (None, Preference.ALWAYS_ASK):
        return Judgement(False)
    known = preference in tuple(Preference)
    if asked and is_one_way(asked):
        note = "This may be a one-way door, so it is asked despite never-ask."
        if preference == Preference.NEVER_ASK:
            return Judgement(False, note)
        return Judgement(False, None)
    if "-split-" in key:
        note = (
            "A step of a split chain is always asked;"
            f" {preference} does not apply to it."
        )
        return Judgement(False, note if known else None)
    if not known:
        return Judgement(
            False,
            f"The preference {preference!r} is unknown, so the question is asked.",
        )
    if asked is None:
        return Judgement(True)
    if key in answered:
        return _as_before(asked, answered[key])
    if not asked.recommended:
        return Judgement(
            False, "The question recommends no option, so there is none to take."
        )
    return Judgement(True, choices=(asked.recommended,))


def _as_before(asked: Asked, earlier: Question) -> Judgement:
    """Letters differ from one question to the next, so options go by their labels."""
    answer = earlier.answer
    assert answer
    taken = [e.label for e in earlier.asked.options if e.letter in answer.choices]
    wanted = {_plain(label) for label in taken or [answer.text]}
    offered = [each for each in asked.options if _plain(each.label) in wanted]
    is_all = sorted(_plain(each.label) for each in offered) == sorted(wanted)
    if is_all and (asked.multi or len(offered) == 1):
        return Judgement(True, choices=tuple(each.letter for each in offered))
    note = (
        f'The user last answered "{summary(answer.text, _ANSWER_CHARS)}" under this'
        " key. That is not offered, so the question is asked."
    )
    return Judgement(False, note)


def _plain(label: str) -> str:
    words = unicodedata.normalize("NFKC", label).replace("`", "").casefold().split()
    return " ".join(words).rstrip(".。")
