"""Types a fixed line into an agent's tmux pane, if the keys would reach its prompt."""

import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import PurePath

from ticketd.store import lock
from ticketd.store.home import Home

_SECONDS = 5
_TURN_SECONDS = 30
# An agent's input box takes an Enter that follows a burst of keys for a line break.
_ENTER_PAUSE = 0.35
_SHELL = re.compile(
    r"-?(?:r?bash|a?sh|dash|zsh|fish|[mo]?ksh|t?csh|yash|nu|pwsh|elvish|xonsh|busybox)[\d.-]*"
)
_RELAYS = {
    "ssh",
    "mosh-client",
    "telnet",
    "su",
    "sudo",
    "doas",
    "login",
    "script",
    "tmux",
    "screen",
    "zellij",
}
_RELAYS |= {"docker", "podman", "kubectl"}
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
    pass


def send(home: Home, target: str, line: str, socket: str | None = None) -> str | None:
    """Why the line was not typed. It must be a `Notification`'s text: tmux reads some other text as commands."""
    tmux = _command(home, socket)
    try:
        # Two lines typed at once would run together.
        if (turn := lock.acquire(home.state_dir / "tmux.lock", _TURN_SECONDS)) is None:
            raise _Unfit("is busy with other notifications")
        with turn:
            facts, screen = _inspect(tmux, target)
            _require_empty_prompt(
                screen, int(facts["cursor_x"]), int(facts["cursor_y"])
            )
            pane = facts["pane_id"]
            _run(*tmux, "send-keys", "-t", pane, "-l", "--", line)
            time.sleep(_ENTER_PAUSE)
            _inspect(tmux, pane)  # The agent may have exited meanwhile.
            _run(*tmux, "send-keys", "-t", pane, "Enter")
    except _Unfit as why:
        return f"tmux pane {target} {why}"
    except OSError as error:
        return (
            f"tmux pane {target} cannot be typed into: {error.filename}:"
            f" {error.strerror}"
        )
    return None


def problem(home: Home, target: str) -> str | None:
    """Why the pane is no route to the Tower just now. Types nothing."""
    try:
        _inspect(_command(home), target)
    except _Unfit as why:
        return f"tmux pane {target} {why}"
    return None


def _command(home: Home, socket: str | None = None) -> list[str]:
    socket = socket or home.settings.text("tmuxSocket")
    return ["tmux", "-u", *(["-S", os.path.expanduser(socket)] if socket else [])]


def _run(*arguments: str) -> str:
    try:
        done = subprocess.run(
            arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise _Unfit(f"cannot be reached: {arguments[0]} does not answer") from None
    except OSError as error:
        raise _Unfit(
            f"cannot be reached: {arguments[0]} could not be run: {error.strerror}"
        ) from None
    if done.returncode:
        raise _Unfit(
            f"cannot be reached: {done.stderr.decode(errors='replace').strip()}"
        )
    return done.stdout.decode(errors="replace")


def _inspect(tmux: list[str], target: str) -> tuple[dict[str, str], list[str]]:
    """The pane's facts and its screen, if a program other than a shell would get the keys."""
    # Unlike display-message, capture-pane fails for a pane that is not there.
    asked = "|".join(f"#{{{name}}}" for name in _FACTS)
    said = _run(
        *tmux,
        "capture-pane",
        "-p",
        "-t",
        target,
        ";",
        "display-message",
        "-p",
        "-t",
        target,
        asked,
    )
    *screen, last = said.removesuffix("\n").split("\n")
    facts = dict(zip(_FACTS, last.split("|", len(_FACTS) - 1), strict=False))
    for name, why in _STATES.items():
        if facts[name] not in ("", "0"):
            raise _Unfit(why)
    command = facts["pane_current_command"]
    for program in (
        _behind_shell(int(facts["pane_pid"]))
        if _SHELL.fullmatch(command)
        else [command]
    ):
        if program in _RELAYS:
            raise _Unfit(f"runs {program}, which may lead to a shell")
    return facts, screen


def _behind_shell(pane_pid: int) -> list[str]:
    """What a wrapper script runs in the foreground. tmux names only the script's shell."""
    import psutil

    group = int(_run("ps", "-o", "tpgid=", "-p", str(pane_pid)))
    programs = []
    with suppress(psutil.Error):
        leader = psutil.Process(group)
        scripted = any(not word.startswith("-") for word in leader.cmdline()[1:])
        for child in leader.children(recursive=True) if scripted else ():
            with suppress(psutil.Error, OSError):
                if os.getpgid(child.pid) == group:
                    programs += [PurePath(word).name for word in child.cmdline()[:1]]
    if not (programs := [each for each in programs if not _SHELL.fullmatch(each)]):
        raise _Unfit("is a shell")
    return programs[:1]


def _require_empty_prompt(screen: list[str], column: int, row: int) -> None:
    """In a menu, an ID's digits and Enter would choose. After a draft, Enter would send the draft."""
    line = "".join(screen[row : row + 1])
    # With the cursor at an empty prompt, a numbered list is only part of the conversation.
    at_prompt = _PROMPT.fullmatch(line[:column]) and not _MENU_ITEM.match(line)
    if (
        not at_prompt
        and any(map(_MENU.match, screen))
        and sum(bool(_MENU_ITEM.match(each)) for each in screen) > 1
    ):
        raise _Unfit("shows a menu")
    if _DRAFT.match(line[:column]):
        raise _Unfit("has unsent text or a question at its prompt")
