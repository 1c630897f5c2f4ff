"""Whatever git can change comes out as the right lines."""

import pytest
from markupsafe import Markup

from tests.support import posix_only
from ticketd.errors import BadInput
from ticketd.morning import diff
from ticketd.web import diff_lines

pytestmark = [pytest.mark.own_daemon, posix_only("it makes a symbolic link")]

BEFORE = {
    "ends.py": b"a = 1\r\nb = 2\r\n",
    "windows.py": b"\xef\xbb\xbfa = 1\r\nb = 2\r\n",
    "headers.txt": b"-- a\n\nx",
    "old [1].txt": b"kept\n" * 9,
    "link": b"text\n",
    "name": b"file\n",
}
AFTER = {
    "ends.py": b"a = 1\r\nb = 2\n",
    "windows.py": b"\xef\xbb\xbfa = 1\r\nb = '<i>'\r\n",
    "headers.txt": b"++ b\n\n\xff\n",
    "new\t*.txt": b"kept\n" * 9,
    "name/inside": b"folder\n",
    "huge.txt": b"line\n" * (diff_lines.MOST_LINES + 1),
}


def test_line_ends_renames_links_and_lines_that_look_like_gits_own(repo):
    for path, data in BEFORE.items():
        (repo.root / path).write_bytes(data)
    repo.commit()
    start = repo.head()
    for path in BEFORE:
        (repo.root / path).unlink()
    (repo.root / "name").mkdir()
    (repo.root / "link").symlink_to("ends.py")
    for path, data in AFTER.items():
        (repo.root / path).write_bytes(data)
    repo.commit()
    repo.git("config", "diff.suppressBlankEmpty", "true")
    change = diff.between(repo.home(), start, repo.head())
    files = {each.path: each for each in diff.files(change)}

    def lines(path):
        found = diff_lines.of(change, files[path])
        return [(each.kind, each.number, each.code) for each in found if each.number]

    assert lines("ends.py")[1][2] == "b = 2\r"
    coloured = lines("windows.py")[-1][2]
    assert isinstance(coloured, Markup) and coloured.striptags() == "b = '<i>'"
    assert lines("headers.txt") == [
        ("minus", 1, "-- a"),
        ("plus", 1, "++ b"),
        ("same", 2, ""),
        ("minus", 3, "x"),
        ("plus", 3, "\ufffd"),
    ]
    assert (files["new\t*.txt"].former, lines("new\t*.txt")) == ("old [1].txt", [])
    assert lines("link") == [("minus", 1, "text"), ("plus", 1, "ends.py")]
    assert lines("name") == [("minus", 1, "file")]
    with pytest.raises(BadInput, match="the limit is 20,000"):
        lines("huge.txt")
