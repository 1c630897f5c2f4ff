"""The same round trip in each kind of repository."""

import subprocess

import pytest

from tests.support import QUESTION, posix_only, program, received, until


def sha256(make_repo):
    return make_repo().init("--object-format=sha256")


def reftable(make_repo):
    if (
        "--ref-format"
        not in subprocess.run(
            ["git", "init", "-h"], capture_output=True, text=True
        ).stdout
    ):
        pytest.skip("reftable needs git 2.45 or newer")
    return make_repo().init("--ref-format=reftable")


def sparse_index(make_repo):
    repo = make_repo().init()
    repo.write("far/away.txt", "Outside the cone.\n")
    repo.commit()
    repo.git("sparse-checkout", "set", "--sparse-index", "workorders")
    return repo


def folder_outside_the_sparse_cone(make_repo):
    repo = make_repo().init()
    repo.git("sparse-checkout", "set", "--sparse-index", "src")
    return repo


def split_index(make_repo):
    repo = make_repo().init()
    repo.git("config", "core.splitIndex", "true")
    repo.git("update-index", "--split-index")
    return repo


def signed(make_repo):
    repo = make_repo().init()
    key = repo.root.with_name("key")
    subprocess.run(
        [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True
    )
    for name, value in {
        "gpg.format": "ssh",
        "user.signingKey": key,
        "commit.gpgSign": "true",
        "log.showSignature": "true",
    }.items():
        repo.git("config", name, str(value))
    return repo


def autocrlf(make_repo):
    repo = make_repo().init()
    repo.git("config", "core.autocrlf", "true")
    return repo


def clean_filter(make_repo):
    repo = make_repo().init()
    repo.git("config", "filter.veil.clean", "base64")
    repo.git("config", "filter.veil.smudge", "base64 -d")
    repo.write(".gitattributes", "workorders/*.md filter=veil\n")
    repo.commit()
    return repo


def submodule(make_repo):
    inner, outer = make_repo("inner").init(), make_repo("outer").init()
    outer.git(
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        str(inner.root),
        "part",
    )
    repo = make_repo("outer/part")
    repo.git("worktree", "add", "-q", "-b", "side", str(outer.root.with_name("side")))
    return repo


def worktree_of_a_bare_repository(make_repo):
    source = make_repo("source").init()
    source.git("clone", "-q", "--bare", ".", "../bare.git")
    source.git("-C", "../bare.git", "worktree", "add", "-q", "../tree", "main")
    return make_repo("tree")


def long_path_with_spaces_and_chinese(make_repo):
    repo = make_repo("我的 專案 [1]/" * 12 + "here").init()
    repo.config(dir="工單 [a]*")
    return repo


def detached_head(make_repo):
    repo = make_repo().init()
    repo.git("checkout", "-q", "--detach")
    return repo


NEEDS_SH = posix_only("git runs it through sh")
LAYOUTS = [
    sha256,
    reftable,
    sparse_index,
    folder_outside_the_sparse_cone,
    split_index,
    pytest.param(signed, marks=NEEDS_SH),
    autocrlf,
    pytest.param(clean_filter, marks=NEEDS_SH),
    pytest.param(submodule, marks=NEEDS_SH),
    pytest.param(worktree_of_a_bare_repository, marks=NEEDS_SH),
    pytest.param(long_path_with_spaces_and_chinese, marks=posix_only("has a *")),
    detached_head,
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_a_question_goes_round(make_repo, layout):
    repo = layout(make_repo)
    repo.record_wakes()
    repo.write("staged.txt", "Someone else's.\n")
    repo.git("add", "staged.txt")
    repo.new("退款 flow")
    path = repo.path()
    path.unlink()
    repo.git("checkout", "--ignore-skip-worktree-bits", "--", f":(literal){path}")
    repo.start_daemon()
    assert repo.json("ask T0001", QUESTION)["channel"] == "socket"
    until(lambda: repo.wakes)
    assert [each["ref"] for each in repo.json("inbox")] == ["Q-1"]
    repo.answer()
    assert received(repo.home(), "T0001").questions[0].delivered
    assert repo.git("status", "--porcelain") == "A  staged.txt"
    assert repo.git("rev-list", "--count", "HEAD", "--", f":(literal){path}") == "4"
    assert ("gpgsig" in repo.git("cat-file", "commit", "HEAD")) == (layout is signed)
    assert repo.text().count("\r\n") == (
        repo.text().count("\n") if layout is autocrlf else 0
    )
