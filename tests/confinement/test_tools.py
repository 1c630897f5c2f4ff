"""What is opened unasked, in a home folder that is closed."""

import pytest

from tests.support import posix_only
from ticketd.confinement import survey
from ticketd.confinement.bounds import Access

pytestmark = posix_only("Windows has no sandbox")


@pytest.fixture
def opened(repo, own_machine, tmp_path):
    def of(files, links=None, path=()):
        for name in [*files, *(links or {})]:
            (own_machine / name).parent.mkdir(parents=True, exist_ok=True)
        for name in files:
            (own_machine / name).touch(0o755)
        for name, target in (links or {}).items():
            (own_machine / name).symlink_to(own_machine / target)
        folders = ":".join(str(own_machine / name) for name in path)
        environ = {"HOME": str(own_machine), "PATH": folders}
        space = own_machine / "space"
        bounds = survey.bounds_of(repo.home(), space, tmp_path / "caches", environ)
        return [it for it in files if bounds.access(own_machine / it) != Access.HIDDEN]

    return of


def test_tools_are_open_with_what_they_need_and_nothing_beside_them(opened):
    needed = [
        *(".rbenv/shims/ruby", ".rbenv/versions/3/bin/ruby", ".cargo/bin/cargo"),
        *(".rustup/toolchains/stable/bin/rustc", ".local/share/uv/python/3/lib/os.py"),
        *("node/bin/node", "node/lib/node_modules/npm/index.js", "rails/bin/rake"),
        *("pipx/ruff/bin/ruff", "pipx/ruff/pyvenv.cfg", "pipx/ruff/lib/ruff.py"),
    ]
    closed = [
        *(".cargo/credentials.toml", ".local/share/keyrings/login", ".ssh/id"),
        *("rails/.env", "rails/.git/config", "rails/lib/key", "notes", ".bashrc"),
    ]
    links = {".local/bin/ruff": "pipx/ruff/bin/ruff"}
    path = (".rbenv/shims", ".cargo/bin", "node/bin", ".local/bin", "rails/bin", ".")
    assert opened([*needed, *closed], links, path) == needed


def test_a_link_that_a_worker_may_have_made_opens_nothing(opened, repo):
    repo.config(allowWrite="~/.m2")
    links = {".m2/repository": ".ssh", "space/bin": ".ssh", "bin/tool": "space/bin/id"}
    assert opened([".ssh/id"], links, ("space/bin", "bin")) == []
