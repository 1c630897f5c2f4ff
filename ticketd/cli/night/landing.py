"""`diff`, `land` and `cancel`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import replace

from ticketd.cli import output
from ticketd.cli.arguments import (
    by_option,
    current_home,
    id_argument,
    ids_argument,
    json_option,
    on_terminal,
)
from ticketd.cli.completion import order_ids
from ticketd.morning import cancel as cancelling
from ticketd.morning import diff as diffs
from ticketd.morning import land as landing
from ticketd.morning import plan as plans
from ticketd.morning.land import Landed
from ticketd.morning.plan import LandingPlan, Request
from ticketd.ops import remote, roles
from ticketd.ops.home import Home
from ticketd.protocol import views
from ticketd.protocol.runs import results
from ticketd.protocol.text import counted, summary

_TITLE_CHARS = 70


@click.command()
@id_argument
@click.option("--stat", is_flag=True, help="Only the files, and how much of each.")
@click.option("--fit", is_flag=True, help="How it was fitted to the other results.")
@json_option
def diff(order_id: str, stat: bool, fit: bool, as_json: bool) -> int:
    """Show an order's own change, without that of its dependencies.

    Git shows it, with your pager and colours.

    \b
    Example:
      ticketd diff T0007 --stat
    """
    home = current_home()
    output.warn(remote.refresh(home, now=True))
    order, change = diffs.of(home, order_id, fit)
    if as_json:
        output.json(diffs.to_json(order, change, stat))
        return 0
    return change.show(stat)


class _Land(click.Command):
    """Click gives an option one value, so it would land B in `--except A B`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        excepting = False
        for word in args:
            if word.startswith("-"):
                excepting = word.partition("=")[0] == "--except"
            elif excepting and words[-1] != "--except":
                words.append("--except")
            words.append(word)
        return super().parse_args(ctx, words)


@click.command(cls=_Land)
@click.argument("ids", metavar="[ID]...", nargs=-1, shell_complete=order_ids)
@click.option(
    "--except",
    "excepted",
    metavar="ID...",
    multiple=True,
    shell_complete=order_ids,
    help="Leave these out, and what depends on them.",
)
@click.option("--squash", is_flag=True, help="One commit an order, and no merges.")
@click.option(
    "--branch", metavar="NAME", help="Land on a new branch, for a pull request."
)
@click.option(
    "--confirm", is_flag=True, help="Answer their assumptions as assumed, as the user."
)
@click.option("--dry-run", is_flag=True, help="Only show what would land.")
@click.option("--setup", metavar="COMMAND", help="In place of the night's set-up.")
@click.option("--check", metavar="COMMAND", help="In place of the night's check.")
@click.option("--unconfined", is_flag=True, help="Run those two without a sandbox.")
@click.option(
    "--no-verify",
    "hooks",
    flag_value=False,
    default=True,
    help="Run none of your git hooks.",
)
@json_option
def land(dry_run: bool, as_json: bool, **options: Any) -> None:
    """Put finished results on their base: all that are ready, or the named ones.

    They are checked together first, and land all or none. Nothing is pushed.
    On a terminal it lists what they assume, and asks you to confirm that.

    \b
    Example:
      ticketd land
      ticketd land --except T0007 --squash --branch night
    """
    home = current_home()
    roles.require_user(home, "land")
    request = Request(**options)
    may_ask = on_terminal() and not (request.confirm or dry_run or as_json)
    output.warn(remote.refresh(home, now=True))
    plan = _after_asking(home, request) if may_ask else plans.make(home, request)
    if dry_run:
        plans.require_the_named(plan)
    if as_json:
        output.json((plan if dry_run else landing.land(home, plan)).to_json())
        return
    output.warn(plan.warnings)
    if request.confirm:
        _list_assumptions(plan, "Would confirm" if dry_run else "To confirm")
    for line in _plan_lines(plan, "Would land" if dry_run else "To land"):
        click.echo(line)
    if not dry_run:
        _report(landing.land(home, plan, output.say))


def _after_asking(home: Home, request: Request) -> LandingPlan:
    offered = plans.make(home, replace(request, confirm=True))
    if not offered.to_confirm:
        return offered
    plans.require_the_named(offered)
    _list_assumptions(offered, "Assumed, and not answered")
    output.say("To answer one differently, run: ticketd inbox", dim=True)
    if click.confirm("Answer all of these as assumed, and land what rests on them?"):
        return offered
    return plans.make(home, request)


def _list_assumptions(plan: LandingPlan, heading: str) -> None:
    if plan.to_confirm:
        output.say(heading, fg="magenta", bold=True)
    for each in plan.to_confirm:
        question = each.question
        name = f"{each.order.id} {question.ref}"
        click.echo(_row(name, " ".join(question.asked.text.split())))
        output.say(f"{'':9}→ {' '.join(views.assumption(question).split())}")


def _plan_lines(plan: LandingPlan, verb: str) -> Iterator[str]:
    if plan.orders:
        yield output.styled(f"{verb} on {plan.target}", fg="green", bold=True)
    for layer in plan.stack.layers:
        title = summary(layer.order.title or "", _TITLE_CHARS)
        yield _row(layer.order.id, f"{title} (fitted)" if layer.fit else title)
        for warning in results.warnings(layer.order):
            yield output.styled(f"{'':9}warning: {warning}", fg="yellow")
    if plan.left:
        yield output.styled("Left", fg="yellow", bold=True)
    for order_id, why in plan.left.items():
        yield _row(order_id, why)
    if not plan.orders:
        yield "Nothing to land."


def _row(order_id: str, text: str) -> str:
    return output.styled(f"  {order_id}  ", bold=True) + output.styled(text)


def _report(done: Landed) -> None:
    plan, count = done.plan, len(done.plan.orders)
    if done.commit:
        what = counted(count, "result")
        how = "The check has passed." if done.checked else "There is no check."
        moved = f"{plan.stack.onto[:9]}..{done.commit[:9]}"
        output.say(f"{how} {plan.target} has {what}: {moved}", bold=True)
    if done.commit and plan.request.branch:
        output.say(f"They count as landed once {plan.base} has them. Push that branch.")
    remotes = Counter(name.rpartition("work/")[0] for name in done.removal.tips)
    for prefix, gone in remotes.items():
        what = f"{gone} {'branch' if gone == 1 else 'branches'} in work/"
        where = f" on the remote {prefix.removesuffix('/')}" if prefix else ""
        output.say(f"Removed {what}{where}.")
    output.warn(done.removal.warnings)


@click.command()
@ids_argument
@click.option(
    "--with-dependants", is_flag=True, help="Also the orders that depend on them."
)
@click.option("--drop", is_flag=True, help="Delete their branches too.")
@by_option
@json_option
def cancel(
    ids: tuple[str, ...],
    with_dependants: bool,
    drop: bool,
    by: str | None,
    as_json: bool,
) -> None:
    """Give an order up. `reopen` undoes it.

    Its worker is ended and its questions are withdrawn. Its branch is kept.

    \b
    Example:
      ticketd cancel T0007 --with-dependants
    """
    done = cancelling.cancel(current_home(), ids, by, with_dependants, drop)
    if as_json:
        output.json(done.to_json())
        return
    for order_id in done.ids:
        output.say(f"{order_id} is cancelled. To undo that: ticketd reopen {order_id}")
    for branch, commit in done.dropped.items():
        output.say(f"Deleted {branch}, which was at {commit[:9]}.")
    output.warn(done.warnings)
