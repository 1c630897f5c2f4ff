"""`init` and `uninstall`: the folder of orders, git hooks and the hosts' settings."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from ticketd.errors import Refused
from ticketd.install import folder, git_hooks, moving, preflight
from ticketd.install.hosts import catalog
from ticketd.install.hosts.catalog import Host
from ticketd.install.hosts.project import Project
from ticketd.install.moving import Placement
from ticketd.ops import repositories
from ticketd.store.git import program as git
from ticketd.store.home.home import Home
from ticketd.store.touched import Touched


class Done(Struct, frozen=True):
    hosts: Sequence[Host]
    touched: Sequence[Touched]
    warnings: Sequence[str] = ()


def init(
    home: Home,
    names: Sequence[str] | None,
    language: str | None,
    dry_run: bool,
    placement: Placement = Placement.AS_IT_IS,
    branch: str | None = None,
) -> Done:
    """Everything is tried dry first, so that an obstacle stops it before any change."""
    git.require_version()
    project = Project(home.root)
    hosts = project.likely_hosts()
    if names is not None:
        hosts = [catalog.hosts()[name] for name in names]
    for host in hosts:
        project.plan_install(host)
    steps = partial(_folder_and_hooks, home, language, placement, branch)
    touched, warnings = steps(dry_run=True)
    preflight.require_writable([*touched, *project.planned()])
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
    return Done(hosts, [*touched, *project.planned()], warnings)


def _folder_and_hooks(
    home: Home,
    language: str | None,
    placement: Placement,
    branch: str | None,
    dry_run: bool,
) -> tuple[list[Touched], list[str]]:
    """The orders come first: their commits are the steps that git may refuse."""
    move = moving.place(home, placement, branch, dry_run)
    touched, warnings = list(move.touched), list(move.warnings)
    home = home.refreshed()
    if not (dry_run and move.touched):
        touched += folder.set_up(home, language, dry_run)
    elif language:
        touched.append(
            Touched(move.touched[0].path, "changed", f"language: {language}")
        )
    try:
        touched += git_hooks.install(home, dry_run)
    except Refused as error:
        warnings.append(f"The git hooks are not installed: {error}")
    return touched, warnings


def first_command(done: Done) -> str:
    """What to run after `init`."""
    if done.hosts:
        return f"{catalog.program()} run -- {done.hosts[0].name}"
    return f'{catalog.program()} new "Your first order"'


def uninstall(home: Home, names: Sequence[str] | None, dry_run: bool) -> Done:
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
    preflight.require_writable(project.planned())
    touched = []
    if names is None:
        touched += git_hooks.uninstall(home, dry_run)
        touched += folder.remove_if_empty(home, dry_run)
    if not dry_run:
        project.carry_out()
        if names is None:
            repositories.forget(home)
    return Done(hosts, [*touched, *project.planned()])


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
