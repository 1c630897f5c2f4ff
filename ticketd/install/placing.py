"""Where the orders live: on the code's branch, or on their own, pushed or not."""

from enum import Enum, auto

from msgspec import Struct, field

from ticketd.channel import client
from ticketd.errors import GitFailure, Refused, bad_input
from ticketd.install import Touched
from ticketd.ops import remote as sharing
from ticketd.protocol.views import Json
from ticketd.store import state
from ticketd.store.git import config as git_config
from ticketd.store.git import refs
from ticketd.store.home import pointer
from ticketd.store.home.home import Home
from ticketd.store.moving import to_branch, to_code, to_remote
from ticketd.store.settings import DEFAULT_BRANCH, Remote
from ticketd.store.writing import commit

_ADVICE = (
    "ticketd commits the orders to your current branch."
    " To give them a branch of their own, run: ticketd init --branch"
)
_ADVISED = state.Table("branch-advised", bool)


class Placement(Enum):
    AS_IT_IS = auto()
    OWN_BRANCH = auto()
    CODE_BRANCH = auto()


class Relocation(Struct, frozen=True):
    touched: list[Touched] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def place(
    home: Home, placement: Placement, branch: str | None, dry_run: bool
) -> Relocation:
    if placement == Placement.OWN_BRANCH:
        return to_own_branch(home, branch, dry_run)
    if placement == Placement.CODE_BRANCH:
        return to_code_branch(home, dry_run)
    return Relocation()


def take_advice(home: Home) -> str | None:
    """The mention of `init --branch`, which each clone gets once."""
    if home.settings.branch or not _ADVISED.add(home, True):
        return None
    return _ADVICE


def _branch_name(home: Home) -> str:
    code = home.checkout(home.main_root)
    return home.settings.branch or pointer.branch_in(code) or DEFAULT_BRANCH


def to_own_branch(home: Home, name: str | None, dry_run: bool) -> Relocation:
    """`init --branch`."""
    branch = name or _branch_name(home)
    current = home.settings.branch
    if current and current != branch:
        message = f"The orders are already on {current}."
        raise Refused("already-shared", message, "First run: ticketd init --no-branch")
    if current and _has_its_branch(home, current):
        return _finish_move(home, current, dry_run)
    if dry_run:
        to_branch.check(home, branch)
        outcome = to_branch.MoveOutcome(pointer=_needs_pointer(home))
    else:
        outcome = to_branch.move(home, branch)
        client.nudge(home)
    root = home.own_checkout(branch).root
    touched = [Touched(root, "created", f"the orders, on the branch {branch}")]
    warnings = list(outcome.warnings)
    if outcome.joined:
        warnings.append(
            f"This is a private copy of {outcome.joined}'s {branch}:"
            " other machines do not see what is written here,"
            " nor this one what they write."
            f" To share it, run: ticketd remote setup {outcome.joined}"
        )
    return Relocation(touched + _pointer_touched(home, outcome), warnings)


def _has_its_branch(home: Home, branch: str) -> bool:
    ours = (refs.of_branch(branch), refs.SYNCED)
    return any(refs.commit_of(home.root, ref) for ref in ours)


def _finish_move(home: Home, branch: str, dry_run: bool) -> Relocation:
    if home.settings.text("branch"):
        return Relocation(warnings=unread_orders(home))
    outcome = to_branch.MoveOutcome(pointer=_needs_pointer(home))
    if not dry_run:
        outcome = to_branch.replace_old_folder(home, branch)
    return Relocation(_pointer_touched(home, outcome), outcome.warnings)


def unread_orders(home: Home) -> list[str]:
    """An old code branch still has the old folder, and may have orders of its own."""
    code = home.checkout(home.root)
    if home.settings.branch is None or code.root == home.main.root:
        return []
    return [
        f"{code.directory / path} is not read, and differs from what is"
        f" in {home.main.directory}. Copy over what you need of it."
        for path in to_branch.left_out(home, code)
    ]


def _needs_pointer(home: Home) -> bool:
    return to_branch.needs_pointer(home.checkout(home.main_root))


def _pointer_touched(home: Home, outcome: to_branch.MoveOutcome) -> list[Touched]:
    if not outcome.pointer:
        return []
    path = home.checkout(home.main_root).directory / pointer.NAME
    return [Touched(path, "created", "in place of the orders, committed")]


def to_code_branch(home: Home, dry_run: bool) -> Relocation:
    """`init --no-branch`. A clone that has not joined the branch joins it first."""
    code = home.checkout(home.main_root)
    branch = home.settings.branch or home.branch_to_join(code)
    if branch is None:
        return Relocation()
    own = home.own_checkout(branch).root
    touched = [
        Touched(
            code.directory, "changed", f"the orders, back from {branch}, committed"
        ),
        Touched(own, "removed", "the branch stays"),
    ]
    if dry_run:
        return Relocation(touched)
    if home.settings.branch is None:
        to_branch.move(home, branch)
        home = home.refreshed()
    warnings = _bring_back(home)
    if own.exists():
        touched.pop()
    return Relocation(touched, warnings)


def _bring_back(home: Home) -> list[str]:
    if home.workdir.resolve().is_relative_to(home.main.root):
        message = "This removes the checkout that you are in."
        raise bad_input(message, f"Run it in {home.main_root}.")
    warnings = _last_synchronise(home)
    warnings += to_code.move(home)
    if home.settings.remote:
        warnings.append(
            f"Other clones go on using {home.settings.branch},"
            " and you will not see what they write."
            " Push this, and in each of them run: git pull && ticketd init --no-branch"
        )
    client.nudge(home)
    return warnings


def _last_synchronise(home: Home) -> list[str]:
    try:
        sharing.synchronise(home)
    except GitFailure as error:
        what = "What other machines have written lately stays on the remote only."
        return [f"{what} {error.message}"]
    return []


def share(home: Home, name: str, branch: str | None, code: bool = False) -> Json:
    """`remote setup`."""
    remote = Remote(name, branch or _branch_name(home))
    if name not in git_config.remotes(home.root):
        message = f"There is no remote called {name}."
        raise bad_input(message, "Run: git remote add origin URL")
    current = home.settings.remote
    if current and current != remote:
        message = (
            f"The orders are already shared on {current.branch} of {current.name}."
        )
        raise Refused("already-shared", message, "First run: ticketd remote off")
    if current and not code:
        return sharing.status(home)
    warnings = [] if current else to_remote.share(home, remote)
    if code:
        git_config.set_locally(home.root, "ticketd.remoteCode", "true")
        sharing.synchronise(home.refreshed())
    client.nudge(home)
    return sharing.status(home.refreshed(), warnings)


def stop_sharing(home: Home) -> Json:
    """`remote off`: the orders go back to where they were before `remote setup`."""
    if home.settings.remote is None:
        return sharing.status(home)
    if home.settings.text("branch"):
        warnings = _last_synchronise(home)
        with commit.exclusive(home, home.main) as writer:
            to_remote.stop_pushing(writer)
    else:
        warnings = _bring_back(home)
    return sharing.status(home.refreshed(), warnings)
