"""Why a passed check may mean less than it seems: the change has altered the check."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from ticketd.landing import own_change
from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import Order
from ticketd.protocol.text import few_names
from ticketd.store.git.commits import Commits

_NAMED = 5
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec|e2e)/|(?:^|/)test_[^/]*$"
    r"|[._-](?:tests?|spec)\.\w+$|[a-z]Tests?\.\w+$"
)
_TEST_CASE = re.compile(
    r"\s*(?:(?:async )?def test|func Test|#\[(?:\w+::)?test\b|@Test\b|@test "
    r"|(?:it|test)\s*[('\"])"
)
_SCRIPTS = r'\s*"(?:pre|post)?(?:{})[\w:-]*"\s*:'
_PYTEST = r"\s*(?:\[tool.pytest|addopts|testpaths|norecursedirs|python_\w+\s*=)"
# For a program that the check names: its files, each with the lines that matter.
_ANY = ""
_SETTINGS = (
    ("make", r"(?:GNU)?[Mm]akefile", _ANY),
    ("just", r"\.?[Jj]ustfile", _ANY),
    ("tox", r"tox\.(?:ini|toml)", _ANY),
    ("nox", r"noxfile\.py", _ANY),
    ("rake", r"Rakefile", _ANY),
    ("pytest", r"\.?pytest\.(?:ini|toml)", _ANY),
    ("pytest", r"conftest\.py", r".*(?:collect_ignore|def pytest_)"),
    ("pytest", r"pyproject\.toml|setup\.cfg|tox\.ini", _PYTEST),
    ("npm|npx|pnpm|yarn|bun", r"(?:jest|vitest|playwright)\.config\.\w+", _ANY),
    ("npm|pnpm|yarn|bun", r"package\.json", _SCRIPTS),
)


def of(ledger: Ledger, order: Order, commit: str, check: Sequence[str]) -> list[str]:
    change = own_change.of(ledger, order, commit)
    if change is None:
        return []
    return between(ledger.commits, change.start, change.end, check)


def between(commits: Commits, start: str, end: str, check: Sequence[str]) -> list[str]:
    diff = _Diff(commits, start, end)
    found = []
    if edited := list(dict.fromkeys(_parts_of_the_check(diff, check))):
        found.append(f"it edits the check itself: {few_names(edited, _NAMED)}")
    if deleted := list(_deleted_tests(diff)):
        found.append(f"it deletes tests: {few_names(deleted, _NAMED)}")
    return found


class _Diff:
    def __init__(self, commits: Commits, start: str, end: str) -> None:
        self._commits = commits
        self._range = start, end
        self.files = commits.changed_files(start, end)

    def lines(self, path: str, sign: str) -> list[str]:
        patch = self._commits.patch(*self._range, path)
        hunks = patch.partition("\n@@")[2].split("\n")
        return [line[1:] for line in hunks if line.startswith(sign)]


def _parts_of_the_check(diff: _Diff, check: Sequence[str]) -> Iterator[str]:
    """The files that its command names, and those that its programs read."""
    split = (re.split(r"""[\s;&|()<>='"]+""", word) for word in check)
    words = {posixpath.normpath(each) for parts in split for each in parts if each}
    programs = {posixpath.basename(each) for each in words}
    scripts = "|".join(map(re.escape, ["test", *words]))
    for path, how in diff.files.items():
        if path in words or path in check:
            if not _only_adds_tests(diff, path, how):
                yield path
            continue
        for program, name, line in _SETTINGS:
            if not re.fullmatch(name, posixpath.basename(path)):
                continue
            if not any(re.fullmatch(program, each) for each in programs):
                continue
            changed = [*diff.lines(path, "-"), *diff.lines(path, "+")]
            if any(re.match(line.replace("{}", scripts), each) for each in changed):
                yield path


def _only_adds_tests(diff: _Diff, path: str, how: str) -> bool:
    """A file of cases is no script of the check's. Its losses are counted apart."""
    if not _TEST_FILE.search(path):
        return False
    # A fit that keeps the cases of both sides only takes git's markers out.
    resolves = any(line.startswith("<<<<<<< ") for line in diff.lines(path, "-"))
    return how == "A" or resolves or any(map(_TEST_CASE.match, diff.lines(path, "+")))


def _deleted_tests(diff: _Diff) -> Iterator[str]:
    """Files of tests that are gone, and those that have fewer cases than they had."""
    for path, how in diff.files.items():
        if not _TEST_FILE.search(path):
            continue
        if how == "D":
            yield path
        elif how == "M":
            before, after = (
                sum(
                    _TEST_CASE.match(line) is not None
                    for line in diff.lines(path, sign)
                )
                for sign in "-+"
            )
            if before > after:
                yield f"{before - after} in {path}"
