"""Text that stands where a question or an answer would, and is neither."""

from ticketd.protocol.patterns import lazy

_SLOT = lazy(r"<(?!br>)[^<>]*>|＜[^＜＞]*＞|\{\{[^{}]*\}\}")
_STRUCK_OUT = lazy(r"~~[^~]+~~")
_WORD = lazy(
    r"(?i)tb[dac]|to ?do|fixme|xxx+|pending|placeholder|unanswered|waiting"
    r"|no answer(?: yet)?|not (?:yet )?answered(?: yet)?|(?:none|nothing|not) yet|timed"
    r" out|no reply(?: yet)?"
    r"|(?:awaiting|waiting for|pending) (?:an |the"
    r" )?(?:answer|tower|user|decision|reply)"
    r"|to be (?:filled(?: in)?|decided|determined|answered|confirmed)|(?:your |the"
    r" )?(?:answer|question)(?: goes)? here"
    r"|(?:等|尚)?待(?:塔台|使用者)?(?:填寫?|填入|定|補充?|答覆?|回覆|決定?|決策|確認)中?|等待(?:中|塔台|使用者)?|逾時(?:未答)?"
    r"|(?:尚未|未|沒有)(?:答覆?|回覆|決定|定|填寫?)|(?:由|請)?"
    r" ?(?:塔台|worker|使用者)? ?填寫"
)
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
        or bool(_WORD.fullmatch(core))
    )
