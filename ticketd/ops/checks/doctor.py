"""Whether this repository's git, hooks, daemon and wake-up routes would work. It wakes nobody."""

import os
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum

from ticketd import __version__
from ticketd.channel import client, notices, tmux, tower_routes
from ticketd.errors import TicketdError
from ticketd.ops import remote
from ticketd.ops.background import daemon
from ticketd.ops.setup import git_hooks
from ticketd.protocol.views import Json
from ticketd.store import git
from ticketd.store.home import Home
from ticketd.store.hookfile import SCRIPTS
from ticketd.store.listing import Listing, problems


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class Check:
    subject: str
    verdict: Verdict
    message: str
    fix: str | None = None

    def to_json(self) -> Json:
        return asdict(self)


def repository(home: Home) -> Iterator[Check]:
    for subject, examine, well in _EXAMINATIONS:
        try:
            found = [Check(subject, *each) for each in examine(home)]
        except TicketdError as error:
            found = [
                Check(
                    subject,
                    Verdict.ERROR,
                    error.message,
                    error.hint or "Mend that, and run doctor again.",
                )
            ]
        yield from found or [Check(subject, Verdict.OK, well)]


Findings = Iterator[tuple[Verdict, str, str | None]]


def _commits(home: Home) -> Findings:
    checkout = home.main
    git.run(checkout.root, "var", "GIT_COMMITTER_IDENT")
    if not os.access(checkout.git_dir, os.W_OK):
        yield (
            Verdict.ERROR,
            f"{checkout.git_dir} is read-only here.",
            "In an agent's sandbox, use ticketd's MCP tools.",
        )
    if operation := checkout.operation():
        yield (
            Verdict.ERROR,
            f"A {operation} is under way, so nothing can be written.",
            "Finish or abort it.",
        )
    if (lock := checkout.git_dir / "index.lock").exists():
        yield (
            Verdict.WARNING,
            f"{lock} exists, and holds every commit up.",
            "If no git is running, delete it.",
        )


def _orders(home: Home) -> Findings:
    settings = home.settings
    _ = (
        settings.poll_seconds,
        settings.lease_seconds,
        settings.silent_seconds,
        settings.max_questions,
    )
    for warning in home.main.config.warnings:
        yield Verdict.WARNING, warning, f"Edit {home.main.folder}/_tower-config.yaml"
    for warning in remote.refresh(home, now=True):
        yield Verdict.WARNING, warning, "Run: ticketd remote status"
    for warning in problems(Listing(home).rows()):
        yield Verdict.WARNING, warning, "Run: ticketd lint"


def _git_hooks(home: Home) -> Findings:
    found = git_hooks.status(home)
    # Questions and answers do without them, so it is no error never to have installed them.
    installed = (
        any(each.installed for each in found) or (home.common_dir / SCRIPTS).is_dir()
    )
    verdict = Verdict.ERROR if installed else Verdict.WARNING
    for problem in dict.fromkeys(each.problem for each in found if each.problem):
        affected = ", ".join(each.name for each in found if each.problem == problem)
        cause, _, fix = problem.rpartition(". ")
        yield verdict, f"{affected}: {cause}.", fix


def _daemon(home: Home) -> Findings:
    status = daemon.status(home)
    if status["stuck"]:
        yield (
            Verdict.ERROR,
            f"It (pid {status['pid']}) holds the lock but does not answer.",
            client.RESTART,
        )
    elif not status["running"]:
        yield (
            Verdict.WARNING,
            "It is not running, so answers come through the file.",
            "Run: ticketd daemon start",
        )
    elif link := client.connect(home):
        with link:
            try:
                link.call("status")
            except client.Lost as cause:
                yield Verdict.ERROR, str(cause), client.RESTART
        if link.warnings:
            yield (
                Verdict.ERROR,
                f"It is another version than this ticketd, {__version__}.",
                client.RESTART,
            )


def _wake_up(home: Home) -> Findings:
    if command := home.settings.text("wake"):
        fix = "Run: git config ticketd.wake 'PROGRAM ARGUMENTS'"
        try:
            program = next(iter(shlex.split(command)), "")
        except ValueError as error:
            yield (
                Verdict.ERROR,
                f"ticketd.wake cannot be split into words: {error}.",
                fix,
            )
        else:
            if not shutil.which(
                home.main.root / program if os.path.dirname(program) else program
            ):
                yield (
                    Verdict.ERROR,
                    f"ticketd.wake runs {program}, which cannot be found or run.",
                    fix,
                )
    if (pane := home.settings.text("tmuxPane")) and (
        problem := tmux.problem(home, pane)
    ):
        fix = (
            'In the Tower\'s pane, run: git config ticketd.tmuxPane "$TMUX_PANE" &&'
            " ticketd run --tower -- AGENT"
        )
        yield Verdict.ERROR, f"{problem}.", fix
    if not tower_routes.has_tower(home):
        fix = (
            "To have one, run: ticketd run --tower -- AGENT, and set ticketd.tmuxPane"
            " or ticketd.wake"
        )
        yield (
            Verdict.WARNING,
            "No route is set and no Tower is listening, so questions come to you.",
            fix,
        )


def _notices(home: Home) -> Findings:
    urls = home.settings.texts("notifyUrl")
    fix = "Run: git config --replace-all ticketd.notifyUrl APPRISE_URL"
    if not urls:
        yield (
            Verdict.WARNING,
            "ticketd.notifyUrl is not set, so you must look for your questions.",
            fix,
        )
        return
    from apprise import Apprise

    for position, url in enumerate(urls, 1):
        if not Apprise().add(url):  # The URL is not shown, as it holds a token.
            yield (
                Verdict.ERROR,
                (
                    f"Value {position} of ticketd.notifyUrl is not a URL that Apprise"
                    " can send to."
                ),
                fix,
            )
    for trouble in notices.trouble(home):
        yield (
            Verdict.WARNING,
            trouble,
            "Check ticketd.notifyUrl and the service behind it.",
        )


_EXAMINATIONS = (
    ("git", _commits, "It has an identity, and nothing holds commits up."),
    ("orders", _orders, "They and the settings can be read."),
    ("git hooks", _git_hooks, "Git runs them."),
    ("daemon", _daemon, "It is running."),
    ("wake-up", _wake_up, "There is a way to the Tower. Nothing was sent."),
    ("notices", _notices, "ticketd.notifyUrl is valid. Nothing was sent."),
)
