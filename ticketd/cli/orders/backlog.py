"""`import` and `approve`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from ticketd.cli import output
from ticketd.cli.arguments import (
    current_home,
    directory,
    ids_argument,
    json_option,
    on_terminal,
    read_backlog,
)
from ticketd.errors import bad_input
from ticketd.ops import backlog
from ticketd.ops.home import Home
from ticketd.protocol.backlog.intake import Intake
from ticketd.protocol.text import summary

_CUTS = ("h1", "h2", "h3", "h4", "h5", "h6", "numbered", "tasks", "file")


@click.command("import")
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path())
@click.option(
    "--by",
    metavar="CUT",
    type=click.Choice(_CUTS, case_sensitive=False),
    help="What becomes an order: each heading of a level (h1 to h6), each numbered"
    " heading (numbered), each unticked item (tasks), or the whole file (file).",
)
@click.option("--dry-run", is_flag=True, help="Show the orders, and write nothing.")
@json_option
def import_(
    paths: tuple[str, ...], by: str | None, dry_run: bool, as_json: bool
) -> None:
    """Make orders from a plan, task files or a forge's issues.

    A plan gives an order for each section, or for each unticked item of its task list.
    A line such as `After: 1, 3` says what must be done first. With no such line, steps
    (`Task 1`, `Task 2`) run in their order. Issues come as JSON on stdin, and wait for
    `ticketd approve`. Importing again adds only what is new.

    \b
    Example:
      ticketd import PLAN.md --dry-run
      ticketd import backlog/tasks
      gh issue list --json title,body,url,state | ticketd import
    """
    home = current_home()
    if not paths and on_terminal():
        raise bad_input(
            "Name a file, or pipe issues in.", "Run: ticketd import PLAN.md"
        )
    found = backlog.take_in(home, dict(_texts(home, paths or ["-"])), by, dry_run)
    if as_json:
        return output.json(found.to_json())
    for each in found.orders:
        after = f"(after {', '.join(each.depends_on)})" if each.depends_on else ""
        remark = "(changed in its source; the order is not)" if each.changed else after
        if each.new or each.changed:
            title = summary(each.task.order_title, 100)
            output.say(f"{each.id}  {title}  {remark}".rstrip())
    output.warn(found.warnings)
    output.say(_counts(found, dry_run))
    if found.new:
        output.say(f"Next: {_next_step(found, dry_run)}", bold=True)
    return None


def _texts(home: Home, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    for given in paths:
        if given == "-":
            yield "stdin", read_backlog(None)
            continue
        files: list[Path] = [directory() / given]
        if files[0].is_dir():
            files = sorted(files[0].glob("*.md"))
        if not files:
            raise bad_input(f"{given} holds no .md file.")
        for file in files:
            yield backlog.name_of(home, file), read_backlog(file)


def _counts(found: Intake, dry_run: bool) -> str:
    new, old = len(found.new), len(found.orders) - len(found.new)
    parts = [f"{'Would add' if dry_run else 'Added'} {new} order{'s' * (new != 1)}"]
    if old:
        parts.append(f"{old} imported before")
    if found.skipped:
        parts.append(f"{found.skipped} skipped as finished")
    return "; ".join(parts) + "."


def _next_step(found: Intake, dry_run: bool) -> str:
    if dry_run:
        return "the same command, without --dry-run"
    if any(each.task.proposed_by for each in found.new):
        return "issues are only PROPOSED. Run ticketd show ID, then ticketd approve ID"
    return 'ticketd work --check "YOUR TEST COMMAND" -- AGENT'


@click.command()
@ids_argument
@json_option
def approve(ids: tuple[str, ...], as_json: bool) -> None:
    """Queue orders that a worker or an issue has proposed.

    Read each first: its text becomes your instruction. To turn one down, cancel it.

    \b
    Example:
      ticketd approve T0011 T0012
    """
    done = backlog.approve(current_home(), ids)
    if as_json:
        return output.json(done.to_json())
    output.warn(done.warnings)
    return output.say("\n".join(f"{each} is PENDING." for each in done.ids))
