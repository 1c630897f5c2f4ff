"""Every word of both dialects. All spellings are read, and the first is written."""

import re
from functools import cache

EN = "en"
ZH = "zh-TW"
LANGUAGES = (EN, ZH)

_WORDS: dict[str, tuple[str, str]] = {
    # Headings
    "report": ("Report", "回報區|工單回報區"),
    "questions": ("Questions for the Tower", "待塔台決策"),
    "renew": ("Tower addendum", "塔台補充"),
    "log": ("Interaction log", "互動紀錄|互動記錄"),
    "history": ("ticketd log", "ticketd 紀錄"),
    "chain": ("Chain", "分鏈"),
    # Metadata in the body
    "status": ("Status", "狀態"),
    "renew_count": ("Renew count", "Renew 次數"),
    # A question's fields
    "asked_at": ("Asked|Asked at", "提問時間"),
    "deadline": ("Deadline", "答覆期限"),
    "options": ("Options", "選項"),
    "multi": ("Multiple choice", "複選"),
    "recommended": ("Recommended|Recommendation", "Worker 建議|建議|建議與理由"),
    "why": ("Why|Reason", "理由|建議理由"),
    "impact": ("Impact", "影響範圍|影響"),
    "blocking": (
        "Blocking",
        "阻塞|是否阻塞|是否阻塞後續步驟|是否阻塞後續|是否阻擋後續步驟|是否阻擋後續|是否阻擋|阻擋",
    ),
    "detail": ("Detail|Details", "說明"),
    "kind": ("Kind", "類別"),
    "key": ("Key", "識別鍵"),
    "step": ("Step", "分鏈步驟"),
    "about": ("Decides", "決定項目"),
    "round": ("Round", "訪談輪次"),
    "branch": ("Round name", "輪次名稱"),
    "name": ("Answer id", "答覆代號"),
    "header": ("Header", "題目標籤"),
    "placeholder": ("Input hint", "輸入提示"),
    "max_length": ("Max length", "字數上限"),
    "channel": ("Channel", "通道"),
    # A chain's fields
    "topic": ("Topic", "主題"),
    "item": ("Item", "項目"),
    "needs": ("Needs", "依賴"),
    "conflicts": ("Conflicts with", "衝突"),
    # Records that name a question
    "answer": ("Answer", "塔台答覆"),
    "revision": ("Revised", "答覆修訂"),
    "escalation": ("Escalated", "轉問使用者"),
    "assumption": ("Assumed", "暫定假設"),
    "withdrawal": ("Withdrawn", "撤回"),
    "extension": ("Extended", "延長期限"),
    "note": ("Note", "附註"),
    "resumption": ("Resumed", "繼續分鏈"),
    # Records about the order
    "event": ("Event", "事件"),
    "message": ("Message", "訊息"),
    "delivery": ("Delivered", "已送達"),
    "own-report": ("Report", "回報"),
    # Values
    "file": ("file", "工單"),
    "other": ("Other", "其他|其它"),
    "yes": ("yes|true", "是"),
    "no": ("no|false", "否"),
    "quoted": ("as quoted below", "見下方引文"),
    "because": ("because", "因為"),
    "relayed": ("relayed", "塔台轉達"),
    "bulk": ("in bulk", "整批確認"),
    "worker": ("worker", "Worker"),
    "reviewer": ("reviewer", "審查者"),
    "tower": ("tower", "塔台代決|塔台"),
    "user": ("user", "使用者決定|使用者"),
    "auto": ("auto", "自動採用"),
    # Notifications
    "notify-question": ("question", "提問"),
    "notify-help": ("needs help", "需要協助"),
    "notify-done": ("done", "完成"),
    "notify-partial": ("partly done", "部分完成"),
    # Renew
    "renewed": ("Renewed", "時間"),
    "instruction": ("Instruction", "新指示"),
    # The causes of a fallback
    "timeout": ("no answer to {} by the deadline", "{} 逾時未答，走備援"),
    "no-wait": (
        "the timeout is 0, so {} is left for a Renew",
        "等待上限為 0，{} 留待 Renew",
    ),
    "wake-failed": (
        "the Tower could not be woken for {}",
        "{} 的提問通知送不出去，走備援",
    ),
    "lapsed": ("nobody was waiting for {} any more", "{} 已無人等待，走備援"),
    # Punctuation
    ":": (": ", "："),
    ",": (", ", "，"),
    ";": ("; ", "；"),
    "(": (" (", "（"),
    ")": (")", "）"),
    "dash": (" — ", "——"),
}

COLON = "[:：]"
REF = r"[QqＱ][-‐‑–－]?(\d{1,9})(?!\d)"
REVISION = r"(?:\s?[#＃](\d{1,9}))?"


def word(name: str, language: str) -> str:
    return spellings(name, language)[0]


def spellings(name: str, language: str) -> list[str]:
    return _WORDS[name][language == ZH].split("|")


@cache
def pattern(name: str, *languages: str) -> str:
    """A regular expression for every spelling of a word, in any letter case."""
    found = [
        spelling
        for language in languages or LANGUAGES
        for spelling in spellings(name, language)
    ]
    longest_first = sorted(found, key=len, reverse=True)
    return (
        "(?i:"
        + "|".join(re.escape(each).replace(r"\ ", r"\s?") for each in longest_first)
        + ")"
    )


def may_occur(name: str, text: str) -> bool:
    """False only if `pattern` finds nothing. It takes a tenth of the time to say so."""
    folded = text.casefold()
    return any(
        all(part in folded for part in spelling.casefold().split())
        for language in LANGUAGES
        for spelling in spellings(name, language)
    )


def fold(label: str) -> str:
    return "".join(label.casefold().split())


def index(*names: str) -> dict[str, str]:
    """Maps each folded spelling of these words to the word's name."""
    return {
        fold(each): name
        for name in names
        for language in LANGUAGES
        for each in spellings(name, language)
    }


def notification(order_id: str, event: str, language: str) -> str:
    """The fixed line that wakes a Tower. `event` is question, help, done or partial."""
    return f"{order_id} {word(f'notify-{event}', language)}"
