"""`hooks install`, `uninstall` and `status`."""

from collections.abc import Sequence
from pathlib import Path

import click

from ticketd.cli import githook, output
from ticketd.cli.arguments import current_home, directory, json_option
from ticketd.cli.setup.install import confirm_project, dry_run_option
from ticketd.install import Touched
from ticketd.install import git_hooks as ops
from ticketd.ops.home import Home


@click.group()
def hooks() -> None:
    """Install, remove or inspect the git hooks.

    \b
    Example:
      ticketd hooks install
    """


def _shown(home: Home, path: Path) -> str:
    if path.is_relative_to(home.root):
        return str(path.relative_to(home.root))
    return str(path)


def _report(
    home: Home,
    touched: Sequence[Touched],
    dry_run: bool,
    as_json: bool,
    nothing: str,
) -> None:
    if as_json:
        output.json([each.to_json() for each in touched])
        return
    for each in touched:
        output.say(f"{each.action:9}{_shown(home, each.path)}  {each.note}".rstrip())
    if not touched:
        output.say(nothing)
    elif dry_run:
        output.say("Nothing was changed: this was a dry run.")


@hooks.command()
@dry_run_option
@json_option
def install(dry_run: bool, as_json: bool) -> None:
    """Check orders at each commit, merge and push.

    Hooks that are there already go on running.

    \b
    Example:
      ticketd hooks install
    """
    home = current_home()
    if not dry_run:
        confirm_project(home, as_json)
    touched = ops.install(home, dry_run)
    _report(home, touched, dry_run, as_json, "The hooks are installed already.")
    if not dry_run:
        idle = [each for each in ops.status(home) if each.installed and not each.runs]
        problems = dict.fromkeys(each.problem for each in idle)
        output.warn(f"Git will not run the hook yet. {each}" for each in problems)


@hooks.command()
@dry_run_option
@json_option
def uninstall(dry_run: bool, as_json: bool) -> None:
    """Remove the hooks, and restore what was there.

    \b
    Example:
      ticketd hooks uninstall
    """
    home = current_home()
    touched = ops.uninstall(home, dry_run)
    _report(home, touched, dry_run, as_json, "No hook of ticketd's is installed.")


@hooks.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether git would run each hook in this work tree.

    \b
    Example:
      ticketd hooks status
    """
    home = current_home()
    found = ops.status(home)
    if as_json:
        output.json([each.to_json() for each in found])
        return
    for each in found:
        if each.runs:
            output.say(f"{each.name:18}runs, from {_shown(home, each.path)}")
        else:
            output.say(f"{each.name:18}does not run. {each.problem}")


@hooks.command()
@click.argument("name", type=click.Choice(githook.NAMES))
@click.argument("arguments", nargs=-1)
def run(name: str, arguments: tuple[str, ...]) -> int:
    """Do what one hook does, for a hook manager to call.

    It takes git's arguments and stdin. The exit code is 3 if the commit or the push
    must be stopped.

    \b
    Example:
      ticketd hooks run pre-commit
    """
    return githook.run(name, directory())
