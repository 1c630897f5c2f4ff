"""Orders that have moved have two histories: the code's branch and their own."""

import heapq
from collections.abc import Iterator, Sequence

from ticketd.store.git import refs
from ticketd.store.git.objects import Commit, Wanted
from ticketd.store.git.repository import Repository

_IMPORT = "Ticketd-Event: import"
_CODE = "main-worktree/HEAD"


def is_import(commit: Commit) -> bool:
    """Whether it brought orders in from another home."""
    return f"\n{_IMPORT}\n" in commit.message


def imports(repository: Repository) -> list[str]:
    """Every such commit, on any branch or in a reflog."""
    return repository.with_line(_IMPORT)


def tips(repository: Repository) -> list[str]:
    """What an audit of everything starts from."""
    names = ["HEAD"]
    if branch := repository.settings.branch:
        names += [refs.of_branch(branch), _CODE]
    else:
        names.append(refs.FORMER_BRANCH)
    return repository.commits(names)


def walk(
    repository: Repository,
    present: Sequence[str],
    wanted: Wanted | None = None,
    since: float = 0,
) -> list[Commit]:
    """Oldest first: the history of the `present` home, and of the one before it."""
    if repository.settings.branch:
        code = repository.commits([refs.FORMER_CODE, _CODE])
        own = [*present, *repository.commits([refs.FORMER_BRANCH])]
    else:
        code, own = list(present), repository.commits([refs.FORMER_BRANCH])
    on_code = repository.history.walk(code, [], repository.folders, wanted, since)
    if not own:
        return on_code
    on_own = repository.history.walk(own, [], repository.folders, wanted, since)
    merged = heapq.merge(_timed(on_code, 0), _timed(on_own, -1), key=lambda at: at[0])
    return [commit for _, commit in merged]


def _timed(
    commits: list[Commit], stay: int
) -> Iterator[tuple[tuple[int, int], Commit]]:
    """Each commit with its sort key: the time, and then the stay that it belongs to.

    A stay is a period in one home. They are numbered as they follow each other: 0 on
    the code's branch, 1 on the orders' own, 2 on the code's again.
    """
    for commit in commits:
        if is_import(commit):
            stay += 2
        yield (commit.time, stay), commit
