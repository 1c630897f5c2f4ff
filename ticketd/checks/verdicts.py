"""What a git hook, `lint --staged` and `audit` find in a directory's repository."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from ticketd.checks import audit
from ticketd.checks.audit import Audit
from ticketd.lint.rule import Finding, Severity
from ticketd.store.git.objects import Commit
from ticketd.store.git.repository import open_repository
from ticketd.store.repo import system_clock

__all__ = ["Commit", "on_commit", "on_history", "on_index", "on_push", "on_receive"]

_SHALLOW = (
    "This clone is shallow, so older commits were not audited."
    " Run: git fetch --unshallow"
)


def on_commit(directory: Path) -> Audit:
    """The faults that the commit being made would introduce."""
    done = audit.staged(open_repository(directory), system_clock(), os.environ)
    return Audit(done.introduced, {})


def on_push(directory: Path, lines: Iterable[str]) -> Audit:
    """Each line is as git gives it to pre-push: REF NEW REMOTE-REF OLD."""
    updates = [(words[-1], words[-3]) for words in _words(lines)]
    return audit.push(open_repository(directory), updates, "--remotes", system_clock())


def on_receive(directory: Path, lines: Iterable[str]) -> Audit:
    """Each line is as git gives it to pre-receive: OLD NEW REF."""
    updates = [(words[0], words[1]) for words in _words(lines)]
    return audit.push(open_repository(directory), updates, "--all", system_clock())


def on_index(directory: Path) -> tuple[list[Finding], int]:
    """All findings in the staged orders, and how many orders those are."""
    done = audit.staged(open_repository(directory), system_clock(), os.environ)
    found = [*done.introduced, *map(_as_inherited, done.inherited)]
    found.sort(key=lambda each: (each.path, each.line))
    return found, done.orders


def on_history(directory: Path, revisions: str | None) -> tuple[Audit, list[str]]:
    """The audit of these commits, and warnings about what it could not see."""
    repository = open_repository(directory, libgit2=True)
    done = audit.audit(repository, revisions, system_clock())
    if repository.ids("rev-parse", "--is-shallow-repository") == ["true"]:
        return done, [_SHALLOW]
    return done, []


def _words(lines: Iterable[str]) -> list[list[str]]:
    return [words for words in map(str.split, lines) if len(words) >= 3]


def _as_inherited(finding: Finding) -> Finding:
    """An error that is committed already must not stop the next commit."""
    if finding.severity != Severity.ERROR:
        return finding
    message = f"Already committed: {finding.message}"
    return replace(finding, severity=Severity.WARNING, message=message)
