"""The page's languages, and its phrases in each."""

import re
import tomllib
from functools import cache
from pathlib import Path

from starlette.requests import Request

# In the order of the columns in words.toml.
LANGUAGES = {"en": "English", "zh-TW": "繁體中文", "zh-CN": "简体中文", "ja": "日本語"}
_BY_TAG = {"zh-TW": r"zh-(tw|hk|mo|hant)", "zh-CN": "zh", "ja": "ja", "en": "en"}


@cache
def phrases(language: str) -> dict[str, str]:
    table = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
    return {name: row[list(LANGUAGES).index(language)] for name, row in table.items()}


def language_of(request: Request) -> str:
    """The user's choice, else the browser's first language that the page has, else English."""
    tags = [
        request.cookies.get("ticketd-language", ""),
        *request.headers.get("accept-language", "").split(","),
    ]
    found = (
        name
        for tag in tags
        for name, form in _BY_TAG.items()
        if re.match(rf"(?i)\s*{form}\b", tag)
    )
    return next(found, "en")
