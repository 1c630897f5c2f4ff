"""`init`, `uninstall` and `remote`: setting a repository up."""

import os
import shlex
from collections.abc import Sequence

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option, on_terminal
from ticketd.errors import bad_input
from ticketd.install import install, placing
from ticketd.install.placing import Placement
from ticketd.ops import remote as sharing
from ticketd.ops.home import Home
from ticketd.protocol.views import Json

_HOSTS = ("claude", "codex", "gemini")
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="List every change, and make none."
)


def _host_names(given: Sequence[str]) -> list[str] | None:
    """None if --hosts was not given."""
    if not given:
        return None
    names = list(dict.fromkeys(" ".join(given).lower().replace(",", " ").split()))
    if names == ["none"]:
        return []
    for name in names:
        if name not in _HOSTS:
            hint = f"Give some of {','.join(_HOSTS)}, or none."
            raise bad_input(f"{name!r} is not a host.", hint)
    return names


def confirm_project(home: Home, as_json: bool) -> None:
    """Asks before a repository of dotfiles is taken for the project."""
    doubt = install.home_directory_doubt(home)
    if doubt is None:
        return
    if as_json or not on_terminal():
        raise doubt
    question = f"{doubt.message} Set ticketd up there, for all that is below it?"
    agreed = click.confirm(output.styled(question), err=True)
    if not agreed:
        raise doubt


@click.command()
@click.option(
    "--language",
    type=click.Choice(["en", "zh-TW"], case_sensitive=False),
    help="The language of new orders.",
)
@click.option(
    "--hosts",
    metavar="LIST",
    multiple=True,
    help=(
        "Some of claude,codex,gemini, or none. Default: those that are installed or"
        " have settings here, else all."
    ),
)
@click.option(
    "--branch/--no-branch",
    "own_branch",
    default=None,
    help="Move the orders to a branch of their own, in .ticketd/, or back.",
)
@click.option(
    "--branch-name",
    metavar="NAME",
    help="That branch, in place of ticketd/orders. It implies --branch.",
)
@dry_run_option
@json_option
def init(
    language: str | None,
    hosts: tuple[str, ...],
    own_branch: bool | None,
    branch_name: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Set up the folder of orders, the git hooks and agent hosts.

    Each host gets ticketd's MCP server, hooks, permission for a worker's tools, and
    three skills, added to this project's settings. It can be repeated.

    \b
    Example:
      ticketd init --branch --hosts claude,codex
    """

    home = current_home()
    names = _host_names(hosts)
    placement = _placement(own_branch, branch_name)
    if not dry_run:
        confirm_project(home, as_json)
    done = install.init(home, names, language, dry_run, placement, branch_name)
    following = install.first_command(done)
    if dry_run:
        following = _same_for_real(language, names, placement, branch_name)
    _report(home, done, dry_run, as_json, "Everything is set up already.", following)
    if as_json:
        return
    if done.hosts and done.touched and not dry_run:
        advice = "Commit the hosts' files, so that every worktree and clone has them."
        output.say(f"\n{advice}")
        output.say("\n".join(host.first_run for host in done.hosts))
    is_plain = placement == Placement.AS_IT_IS and not dry_run
    mention = placing.take_advice(home) if is_plain else None
    if mention:
        output.say(f"\n{mention}")
    output.say(f"\nNext: {following}", bold=True)


def _placement(own_branch: bool | None, branch_name: str | None) -> Placement:
    if own_branch is False and branch_name is not None:
        raise bad_input("--no-branch takes no --branch-name.")
    if own_branch is False:
        return Placement.CODE_BRANCH
    if own_branch or branch_name is not None:
        return Placement.OWN_BRANCH
    return Placement.AS_IT_IS


def _same_for_real(
    language: str | None,
    names: list[str] | None,
    placement: Placement,
    branch_name: str | None,
) -> str:
    """The command that does what a dry run has listed."""
    command = "ticketd init"
    if branch_name:
        command += f" --branch-name {shlex.quote(branch_name)}"
    elif placement == Placement.OWN_BRANCH:
        command += " --branch"
    elif placement == Placement.CODE_BRANCH:
        command += " --no-branch"
    if language:
        command += f" --language {language}"
    if names is not None:
        command += f" --hosts {','.join(names) or 'none'}"
    return command


@click.command()
@click.option(
    "--hosts", metavar="LIST", multiple=True, help="Remove only these hosts' settings."
)
@dry_run_option
@json_option
def uninstall(hosts: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Remove what init added. The orders are kept.

    \b
    Example:
      ticketd uninstall --dry-run
    """

    home = current_home()
    done = install.uninstall(home, _host_names(hosts), dry_run)
    _report(home, done, dry_run, as_json, "There is nothing to remove.")


def _report(
    home: Home,
    done: install.Installation,
    dry_run: bool,
    as_json: bool,
    idle: str,
    following: str | None = None,
) -> None:
    if as_json:
        facts = {
            "dry_run": dry_run,
            "hosts": [host.name for host in done.hosts],
            "next": following,
            "changes": [each.to_json() for each in done.touched],
            "warnings": list(done.warnings),
        }
        output.json(facts)
        return
    if not done.touched:
        output.say(idle)
    elif dry_run:
        output.say("A dry run, so nothing is written. These would be:")
    for each in done.touched:
        path = output.styled(os.path.relpath(each.path, home.root))
        line = f"{each.action:9}{path}"
        if each.note:
            line += output.styled(f"  ({each.note})", dim=True)
        click.echo(line)
    output.warn(done.warnings)


@click.group()
def remote() -> None:
    """Share the orders between machines, through a git remote.

    \b
    Example:
      ticketd remote setup origin
    """


@remote.command()
@click.argument("name", metavar="[REMOTE]", default="origin")
@click.option(
    "--branch",
    metavar="NAME",
    help="The orders' own branch. Default: the one they are on, or ticketd/orders.",
)
@click.option(
    "--code",
    is_flag=True,
    help="Also share the work/* branches, so that any machine can go on with them.",
)
@json_option
def setup(name: str, branch: str | None, code: bool, as_json: bool) -> None:
    """Start the orders' branch on a remote, or join it.

    \b
    Example:
      ticketd remote setup --code
      ticketd remote setup origin --branch ticketd/backend
    """
    _report_sharing(placing.share(current_home(), name, branch, code), as_json)


@remote.command()
@json_option
def status(as_json: bool) -> None:
    """Look at the remote, and say how this machine stands.

    \b
    Example:
      ticketd remote status --json
    """
    _report_sharing(sharing.status(current_home()), as_json)


@remote.command()
@json_option
def off(as_json: bool) -> None:
    """Return to local use.

    After init --branch, the orders stay on their branch. Otherwise they are
    committed to the main checkout.

    \b
    Example:
      ticketd remote off
    """
    _report_sharing(placing.stop_sharing(current_home()), as_json)


def _report_sharing(found: Json, as_json: bool) -> None:
    if as_json:
        output.json(found)
        return
    if found["enabled"]:
        _describe_sharing(found)
    else:
        output.say(f"The orders are local, in {found['home']}.")
    output.warn(found["warnings"])


def _describe_sharing(found: Json) -> None:
    place = f"{found['branch']} of {found['remote']}"
    output.say(f"The orders are shared on {place}: {found['state']}.")
    output.say(f"  orders  {found['home']}/{found['folder']}", dim=True)
    if found["code"]:
        output.say("  code    work/* is shared too", dim=True)
    output.say(f"  synced  {found['synced_at'] or 'never'}", dim=True)
    if count := found["unpushed_commits"]:
        output.say(f"  Commits made by hand that wait to be pushed: {count}")
