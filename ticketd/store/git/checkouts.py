"""A repository's work trees: where they are, and the state that each is in."""

import os
from pathlib import Path
from typing import NamedTuple

from ticketd.errors import BadInput
from ticketd.store import files
from ticketd.store.checkout import Checkout, git_dir_named_by
from ticketd.store.git import program, refs
from ticketd.store.git.program import NO_HOOKS
from ticketd.store.repo import Repo

_PATHS = ("--show-toplevel", "--git-dir", "--git-common-dir")


class WorkTree(NamedTuple):
    root: Path
    ref: str  # Empty if it is on no branch, or if that is not known.


class Head(NamedTuple):
    ref: str  # HEAD itself, if it is on no branch.
    commit: str | None = None  # None before the first one.
    tree: str | None = None


def paths_of(start: Path, called: str) -> list[Path]:
    """The root, the git directory and the common one. `called` is for a refusal."""
    done = program.attempt(start, "rev-parse", "--path-format=absolute", *_PATHS)
    paths = os.fsdecode(done.stdout).split("\n")[:-1]
    if done.returncode or len(paths) != len(_PATHS):
        raise _no_repository(called, done.stderr)
    return list(map(Path, paths))


def _no_repository(where: str, errors: bytes) -> BadInput:
    said = errors.decode(errors="replace").strip().removeprefix("fatal: ")
    # Git names a folder only if a .git file has sent it there.
    if said.startswith("not a git repository: "):
        message = f"{where} is in a worktree whose repository has moved or is gone."
        hint = "In the repository's main checkout, run: git worktree repair"
        return BadInput("no-repository", message, hint)
    if "not a git repository" in said:
        message = f"{where} is not in a git repository."
        return BadInput("no-repository", message, "Run: git init")
    message = f"{where} is not a git work tree that can be used: {said}"
    return BadInput("no-repository", message)


def linked_git_dir(root: Path, common_dir: Path) -> Path | None:
    """None after a move or a copy, when the link leads to the old repository."""
    git_dir = git_dir_named_by(root)
    if git_dir and git_dir.parent == common_dir / "worktrees" and git_dir.is_dir():
        return git_dir
    return None


def listed(repo: Repo) -> list[WorkTree]:
    """The main one first. Where there is none, the current one stands in."""
    if not (repo.common_dir / "worktrees").is_dir():
        return [WorkTree(repo.root, "")]
    entries = program.text(repo.root, "worktree", "list", "--porcelain", "-z")
    main, *others = (_work_tree(repo, each) for each in entries.split("\0\0") if each)
    # A copy of a repository still lists the original's worktrees.
    linked = [
        each for each in others if each and linked_git_dir(each.root, repo.common_dir)
    ]
    return [main or WorkTree(repo.root, ""), *linked]


def _work_tree(repo: Repo, entry: str) -> WorkTree | None:
    facts = dict(line.partition(" ")[::2] for line in entry.split("\0"))
    if "bare" in facts:
        return None
    root = Path(facts["worktree"])
    if root == repo.common_dir:
        # For a submodule, git lists its git directory in place of its work tree.
        top = program.attempt(root, "rev-parse", "--show-toplevel").stdout
        root = Path(os.fsdecode(top).rstrip("\n") or root)
    if not (root / ".git").exists():
        return None
    return WorkTree(root, facts.get("branch", ""))


def main_root(repo: Repo) -> Path:
    if repo.git_dir == repo.common_dir:
        return repo.root
    return listed(repo)[0].root


def head(root: Path) -> Head:
    asked = ("HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--")
    done = program.attempt(root, "rev-parse", *asked)
    if done.returncode == 0:
        commit, tree, ref = os.fsdecode(done.stdout).split("\n")[:3]
        return Head(ref, commit, tree)
    if refs.commit_of(root, "HEAD"):
        raise program.failure(done)
    return Head(program.text(root, "symbolic-ref", "HEAD"))


def is_on(git_dir: Path, ref: str) -> bool:
    """Whether HEAD names the ref. Given HEAD itself, whether it is on no branch."""
    if (git_dir / "reftable").is_dir():
        asked = (f"--git-dir={git_dir}", "symbolic-ref", "--quiet", "HEAD")
        named = program.query(git_dir, *asked)
    else:
        named = (files.read(git_dir / "HEAD") or b"").partition(b"ref: ")[2]
    return (os.fsdecode(named).strip() or "HEAD") == ref


def can_name_a_branch(root: Path, name: str) -> bool:
    if name.startswith("-") or name == "HEAD":
        return False
    checked = program.attempt(root, "check-ref-format", f"refs/heads/{name}")
    return checked.returncode == 0


def operation(checkout: Checkout) -> str | None:
    """As `Checkout.operation`, also where reftable keeps some markers out of sight."""
    if found := checkout.operation():
        return found
    if (checkout.git_dir / "reftable").is_dir():
        for ref, name in ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert"):
            if refs.commit_of(checkout.root, ref):
                return name
    return None


def add_empty(root: Path, branch: str) -> None:
    """Registers a work tree on the branch, and checks out no file."""
    add = ("worktree", "add", "--quiet", "--force", "--no-checkout")
    program.run(root.parent, *NO_HOOKS, *add, root.name, branch)
    if program.query(root, "config", "--type=bool", "core.sparseCheckout") == b"true\n":
        program.run(root, *NO_HOOKS, "sparse-checkout", "disable")


def write_missing_files(root: Path) -> None:
    """A file that is still there may hold an edit, so it stays as it is."""
    program.run(root, *NO_HOOKS, "read-tree", "HEAD")
    missing = program.run(root, "ls-files", "-z", "--deleted")
    write = ("checkout-index", "--index", "-z", "--stdin")
    program.run(root, *NO_HOOKS, *write, stdin=missing)


def exclude(common_dir: Path, folder: str) -> None:
    """In the git directory, because `git clean -x` would delete a .gitignore."""
    path = common_dir / "info" / "exclude"
    old, line = files.read(path) or b"", f"/{folder}/".encode()
    if line in old.splitlines():
        return
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        if old and not old.endswith(b"\n"):
            file.write(b"\n")
        file.write(line + b"\n")


def by_branch(repo: Repo) -> dict[str, Checkout]:
    """By the ref of the branch that each is on, or is rebasing."""
    found = {}
    for each in listed(repo):
        checkout = Checkout(each.root, "")
        head = program.query(each.root, "symbolic-ref", "--quiet", "HEAD")
        rebased = checkout.git_dir.glob("rebase-*/head-name")
        for name in (head, *(path.read_bytes() for path in rebased)):
            found[os.fsdecode(name).strip()] = checkout
    return found


def is_checked_out(root: Path, ref: str) -> bool:
    return bool(program.text(root, "for-each-ref", "--format=%(worktreepath)", ref))


def git_dir_of(root: Path) -> Path:
    if (root / ".git").is_dir():
        return (root / ".git").resolve()
    return Path(program.text(root, "rev-parse", "--absolute-git-dir"))
