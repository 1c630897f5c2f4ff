"""The team's values, from `_tower-config.yaml` and Control Tower's global config."""

import re
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ticketd.protocol import limits
from ticketd.protocol.reading import header
from ticketd.protocol.vocabulary import EN, ZH

if TYPE_CHECKING:
    from ticketd.protocol.model import Order

FILE = "_tower-config.yaml"
DEFAULT_TIMEOUT = 30


class Config(Struct, frozen=True):
    language: str = EN
    timeout: int = DEFAULT_TIMEOUT
    max_retries: int = 3
    research_questions: int = 3
    prefix: str = ""
    rules_off: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def values_of(data: bytes) -> dict[str, Any]:
    """Real files have their keys at the top, under `control-tower:`, or both."""
    values = header.load_file(data).values
    nested = values.get("control-tower")
    if isinstance(nested, dict):
        values |= nested
    return {
        key.lower().replace("-", "_"): value
        for key, value in values.items()
        if value != ""
    }


def whole_number(value: object, low: int, high: int) -> int | None:
    if not isinstance(value, str) or not re.fullmatch(r"\d{1,9}", value.strip()):
        return None
    if low <= int(value) <= high:
        return int(value)
    return None


def parse(team: dict[str, Any], machine: dict[str, Any], language: str) -> Config:
    """An invalid value gives a warning and the default, not the machine's value."""
    values = {**machine, **team}
    warnings = []

    def number(key: str, low: int, high: int, default: int) -> int:
        found = whole_number(values.get(key, str(default)), low, high)
        if found is None:
            warnings.append(
                f"{key} must be a whole number from {low} to {high}; using {default}."
            )
            return default
        return found

    chosen = str(team.get("language", language)).lower().replace("_", "-")
    dialect = {"en": EN, "zh": ZH}.get(chosen.partition("-")[0])
    if dialect is None:
        warnings.append(f"language must be {EN} or {ZH}; using {language}.")
    prefix = str(team.get("project_prefix", "")).upper().rstrip("-")
    if prefix and not re.fullmatch("[A-Z]{2,4}", prefix):
        warnings.append("project-prefix must be 2 to 4 letters; using none.")
        prefix = ""
    return Config(
        language=dialect or language,
        timeout=number(
            "worker_question_timeout", 0, limits.TIMEOUT_MINUTES, DEFAULT_TIMEOUT
        ),
        max_retries=number("yolo_max_retries", 0, 10, 3),
        research_questions=number("research_max_questions", 1, 5, 3),
        prefix=prefix,
        rules_off=_words(team.get("lint_disable", [])),
        warnings=tuple(warnings),
    )


def _words(value: object) -> tuple[str, ...]:
    """The words of a list, or of a line with any separators."""
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return tuple(re.findall(r"[\w-]+", str(value)))


def timeout_minutes(written: str | None, config: Config) -> int:
    """The timeout in force, given what the order's frontmatter says."""
    if written is None:
        return config.timeout
    found = whole_number(written, 0, limits.TIMEOUT_MINUTES)
    if found is None:
        return DEFAULT_TIMEOUT
    return found


def warnings_for(order: "Order", config: Config) -> list[str]:
    warnings = list(config.warnings)
    if order.timeout and whole_number(order.timeout, 0, limits.TIMEOUT_MINUTES) is None:
        warnings.append(
            f"{order.id}: worker_question_timeout must be from 0"
            f" to {limits.TIMEOUT_MINUTES}; using {DEFAULT_TIMEOUT}."
        )
    return warnings
