"""`work` and `stop`."""

import shlex
import signal
from collections.abc import Sequence
from typing import Any

import click
from msgspec.structs import replace

from ticketd.cli import output
from ticketd.cli.arguments import WithCommand, current_home, id_argument, json_option
from ticketd.cli.completion import order_ids
from ticketd.cli.night.work_view import NightView
from ticketd.cli.orders import digest, orders
from ticketd.drivers import Driver
from ticketd.ops import remote
from ticketd.ops.home import Home
from ticketd.ops.sessions import going_on
from ticketd.overview import digest as digests
from ticketd.protocol import views
from ticketd.supervisor import jobs, preflight, run
from ticketd.supervisor import options as work_options
from ticketd.supervisor import stop as stopping
from ticketd.supervisor.options import Options
from ticketd.supervisor.supervisor import NightOutcome, Supervisor

# By click's name for an option, that of its setting where the two differ.
_SETTINGS = {
    "seconds": "for",
    "order_minutes": "orderMinutes",
    "assume_scope": "assumeScope",
}


@click.command(cls=WithCommand, usage="[ID...] [OPTIONS] [-- COMMAND...]")
@click.argument("order_ids", metavar="ID", nargs=-1, shell_complete=order_ids)
@click.option("--jobs", metavar="N", type=int, help="Workers at once. [default: 2]")
@click.option(
    "--base",
    metavar="REF",
    help="Where a new order starts. [default: the current branch]",
)
@click.option(
    "--setup",
    metavar="COMMAND",
    help="Prepares each workspace, and the check's clean checkout.",
)
@click.option("--check", metavar="COMMAND", help="Must pass before DONE stands.")
@click.option(
    "--tower", metavar="COMMAND", help="An unattended Tower, which only reads."
)
@click.option("--fallback", metavar="COMMAND", help="Takes over during a usage limit.")
@click.option(
    "--review", metavar="COMMAND", help="A read-only reviewer of each checked result."
)
@click.option("--advise", is_flag=True, default=None, help="The Tower only recommends.")
@click.option(
    "--assume",
    is_flag=True,
    default=None,
    help="With a slot idle, go on as if a question had its recommended answer.",
)
@click.option(
    "--assume-scope",
    is_flag=True,
    default=None,
    help="The same, also for questions about scope.",
)
@click.option("--until", metavar="HH:MM", help="Stop at this time of day.")
@click.option("--for", "seconds", metavar="SECONDS", help="Stop after this long.")
@click.option(
    "--budget", metavar="USD", help="Stop when the night has spent this much."
)
@click.option(
    "--order-minutes",
    metavar="N",
    help="The longest that one order may run. [default: 120]",
)
@click.option(
    "--next/--no-next",
    default=None,
    help="Merge the results on ticketd/next, and check them together. [default: on]",
)
@click.option("--follow", is_flag=True, default=None, help="Stay for new orders.")
@click.option(
    "--unconfined",
    is_flag=True,
    default=None,
    help="No sandbox: workers, the set-up and the check may do whatever you may.",
)
@click.option("--dry-run", is_flag=True, help="Only show what would run, and how.")
@json_option
def work(order_ids: Sequence[str], dry_run: bool, as_json: bool, **flags: Any) -> int:
    """Run a queue of orders, each in a clone of its own.

    It takes the named orders, else all that are PENDING or URGENT. A worker that asks
    is parked, and resumed by the answer. One that crashes is started again. The result
    of an order is the branch work/ID and a report. At the end it prints the digest.

    With no command, it goes on with the latest night, under what is left of its limits.

    Exit code 0: all are DONE. 4: stopped with work left. 5: some are not DONE,
    or clash.

    \b
    Example:
      ticketd work --jobs 4 --check "make test" --until 07:00 -- claude
      ticketd work
    """
    home = current_home()
    output.warn(remote.refresh(home, now=True))
    command = click.get_current_context().meta["command"]
    named = {_SETTINGS.get(name, name): value for name, value in flags.items()}
    options = work_options.read(home, order_ids, command, named)
    if dry_run:
        _show_plan(home, options, as_json)
        return 0
    with NightView(home, quiet_stdout=as_json) as view:
        outcome = run.work(home, options, view.say, view.show, _stop_on_signals)
    _report(home, options, outcome, as_json)
    return run.exit_code(outcome)


def _stop_on_signals(supervisor: Supervisor) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda *_: supervisor.stop("it was interrupted"))
    # A closed terminal does not end the night.
    # A handler, unlike SIG_IGN, is not inherited.
    if number := getattr(signal, "SIGHUP", None):
        signal.signal(number, lambda *_: None)


def _report(home: Home, options: Options, outcome: NightOutcome, as_json: bool) -> None:
    """With `--json`, the digest is all that goes to stdout."""
    found = digests.close(home.refreshed(), bool(outcome.stopped), outcome.spent)
    if outcome.lines:
        digests.send_notice(home.refreshed(), found, outcome.stopped)
    remark = ""
    if outcome.stopped:
        remark = f"Stopped with work left: {outcome.stopped}."
        if outcome.spent:
            remark += f" For a new night, run: {options.record.anew()}"
    elif not outcome.lines:
        remark = 'No order is queued. To write one, run: ticketd new "TITLE"'
    if remark:
        click.echo(output.styled(remark), err=as_json)
    if as_json or not found.is_empty:
        digest.show(found, as_json)


def _what_is_assumed(options: Options) -> str | None:
    if not options.assume:
        return None
    return "recommended answers" + ", on scope too" * options.assume_scope


def _command(agent: Driver | None) -> str | None:
    return shlex.join([agent.program, *agent.words]) if agent else None


def _show_plan(home: Home, options: Options, as_json: bool) -> None:
    preflight.require_usable(home, replace(options, unconfined=True))
    queue = preflight.dry_run(home, options)
    facts = {
        "agent": _command(options.agent),
        "permissions": jobs.permissions(home, options, options.agent),
        "jobs": options.jobs,
        "base": options.base,
        "setup": shlex.join(options.setup) or None,
        "check": shlex.join(options.check) or None,
        "review": _command(options.review),
        "tower": _command(options.tower),
        "assume": _what_is_assumed(options),
        "order_minutes": options.order_time.total_seconds() / 60,
        "until": views.time(options.stop_at),
        "budget_usd": options.budget_usd,
    }
    others = {f"agent.{name}": each for name, each in options.named.items()}
    for name, other in {"fallback": options.fallback, **others}.items():
        if other:
            facts[name] = _command(other)
    if as_json:
        output.json({**facts, "orders": [each.to_json() for each in queue]})
        return
    for name, value in facts.items():
        shown = f"{value:g}" if isinstance(value, float) else value or "none"
        output.say(f"{name.replace('_', ' '):13} {shown}")
    output.say()
    for each in queue:
        remark = ""
        if each.held_back:
            remark = f"(held back: waits for {'; '.join(each.held_back)})"
        elif each.after:
            remark = f"(after {', '.join(each.after)})"
        title = " ".join((each.title or "").split())
        output.say(f"{each.id}  {each.status}  {title}  {remark}".rstrip())
    if not queue:
        output.say("No order is queued.")


@click.command()
@id_argument
@json_option
def stop(order_id: str, as_json: bool) -> None:
    """End an order's worker, and set the order PAUSED.

    \b
    Example:
      ticketd stop T0007
    """
    home = current_home()
    done = stopping.stop(home, order_id)
    advice = ""
    if done.order.status == "PAUSED":
        advice = f"To go on, run: {going_on.command(home, done.order)}"
    orders.report(done, as_json, advice)
