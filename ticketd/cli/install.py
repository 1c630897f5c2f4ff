"""`init`, `uninstall`, `doctor` and `completion`."""

import os
import textwrap
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.errors import bad_input
from ticketd.ops.home import Home

if TYPE_CHECKING:
    from ticketd.ops.setup.install import Done

_HOSTS = ("claude", "codex", "gemini")
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="List every change, and make none."
)


def _host_names(given: Sequence[str]) -> list[str] | None:
    names = list(dict.fromkeys(" ".join(given).lower().replace(",", " ").split()))
    if unknown := [name for name in names if name not in _HOSTS and names != ["none"]]:
        raise bad_input(
            f"{unknown[0]!r} is not a host.",
            f"Give some of {','.join(_HOSTS)}, or none.",
        )
    return [name for name in names if name in _HOSTS] if given else None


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
@dry_run_option
@json_option
def init(
    language: str | None, hosts: tuple[str, ...], dry_run: bool, as_json: bool
) -> None:
    """Set up the folder of orders, the git hooks and agent hosts.

    Each host gets ticketd's MCP server, hooks, permission for a worker's tools, and three skills, merged into this
    project's settings. It can be repeated.

    \b
    Example:
      ticketd init --hosts claude,codex
    """
    from ticketd.hosts import catalog
    from ticketd.ops.setup import install

    home = current_home()
    done = install.init(home, _host_names(hosts), language, dry_run)
    if dry_run:
        following = " ".join(
            [
                "ticketd init",
                *[f"--language {language}"] * bool(language),
                *_hosts_option(hosts, done),
            ]
        )
    else:
        program = catalog.program()
        following = (
            f"{program} run -- {done.hosts[0].name}"
            if done.hosts
            else f'{program} new "Your first order"'
        )
    _report(home, done, dry_run, as_json, "Everything is set up already.", following)
    if not as_json:
        if done.hosts and done.touched and not dry_run:
            output.say(
                "\nCommit the hosts' files, so that every worktree and clone has them."
            )
            output.say("\n".join(host.first_run for host in done.hosts))
        output.say(f"\nNext: {following}", bold=True)


def _hosts_option(given: Sequence[str], done: "Done") -> list[str]:
    return (
        [f"--hosts {','.join(host.name for host in done.hosts) or 'none'}"]
        if given
        else []
    )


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
    from ticketd.ops.setup import install

    home = current_home()
    _report(
        home,
        install.uninstall(home, _host_names(hosts), dry_run),
        dry_run,
        as_json,
        "There is nothing to remove.",
    )


def _report(
    home: Home,
    done: "Done",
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
        }
        output.json(
            facts
            | {
                "changes": [each.to_json() for each in done.touched],
                "warnings": list(done.warnings),
            }
        )
        return
    if dry_run or not done.touched:
        output.say(
            "A dry run, so nothing is written. These would be:"
            if done.touched
            else idle
        )
    for each in done.touched:
        note = output.styled(f"  ({each.note})", dim=True) if each.note else ""
        click.echo(
            f"{each.action:9}{output.styled(os.path.relpath(each.path, home.root))}{note}"
        )
    output.warn(done.warnings)


@click.command()
@json_option
def doctor(as_json: bool) -> int:
    """Check that a question would really get its answer.

    It takes a question through a scratch repository, then checks this one's git hooks, daemon, wake-up route and host
    settings. It wakes nobody. Exit code 1: something would fail.

    \b
    Example:
      ticketd doctor
    """
    from ticketd.ops.checks import doctor as examining
    from ticketd.ops.checks import host_settings, round_trip

    home, found = current_home(), []
    for check in chain(
        round_trip.round_trip(home),
        examining.repository(home),
        host_settings.hosts(home),
    ):
        found.append(check)
        if not as_json:
            verdict = output.styled(f"{check.verdict:9}", fg=_COLOURS[check.verdict])
            click.echo(f"{verdict}{check.subject:14}{output.styled(check.message)}")
            if check.fix:
                output.say(textwrap.indent(check.fix, " " * 23))
    if as_json:
        output.json([check.to_json() for check in found])
    return int(any(check.verdict == examining.Verdict.ERROR for check in found))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and IDs.

    \b
    Example, for ~/.bashrc:
      eval "$(ticketd completion bash)"
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "ticketd", "_TICKETD_COMPLETE", f"{shell}_source")
