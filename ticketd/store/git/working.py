"""Questions about a checkout's files: which have changed, and how git treats them."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ticketd.store.git import program

_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")


def changed_paths(root: Path) -> list[str]:
    return [entry[3:] for entry in program.fields(program.run(root, *_STATUS))]


def uncommitted_files(root: Path) -> list[str]:
    """Those that are there and differ from HEAD, the ignored ones too."""
    status = program.fields(program.run(root, *_STATUS, "--ignored"))
    return [entry[3:] for entry in status if "D" not in entry[:2]]


def tracked(root: Path, folder: str) -> list[str]:
    return program.fields(program.run(root, "ls-files", "-z", "--", folder))


def not_ignored(root: Path, folder: str) -> list[str]:
    options = ("-z", "--cached", "--others", "--exclude-standard")
    listed = program.run(root, "ls-files", *options, "--", folder)
    return list(dict.fromkeys(program.fields(listed)))


def is_ignored(root: Path, path: str) -> bool:
    # This command takes plain paths, and refuses the setting that asks for them.
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    asked = program.attempt(root, "check-ignore", "-q", "--", f"./{path}", env=env)
    return asked.returncode == 0


def filters(root: Path, paths: Sequence[str]) -> list[str | None]:
    """The name of each path's filter."""
    asked = program.nul_separated(paths)
    listed = program.run(root, "check-attr", "-z", "--stdin", "filter", stdin=asked)
    return [
        None if value in ("unspecified", "unset", "set") else value
        for value in program.fields(listed)[2::3]
    ]


def content_at(root: Path, revision: str, path: str) -> bytes | None:
    """The file as that commit would check it out."""
    done = program.attempt(root, "cat-file", "--filters", f"{revision}:{path}")
    return None if done.returncode else done.stdout


def content_of(root: Path, blob: str, path: str) -> bytes:
    """The blob as it would be checked out at that path."""
    return program.run(root, "cat-file", "--filters", f"--path={path}", blob)


def merge(base: bytes, ours: bytes, theirs: bytes, keep_both: bool) -> bytes | None:
    """None for a conflict. With `keep_both`, our lines follow theirs instead."""
    import tempfile  # Slow to load, and every command imports this module.

    command = ["merge-file", "--stdout"]
    if keep_both:
        command.append("--union")
    with tempfile.TemporaryDirectory() as scratch:
        for side, data in (("ours", ours), ("base", base), ("theirs", theirs)):
            Path(scratch, side).write_bytes(data)
        merged = program.attempt(Path(scratch), *command, "theirs", "base", "ours")
    return None if merged.returncode else merged.stdout


def in_the_way(root: Path, start: str, end: str) -> list[str]:
    """The files of the checkout that going from `start` to `end` would overwrite.

    Ignored files count: git itself would overwrite them.
    """
    asked = ("diff-tree", "-r", "-z", "--name-status", start, end)
    fields = program.fields(program.run(root, *asked))
    changes = dict(zip(fields[1::2], fields[::2], strict=True))
    status = ("status", "--porcelain", "-z", "--untracked-files=no")
    listed = program.fields(program.run(root, *status, "--ignore-submodules"))
    edited = {entry[3:] for entry in listed}

    # Where case does not count, a file that is renamed may seem to be there already.
    leaving = {path.lower() for path, how in changes.items() if how == "D"}

    def is_taken(path: str) -> bool:
        is_file = (root / path).is_file() or (root / path).is_symlink()
        return is_file and path.lower() not in leaving

    added = [PurePosixPath(path) for path, how in changes.items() if how == "A"]
    places = {str(each) for path in added for each in (path, *path.parents)}
    return sorted({*edited.intersection(changes), *filter(is_taken, places)})
