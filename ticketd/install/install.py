"""`init` and `uninstall`: the folder of orders, git hooks and the hosts' settings.

Everything is checked first, so that a refusal changes nothing.
"""

import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from ticketd.errors import BadInput, Refused, bad_input
from ticketd.install import Touched, git_hooks, placing
from ticketd.install.hosts import catalog
from ticketd.install.hosts.catalog import AgentHost
from ticketd.install.hosts.project import Project
from ticketd.install.placing import Placement
from ticketd.ops import repositories
from ticketd.protocol import config, text
from ticketd.protocol.text import newline_in
from ticketd.protocol.vocabulary import ZH
from ticketd.store import files
from ticketd.store.checkout import CONTROL_TOWER_FOLDER, Checkout, file_names
from ticketd.store.git import installation
from ticketd.store.home.home import Home
from ticketd.store.writing import commit, transaction
from ticketd.store.writing.commit import FileEdit, Plan

_LANGUAGE = re.compile(r"^(\ufeff?language[ \t]*:[ \t]*)[^\s#]*", re.M | re.I)


def _set_up_folder(home: Home, language: str | None, dry_run: bool) -> list[Touched]:
    """The team's language is committed: it has to reach every clone and worktree."""
    checkout = home.main
    # Control Tower's folder comes first, and would hide the orders in the other.
    has_folder = home.settings.text("dir") or file_names(checkout.directory)
    if language == ZH and not has_folder:
        checkout = Checkout(checkout.root, CONTROL_TOWER_FOLDER)
    touched = []
    if not checkout.directory.is_dir():
        touched.append(Touched(checkout.directory, "created", "for the orders"))
    if language and (edits := _language_edits(checkout, language)):
        action = "created" if edits[0].old is None else "changed"
        note = f"language: {language}, committed"
        touched.append(Touched(checkout.directory / config.FILE, action, note))
        if not dry_run:
            message = commit.message("set the language", "init", "user", home.door)
            transaction.transact(home, checkout, lambda: ([Plan(edits, message)], None))
    if not dry_run:
        checkout.directory.mkdir(parents=True, exist_ok=True)
    return touched


def _language_edits(checkout: Checkout, language: str) -> Sequence[FileEdit]:
    relative = f"{checkout.folder}/{config.FILE}"
    checkout.config  # noqa: B018 (It refuses a file that cannot be read, by name.)
    old = files.read(checkout.root / relative)
    values = config.values_of(old or b"")
    if values.get("language") == language:
        return []
    new = _with_language(text.decode(old or b""), language).encode()
    if config.values_of(new) != values | {"language": language}:
        raise bad_input(
            f"The language cannot be set in {relative} as it is written.",
            f"Add: language: {language}",
        )
    return [FileEdit(relative, old, new)]


def _with_language(written: str, language: str) -> str:
    if _LANGUAGE.search(written):
        return _LANGUAGE.sub(lambda found: f"{found[1].rstrip()} {language}", written)
    newline = newline_in(written)
    if written.removeprefix(text.BOM) and not written.endswith("\n"):
        written += newline
    return f"{written}language: {language}{newline}"


def _remove_empty_folder(home: Home, dry_run: bool) -> list[Touched]:
    try:
        directory = home.main.directory
    except Refused:  # This clone has not joined the orders' branch.
        return []
    if directory.is_symlink() or not directory.is_dir() or file_names(directory):
        return []
    if not dry_run:
        directory.rmdir()
    return [Touched(directory, "removed", "it is empty")]


def home_directory_doubt(home: Home) -> BadInput | None:
    """The refusal to give if the repository found above is probably one of dotfiles.

    There, a project's settings are the user's own, and apply to every project.
    """
    root, here = home.root.resolve(), home.workdir.resolve()
    if root != Path(os.path.expanduser("~")).resolve():
        return None
    if here == root or home.pinned:
        return None
    return BadInput(
        "no-repository",
        f"{here} is no repository of its own. The one above is your home directory.",
        f"For a project here, run: git init. To set up {root} itself, run this there.",
    )


def require_writable(touched: Iterable[Touched]) -> None:
    for each in touched:
        if each.action == "skipped":
            continue
        # A file is replaced by a rename, so it is its folder that must be writable.
        place = each.path.resolve()
        if each.action != "created" and not place.is_dir():
            place = place.parent
        while not os.path.lexists(place):
            place = place.parent
        if not place.is_dir():
            message = f"{place} is in the way: ticketd needs a folder there."
            raise bad_input(message, "Move it away. Nothing was changed.")
        if not os.access(place, os.W_OK):
            message = f"{each.path} cannot be written, as {place} is read-only."
            raise bad_input(message, "Make it writable. Nothing was changed.")


class Installation(Struct, frozen=True):
    hosts: Sequence[AgentHost]
    touched: Sequence[Touched]
    warnings: Sequence[str] = ()


def init(
    home: Home,
    names: Sequence[str] | None,
    language: str | None,
    dry_run: bool,
    placement: Placement = Placement.AS_IT_IS,
    branch: str | None = None,
) -> Installation:
    """Everything is tried dry first, so that an obstacle stops it before any change."""
    installation.require_version()
    project = Project(home.root)
    hosts = project.likely_hosts()
    if names is not None:
        hosts = [catalog.hosts()[name] for name in names]
    for host in hosts:
        project.plan_install(host)
    steps = partial(_folder_and_hooks, home, language, placement, branch)
    touched, warnings = steps(dry_run=True)
    require_writable([*touched, *project.planned()])
    if not dry_run:
        touched, warnings = steps(dry_run=False)
        project.carry_out()
        repositories.note(home)
    program = catalog.program()
    if project.planned() and program != "ticketd":
        warnings.append(
            f"ticketd is not on PATH, so the settings call {program}, which other"
            " machines lack."
        )
    return Installation(hosts, [*touched, *project.planned()], warnings)


def _folder_and_hooks(
    home: Home,
    language: str | None,
    placement: Placement,
    branch: str | None,
    dry_run: bool,
) -> tuple[list[Touched], list[str]]:
    """The orders come first: their commits are the steps that git may refuse."""
    move = placing.place(home, placement, branch, dry_run)
    touched, warnings = list(move.touched), list(move.warnings)
    home = home.refreshed()
    if not (dry_run and move.touched):
        touched += _set_up_folder(home, language, dry_run)
    elif language:
        touched.append(
            Touched(move.touched[0].path, "changed", f"language: {language}")
        )
    try:
        touched += git_hooks.install(home, dry_run)
    except Refused as error:
        warnings.append(f"The git hooks are not installed: {error}")
    return touched, warnings


def first_command(done: Installation) -> str:
    """What to run after `init`."""
    program = catalog.program()
    agent = done.hosts[0].name if done.hosts else "AGENT"
    return f"{program} import PLAN.md, and then {program} work -- {agent}"


def uninstall(home: Home, names: Sequence[str] | None, dry_run: bool) -> Installation:
    """With `names`, only those hosts' settings go."""
    project = Project(home.root)
    known = catalog.hosts()
    hosts = [known[name] for name in (known if names is None else names)]
    shared = {
        host.skills_folder
        for host in known.values()
        if host not in hosts and project.uses(host)
    }
    for host in hosts:
        project.plan_uninstall(host, keep_skills=host.skills_folder in shared)
    require_writable(project.planned())
    touched = []
    if names is None:
        touched += git_hooks.uninstall(home, dry_run)
        touched += _remove_empty_folder(home, dry_run)
    if not dry_run:
        project.carry_out()
        if names is None:
            repositories.forget(home)
    return Installation(hosts, [*touched, *project.planned()])


def carry_over(source: Path, worktree: Path) -> list[Path]:
    """Gives a worktree the uncommitted settings that its worker needs to ask.

    Returns the files that it has written.
    """
    main, project = Project(source), Project(worktree)
    for host in catalog.hosts().values():
        if main.uses(host) and not project.uses(host):
            project.plan_install(host)
    written = [each.path for each in project.planned()]
    if written:
        project.carry_out()
    return written
