"""Whether this repository's git, hooks, daemon and wake-up routes would work."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import asdict

from ticketd import __version__
from ticketd.channel import client, notices, phone_outbox, tmux, tower_routes
from ticketd.confinement import sandbox
from ticketd.errors import TicketdError
from ticketd.install import git_hooks, placing
from ticketd.install.hookfile import SCRIPTS
from ticketd.ops import daemon, remote
from ticketd.protocol.views import Json
from ticketd.store import phone_account
from ticketd.store.git import installation
from ticketd.store.home.home import Home
from ticketd.store.listing import problems
from ticketd.store.orders import Listing
from ticketd.store.writing import repair
from ticketd.system import processes


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class Check(Struct, frozen=True):
    subject: str
    verdict: Health
    message: str
    fix: str | None = None

    def to_json(self) -> Json:
        return asdict(self)


def repository(home: Home) -> Iterator[Check]:
    for subject, examine, well in _EXAMINATIONS:
        try:
            found = [Check(subject, *each) for each in examine(home)]
        except TicketdError as error:
            fix = error.hint or "Mend that, and run doctor again."
            found = [Check(subject, Health.ERROR, error.message, fix)]
        yield from found or [Check(subject, Health.OK, well)]


Findings = Iterator[tuple[Health, str, str | None]]


def _commits(home: Home) -> Findings:
    checkout = home.main
    installation.require_version()
    installation.require_identity(checkout.root)
    if not os.access(checkout.git_dir, os.W_OK):
        yield (
            Health.ERROR,
            f"{checkout.git_dir} is read-only here.",
            "In an agent's sandbox, use ticketd's MCP tools.",
        )
    if operation := checkout.operation():
        yield (
            Health.ERROR,
            f"A {operation} is under way, so nothing can be written.",
            "Finish or abort it.",
        )
    if (lock := checkout.git_dir / "index.lock").exists():
        yield (
            Health.WARNING,
            f"{lock} exists, and holds every commit up.",
            "If no git is running, delete it.",
        )


def _orders(home: Home) -> Findings:
    for warning in home.settings.warnings:
        problem, _, command = warning.rpartition(" Run: ")
        yield Health.ERROR, problem, f"Run: {command}"
    for warning in home.main.config.warnings:
        yield Health.WARNING, warning, f"Edit {home.main.folder}/_tower-config.yaml"
    for warning in remote.refresh(home, now=True):
        yield Health.WARNING, warning, "Run: ticketd remote status"
    for warning in placing.unread_orders(home):
        yield Health.WARNING, warning, ""
    rows = Listing(home).rows()
    for order_id, count in Counter(row.id for row in rows).items():
        if count > 1:
            shared = f"{count} files have the ID {order_id}."
            yield Health.WARNING, shared, "Run: ticketd lint"
    for each in repair.bring_back(home, None, dry_run=True):
        deleted = f"{each.file.relative} is deleted with its questions."
        yield Health.WARNING, deleted, f"Run: ticketd repair {each.file.id}"
    for warning in problems(rows):
        fix = "repair" if "ticketd repair" in warning else "lint"
        yield Health.WARNING, warning, f"Run: ticketd {fix}"


def _git_hooks(home: Home) -> Findings:
    found = git_hooks.status(home)
    has_scripts = (home.common_dir / SCRIPTS).is_dir()
    installed = has_scripts or any(each.installed for each in found)
    # Questions and answers do without hooks, so never installing them is no error.
    verdict = Health.ERROR if installed else Health.WARNING
    for fault in dict.fromkeys(each.fault for each in found if each.fault):
        affected = ", ".join(each.name for each in found if each.fault == fault)
        yield verdict, f"{affected}: {fault.cause}", fault.fix
    if lfs_fault := git_hooks.lfs_fault(home):
        yield Health.ERROR, f"pre-push: {lfs_fault.cause}", lfs_fault.fix
    if not any(each.fault for each in found) and git_hooks.runs_lfs(home):
        yield (
            Health.OK,
            "Git runs them, and they run Git LFS.",
            'If git lfs install stops at "Hook already exists", run:'
            " git lfs install --skip-repo",
        )


def _daemon(home: Home) -> Findings:
    status = daemon.status(home)
    if status["stuck"]:
        yield (
            Health.ERROR,
            f"It (pid {status['pid']}) holds the lock but does not answer.",
            client.RESTART,
        )
    elif not status["running"]:
        yield (
            Health.WARNING,
            "It is not running, so answers come through the file.",
            "Run: ticketd daemon start",
        )
    elif link := client.connect(home):
        with link:
            try:
                link.call("status")
            except client.Lost as cause:
                yield Health.ERROR, str(cause), client.RESTART
        if link.warnings:
            yield (
                Health.ERROR,
                f"It is another version than this ticketd, {__version__}.",
                client.RESTART,
            )


def _wake_command(home: Home, command: str) -> Findings:
    fix = "Run: git config ticketd.wake 'PROGRAM ARGUMENTS'"
    try:
        program = next(iter(processes.split(command)), "")
    except ValueError as error:
        yield Health.ERROR, f"ticketd.wake cannot be split into words: {error}.", fix
        return
    path = home.main.root / program if os.path.dirname(program) else program
    if not shutil.which(path):
        message = f"ticketd.wake runs {program}, which cannot be found or run."
        yield Health.ERROR, message, fix


def _wake_up(home: Home) -> Findings:
    if command := home.settings.text("wake"):
        yield from _wake_command(home, command)
    pane = home.settings.text("tmuxPane")
    if pane and (problem := tmux.problem(home, pane)):
        fix = (
            'In the Tower\'s pane, run: git config ticketd.tmuxPane "$TMUX_PANE" &&'
            " ticketd run --tower -- AGENT"
        )
        yield Health.ERROR, f"{problem}.", fix
    if not tower_routes.has_tower(home):
        fix = (
            "To have one, run: ticketd run --tower -- AGENT, and set ticketd.tmuxPane"
            " or ticketd.wake"
        )
        yield (
            Health.WARNING,
            "No route is set and no Tower is listening, so questions come to you.",
            fix,
        )


def _notices(home: Home) -> Findings:
    urls = home.settings.texts("notifyUrl")
    fix = "Run: git config --replace-all ticketd.notifyUrl APPRISE_URL"
    for problem, remedy in phone_outbox.faults(home):
        yield Health.WARNING, problem, remedy
    if not urls and phone_account.read(home):
        return
    if not urls:
        yield (
            Health.WARNING,
            "ticketd.notifyUrl is not set, so you must look for your questions.",
            fix,
        )
        return
    from apprise import Apprise

    for position, url in enumerate(urls, 1):
        accepted = Apprise().add(url)
        if not accepted:  # The URL is not shown, as it holds a token.
            value = f"Value {position} of ticketd.notifyUrl"
            yield Health.ERROR, f"{value} is not a URL that Apprise can send to.", fix
    for trouble in notices.apprise_trouble(home):
        yield (
            Health.WARNING,
            trouble,
            "Check ticketd.notifyUrl and the service behind it.",
        )


def _sandbox(_: Home) -> Findings:
    try:
        sandbox.require()
    except TicketdError as error:  # Only `work` needs it.
        yield Health.WARNING, error.message, error.hint


_EXAMINATIONS = (
    ("git", _commits, "It has an identity, and nothing holds commits up."),
    ("orders", _orders, "They and the settings can be read."),
    ("git hooks", _git_hooks, "Git runs them."),
    ("daemon", _daemon, "It is running."),
    ("wake-up", _wake_up, "There is a way to the Tower. Nothing was sent."),
    ("notices", _notices, "There is a way to you. Nothing was sent."),
    ("sandbox", _sandbox, "A command has run in it."),
)
