"""Judges commits, for the git hooks, `lint --staged` and `audit`.

That is the commit that is being made, a range of history, or a push.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import bad_input
from ticketd.lint import check
from ticketd.lint.change import LintChange
from ticketd.lint.rule import Finding, Severity
from ticketd.lint.subject import LintSubject
from ticketd.protocol.text import same_text
from ticketd.store import files
from ticketd.store.checkout import ARCHIVE
from ticketd.store.git.objects import Commit as Commit
from ticketd.store.git.objects import Diff
from ticketd.store.git.repository import Repository, open_repository
from ticketd.store.history import both_histories
from ticketd.store.history.changes import Changes, is_same_order
from ticketd.store.history.first_spellings import FirstSpellings, looks_formatted
from ticketd.store.history.order_blobs import id_of
from ticketd.store.repo import system_clock

_LOSSES = (
    "record-deleted",
    "record-reworded",
    "question-renumbered",
    "chain-item-removed",
)
_SHALLOW = (
    "This clone is shallow, so older commits were not audited."
    " Run: git fetch --unshallow"
)


class Staged(Struct, frozen=True):
    introduced: list[Finding]
    inherited: list[Finding]
    orders: int


class Audit(Struct, frozen=True):
    findings: list[Finding]
    commits: dict[str, Commit]  # Those that changed the folder of orders.


def staged(
    repository: Repository, now: datetime, environ: Mapping[str, str] = {}
) -> Staged:
    """Reads the index and the history. It writes only caches, under no write lock."""
    if repository.root == repository.git_dir:
        raise bad_input(
            "There is no work tree here, so nothing is staged.", "Run: ticketd audit"
        )
    head = repository.history.head()
    others = repository.merging() or repository.commits(_named_by_git(environ))
    parents = [head, *others] if head else []
    diffs = [repository.staged(parent) for parent in parents]
    if not parents:
        diffs = [repository.staged(None)]
    # A merge is stopped for a local branch's fault, but not for one that a remote has.
    vets = bool(others) and repository.has_unpushed(others)
    changes = Changes(repository, parents, now)
    changes.blobs.load(diffs)
    squash = files.read(repository.git_dir / "SQUASH_MSG") or b""
    message = squash.decode(errors="replace")
    spellings = FirstSpellings(repository, parents, changes.past)
    introduced, inherited, orders = [], [], 0
    for change in changes.staged(parents, diffs, message, vets):
        stale = not others and _is_stale(changes, change, diffs[0])
        new, old = _judge(replace(change, stale=stale), spellings)
        introduced += new
        inherited += old
        orders += 1
    return Staged(introduced, inherited, orders)


def _named_by_git(environ: Mapping[str, str]) -> list[str]:
    """While pre-merge-commit runs, only the environment names the other side."""
    prefix = "GITHEAD_"
    return [name.removeprefix(prefix) for name in environ if name.startswith(prefix)]


def _errors(change: LintChange, spellings: FirstSpellings) -> list[Finding]:
    introduced, _ = _judge(change, spellings, errors_only=True)
    return introduced


def _judge(
    change: LintChange, spellings: FirstSpellings, errors_only: bool = False
) -> tuple[list[Finding], list[Finding]]:
    """As `check.change`. What only respells a committed record is that record."""
    if not any(map(looks_formatted, [change.after, *change.parents])):
        introduced, inherited = check.change(change, errors_only)
        if not any(each.severity == Severity.ERROR for each in introduced):
            return introduced, inherited
    return check.change(spellings.of_change(change), errors_only)


def _is_stale(changes: Changes, change: LintChange, diff: Diff) -> bool:
    """Whether an old version is staged, while the working file has another.

    A part of one's edits is no old version: it was never committed.
    """
    before = next(iter(change.parents), None)
    if before is None or (change.after and change.after.path != before.path):
        return False
    working = files.read(changes.repository.root / before.path)
    if working is None or change.after is None:
        return working is not None
    if same_text(working, change.after.data):
        return False
    _, blob = diff[before.path]
    return changes.was_committed((before.path, blob or ""))


def audit(repository: Repository, revisions: str | None, now: datetime) -> Audit:
    if revisions is None:
        return _walk(repository, both_histories.tips(repository), [], now)
    return _walk(repository, *repository.range(revisions), now)


def _walk(
    repository: Repository,
    include: Sequence[str],
    exclude: Sequence[str],
    now: datetime,
    net: bool = False,
) -> Audit:
    """With `net`, a fault that a later commit has mended does not count."""
    commits = repository.history.walk(include, exclude, repository.folders)
    changes = Changes(repository, include, now, commits, is_whole=not exclude)
    spellings = FirstSpellings(repository, include, changes.past)
    findings = []
    for commit in changes.blobs.loading(commits):
        quick = changes.of(commit, narrowed=True)
        if not any(_errors(change, spellings) for change in quick):
            continue
        for change in changes.of(commit):
            found = _errors(change, spellings)
            if found and net:
                tips = _tips_above(repository, commit.id, include)
                left = _rules_still_broken(repository, change, tips, spellings)
                found = [each for each in found if each.rule in left]
            findings += [replace(each, commit=commit.id) for each in found]
    return Audit(findings, {commit.id: commit for commit in commits})


def _tips_above(repository: Repository, commit: str, tips: Sequence[str]) -> list[str]:
    return [tip for tip in tips if repository.history.leads_to(commit, tip)]


def _rules_still_broken(
    repository: Repository,
    change: LintChange,
    tips: list[str],
    spellings: FirstSpellings,
) -> set[str]:
    """Those that the change would break if it led straight to any of the tips."""
    known = change.after or next(filter(None, change.parents))
    rules = set()
    for tip in tips:
        whole = change
        if last := _at_tip(repository, known, tip):
            whole = replace(change, after=last)
        rules |= {each.rule for each in _errors(whole, spellings)}
    # A record that was deleted and then replaced by another is still lost.
    if rules.intersection(_LOSSES):
        rules.update(_LOSSES)
    return rules


def _at_tip(repository: Repository, known: LintSubject, tip: str) -> LintSubject | None:
    """The order as `tip` has it, where it may be renamed or archived."""
    folder = known.path.rpartition("/")[0]
    active = _files_of(repository, known, tip, folder)
    found = active or _files_of(repository, known, tip, f"{folder}/{ARCHIVE}")
    if not found:
        return None
    name = known.name if known.name in found else min(found)
    twins = tuple(sorted(set(active) - {name})) if known.twins else ()
    return LintSubject(known.path, found[name], known.config, known.now, twins)


def _files_of(
    repository: Repository, known: LintSubject, tip: str, folder: str
) -> dict[str, bytes]:
    """By name, the files in the folder that are the same order as `known`."""
    found = {}
    for name in repository.history.names(tip, folder):
        if id_of(name) != id_of(known.name):
            continue
        path = f"{folder}/{name}"
        data = repository.history.blobs([f"{tip}:{path}"])[0] or b""
        if is_same_order(known, LintSubject(path, data, known.config, known.now)):
            found[name] = data
    return found


def push(
    repository: Repository,
    updates: Sequence[tuple[str, str]],
    known: str,
    now: datetime,
) -> Audit:
    """Judges the net change, so that a history which was repaired can be pushed.

    `updates` has each ref's old and new ID. `known` is rev-list's option for the refs
    that need no audit.
    """
    include = repository.commits([new for _, new in updates])
    exclude = repository.commits([old for old, _ in updates])
    exclude += repository.tips(known)
    done = _walk(repository, include, exclude, now, net=True)
    for update in updates:
        match repository.commits(update):
            case [old, new] if repository.history.is_rewrite(old, new):
                done.findings.extend(_overwritten(repository, old, new, now))
    return done


def _overwritten(
    repository: Repository, old: str, new: str, now: datetime
) -> Iterator[Finding]:
    """A forced push loses records without a commit that deletes them."""
    diff = repository.history.diff(old, new, repository.folders)
    # Its own history must not excuse it, so it is given none.
    changes = Changes(repository, [new], now, walked=[], is_whole=True)
    changes.blobs.load([diff])
    spellings = FirstSpellings(repository, [old])
    for change in changes.of(Commit(new, (old,), 0, "", "", (diff,))):
        for finding in _errors(change, spellings):
            if finding.rule in _LOSSES:
                message = f"By this forced push: {finding.message}"
                yield replace(finding, commit=new, message=message)


def on_commit(directory: Path) -> Audit:
    """The faults that the commit being made would introduce."""
    done = staged(open_repository(directory), system_clock(), os.environ)
    return Audit(done.introduced, {})


def on_push(directory: Path, lines: Iterable[str]) -> Audit:
    """Each line is as git gives it to pre-push: REF NEW REMOTE-REF OLD."""
    updates = [(words[-1], words[-3]) for words in _words(lines)]
    return push(open_repository(directory), updates, "--remotes", system_clock())


def on_receive(directory: Path, lines: Iterable[str]) -> Audit:
    """Each line is as git gives it to pre-receive: OLD NEW REF."""
    updates = [(words[0], words[1]) for words in _words(lines)]
    return push(open_repository(directory), updates, "--all", system_clock())


def on_index(directory: Path) -> tuple[list[Finding], int]:
    """All findings in the staged orders, and how many orders those are."""
    done = staged(open_repository(directory), system_clock(), os.environ)
    found = [*done.introduced, *map(_as_inherited, done.inherited)]
    found.sort(key=lambda each: (each.path, each.line))
    return found, done.orders


def on_history(directory: Path, revisions: str | None) -> tuple[Audit, list[str]]:
    """The audit of these commits, and warnings about what it could not see."""
    repository = open_repository(directory, libgit2=True)
    done = audit(repository, revisions, system_clock())
    if repository.is_shallow():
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
