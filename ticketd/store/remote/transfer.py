"""Moving orders between the code's branch and their own: starting, joining and leaving the shared branch."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ticketd.errors import GitFailure, Refused
from ticketd.protocol import names
from ticketd.store import commit, git
from ticketd.store.checkout import ARCHIVE, Checkout, folder_in
from ticketd.store.home import REMOTE_HOME, Home
from ticketd.store.remote import hand_edits, network
from ticketd.store.remote.branch import build_commit, contains
from ticketd.store.settings import Remote

_FOLDER_TRAILER = "Ticketd-Folder"


@dataclass
class Moved:
    """Paths are relative to the folder of orders."""

    taken: dict[str, str] = field(default_factory=dict)  # Each with its `mode blob`.
    clashes: list[str] = field(default_factory=list)


def _working_files(checkout: Checkout) -> dict[str, str]:
    """`mode blob` of each file in the folder that git does not ignore."""
    listed = git.run(
        checkout.root,
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
        "--",
        checkout.folder,
    )
    paths = [
        each
        for each in dict.fromkeys(git.fields(listed))
        if (checkout.root / each).is_file()
    ]
    # A link may lead out of the folder, to what was never meant to be pushed.
    paths = [each for each in paths if not (checkout.root / each).is_symlink()]
    found = {}
    for start in range(0, len(paths), 200):
        some = paths[start : start + 200]
        for path, blob in zip(
            some,
            git.text(checkout.root, "hash-object", "-w", "--", *some).split(),
            strict=True,
        ):
            mode = (
                "100755" if (checkout.root / path).stat().st_mode & 0o100 else "100644"
            )
            found[path.removeprefix(f"{checkout.folder}/")] = f"{mode} {blob}"
    return found


def _tree_files(root: Path, revision: str, folder: str) -> dict[str, str]:
    entries = (
        each.partition("\t")
        for each in git.fields(
            git.run(root, "ls-tree", "-r", "-z", revision, "--", folder)
        )
    )
    return {
        path.removeprefix(f"{folder}/"): entry.replace(" blob ", " ")
        for entry, _, path in entries
    }


def _blobs_ever(root: Path, revision: str, folder: str) -> set[str]:
    log = git.attempt(
        root,
        "log",
        "--format=",
        "--raw",
        "--root",
        "--no-abbrev",
        "--no-renames",
        "-m",
        revision,
        "--",
        folder,
    )
    return set(
        re.findall(
            r"(?m)^:\d+ \d+ [0-9a-f]+ ([0-9a-f]+) ", log.stdout.decode(errors="replace")
        )
    )


def _identity(path: str) -> str:
    directory, _, name = path.rpartition("/")
    return (directory in ("", ARCHIVE) and names.id_of_file(name)) or path


def _compare(
    source: dict[str, str],
    source_past: set[str],
    target: dict[str, str],
    target_past: set[str],
) -> Moved:
    """A file moves if the target lacks it or has an earlier version of it. If each has its own, they clash."""
    moved = Moved()
    identities = set(map(_identity, target))
    for path, entry in source.items():
        blob = entry.split()[1]
        if path in target and target[path].split()[1] == blob:
            continue
        if path in target and target[path].split()[1] in source_past:
            moved.taken[path] = entry
        elif blob not in target_past:
            if _identity(path) in identities:
                moved.clashes.append(path)
            else:
                moved.taken[path] = entry
    return moved


def _folder_of(home: Home, remote: Remote, tip: str) -> str:
    root = home.main.root
    roots = git.text(
        root,
        "log",
        "--max-parents=0",
        f"--format=%(trailers:key={_FOLDER_TRAILER},valueonly)",
        tip,
    ).strip()
    folder = folder_in(root, roots.splitlines()[0]) if roots else home.main.folder
    outside = (
        not each.startswith(f"{folder}/")
        for each in git.fields(git.run(root, "ls-tree", "-r", "-z", "--name-only", tip))
    )
    if not git.attempt(root, "merge-base", "HEAD", tip).returncode or (
        not roots and any(outside)
    ):
        what = (
            f"{remote.branch} on {remote.name} holds code, and the orders need a branch"
            " of their own."
        )
        raise Refused("not-orders-branch", what, "Choose another with --branch.")
    return folder


def join(home: Home, remote: Remote) -> Moved:
    """Starts the branch or joins it, with the orders that only this clone has, and checks it out."""
    local, root = home.main, home.main.root
    if (root / REMOTE_HOME).exists() and not (root / REMOTE_HOME / ".git").is_file():
        raise Refused(
            "in-the-way",
            f"{root / REMOTE_HOME} exists, and the orders' checkout belongs there.",
            "Move it.",
        )
    own_branch = not git.attempt(
        root, "rev-parse", "--verify", "-q", remote.ref
    ).returncode
    if (
        own_branch
        and not git.attempt(root, "merge-base", "HEAD", remote.ref).returncode
    ):
        raise Refused(
            "not-orders-branch",
            f"The branch {remote.branch} shares its history with the one checked out"
            " here.",
            "Check out the code's branch, or choose another with --branch.",
        )
    with commit.exclusive(home, local) as writer:
        ours = _working_files(local)
        for _ in range(20):
            tip = network.fetch(home, remote)
            folder = _folder_of(home, remote, tip) if tip else local.folder
            theirs, past = (
                (_tree_files(root, tip, folder), _blobs_ever(root, tip, folder))
                if tip
                else ({}, set())
            )
            moved = _compare(
                ours, _blobs_ever(root, "HEAD", local.folder), theirs, past
            )
            if tip and not moved.taken:
                break
            text = (
                commit.message("share the orders", "import", "user", home.door)
                + f"{_FOLDER_TRAILER}: {folder}\n"
            )
            blobs = {f"{folder}/{path}": entry for path, entry in moved.taken.items()}
            if network.push(
                home,
                remote,
                tip := build_commit(root, home.state_dir / "index", tip, blobs, text),
            ):
                break
        else:
            raise GitFailure(
                "git-busy", "Other machines kept pushing first.", "Try again."
            )
        _check_out(writer, remote, tip, own_branch)
        if folder != folder_in(root / REMOTE_HOME, home.settings.text("dir")):
            writer.git("config", "ticketd.dir", folder)
        writer.git("config", "ticketd.remoteBranch", remote.branch)
        writer.git("config", "ticketd.remote", remote.name)
    return moved


def _check_out(
    writer: commit.Writer, remote: Remote, tip: str, own_branch: bool
) -> None:
    root = writer.checkout.root
    exclude = writer.home.common_dir / "info" / "exclude"
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a+b") as file:
        file.seek(0)
        if (line := f"/{REMOTE_HOME}/".encode()) not in file.read().splitlines():
            file.write(b"\n" + line + b"\n")
    if (
        root / REMOTE_HOME
    ).exists():  # A set-up was interrupted. The next poll brings it up to date.
        return
    if own_branch and not contains(root, tip, remote.ref):
        old = git.text(root, "rev-parse", "--short", remote.ref)
        writer.git("branch", "--force", f"{remote.branch}-{old}", remote.ref)
    # --force only takes over the registration of a checkout that someone has deleted.
    writer.git(*commit.NO_HOOKS, "update-ref", remote.ref, tip)
    writer.git(
        *commit.NO_HOOKS,
        "worktree",
        "add",
        "--quiet",
        "--force",
        REMOTE_HOME,
        remote.branch,
    )
    if (root / REMOTE_HOME / ".git").exists() and git.attempt(
        root, "config", "--type=bool", "core.sparseCheckout"
    ).stdout == b"true\n":
        git.run(root / REMOTE_HOME, "sparse-checkout", "disable")
    writer.git(*commit.NO_HOOKS, "update-ref", network.SYNCED, tip)


def leave(home: Home, remote: Remote) -> Moved:
    """Commits the orders, as this machine has them, to the main checkout. The branch stays, here and there."""
    shared, local = home.main, home.checkout(home.worktrees[0][0])
    local = Checkout(local.root, shared.folder, local.known_git_dir)
    with commit.exclusive(home, local) as writer:
        ours, theirs = _working_files(shared), _working_files(local)
        past = _blobs_ever(shared.root, "HEAD", shared.folder)
        moved = Moved(
            {path: entry for path, entry in ours.items() if theirs.get(path) != entry}
        )
        identities = set(map(_identity, ours))
        # A file that the shared branch has never held in this form is this clone's own work.
        superseded = [
            path
            for path in theirs
            if path in moved.taken
            or (
                path not in ours
                and (_identity(path) in identities or theirs[path].split()[1] in past)
            )
        ]
        for path in superseded:
            if theirs[path].split()[1] not in past:
                hand_edits.keep(
                    local, Path(path).name, (local.directory / path).read_bytes()
                )
                moved.clashes.append(path)
        tracked = set(
            git.fields(git.run(local.root, "ls-files", "-z", "--", local.folder))
        )
        gone = [path for path in superseded if path not in ours]
        for path in gone:
            (local.directory / path).unlink()
        for path in moved.taken:
            if path.startswith(f"{hand_edits.KEPT}/"):
                hand_edits.keep(
                    local, Path(path).name, (shared.directory / path).read_bytes()
                )
            else:
                (local.directory / path).parent.mkdir(parents=True, exist_ok=True)
                (local.directory / path).unlink(missing_ok=True)
                shutil.copy2(shared.directory / path, local.directory / path)
        paths = [
            f"{local.folder}/{path}"
            for path in ours
            if not path.startswith(f"{hand_edits.KEPT}/")
        ]
        paths += [
            each for path in gone if (each := f"{local.folder}/{path}") in tracked
        ]
        if paths:
            writer.commit(
                paths,
                commit.message(
                    "bring the shared orders back", "import", "user", home.door
                ),
            )
        writer.git("config", "--unset", "ticketd.remote")
        git.attempt(local.root, "config", "--unset", "ticketd.remoteBranch")
        for ref in (network.SYNCED, network.FETCHED):
            writer.git(*commit.NO_HOOKS, "update-ref", "-d", ref)
        if not _has_more(shared, ours):
            writer.git("worktree", "remove", "--force", str(shared.root))
    return moved


def _has_more(shared: Checkout, copied: dict[str, str]) -> bool:
    """Whether the checkout holds an uncommitted file that was not copied, so that it must stay."""
    status = git.run(
        shared.root,
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignored",
    )
    present = (entry[3:] for entry in git.fields(status) if "D" not in entry[:2])
    return any(path.removeprefix(f"{shared.folder}/") not in copied for path in present)
