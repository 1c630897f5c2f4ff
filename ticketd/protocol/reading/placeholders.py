"""Text that stands in the file where a question or an answer would, and is neither.

An answer that someone sends through a door is meant, whatever it says. If it looks like
a placeholder, it is written as a quote, which these tests never see.
"""

import re

_SLOT = re.compile(r"<(?!br>)[^<>]*>|＜[^＜＞]*＞|\{\{[^{}]*\}\}")
_STRUCK_OUT = re.compile(r"~~[^~]+~~")
_PHRASES = (
    r"tb[dac]|to ?do|fixme|xxx+|pending|placeholder|unanswered|waiting|timed out",
    r"no (?:answer|reply)(?: yet)?",
    r"not (?:yet )?answered(?: yet)?",
    r"(?:none|nothing|not) yet",
    r"(?:awaiting|waiting for|pending) (?:an |the )?"
    r"(?:answer|tower|user|decision|reply)",
    r"to be (?:filled(?: in)?|decided|determined|answered|confirmed)",
    r"(?:your |the )?(?:answer|question)(?: goes)? here",
    r"(?:等|尚)?待(?:塔台|使用者)?(?:填寫?|填入|定|補充?|答覆?|回覆|決定?|決策|確認)中?",
    r"等待(?:中|塔台|使用者)?",
    r"逾時(?:未答)?",
    r"(?:尚未|未|沒有)(?:答覆?|回覆|決定|定|填寫?)",
    r"(?:由|請)? ?(?:塔台|worker|使用者)? ?填寫",
)
_PHRASE = re.compile("|".join(_PHRASES), re.IGNORECASE)
_PUNCTUATION = (
    " \t\n\u3000\xa0\u200b\u200c\u200d\u2060\ufeff.,;:!?*_`~-—–…。，；：！？、"
    "()（）[]【】「」/"
)


def is_template(text: str) -> bool:
    """Nothing but slots, such as `<decision>——<reason>`."""
    return bool(_SLOT.search(text)) and not _SLOT.sub("", text).strip(_PUNCTUATION)


def is_placeholder(text: str) -> bool:
    core = text.replace("&nbsp;", " ").strip(_PUNCTUATION)
    return (
        not core
        or bool(_STRUCK_OUT.fullmatch(text.strip()))
        or is_template(text)
        or bool(_PHRASE.fullmatch(core))
    )
