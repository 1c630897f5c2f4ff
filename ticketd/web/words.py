"""The page's languages, and its phrases in each."""

import re
import tomllib
from functools import cache
from pathlib import Path

from starlette.requests import Request

from ticketd.protocol.model import Answer

# In the order of the columns in words.toml.
LANGUAGES = {"en": "English", "zh-TW": "繁體中文", "zh-CN": "简体中文", "ja": "日本語"}
_BY_TAG = {"zh-TW": r"zh-(tw|hk|mo|hant)", "zh-CN": "zh", "ja": "ja", "en": "en"}


@cache
def phrases(language: str) -> dict[str, str]:
    table = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
    return {name: row[list(LANGUAGES).index(language)] for name, row in table.items()}


def why(reason: str, language: str) -> str:
    """Translates ticketd's English reason for a stall, as far as it is a known one.

    Reasons are recorded in English. What follows a colon may be a program's output.
    """
    if language == "en":
        return reason
    for name, pattern in _reasons().items():
        if found := pattern.fullmatch(reason):
            *blanks, rest = found.groups()
            known = phrases(language)[name]
            known = known.format(*(why(each, language) for each in blanks))
            return f"{known}：{why(rest, language)}" if rest else known
    return reason


@cache
def _reasons() -> dict[str, re.Pattern[str]]:
    """Each has a group for each blank, and a last one for what follows a colon."""
    patterns = {}
    for name, phrase in phrases("en").items():
        if name.startswith("why-"):
            fixed = re.split(r"\{\d\}", phrase)
            pattern = "(.+?)".join(map(re.escape, fixed))
            patterns[name] = re.compile(f"{pattern}(?:: (.+))?")
    return patterns


def decider(answer: Answer) -> str:
    """The name of the phrase that says who gave this answer."""
    if answer.relayed:
        return "by-relayed"
    return f"by-{answer.by or 'unknown'}"


def language_of(request: Request) -> str:
    """The user's choice, else the browser's first that the page has, else English."""
    chosen = request.cookies.get("ticketd-language", "")
    accepted = request.headers.get("accept-language", "").split(",")
    for tag in (chosen, *accepted):
        for language, form in _BY_TAG.items():
            if re.match(rf"(?i)\s*{form}\b", tag):
                return language
    return "en"
