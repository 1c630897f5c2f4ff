"""Reads the user's own command line, so that a driver adds only what it lacks."""

from collections.abc import Collection, Sequence
from pathlib import PureWindowsPath


def program_name(program: str) -> str:
    """`claude`, for `/usr/bin/claude` and for `C:\\npm\\Claude.cmd`."""
    name = PureWindowsPath(program).name.lower()
    return name.removesuffix(".exe").removesuffix(".cmd")


def flags(names: str) -> tuple[str, ...]:
    return tuple(names.split())


def has_flag(words: Sequence[str], *flags: str) -> bool:
    return any(word.partition("=")[0] in flags for word in words)


def values_of(words: Sequence[str], *flags: str) -> list[str]:
    found = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, attached = word.partition("=")
        if flag in flags:
            found.append(attached if equals else following)
    return found


def value_of(words: Sequence[str], *flags: str) -> str | None:
    """The value of the last of these flags."""
    return next(reversed(values_of(words, *flags)), None)


def without(words: Sequence[str], *flags: str) -> list[str]:
    """Leaves out these flags, each with its one value."""
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if before not in flags and not has_flag([word], *flags)
    ]


def split_off(words: Sequence[str], flag: str) -> tuple[list[str], list[str]]:
    """The values of a flag that takes many, and the words without it and them."""
    values: list[str] = []
    rest: list[str] = []
    is_value = False
    for word in words:
        name, equals, attached = word.partition("=")
        if name == flag:
            values += [attached] if equals else []
            is_value = True
        else:
            is_value = is_value and not word.startswith("-")
            (values if is_value else rest).append(word)
    return values, rest


def positionals(
    words: Sequence[str], switches: Collection[str], lists: Collection[str]
) -> list[str]:
    """The words that are neither a flag nor a flag's value: a subcommand or a prompt.

    `switches` take no value and `lists` take many. Any other flag takes one.
    """
    found: list[str] = []
    open_flag = None
    for index, word in enumerate(words):
        if word == "--":
            return [*found, *words[index + 1 :]]
        if word.startswith("-"):
            complete = word in switches or "=" in word
            open_flag = None if complete else word
        elif open_flag is None:
            found.append(word)
        elif open_flag not in lists:
            open_flag = None
    return found
