"""Types a fixed line into an agent's tmux pane, if the keys would reach its prompt."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import PurePath

from ticketd.store import lock
from ticketd.store.home.home import Home

_SECONDS = 5
_TURN_SECONDS = 30
# An agent's input box takes an Enter that follows a burst of keys for a line break.
_ENTER_PAUSE = 0.35
_SHELL = re.compile(
    r"-?(?:r?bash|a?sh|dash|zsh|fish|[mo]?ksh|t?csh|yash|nu|pwsh|elvish|xonsh|busybox)"
    r"[\d.-]*"
)
# Programs that pass keys on to something that cannot be seen from here.
_RELAYS = {
    *("ssh", "mosh-client", "telnet"),
    *("su", "sudo", "doas", "login", "script"),
    *("tmux", "screen", "zellij"),
    *("docker", "podman", "kubectl"),
}
_STATES = {
    "pane_dead": "has exited",
    "pane_in_mode": "is in copy mode",
    "pane_input_off": "takes no input",
    "pane_synchronized": "passes its keys on to other panes",
}
_FACTS = (
    *_STATES,
    "pane_id",
    "pane_pid",
    "cursor_x",
    "cursor_y",
    "pane_current_command",
)
_MENU = re.compile(r"[\s│]*[❯›●>]\s+\d+\.\s")
_MENU_ITEM = re.compile(r"[\s│❯›●>]*\d+\.\s")
_PROMPT = re.compile(r"[\s│]*[❯›>]\s*")
_DRAFT = re.compile(r"[\s│]*[❯›>]\s+\S|.*[\[(]y(?:es)?/no?[\])]", re.I)


class _Unfit(Exception):
    """Why a pane must not be typed into, as the rest of a sentence about it."""


def send(home: Home, target: str, line: str, socket: str | None = None) -> str | None:
    """Types the line, and returns None. Otherwise it returns why it could not.

    The line must be one of the fixed notices: tmux reads some other text as commands.
    """
    try:
        # Two lines typed at once would run together.
        turn = lock.acquire(home.lock_path("tmux"), _TURN_SECONDS)
        if turn is None:
            raise _Unfit("is busy with other notifications")
        with turn:
            _type(_command(home, socket), target, line)
    except _Unfit as why:
        return f"tmux pane {target} {why}"
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}"
        return f"tmux pane {target} cannot be typed into: {cause}"
    return None


def _type(tmux: list[str], target: str, line: str) -> None:
    facts, screen = _inspect(tmux, target)
    _require_empty_prompt(screen, int(facts["cursor_x"]), int(facts["cursor_y"]))
    pane = facts["pane_id"]
    _run(*tmux, "send-keys", "-t", pane, "-l", "--", line)
    time.sleep(_ENTER_PAUSE)
    _inspect(tmux, pane)  # The agent may have exited meanwhile.
    _run(*tmux, "send-keys", "-t", pane, "Enter")


def problem(home: Home, target: str) -> str | None:
    """Why the pane is no route to the Tower just now. Types nothing."""
    try:
        _inspect(_command(home), target)
    except _Unfit as why:
        return f"tmux pane {target} {why}"
    return None


def _command(home: Home, socket: str | None = None) -> list[str]:
    socket = socket or home.settings.text("tmuxSocket")
    if socket:
        return ["tmux", "-u", "-S", os.path.expanduser(socket)]
    return ["tmux", "-u"]


def _run(*arguments: str) -> str:
    try:
        done = subprocess.run(
            arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise _Unfit(f"cannot be reached: {arguments[0]} does not answer") from None
    except OSError as error:
        cause = f"{arguments[0]} could not be run: {error.strerror}"
        raise _Unfit(f"cannot be reached: {cause}") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise _Unfit(f"cannot be reached: {cause}")
    return done.stdout.decode(errors="replace")


def _inspect(tmux: list[str], target: str) -> tuple[dict[str, str], list[str]]:
    """The pane's facts and its screen. Raises if a shell might get the keys."""
    # Unlike display-message, capture-pane fails for a pane that is not there.
    template = "|".join(f"#{{{name}}}" for name in _FACTS)
    capture = ("capture-pane", "-p", "-t", target)
    display = ("display-message", "-p", "-t", target, template)
    said = _run(*tmux, *capture, ";", *display)
    *screen, last = said.removesuffix("\n").split("\n")
    facts = dict(zip(_FACTS, last.split("|", len(_FACTS) - 1), strict=False))
    for name, why in _STATES.items():
        if facts[name] not in ("", "0"):
            raise _Unfit(why)
    program = facts["pane_current_command"]
    if _SHELL.fullmatch(program):
        program = _behind_shell(int(facts["pane_pid"]))
    if program in _RELAYS:
        raise _Unfit(f"runs {program}, which may lead to a shell")
    return facts, screen


def _behind_shell(pane_pid: int) -> str:
    """What a wrapper script runs in the foreground. tmux names only its shell."""
    group = int(_run("ps", "-o", "tpgid=", "-p", str(pane_pid)))
    for program in _run_by_script(group):
        if not _SHELL.fullmatch(program):
            return program
    raise _Unfit("is a shell")


def _run_by_script(group: int) -> list[str]:
    """The programs in a process group, if the group's leader runs a script."""
    import psutil

    if sys.platform == "win32":
        return []
    try:
        leader = psutil.Process(group)
        if all(word.startswith("-") for word in leader.cmdline()[1:]):
            return []
        children = leader.children(recursive=True)
    except psutil.Error:
        return []
    programs = []
    for child in children:
        with suppress(psutil.Error, OSError):
            if os.getpgid(child.pid) == group:
                programs += [PurePath(word).name for word in child.cmdline()[:1]]
    return programs


def _require_empty_prompt(screen: list[str], column: int, row: int) -> None:
    """In a menu, an ID's digits and Enter would choose. Enter would send a draft."""
    line = "".join(screen[row : row + 1])
    before_cursor = line[:column]
    # At an empty prompt, a numbered list is only a part of the conversation.
    at_prompt = _PROMPT.fullmatch(before_cursor) and not _MENU_ITEM.match(line)
    if not at_prompt and _has_menu(screen):
        raise _Unfit("shows a menu")
    if _DRAFT.match(before_cursor):
        raise _Unfit("has unsent text or a question at its prompt")


def _has_menu(screen: list[str]) -> bool:
    items = [line for line in screen if _MENU_ITEM.match(line)]
    return len(items) > 1 and any(map(_MENU.match, screen))
