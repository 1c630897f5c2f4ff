"""Edits that a person or an agent has made in the home checkout, when the remote has changed the same file."""

import tempfile
from collections import Counter
from pathlib import Path

from ticketd.errors import Unreadable
from ticketd.protocol import names, read
from ticketd.protocol.model import Answered, Escalation, Order, State, Withdrawal
from ticketd.store import files, git, history
from ticketd.store.checkout import Checkout, file_names

KEPT = "_kept"


def changed_paths(checkout: Checkout) -> list[str]:
    status = git.run(
        checkout.root,
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
    )
    return [entry[3:] for entry in git.fields(status)]


def order_name(checkout: Checkout, path: str) -> str | None:
    directory, _, name = path.rpartition("/")
    return name if directory == checkout.folder and names.id_of_file(name) else None


def with_decisions(checkout: Checkout) -> list[str]:
    """The orders in which someone has typed an answer, or the like, to a committed question."""
    found = []
    for name in filter(
        None, (order_name(checkout, path) for path in changed_paths(checkout))
    ):
        file = checkout.file(name)
        try:
            typed, in_head = (
                file.parse(files.read(file.path) or b""),
                history.committed(file),
            )
        except Unreadable:
            continue
        new = Counter(typed.records) - Counter(in_head.records) if in_head else ()
        if any(
            isinstance(each, Answered | Escalation | Withdrawal)
            and in_head
            and in_head.find(each.number)
            for each in new
        ):
            found.append(file.relative)
    return found


def carry_over(
    checkout: Checkout, path: str, base: bytes, ours: bytes, theirs: bytes
) -> bytes | None:
    """The remote's file with the hand edit in it. None if they collide, in their text or in what they decide."""
    lines = iter(ours.splitlines())
    # Where both have added lines at one place, as at the file's end, a hand edit that only adds can follow theirs.
    both = (
        ["--union"] if base and all(line in lines for line in base.splitlines()) else []
    )
    with tempfile.TemporaryDirectory() as scratch:
        for side, data in (("ours", ours), ("base", base), ("theirs", theirs)):
            Path(scratch, side).write_bytes(data)
        merged = git.attempt(
            Path(scratch), "merge-file", "--stdout", *both, "theirs", "base", "ours"
        )
    if merged.returncode:
        return None
    name = order_name(checkout, path)
    try:
        agrees = name is None or _agrees(
            *(read.read(data, name) for data in (merged.stdout, theirs, base))
        )
    except Unreadable:
        agrees = False
    return merged.stdout if agrees else None


def _agrees(merged: Order, theirs: Order, base: Order) -> bool:
    def conflicts(order: Order) -> set[int]:
        return {
            question.number
            for question in order.questions
            if question.state == State.CONFLICT
        }

    earlier = {question.number: question.answer for question in base.questions}
    now = {question.number: question.answer for question in merged.questions}
    first_stands = all(
        now.get(each.number) == each.answer
        for each in theirs.questions
        if each.answer != earlier.get(each.number)
    )
    return (
        Counter(theirs.records) <= Counter(merged.records)
        and conflicts(merged) <= conflicts(theirs)
        and first_stands
    )


def keep(checkout: Checkout, name: str, data: bytes) -> Path:
    """Puts a copy where it is not taken for an order, and where nothing overwrites it."""
    taken = set(file_names(checkout.directory / KEPT))
    copy = next(
        each
        for number in range(1, len(taken) + 2)
        if (each := f"{number}-{name}") not in taken
    )
    files.replace(checkout.directory / KEPT / copy, data, None)
    return checkout.directory / KEPT / copy


def kept(checkout: Checkout) -> list[Path]:
    return [
        checkout.directory / KEPT / name
        for name in sorted(file_names(checkout.directory / KEPT))
    ]
